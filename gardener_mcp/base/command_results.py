"""Whether a command failed. The readers of transcripts and the hook judge that alike."""

import re

from gardener_mcp.base import error_lines
from gardener_mcp.base.commands import is_check
from gardener_mcp.base.unseen import without_unseen

_LOOKED_AT_CHARS = 60_000
"""Of each end of a long output."""

# These exit with 1 to say "no match" or "they differ".
_ANSWERS_BY_STATUS = re.compile(r"(?:^|[|;&]\s*)(?:e?grep|rg|git grep|which|pgrep)\s[^|;&]*$")
_HIDES_STATUS = re.compile(r"[|;\n]")
# What test runners, linters and compilers print only when something failed.
_FAILURE_REPORT = re.compile(
    rf"{error_lines.COUNT_OF_FAILURES}|^[ \t]*(?:(?:--- )?FAIL(?:ED)?\b|\(fail\))"
    r"|^(?:BUILD FAILED|npm (?:ERR!|error)|make(?:\[\d+\])?: \*\*\*|panic:|Traceback \(most recent)"
    r"|\berror(?: TS\d+|\[E\d+\]):|^error: (?:could not compile|script |unrecognized )"
    r"|ERROR task failed$|: command not found|^\S+\.\w+:\d+:\d+: (?!warning|note)",
    re.MULTILINE,
)
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def shows_failure(command: str, status: int | None, output: str) -> bool:
    """Whether a command failed. A check piped into `tail` exits 0, so its output counts too."""
    if status == 0:
        may_hide_one = _HIDES_STATUS.search(command) and is_check(command)
        return bool(may_hide_one and _FAILURE_REPORT.search(readable(output)))
    found_nothing = status == 1 and not output.strip() and _ANSWERS_BY_STATUS.search(command)
    return not found_nothing


def readable(output: str) -> str:
    """An output without a terminal's codes, and without the middle of a huge one."""
    if len(output) > 2 * _LOOKED_AT_CHARS:
        head, tail = output[:_LOOKED_AT_CHARS], output[-_LOOKED_AT_CHARS:]
        output = head.rpartition("\n")[0] + "\n" + tail.partition("\n")[2]
    if "\x1b" in output:
        output = _TERMINAL_CODE.sub("", output)
    return without_unseen(output).replace("\r\n", "\n")
