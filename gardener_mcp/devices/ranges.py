"""Sets of file numbers, as ranges that include both ends."""

from collections.abc import Iterable

Range = tuple[int, int]


def joined(ranges: Iterable[Range]) -> tuple[Range, ...]:
    """The same numbers in order, in as few ranges as can be."""
    result: list[Range] = []
    for first, last in sorted(ranges):
        if result and first <= result[-1][1] + 1:
            result[-1] = result[-1][0], max(last, result[-1][1])
        else:
            result.append((first, last))
    return tuple(result)


def gaps(ranges: Iterable[Range], last: int) -> tuple[Range, ...]:
    """The numbers from 1 to `last` that no range has."""
    result = []
    expected = 1
    for start, end in joined([*ranges, (last + 1, last + 1)]):
        if expected < start and expected <= last:
            result.append((expected, start - 1))
        expected = end + 1
    return tuple(result)
