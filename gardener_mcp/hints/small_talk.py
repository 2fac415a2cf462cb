"""Prompts that name no topic, such as "go on" or "commit this". Judging them reads no store."""

import re
from collections.abc import Collection, Set

from gardener_mcp.base import words

_READ_CHARS = 4_000
"""Of each end of a long prompt."""
_SLASH_COMMAND = re.compile(r"\s*/[\w:-]+(?!\S)")
_WORD = re.compile(r"\w(?:[\w./\\'’-]*\w)?")
_NAME = re.compile(r"\w[./\\_]\w\w|[a-z][A-Z]")
_FIRST_UNSPACED_LETTER, _UNSPACED_LETTERS_OF_TWO_WORDS = "\u0e00", 4
_ENDINGS = ("s", "es", "d", "ed", "ing")
_EVERYDAY = words.VAGUE | words.ACTIVITY | words.PARTICLES | words.REPLIES | words.ROUTINE


def is_small_talk(prompt: str) -> bool:
    """Whether a prompt has too few telling words for any hint to be sure."""
    typed = set(_WORD.findall(part_to_read(prompt)))
    lowered = {word.lower() for word in typed}
    fillers = max(words.FILLERS.values(), key=lambda small: len(lowered & small))
    fillers |= words.FILLERS_IN_OTHER_SCRIPTS
    return not name_a_topic([word for word in typed if word.lower() not in fillers])


def part_to_read(prompt: str) -> str:
    """A prompt without its slash command, and without its middle if it is very long."""
    command = _SLASH_COMMAND.match(prompt)
    text = prompt[command.end() if command else 0 :].strip()
    if len(text) > 2 * _READ_CHARS:
        return f"{text[:_READ_CHARS]}\n{text[-_READ_CHARS:]}"
    return text


def name_a_topic(some_words: Collection[str]) -> bool:
    """Whether some words, none of them a filler, say what they are about.

    One telling word has too many senses. It needs a second, or a word of the work beside it, as in
    "login bug". A name such as `pool.py` is enough alone.
    """
    telling = [
        word for word in some_words if len(word) > 1 and not (word.isdigit() or is_everyday(word))
    ]
    if len(telling) != 1:
        return bool(telling)
    [word] = telling
    unspaced_letters = sum(letter >= _FIRST_UNSPACED_LETTER for letter in word)
    is_enough_alone = bool(_NAME.search(word)) or unspaced_letters >= _UNSPACED_LETTERS_OF_TWO_WORDS
    return is_enough_alone or any(_is_form_of(other, words.ROUTINE) for other in some_words)


def is_everyday(word: str) -> bool:
    """Whether people say this word whatever they are working on."""
    return _is_form_of(word, _EVERYDAY)


def _is_form_of(typed: str, listed: Set[str]) -> bool:
    """Whether a word is listed, or is a form of one that is: "tests", "merging", "committed"."""
    word = typed.lower().replace("’", "'")
    roots = {word.removesuffix(ending) for ending in _ENDINGS} - {word}
    undoubled = {root[:-1] for root in roots if root[-2:-1] == root[-1:]}
    with_their_e = {f"{word.removesuffix('ing')}e"} if word.endswith("ing") else set()
    return not listed.isdisjoint({word, *roots, *undoubled, *with_their_e})
