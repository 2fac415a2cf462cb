"""What changed between two texts, line by line and word by word."""

import re
from itertools import islice
from typing import NamedTuple

from markupsafe import Markup, escape

from gardener_mcp.describe import count
from gardener_mcp.web.alignment import line_up
from gardener_mcp.web.markup import visible

_AROUND = 2
_MOST_LINES = 300
_LINE_CHARS = 4_000
_MOST_MARKS = 200
_WORDS = re.compile(r"\w+|\s+|\W")


class Line(NamedTuple):
    kind: str
    """same, removed, added or gap."""
    html: Markup


def diff(old: str, new: str) -> list[Line]:
    before, after = (visible(text).split("\n") if text else [] for text in (old, new))
    lines: list[Line] = []
    stretches = list(islice(line_up(before, after), _MOST_LINES + 2)) if before != after else []
    for stretch in stretches:
        if len(lines) > _MOST_LINES:
            return [*lines, _gap("Further changes are not shown; open the revisions to read them")]
        if stretch.is_same:
            last = 0 if stretch is stretches[-1] else _AROUND
            lines += _unchanged(stretch.before, _AROUND if lines else 0, last)
        else:
            lines += _changed(stretch.before, stretch.after)
    return lines


def _gap(text: str) -> Line:
    return Line("gap", escape(text))


def _whole(kind: str, lines: list[str]) -> list[Line]:
    shown = [Line(kind, escape(_shortened(line, _LINE_CHARS))) for line in lines[:_MOST_LINES]]
    more = len(lines) - len(shown)
    return [*shown, _gap(count(more, f"more {kind} line"))] if more else shown


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]} […] {text[-most // 2 :]}"


def _unchanged(lines: list[str], first: int, last: int) -> list[Line]:
    hidden = len(lines) - first - last
    if hidden < 2:
        return _whole("same", lines)
    gap = _gap(count(hidden, "unchanged line"))
    return [*_whole("same", lines[:first]), gap, *_whole("same", lines[first + hidden :])]


def _changed(removed: list[str], added: list[str]) -> list[Line]:
    old, new = _whole("removed", removed), _whole("added", added)
    for number, pair in enumerate(zip(removed[:50], added, strict=False)):
        if marked := _by_word(*pair):
            old[number], new[number] = Line("removed", marked[0]), Line("added", marked[1])
    return old + new


def _by_word(old: str, new: str) -> tuple[Markup, Markup] | None:
    """None for lines with so little in common that marks would be noise."""
    stretches = list(islice(line_up(_WORDS.findall(old), _WORDS.findall(new)), _MOST_MARKS))
    left, right, shared = [], [], 0
    for stretch in stretches:
        gone, come = "".join(stretch.before), "".join(stretch.after)
        if stretch.is_same:
            shared += len(gone)
            left.append(escape(_shortened(gone, 400)))
            right.append(left[-1])
        else:
            left += [Markup("<del>{}</del>").format(_shortened(gone, _LINE_CHARS))] * bool(gone)
            right += [Markup("<ins>{}</ins>").format(_shortened(come, _LINE_CHARS))] * bool(come)
    if shared * 3 < min(len(old), len(new)) or not shared or len(stretches) == _MOST_MARKS:
        return None
    return Markup().join(left), Markup().join(right)
