"""Where a query's terms stand in a text: exact strings as they are, and words by their stems."""

import functools
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gardener_mcp.policy.checks import well_formed
from gardener_mcp.search.parse.query import parse
from gardener_mcp.search.parse.spellings import Term, Use
from gardener_mcp.store.index import scripts, tokenizing

_LONGEST_WORD = 80
_SHORTEST_INNER_WORD = 3
_MOST_SIGHTINGS = 2_000
_WORDS_APART = 0.5
"""What the words of a phrase are worth together when they do not stand together."""

_SYMBOLS = {name: symbol for symbol, name in tokenizing.SYMBOL_NAMES.items()}
_FIRST_UNSPACED = "\u0e01"
_ASCII = bytes(range(128))
_MARKS = "\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
"""Vowel signs, which belong to a word but are no letters to Python."""
_LETTERS = re.compile(rf".(?:[^\W_]|[{_MARKS}]){{0,{_LONGEST_WORD}}}", re.DOTALL)
_E_OF_AN_UMLAUT = re.compile("(?<=[aou])(?<![aeq]u)e")


class Match(NamedTuple):
    start: int
    end: int
    sense: int
    """Its place in `Highlighter.worths`. All spellings of one term have the same."""


class _Needle(NamedTuple):
    root: str
    """The letters to look for in folded text."""
    sense: int
    word: str = ""
    """What must start there, in any of its forms. Empty for an exact string."""
    is_prefix: bool = False


class Highlighter:
    """Finds the terms of one query in many texts."""

    def __init__(self, terms: Mapping[Term, float]) -> None:
        self.worths = list(terms.values())
        """What it is worth to show each term, and after those each single word of a phrase."""
        self.full_worth = sum(self.worths)
        needles = [each for n, term in enumerate(terms) for each in self._needles_of(term, n)]
        # A word that several terms share counts for the one that is worth the most.
        needles.sort(key=lambda needle: self.worths[needle.sense])
        self._needles = list({(each.root, each.word): each for each in needles}.values())

    def matches(self, text: str) -> list[Match]:
        """All matches in their order. They may overlap."""
        folded = _folded(text)
        matches = []
        for root, sense, word, is_prefix in self._needles:
            at = folded.find(root)
            for _ in range(_MOST_SIGHTINGS):
                if at < 0:
                    break
                is_in_a_word = at and text[at - 1].isalnum()
                if not is_in_a_word or _is_inner_start(text, at):
                    length = len(root)
                    if word and (letters := _LETTERS.match(text, at)):
                        length = _length_of_form(letters[0], word, is_prefix)
                    if length:
                        matches.append(Match(at, at + length, sense))
                at = folded.find(root, at + 1)
        return sorted(matches)

    def worth_in(self, text: str) -> float:
        """What the terms in a text are worth together."""
        return sum(self.worths[sense] for sense in {match.sense for match in self.matches(text)})

    def most_worth_in(self, text: str) -> float:
        """A quick upper bound of `worth_in`."""
        folded = _folded(text)
        senses = {needle.sense for needle in self._needles if needle.root in folded}
        return sum(self.worths[sense] for sense in senses)

    def _needles_of(self, term: Term, sense: int) -> Iterator[_Needle]:
        if exact := _folded(term.text.rstrip("*")) if term.literal or not term.word else "":
            yield _Needle(exact, sense)
        for form in term.forms:
            words, is_prefix = form.pattern.words, form.pattern.prefix
            if not words[0].isascii() and tokenizing.unspaced_run().match(words[0]):
                yield _Needle("".join(words), sense)
            elif form.use is Use.SUPPORT:
                continue
            elif len(words) == 1:
                yield from _word_needles(words[0], sense, is_prefix)
            elif term.text.isalpha() and len(tokenizing.identifier_parts(term.text)) == 1:
                # A plain word as two, as "roll back" for rollback. A half alone means nothing.
                yield from (_Needle(gap.join(words), sense) for gap in " -")
            else:
                *inner, last = words
                for word in (*(word for word in inner if len(word) >= _SHORTEST_INNER_WORD), last):
                    self.worths.append(self.worths[sense] * _WORDS_APART / len(words))
                    yield from _word_needles(word, len(self.worths) - 1, is_prefix and word == last)


