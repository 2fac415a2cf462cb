"""What changed between two texts, line by line and word by word."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from markupsafe import Markup, escape

from gardener_mcp.describe import count
from gardener_mcp.web.markup import visible

_AROUND = 2
_MOST_LINES = 300
_LINE_CHARS = 4_000
# Matching is quadratic at worst. Past this many items, all between the common ends is "changed".
_MOST_MATCHED = 1_500
_WORDS = re.compile(r"\w+|\s+|\W")

Opcode = tuple[str, int, int, int, int]


class Line(NamedTuple):
    kind: str
    """same, removed, added or gap."""
    html: Markup


def diff(old: str, new: str) -> list[Line]:
    before, after = (visible(text).split("\n") if text else [] for text in (old, new))
    lines: list[Line] = []
    for change, i, i_end, j, j_end in _opcodes(before, after) if before != after else ():
        if len(lines) > _MOST_LINES:
            return [*lines, _gap("Further changes are not shown; open the revisions to read them")]
        if change == "equal":
            is_last = i_end == len(before) and j_end == len(after)
            lines += _unchanged(before[i:i_end], _AROUND if lines else 0, 0 if is_last else _AROUND)
        else:
            lines += _changed(before[i:i_end], after[j:j_end])
    return lines


def _opcodes(before: list[str], after: list[str]) -> list[Opcode]:
    head = _shared_start(before, after)
    tail = _shared_start(before[head:][::-1], after[head:][::-1])
    old, new = before[head : len(before) - tail], after[head : len(after) - tail]
    middle: list[Opcode] = [("replace", 0, len(old), 0, len(new))]
    if max(len(old), len(new)) <= _MOST_MATCHED:
        middle = list(SequenceMatcher(None, old, new).get_opcodes())
    opcodes = [
        ("equal", 0, head, 0, head),
        *((kind, i + head, k + head, j + head, m + head) for kind, i, k, j, m in middle),
        ("equal", len(before) - tail, len(before), len(after) - tail, len(after)),
    ]
    return [code for code in opcodes if code[1] < code[2] or code[3] < code[4]]


def _shared_start(before: list[str], after: list[str]) -> int:
    differences = (
        at for at, (old, new) in enumerate(zip(before, after, strict=False)) if old != new
    )
    return next(differences, min(len(before), len(after)))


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
    before, after = _WORDS.findall(old), _WORDS.findall(new)
    left, right, shared = [], [], 0
    for change, i, i_end, j, j_end in _opcodes(before, after):
        gone, come = "".join(before[i:i_end]), "".join(after[j:j_end])
        if change == "equal":
            shared += len(gone)
            left.append(escape(_shortened(gone, 400)))
            right.append(left[-1])
        else:
            left += [Markup("<del>{}</del>").format(_shortened(gone, _LINE_CHARS))] * bool(gone)
            right += [Markup("<ins>{}</ins>").format(_shortened(come, _LINE_CHARS))] * bool(come)
    if shared * 3 < min(len(old), len(new)) or not shared:
        return None
    return Markup().join(left), Markup().join(right)
