"""Whether a query is a pasted command, and which of its words are only that run's arguments."""

import itertools
import re
from collections.abc import Sequence

from gardener_mcp.base import words
from gardener_mcp.search.parse.spellings import PUNCTUATION

DASHED_WORD = re.compile(r"--?[^\W\d_]")
_OPTION_MARKS = frozenset("=:")
_AFTER_A_WORD = PUNCTUATION.replace(":", "")
_LONGEST_SHORT_OPTION = 2
_PATH_OR_FILE = r"[/\\]|\.[A-Za-z]\w*$"
_OPENING_WORDS = 3
"""A program, a subcommand or argument, and the first option."""
_NAMING_WORD = r"`?-{0,2}[a-z]+(?:-[a-z]+)*\d?`?"


def has_options(pieces: Sequence[str]) -> bool:
    """Whether the `-word`s among a query's pieces are the options of a command."""
    dashed = (without_dash(piece) for piece in pieces if DASHED_WORD.match(piece))
    return (
        any(map(looks_like_an_option, dashed))
        or _passes_a_file(pieces)
        or _opens_with_a_program(pieces)
    )


def arguments(pieces: Sequence[str]) -> Sequence[str]:
    """The pieces that another run of a command need not share; none if it is no command."""
    if not pieces or not words.ENGLISH_FILLERS.isdisjoint(pieces[:2]):
        return []
    rest = pieces[_naming_words(pieces) :]
    if has_options(pieces):
        return rest
    # Without an option it may as well be keywords, so its plain words keep counting.
    is_a_tool = pieces[0].lstrip("`") in words.TOOLS
    return [piece for piece in rest if is_a_tool and not piece.isalpha()]


def without_dash(piece: str) -> str:
    """The word of a `-word`."""
    return piece[1:].rstrip(_AFTER_A_WORD)


def looks_like_an_option(word: str) -> bool:
    """Whether the word after a minus is like that of `-rf`, `--force`, `-Da=b` or `-bash:`."""
    is_short = word.isascii() and len(word) <= _LONGEST_SHORT_OPTION
    return is_short or word.startswith("-") or not _OPTION_MARKS.isdisjoint(word)


def _naming_words(pieces: Sequence[str]) -> int:
    """How many pieces name a command: the program and subcommands, up to and with an option."""
    count = 1
    for before, piece in itertools.pairwise(pieces[:_OPENING_WORDS]):
        if DASHED_WORD.match(before) or not re.fullmatch(_NAMING_WORD, piece):
            break
        count += 1
    return count


def _passes_a_file(pieces: Sequence[str]) -> bool:
    """Whether a path or file name follows a `-word`, as in `loader -config app.yaml`.

    One that stands elsewhere is as likely the topic: `settings.py -django`.
    """
    return any(
        DASHED_WORD.match(piece) and re.search(_PATH_OR_FILE, following.rstrip(PUNCTUATION))
        for piece, following in itertools.pairwise(pieces)
    )


def _opens_with_a_program(pieces: Sequence[str]) -> bool:
    """Whether the query opens like `tar -xzf` or `go test -race`, not `find old notes -staging`."""
    first = pieces[0].lstrip("`'")
    is_program = first in words.PROGRAMS or first.startswith("./")
    return is_program and any(map(DASHED_WORD.match, pieces[:_OPENING_WORDS]))
