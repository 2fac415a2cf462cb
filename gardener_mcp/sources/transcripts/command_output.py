"""Judging a command by its status and output, and choosing the lines that hold its error."""

import re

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
_CHECK = re.compile(
    r"(?:^|[\s;&|(/])(?:"
    r"py\.?test|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|bats|playwright"
    r"|tsc|mypy|pyright|ruff|eslint|biome|golangci-lint|make|gradlew?|mvn|xcodebuild"
    r"|(?:go|cargo|swift|dotnet|deno|mix) (?:test|build|vet|check|clippy)"
    r"|(?:npm|pnpm|yarn|bun|mise|just|rake|nx|turbo)(?: run)? [\w:-]*"
    r"(?:test|lint|build|check|typecheck|ci)"
    r")(?![\w./])"
)
# What test runners and compilers print only when something failed.
_FAILURE_REPORT = re.compile(
    r"^.{0,60}?\b[1-9]\d* (?:fail(?:ed|ing|ures?)?|errors?)\b(?: in |[,.)| ]|$)"
    r"|^\s*(?:--- )?FAIL(?:ED)?\b|^(?:BUILD FAILED|npm (?:ERR!|error)|make: \*\*\*|panic:)"
    r"|\berror(?: TS\d+|\[E\d+\]):|^error: could not compile|^Traceback \(most recent",
    re.MULTILINE,
)
# From the lines that say most to those that say least.
_ERROR_SIGNS = tuple(
    re.compile(pattern)
    for pattern in (
        r"\w(?:Error|Exception)\b:|\b(?i:error)(?: \w+\d|\[\w+\])?:|^E {2,}\S|^(?:panic|fatal):"
        r"|^\S+:\d+(?::\d+)?:? +\S|(?i:\b(?:expected|received|got|want)\b:)",
        r"\bFAIL(?:ED)?\b|\(fail\)|^\s*[✗✘✖×●] |\b[1-9]\d* (?:fail\w*|errors?)\b",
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
        may_hide_one = _HIDES_STATUS.search(command) and _CHECK.search(command)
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
    lines = list(dict.fromkeys(filter(str.strip, map(str.rstrip, text.splitlines()))))
    if len(whole := "\n".join(lines)) <= ERROR_CHARS:
        return whole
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
    leading = [*errors[:2], *failures[:1], *failures[-1:], *errors[-1:]]
    after_the_first = [number + 1 for number in (errors or failures or hints)[:1] if number < last]
    return [*leading, *errors[2:6], *failures[1:6], *hints[:3], *after_the_first, last]


def _readable(output: str) -> str:
    if len(output) > 2 * _LOOKED_AT_CHARS:
        head, tail = output[:_LOOKED_AT_CHARS], output[-_LOOKED_AT_CHARS:]
        output = head.rpartition("\n")[0] + "\n" + tail.partition("\n")[2]
    return without_unseen(output)


def _names_a_forbidden_file(command: str) -> bool:
    """Whether a command may have printed keys. Running a program from `.venv` does not."""
    for word in re.findall(r"[^\s'\"=<>|;&()]+", command):
        *folders, name = re.split(r"[/\\]", word)
        if is_forbidden_file(name) and not is_forbidden_folder(name):
            return True
        if any(folder in _FOLDERS_OF_KEYS for folder in (*folders, name)):
            return True
    return False
