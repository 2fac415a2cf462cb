"""Choosing the lines of a failed command's output that hold its error."""

import re

from gardener_mcp.base import error_lines
from gardener_mcp.base.command_results import readable
from gardener_mcp.base.limits import ERROR_CHARS
from gardener_mcp.policy.never_index import is_forbidden_file, is_forbidden_folder
from gardener_mcp.policy.secrets import mask_observed

_FOLDERS_OF_KEYS = frozenset((".aws", ".gnupg", ".ssh", "credentials"))
_WORD = re.compile(r"[^\s'\"=<>|;&()]+")
_OUR_OWN = re.compile(r"(?:\S*[/\\])?gardener-mcp(?:\.exe)?(?:\s[^|;&\n]*)?")
_RULE = re.compile(r" ?([━─⎯=_-])\1{5,} ?")
_IN_A_RULE = re.compile(r"([━─⎯=_-])\1{5}")
"""Far quicker to look for, since it does not start with a space."""


def is_our_own(command: str) -> bool:
    """Whether a command only calls gardener-mcp, whose replies must not come back as history."""
    return "gardener-mcp" in command and _OUR_OWN.fullmatch(command) is not None


def opening(command: str, most: int) -> str:
    """The start of a command. One that is cut is masked first: half a secret is not recognised."""
    return command if len(command) <= most else mask_observed(command).text[:most]


def error_in(command: str, output: str) -> str:
    """The part of a failed command's output that says what went wrong, in its own order."""
    if _names_a_forbidden_file(command):
        return ""
    text = readable(output).rstrip()
    if len(text) <= ERROR_CHARS and "\n".join(_distinct_lines(text)) == text:
        return text  # It is masked on its way into the store, as all text is.
    # What is left out may be all that marks a secret as one, so that cannot wait here.
    lines = _distinct_lines(mask_observed(text).text)
    if len(whole := "\n".join(lines)) <= ERROR_CHARS:
        return whole
    lines = [line for line in lines if not error_lines.BESIDE_THE_POINT.match(line)] or lines
    chosen: dict[int, str] = {}
    room = ERROR_CHARS
    for number in error_lines.most_telling_first(lines):
        line = lines[number].strip()[: error_lines.LINE_CHARS]
        if number not in chosen and len(line) < room:
            chosen[number] = line
            room -= len(line) + 1
    return "\n".join(chosen[number] for number in sorted(chosen))


def _distinct_lines(text: str) -> list[str]:
    """A text's lines without rules, blank lines and repeats."""
    lines = text.splitlines()
    unruled = (_RULE.sub(" ", line) if _IN_A_RULE.search(line) else line for line in lines)
    return list(dict.fromkeys(filter(None, map(str.rstrip, unruled))))


def _names_a_forbidden_file(command: str) -> bool:
    """Whether a command may have printed keys. Running a program from `.venv` does not."""
    for word in _WORD.findall(command):
        *folders, name = word.replace("\\", "/").split("/")
        if is_forbidden_file(name) and not is_forbidden_folder(name):
            return True
        if name in _FOLDERS_OF_KEYS or not _FOLDERS_OF_KEYS.isdisjoint(folders):
            return True
    return False
