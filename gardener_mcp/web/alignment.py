"""Lining up two sequences of lines or words, in time that stays near linear."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

# difflib is cubic at worst, so it sees only the short stretches between anchors.
_MOST_COMPARED = 80


class Stretch(NamedTuple):
    is_same: bool
    before: list[str]
    after: list[str]


def line_up(before: list[str], after: list[str]) -> Iterator[Stretch]:
    """Split both sequences into stretches that are the same and that differ, alternately."""
    pieces = _pieces(before, after, use_anchors=True)
    not_empty = (piece for piece in pieces if piece.before or piece.after)
    for is_same, group in groupby(not_empty, attrgetter("is_same")):
        joined = Stretch(is_same, [], [])
        for piece in group:
            joined.before.extend(piece.before)
            joined.after.extend(piece.after)
        yield joined


def _pieces(before: list[str], after: list[str], *, use_anchors: bool) -> Iterator[Stretch]:
    head = _shared_start(before, after)
    tail = _shared_start(before[head:][::-1], after[head:][::-1])
    old, new = before[head : len(before) - tail], after[head : len(after) - tail]
    yield Stretch(True, before[:head], after[:head])
    if old and new and max(len(old), len(new)) <= _MOST_COMPARED:
        for change, i, i_end, j, j_end in SequenceMatcher(None, old, new).get_opcodes():
            yield Stretch(change == "equal", old[i:i_end], new[j:j_end])
    elif use_anchors:
        i = j = 0
        for next_i, next_j in [*_anchors(old, new), (len(old), len(new))]:
            if old[i:next_i] == new[j:next_j]:
                yield Stretch(True, old[i:next_i], new[j:next_j])
            else:
                yield from _pieces(old[i:next_i], new[j:next_j], use_anchors=False)
            i, j = next_i, next_j
    else:
        yield Stretch(False, old, new)
    yield Stretch(True, before[len(before) - tail :], after[len(after) - tail :])


def _shared_start(before: list[str], after: list[str]) -> int:
    """How many items both sequences start with."""
    pairs = enumerate(zip(before, after, strict=False))
    return next((at for at, (old, new) in pairs if old != new), min(len(before), len(after)))


def _anchors(before: list[str], after: list[str]) -> list[tuple[int, int]]:
    """Locate the longest run, in order on both sides, of items that each side has once."""
    in_before, in_after = Counter(before), Counter(after)
    places = {item: j for j, item in enumerate(after) if in_after[item] == in_before[item] == 1}
    origins = {places[item]: i for i, item in enumerate(before) if item in places}
    # Patience sorting: `ends[n]` is the lowest position at which a run of n + 1 items ends.
    ends: list[int] = []
    previous: dict[int, int | None] = {}
    for j in origins:
        length = bisect_left(ends, j)
        previous[j] = ends[length - 1] if length else None
        ends[length : length + 1] = [j]
    run = []
    last = ends[-1] if ends else None
    while last is not None:
        run.append((origins[last], last))
        last = previous[last]
    return run[::-1]
