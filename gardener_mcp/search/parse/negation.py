"""Whether `-word` and `NOT word` leave entries out, or belong to a pasted command or error."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime

from gardener_mcp.base.clock import to_stamp
from gardener_mcp.search.parse.periods import JUST_NOW
from gardener_mcp.search.parse.spellings import AROUND
from gardener_mcp.store.index import tokenizing
from gardener_mcp.store.retrieval import matching
from gardener_mcp.store.retrieval.matching import Demand, Pattern
from gardener_mcp.store.retrieval.selection import Kind, Part

IsStored = Callable[[str, Sequence[str]], bool]
"""Whether an entry holds exactly this text near one of these words."""

_NOT = re.compile(
    r'(?<=\S) +(?P<and>AND +)?NOT +(?:"(?P<phrase>[^"]+)"|(?P<word>\w+)[?!.,]?(?!\S))'
)
_MOST_LOOKUPS = 4
_MOST_NEIGHBOURS = 6


def stored_in(parts: Sequence[Part], now: datetime) -> IsStored:
    # The request that led to this search may quote the query, and is already indexed.
    lately = to_stamp(now - JUST_NOW)

    def is_stored(text: str, neighbours: Sequence[str]) -> bool:
        word = tokenizing.split(text)[-1:]
        near = [Pattern((other, *word), scattered=True) for other in neighbours]
        return any(
            matching.holds_text(part, Demand([near]), text, lately)
            for part in parts
            if word and near and part.kind is not Kind.SHIPPED
        )

    return is_stored


class Minus:
    def __init__(
        self, lowered: Sequence[str], fillers: frozenset[str], is_stored: IsStored | None
    ) -> None:
        self._lowered, self._fillers, self._is_stored = lowered, fillers, is_stored
        self._lookups = 0
        self.notices: list[str] = []

    def in_place_of_not(self, text: str) -> str:
        """`a NOT b` is `a -"b"`. In "do NOT push", it is just a word."""

        def as_exclusion(found: re.Match[str]) -> str:
            before, word = text[: found.start()].split()[-1], found["word"]
            is_prose = before.lower() in self._fillers or before.endswith(":")
            if word and not found["and"] and (is_prose or self._is_pasted(f"NOT {word}", word)):
                return found[0]
            return f' -"{word or found["phrase"]}"'

        return text if text.isupper() else _NOT.sub(as_exclusion, text)

    def excluded_word(self, piece: str) -> str | None:
        """The word of `deploy -staging`. An option, as in `rm -rf`, has none."""
        word = piece[1:].rstrip(AROUND)
        if not piece.startswith("-") or not word[:1].isalpha() or "=" in word:
            return None
        if all(other.startswith("-") for other in self._lowered):
            return None
        is_short = word.isascii() and len(word) <= 2
        return None if is_short or self._is_pasted(f"-{word}", word) else word

    def _is_pasted(self, typed: str, word: str) -> bool:
        self._lookups += 1
        if self._is_stored is None or self._lookups > _MOST_LOOKUPS:
            return False
        own = tokenizing.split(word)
        plain = " ".join(other for other in self._lowered if other not in self._fillers)
        neighbours = [other for other in tokenizing.split(plain) if other not in own]
        if not self._is_stored(f" {typed}", neighbours[:_MOST_NEIGHBOURS]):
            return False
        self.notices.append(f'Read "{typed}" as stored text; -"{word}" would leave it out.')
        return True
