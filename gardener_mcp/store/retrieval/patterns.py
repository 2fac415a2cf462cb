"""The words to look for in the index. This is the only place that writes FTS5's query syntax."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

_SCATTERED_REACH = 12
"""How many other words may stand among those of a scattered pattern."""


class Pattern(NamedTuple):
    """Words to find in a row, one after the other."""

    words: tuple[str, ...]
    prefix: bool = False
    """The last word need only start so."""
    scattered: bool = False
    """The words need only stand near each other, in any order."""

    def expression(self) -> str:
        """The pattern in FTS5's syntax. Its words are quoted, so none can act as an operator."""
        words = [word.replace('"', '""') for word in self.words]
        if self.scattered:
            phrases = " ".join(f'"{word}"' for word in words)
            return f"NEAR({phrases}, {_SCATTERED_REACH})"
        phrase = f'"{" ".join(words)}"'
        return f"{phrase}*" if self.prefix else phrase


class Demand(NamedTuple):
    """A row must match one pattern of each group in `groups`, and none of `negated`."""

    groups: Sequence[Sequence[Pattern]]
    negated: Sequence[Pattern] = ()

    def expression(self) -> str:
        """The demand in FTS5's syntax."""
        wanted = " AND ".join(map(_any_of, self.groups))
        return f"({wanted}) NOT {_any_of(self.negated)}" if self.negated else wanted


def _any_of(patterns: Iterable[Pattern]) -> str:
    return f"({' OR '.join(map(Pattern.expression, patterns))})"
