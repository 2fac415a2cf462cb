"""What an error complains of, without all that differs from one occurrence to the next."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from gardener_mcp.base import error_lines, words

_SHELL = re.compile(r"^(?:\S*/)?(?:ba|z|da|fi)?sh: ?(?:-c: )?(?:line )?(?:\d+: )?|^\(eval\):\d+: ")
_RUNNERS_LABEL = re.compile(r"^E {2,}(?=\w+(?:Error|Exception))|^\[[\w:-]+\] |^#\d+ [\d.]+ ")
_PLACE = re.compile(r"^(?:at )?\S+\.\w+(?:(?::\d+)+|\(\d+,\d+\)):? ")
_FOLDERS = re.compile(r"(?<![\w.@~:-])(?:[A-Za-z]:)?(?:[\w.@~-]*[/\\]+)+(?=[\w.])")
_INCIDENTAL = re.compile(
    r"\b\d{4}[-/]\d\d[-/]\d\d(?:T|\b)|\b\d\d:\d\d:\d\d\S*|\b0x[0-9a-f]+|\b\d[\d.]* ?[mnµμ]?s\b"
    r"|\b(?:line|column|pid)[ =:]*\d+"
    r"|\b(?=[a-f-]*\d)[0-9a-f][0-9a-f-]{6,}\b|\btmp\w{6,}",
    re.IGNORECASE,
)
_POSITION = re.compile(r"(\.[A-Za-z]\w*)(?:(?::\d+)+|\(\d+,\d+\))")
_WORD = re.compile(r"\w(?:[\w.-]*\w)?")
_QUOTED = re.compile(r"""(?<!\w)["'`‘]([^\s"'`’]+)["'`’]""")
_IS_NAME = re.compile(r"[^\W\d].*[._\d]|[\d]+$")
# What heads or closes a report or leads to the error, and is the same whatever went wrong.
_VERDICT = re.compile(
    rf"{error_lines.COUNT_OF_FAILURES}|^\W*\d+ pass|^FAIL\s+\S+\s+(?:[\d.]+s|\[\w+ failed\])$"
    r"|(?i:exit(?:ed with)? (?:code|status)|task failed|command (?:failed|finished)"
    r"|could not compile|aborting due to|for more information|complete log of|errors were emitted"
    r"|most recent call last|above exception|^make\S*: \*\*\*|^usage:|^hint:)"
    r"|^ERRORS$|^ERROR (?:collecting )?\S+$|:\d+: in \S+$"
)
_SIGNS = (*error_lines.ERROR_SIGNS, re.compile(r"^CONFLICT\b|\[rejected\]"))
# The test that failed, and the exception or message. What is logged around them may be in each run.
_MAIN_KINDS = (
    re.compile(r"\bFAIL(?:ED)?\b|\(fail\)|^[✗✘✖×●] "),
    re.compile(r"\w(?:Error|Exception)\b:|^E {2,}\S|^(?:panic|fatal):"),
)
_OF_ANY_FAILURE = words.ENGLISH_FILLERS | frozenset(
    """
    aborted assert assertion assertionerror bad build check checks code command could denied
    directory e err error errors errno exception exit expected fail failed failure failures false
    fatal file found got invalid lint none null occurred please received run something status test
    tests true try unable unknown want warning went wrong
    """.split()  # noqa: SIM905
)
_LINES_OF_A_MESSAGE = 5
_LEAST_TO_STAND_ALONE = 3
_SHARE_IN_A_NOTE = 0.75
_LEAST_IN_A_NOTE = 3


class Complaint(NamedTuple):
    """One line of an error."""

    line: str
    words: frozenset[str]
    """Shells put them in different orders, so two lines with the same words are the same."""
    telling: frozenset[str]
    """Those that not every failure has. The place in the source is not among them."""


def complaints_in(error: str) -> list[Complaint]:
    """The lines that say what went wrong; none if they could be those of any failure."""
    lines = (_RUNNERS_LABEL.sub("", line.strip()) for line in error.splitlines())
    lines = (_start_of(line) for line in lines if not _is_beside_the_point(line))
    every = {complaint.words: complaint for complaint in map(_complaint, lines) if complaint.words}
    marked = [complaint for complaint in every.values() if _has_a_sign(complaint.line)]
    # A script may say what is wrong in words of its own. A longer text is a report or a listing.
    is_own_message = not _telling(marked) and len(every) <= _LINES_OF_A_MESSAGE
    chosen = list(every.values()) if is_own_message else marked
    return chosen if _telling(chosen) else []


def shared(ours: list[Complaint], theirs: list[Complaint]) -> list[Complaint]:
    """What two errors have in common, if that is most of each, or all of one and half the other."""
    known = {complaint.words for complaint in theirs}
    both = [complaint for complaint in ours if complaint.words in known]
    shorter, longer = sorted((len(ours), len(theirs)))
    is_most = 2 * len(both) > longer or 2 * len(both) == longer == 2 * shorter
    our_kinds, their_kinds, shared_kinds = map(_main_kinds, (ours, theirs, both))
    shares_the_main = our_kinds & their_kinds <= shared_kinds
    shares_only_noise = bool(our_kinds | their_kinds) and not shared_kinds
    return both if is_most and _telling(both) and shares_the_main and not shares_only_noise else []


def stands_alone(complaints: list[Complaint]) -> bool:
    """Whether it is the same error whatever the command, as "Connection refused" is not."""
    return len(_telling(complaints)) >= _LEAST_TO_STAND_ALONE


def is_about(complaints: list[Complaint], command: str) -> bool:
    """Whether it names a word of a command, such as a program that is missing."""
    return not _telling(complaints).isdisjoint(_words_in(command))


def is_subject_of(complaint: Complaint, passage: str) -> bool:
    """Whether somebody's text has most words of a complaint, and all the names in it."""
    written = _words_in(passage)
    message = _PLACE.sub("", complaint.line)
    # People leave out the class of an exception, and what an error is called.
    telling = {word for word in complaint.telling if not word.endswith(("error", "exception"))}
    names = set(filter(_IS_NAME.match, telling)) | _words_in(" ".join(_QUOTED.findall(message)))
    has_most = len(telling & written) >= _SHARE_IN_A_NOTE * len(telling) > 0
    has_enough = len(_words_in(message) & written - words.ENGLISH_FILLERS) >= _LEAST_IN_A_NOTE
    return has_most and has_enough and names <= written


def _start_of(line: str) -> str:
    """As much of a line as a stored error is sure to keep, without half a word at its end."""
    is_whole = len(line) < error_lines.LINE_CHARS
    return line if is_whole else line[: error_lines.LINE_CHARS].rpartition(" ")[0]


def _complaint(line: str) -> Complaint:
    line = _SHELL.sub("", line)
    message = _words_in(_PLACE.sub("", line)) - _OF_ANY_FAILURE
    telling = (word for word in message if len(word) > (1 if word.isalpha() else 2))
    return Complaint(line, _words_in(line), frozenset(telling))


def _words_in(text: str) -> frozenset[str]:
    text = _POSITION.sub(r"\1", _FOLDERS.sub("", text))
    return frozenset(_WORD.findall(_INCIDENTAL.sub(" ", text).lower()))


def _telling(complaints: Iterable[Complaint]) -> set[str]:
    return {word for complaint in complaints for word in complaint.telling}


def _main_kinds(complaints: list[Complaint]) -> set[re.Pattern[str]]:
    return {kind for kind in _MAIN_KINDS for complaint in complaints if kind.search(complaint.line)}


def _has_a_sign(line: str) -> bool:
    return any(sign.search(line) for sign in _SIGNS)


def _is_beside_the_point(line: str) -> bool:
    start = line[: error_lines.LINE_CHARS]
    return bool(_VERDICT.search(start) or error_lines.BESIDE_THE_POINT.match(start))
