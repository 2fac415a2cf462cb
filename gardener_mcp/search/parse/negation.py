"""Whether `-word` and `NOT word` leave entries out, or belong to a pasted command or error.

The query's text alone decides, so that the same query always means the same. Quotes settle it:
`-"word"` is always a negation, and `"-word"` never is.
"""

import re
from collections.abc import Sequence

from gardener_mcp.search.parse import commands

_NOT = r'(?<=\S) +(?P<and>AND +)?NOT +(?:"(?P<phrase>[^"]+)"|(?P<word>\w+)[?!.,]?(?!\S))'
_LONGEST_ACRONYM = 3


def with_minus_for_not(text: str, fillers: frozenset[str]) -> tuple[str, list[str]]:
    """Rewrite `a NOT b` as `a -"b"`. Returns the text, and notices on what was left as it is."""
    notices: list[str] = []

    def rewrite(found: re.Match[str]) -> str:
        word = found["word"]
        if word and not found["and"]:
            before = text[: found.start()].split()[-1]
            # As in "do NOT push", "id NOT IN (1, 2)" and "Warning: NOT running".
            if before.lower() in fillers or word.lower() in fillers or before.endswith(":"):
                return found[0]
            # As in "varchar NOT NULL".
            if word.isupper() and len(word) > _LONGEST_ACRONYM:
                notices.append(_searched_for(f"NOT {word}", word))
                return found[0]
        return f' -"{word or found["phrase"]}"'

    # Among words that are all in capitals, NOT does not stand out as an operator.
    may_negate = "NOT" in text and not text.isupper()
    rewritten = re.sub(_NOT, rewrite, text) if may_negate else text
    return rewritten, notices[:1]


def negated_words(pieces: Sequence[str], *, has_date: bool) -> tuple[dict[str, str], list[str]]:
    """The word that each `-word` among a query's pieces leaves out, and notices.

    Every `-word` negates, unless the query is a pasted command. Then none does.
    """
    dashed = [piece for piece in pieces if commands.DASHED_WORD.match(piece)]
    has_something_to_find = has_date or len(dashed) < len(pieces)
    if not dashed or not has_something_to_find:
        return {}, []
    words = {piece: commands.without_dash(piece) for piece in dashed}
    if not commands.has_options(pieces):
        return words, []
    doubtful = [word for word in words.values() if not commands.looks_like_an_option(word)]
    return {}, [_searched_for(f"-{word}", word) for word in doubtful[:1]]


def _searched_for(typed: str, word: str) -> str:
    return f'Read "{typed}" as text to look for; -"{word}" would leave it out.'
