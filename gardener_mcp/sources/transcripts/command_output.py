"""Judging a command by its status and output, and choosing the lines that hold its error."""

import re

from gardener_mcp.base.commands import is_check
from gardener_mcp.base.unseen import without_unseen
from gardener_mcp.policy.never_index import is_forbidden_file, is_forbidden_folder
from gardener_mcp.policy.secrets import mask_observed

ERROR_CHARS = 600
_LINE_CHARS = 240
_LOOKED_AT_CHARS = 60_000
"""Of each end of a long output."""

_FOLDERS_OF_KEYS = (".aws", ".gnupg", ".ssh", "credentials")
_OUR_OWN = re.compile(r"(?:\S*[/\\])?gardener-mcp(?:\.exe)?(?:\s[^|;&\n]*)?")
# These exit with 1 to say "no match" or "they differ".
_ANSWERS_BY_STATUS = re.compile(r"(?:^|[|;&]\s*)(?:e?grep|rg|git grep|which|pgrep)\s[^|;&]*$")
_HIDES_STATUS = re.compile(r"[|;\n]")
# A count that stands alone or in a total, unlike the 3 of a logged "Item 3 failed".
_COUNT_OF_FAILURES = (
    r"(?:^|[^\w\s]|\b(?:Found|Tests|Files|with|and)\b)[ \t]*(?<![\d.#-])[1-9]\d* "
    r"(?:(?:tests? |examples? )?fail(?:ed|ing|ures?|s)?|errors?|issues(?=:))(?:[,.:;)| ]|$)"
)
# What test runners, linters and compilers print only when something failed.
_FAILURE_REPORT = re.compile(
    rf"{_COUNT_OF_FAILURES}|^[ \t]*(?:(?:--- )?FAIL(?:ED)?\b|\(fail\))"
    r"|^(?:BUILD FAILED|npm (?:ERR!|error)|make(?:\[\d+\])?: \*\*\*|panic:|Traceback \(most recent)"
    r"|\berror(?: TS\d+|\[E\d+\]):|^error: (?:could not compile|script |unrecognized )"
    r"|ERROR task failed$|: command not found|^\S+\.\w+:\d+:\d+: (?!warning|note)",
    re.MULTILINE,
)
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_RULE = re.compile(r" ?([━─⎯=_-])\1{5,} ?")
# Quoted source, stack frames of libraries, and tests that passed.
_BESIDE_THE_POINT = re.compile(
    r"\s*(?:>? ?\d[\d ]* [│|]|=== (?:RUN|PAUSE|CONT)|--- (?:PASS|SKIP)|ok\s|[✓✔]|\(pass\)|FAIL$"
    r"|[·\s]*│|\$ |at .*node_modules|[-+] (?:Expected|Received):?$)|.* PASSED\b"
)
_MARKED = re.compile(r"\s*[✗✘✖×●] ")
# From the lines that say most to those that say least.
_ERROR_SIGNS = tuple(
    re.compile(pattern)
    for pattern in (
        r"\w(?:Error|Exception)\b:|\b(?i:error)(?: \w+\d|\[\w+\])?:|^E {2,}\S|^(?:panic|fatal):"
        r"|^\s*\S+\.\w+:\d+(?::\d+:?|:) \S|(?i:\b(?:expected|received|got|want)\b:)"
        rf"|^{_MARKED.pattern}|: No such file",
        rf"\bFAIL(?:ED)?\b|\(fail\)|{_COUNT_OF_FAILURES}",
        r"(?i)\b(?:errors?|failed|cannot|can't|unable|denied|refused|invalid|unknown|not found"
        r"|no such|timed out|undefined|missing)\b",
    )
)


def is_our_own(command: str) -> bool:
    """Whether a command only calls gardener-mcp, whose replies must not come back as history."""
    return "gardener-mcp" in command and _OUR_OWN.fullmatch(command) is not None


def shows_failure(command: str, status: int | None, output: str) -> bool:
    """Whether a command failed. A check piped into `tail` exits 0, so its output counts too."""
    if status == 0:
        may_hide_one = _HIDES_STATUS.search(command) and is_check(command)
        return bool(may_hide_one and _FAILURE_REPORT.search(_readable(output)))
    found_nothing = status == 1 and not output.strip() and _ANSWERS_BY_STATUS.search(command)
    return not found_nothing


def opening(command: str, most: int) -> str:
    """The start of a command. It is masked first, since half a secret is not recognised."""
    return mask_observed(command).text[:most]


def error_in(command: str, output: str) -> str:
    """The part of a failed command's output that says what went wrong, in its own order."""
    if _names_a_forbidden_file(command):
        return ""
    text = mask_observed(_readable(output)).text
    unruled = (_RULE.sub(" ", line).rstrip() for line in text.splitlines())
    lines = list(dict.fromkeys(filter(None, unruled)))
    if len(whole := "\n".join(lines)) <= ERROR_CHARS:
        return whole
    lines = [line for line in lines if not _BESIDE_THE_POINT.match(line)] or lines
    chosen: dict[int, str] = {}
    room = ERROR_CHARS
    for number in _most_telling_first(lines):
        line = lines[number].strip()[:_LINE_CHARS]
        if number not in chosen and len(line) < room:
            chosen[number] = line
            room -= len(line) + 1
    return "\n".join(chosen[number] for number in sorted(chosen))


def _most_telling_first(lines: list[str]) -> list[int]:
    """The numbers of the lines worth showing. One may come twice."""
    errors, failures, hints = (
        [number for number, line in enumerate(lines) if sign.search(line[:_LINE_CHARS])]
        for sign in _ERROR_SIGNS
    )
    last = len(lines) - 1
    if not (errors or failures or hints):
        return [0, *range(last, max(last - 10, 0), -1)]
    # The first error is usually the cause, and the last report is the total.
    leading = [*failures[:1], *errors[:2], *failures[-1:], *errors[-1:]]
    # Linters name the file on the line above their mark.
    leading += [number - 1 for number in errors[:2] if number and _MARKED.match(lines[number])]
    after_the_first = [number + 1 for number in (errors or failures or hints)[:1] if number < last]
    return [*leading, *errors[2:6], *failures[1:6], *hints[:3], *after_the_first, last]


def _readable(output: str) -> str:
    if len(output) > 2 * _LOOKED_AT_CHARS:
        head, tail = output[:_LOOKED_AT_CHARS], output[-_LOOKED_AT_CHARS:]
        output = head.rpartition("\n")[0] + "\n" + tail.partition("\n")[2]
    if "\x1b" in output:
        output = _TERMINAL_CODE.sub("", output)
    return without_unseen(output).replace("\r\n", "\n")


def _names_a_forbidden_file(command: str) -> bool:
    """Whether a command may have printed keys. Running a program from `.venv` does not."""
    for word in re.findall(r"[^\s'\"=<>|;&()]+", command):
        *folders, name = re.split(r"[/\\]", word)
        if is_forbidden_file(name) and not is_forbidden_folder(name):
            return True
        if any(folder in _FOLDERS_OF_KEYS for folder in (*folders, name)):
            return True
    return False
