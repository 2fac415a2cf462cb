"""Whether `-word` and `NOT word` leave entries out, or belong to a pasted command or error.

The query's text alone decides, so that the same query always means the same. Quotes settle it:
`-"word"` is always a negation, and `"-word"` never is.
"""

import itertools
import re
from collections.abc import Sequence

from gardener_mcp.search.parse.spellings import PUNCTUATION
from gardener_mcp.search.parse.words import PROGRAMS

_NOT = re.compile(
    r'(?<=\S) +(?P<and>AND +)?NOT +(?:"(?P<phrase>[^"]+)"|(?P<word>\w+)[?!.,]?(?!\S))'
)
_DASHED_WORD = re.compile(r"--?[^\W\d_]")
_OPTION_MARKS = frozenset("=:")
_AFTER_A_WORD = PUNCTUATION.replace(":", "")
_LONGEST_SHORT_OPTION = 2
_LONGEST_ACRONYM = 3
_PATH_OR_FILE = re.compile(r"[/\\]|\.[A-Za-z]\w*$")
_OPENING_WORDS = 3
"""A program, a subcommand or argument, and the first option."""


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

    Every `-word` negates, unless the query is a pasted command. Then none does.
    """
    dashed = [piece for piece in pieces if _DASHED_WORD.match(piece)]
    has_something_to_find = has_date or len(dashed) < len(pieces)
    if not dashed or not has_something_to_find:
        return {}, []
    words = {piece: piece[1:].rstrip(_AFTER_A_WORD) for piece in dashed}
    is_command = (
        any(map(_looks_like_an_option, words.values()))
        or _passes_a_file(pieces)
        or _opens_with_a_program(pieces)
    )
    if not is_command:
        return words, []
    doubtful = [word for word in words.values() if not _looks_like_an_option(word)]
    return {}, [_searched_for(f"-{word}", word) for word in doubtful[:1]]


def _looks_like_an_option(word: str) -> bool:
    """Whether the word after a minus is like that of `-rf`, `--force`, `-Da=b` or `-bash:`."""
    is_short = word.isascii() and len(word) <= _LONGEST_SHORT_OPTION
    return is_short or word.startswith("-") or not _OPTION_MARKS.isdisjoint(word)


def _passes_a_file(pieces: Sequence[str]) -> bool:
    """Whether a path or file name follows a `-word`, as in `loader -config app.yaml`.

    One that stands elsewhere is as likely the topic: `settings.py -django`.
    """
    return any(
        _DASHED_WORD.match(piece) and _PATH_OR_FILE.search(following.rstrip(PUNCTUATION))
        for piece, following in itertools.pairwise(pieces)
    )


def _opens_with_a_program(pieces: Sequence[str]) -> bool:
    """Whether the query opens like `tar -xzf` or `go test -race`, not `find old notes -staging`."""
    first = pieces[0].lstrip("`'")
    is_program = first in PROGRAMS or first.startswith("./")
    return is_program and any(map(_DASHED_WORD.match, pieces[:_OPENING_WORDS]))


def _searched_for(typed: str, word: str) -> str:
    return f'Read "{typed}" as text to look for; -"{word}" would leave it out.'