def highlight_spans(text: str, query: str) -> list[tuple[int, int]]:
    """Start and end of the query's words in a text, in order and without overlaps."""
    terms = dict.fromkeys(parse(well_formed(query)).terms, 1.0)
    merged: list[tuple[int, int]] = []
    for start, end, _ in Highlighter(terms).matches(text):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


def as_matched(query: str, stand_ins: Mapping[str, Sequence[str]], text: str) -> str:
    """The query in the words that a text has for it: "staging" where "stagign" was typed."""
    for typed, words in stand_ins.items():
        if found := [word for word in words if highlight_spans(text, word)]:
            kept = [typed] if highlight_spans(text, typed) else []
            pieces = re.split(rf"(?<!\w){re.escape(typed)}(?!\w)", query, maxsplit=1)
            before, after = pieces if len(pieces) == 2 else (f"{query} ", "")
            query = before + " ".join([*kept, *found]) + after
    return query


def _word_needles(word: str, sense: int, is_prefix: bool) -> Iterator[_Needle]:
    """A word's forms are found by the letters that all of them start with."""
    if word in _SYMBOLS:
        yield _Needle(_SYMBOLS[word], sense)
    root, stem = word, "".join(tokenizing.stems(word))
    while not is_prefix and len(root) > 1 and not stem.startswith(root):
        root = root[:-1]
    root = scripts.readable(root) if not root.isascii() else root
    # In folded text, größe is große, whether it was typed as groesse or as grosse.
    for spelling in dict.fromkeys((root, _E_OF_AN_UMLAUT.sub("", root))):
        yield _Needle(spelling, sense, word, is_prefix)
        if "ss" in spelling:
            yield _Needle(spelling.replace("ss", "ß"), sense, word, is_prefix)


@functools.lru_cache(maxsize=4096)
def _length_of_form(letters: str, word: str, is_prefix: bool) -> int:
    """How many of these letters are a form of the word: all, a camelCase part, or none."""
    if not letters.isascii():
        letters = letters[0] + tokenizing.unspaced_run().split(letters[1:])[0]
    if is_prefix:
        return len(letters)
    for found in (letters, *tokenizing.identifier_parts(letters)[:1]):
        spellings = (found.casefold(), tokenizing.without_umlauts(found))
        if tokenizing.stems(word) in map(tokenizing.stems, map(tokenizing.prepared, spellings)):
            return len(found)
    return 0


def _folded(text: str) -> str:
    """The text in lower case without accents, letter for letter, so that positions stay."""
    if not text.isascii():
        # Most texts have only a few such characters, and this finds them without a loop over all.
        beyond_ascii = text.encode("utf-8", "replace").translate(None, _ASCII).decode()
        for letter in set(beyond_ascii):
            if (plain := _without_accent(letter)) != letter:
                text = text.replace(letter, plain)
    return text.lower()


@functools.lru_cache(maxsize=8192)
def _without_accent(letter: str) -> str:
    decomposed = unicodedata.normalize("NFKD", letter)
    base, marks = decomposed[0], decomposed[1:]
    if base.isascii() and all(map(unicodedata.combining, marks)):
        return base
    return scripts.readable(scripts.folded(letter)) or letter


def _is_inner_start(text: str, at: int) -> bool:
    """Whether a word starts right after a letter: in camelCase, or in a script without spaces."""
    before, letter = text[at - 1], text[at]
    if letter.isupper():
        # As the U of loadUser, or the S of HTTPServer.
        return not before.isupper() or text[at + 1 : at + 2].islower()
    if max(before, letter) >= _FIRST_UNSPACED and tokenizing.unspaced_run().search(before + letter):
        return True
    return not letter.isalnum()
