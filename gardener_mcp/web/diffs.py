"""What changed between two texts, line by line and word by word."""

import re
from itertools import islice, product
from typing import NamedTuple

from markupsafe import Markup, escape

from gardener_mcp.describe import count
from gardener_mcp.web.alignment import line_up
from gardener_mcp.web.markup import visible

_LINES_AROUND = 2
_MOST_LINES = 300
_LINE_CHARS = 4_000
_UNCHANGED_LINE_CHARS = 160
_CHARS_AROUND = 50
_MOST_MARKED_LINES = 50
_MOST_MARKS = 200
# Chinese, Japanese and Thai have no spaces, so there each letter is a word.
_WORDS = re.compile(r"[^\W\u0e00-\u0eff\u3040-\u9fff]+|\s+|.")


class Line(NamedTuple):
    kind: str
    """same, removed, added or gap."""
    html: Markup


def diff(old: str, new: str) -> list[Line]:
    """The changed lines, each change with a few unchanged lines around it."""
    before, after = (visible(text).split("\n") if text else [] for text in (old, new))
    if before == after:
        return []
    lines: list[Line] = []
    # Each stretch gives at least one line, so this is enough to pass the limit.
    stretches = list(islice(line_up(before, after), _MOST_LINES + 2))
    for stretch in stretches:
        if len(lines) > _MOST_LINES:
            return [*lines, _gap("Further changes are not shown; open the revisions to read them")]
        if stretch.is_same:
            first = 0 if stretch is stretches[0] else _LINES_AROUND
            last = 0 if stretch is stretches[-1] else _LINES_AROUND
            lines += _unchanged(stretch.before, first, last)
        else:
            lines += _changed(stretch.before, stretch.after)
    return lines


def _gap(text: str) -> Line:
    return Line("gap", escape(text))


def _whole(kind: str, lines: list[str]) -> list[Line]:
    most = _UNCHANGED_LINE_CHARS if kind == "same" else _LINE_CHARS
    shown = [Line(kind, escape(_shortened(line, most))) for line in lines[:_MOST_LINES]]
    more = len(lines) - len(shown)
    return [*shown, _gap(count(more, f"more {kind} line"))] if more else shown


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]} […] {text[-most // 2 :]}"


def _unchanged(lines: list[str], first: int, last: int) -> list[Line]:
    """Show this many of the first and last lines, and fold the rest."""
    hidden = len(lines) - first - last
    if hidden < 2:
        return _whole("same", lines)
    gap = _gap(count(hidden, "unchanged line"))
    return [*_whole("same", lines[:first]), gap, *_whole("same", lines[first + hidden :])]


def _changed(removed: list[str], added: list[str]) -> list[Line]:
    old, new = _whole("removed", removed), _whole("added", added)
    for before, after in _pairs(removed[:_MOST_MARKED_LINES], added[:_MOST_MARKED_LINES]):
        if marked := _by_word(removed[before], added[after]):
            old[before], new[after] = marked
    return old + new


def _pairs(removed: list[str], added: list[str]) -> list[tuple[int, int]]:
    """Which line became which: those that share most words, since lines also come and go."""
    old, new = ([set(_WORDS.findall(line)) for line in lines] for lines in (removed, added))

    def distance(pair: tuple[int, int]) -> tuple[float, int]:
        before, after = old[pair[0]], new[pair[1]]
        return -len(before & after) / (len(before | after) or 1), abs(pair[0] - pair[1])

    partners: dict[int, int] = {}
    for before, after in sorted(product(range(len(old)), range(len(new))), key=distance):
        if before not in partners and after not in partners.values():
            partners[before] = after
    return list(partners.items())


def _by_word(old: str, new: str) -> tuple[Line, Line] | None:
    """Both lines with the changed words marked; None if so much changed that marks are noise."""
    stretches = list(islice(line_up(_WORDS.findall(old), _WORDS.findall(new)), _MOST_MARKS))
    left, right, shared = Markup(), Markup(), 0
    for stretch in stretches:
        before, after = "".join(stretch.before), "".join(stretch.after)
        if stretch.is_same:
            shared += len(before)
            around = _near_changes(before, stretch is stretches[0], stretch is stretches[-1])
            left += around
            right += around
            continue
        if before:
            left += Markup("<del>{}</del>").format(_shortened(before, _LINE_CHARS))
        if after:
            right += Markup("<ins>{}</ins>").format(_shortened(after, _LINE_CHARS))
    shares_a_third = shared > 0 and shared * 3 >= min(len(old), len(new))
    if not shares_a_third or len(stretches) == _MOST_MARKS:
        return None
    return Line("removed", left), Line("added", right)


def _near_changes(shared: str, is_first: bool, is_last: bool) -> str:
    """Of the unchanged part of a line, only the words next to a change."""
    if len(shared) <= 3 * _CHARS_AROUND:
        return shared
    head, tail = shared[:_CHARS_AROUND], shared[-_CHARS_AROUND:]
    head, tail = head.rpartition(" ")[0] or head, tail.partition(" ")[2] or tail
    return f"{'' if is_first else f'{head} '}[…]{'' if is_last else f' {tail}'}"
