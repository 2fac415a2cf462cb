"""Whether `-word` and `NOT word` leave entries out, or belong to a pasted command or error.

The query's text alone decides, so that the same query always means the same. Quotes settle it:
`-"word"` is always a negation, and `"-word"` never is.
"""

import re
from collections.abc import Sequence

from gardener_mcp.search.parse.spellings import PUNCTUATION

_NOT = re.compile(
    r'(?<=\S) +(?P<and>AND +)?NOT +(?:"(?P<phrase>[^"]+)"|(?P<word>\w+)[?!.,]?(?!\S))'
)
_DASHED_WORD = re.compile(r"--?[^\W\d_]")
_OPTION_MARKS = frozenset("-=:")
_AFTER_A_WORD = PUNCTUATION.replace(":", "")
_LONGEST_SHORT_OPTION = 2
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
    rewritten = text if text.isupper() else _NOT.sub(rewrite, text)
    return rewritten, notices[:1]


def negated_words(pieces: Sequence[str], *, has_date: bool) -> tuple[dict[str, str], list[str]]:
    """The word that each `-word` among a query's pieces leaves out, and notices.

    One option makes the query a pasted command, in which no minus negates. An option either
    looks like one (`rm -rf`), or stands among the words to look for (`java -jar app.jar`).
    """
    dashed = {n: piece for n, piece in enumerate(pieces) if _DASHED_WORD.match(piece)}
    wanted = [n for n in range(len(pieces)) if n not in dashed]
    if not dashed or not (wanted or has_date):
        return {}, []
    words = {piece: piece[1:].rstrip(_AFTER_A_WORD) for piece in dashed.values()}
    is_among_wanted = bool(wanted) and any(wanted[0] < n < wanted[-1] for n in dashed)
    if not is_among_wanted and not any(map(_looks_like_an_option, words.values())):
        return words, []
    doubtful = [word for word in words.values() if _could_be_meant_as_negation(word)]
    return {}, [_searched_for(f"-{word}", word) for word in doubtful[:1]]


def _looks_like_an_option(word: str) -> bool:
    """Whether the word after a minus is like that of `-rf`, `--force`, `-auto-approve`, `-Da=b`."""
    is_short = word.isascii() and len(word) <= _LONGEST_SHORT_OPTION
    return is_short or not _OPTION_MARKS.isdisjoint(word)


def _could_be_meant_as_negation(word: str) -> bool:
    """Whether it is a word such as "staging" or "blue-green"."""
    return word[0].isalpha() and not _looks_like_an_option(word.replace("-", ""))


def _searched_for(typed: str, word: str) -> str:
    return f'Read "{typed}" as text to look for; -"{word}" would leave it out.'
