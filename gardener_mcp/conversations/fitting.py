"""Fitting a text of many parts into a number of characters.

Each part says how much it would like. All are scaled alike until the whole fits, so none is lost
to a long one.
"""

import bisect
from collections.abc import Callable, Iterator
from typing import NamedTuple

_FACTORS = [step / 20 for step in range(1, 41)]
_LEAST_CHARS = 70


class Scale(NamedTuple):
    """How much of what a part wants it gets: from a twentieth to twice as much."""

    factor: float

    def chars(self, wanted: int, least: int = _LEAST_CHARS) -> int:
        return max(int(wanted * self.factor), least)

    def items(self, wanted: int, least: int = 0) -> int:
        return max(int(wanted * self.factor), least)


def fitted(lines: Callable[[Scale], Iterator[str]], room: int) -> str:
    """The text at the largest scale that fits. If none does, the smallest loses its end."""

    def text(factor: float) -> str:
        return "\n".join(lines(Scale(factor)))

    first_too_large = bisect.bisect_right(_FACTORS, room, key=lambda factor: len(text(factor)))
    best = text(_FACTORS[max(first_too_large - 1, 0)])
    return best if len(best) <= room else best[:room].rpartition("\n")[0]
