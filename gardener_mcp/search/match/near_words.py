"""Stored words that a query's word may stand for: compounds, completions and near misses."""

import re
from collections.abc import Iterable, Sequence

from gardener_mcp.search.parse.spellings import Form, Term, Use
from gardener_mcp.search.parse.words import ENGLISH_FILLERS, PARTICLES
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.index import lexicon, tokenizing
from gardener_mcp.store.retrieval.patterns import Pattern

# What a form is worth beside the word that was typed, which is worth 1.
_MISSPELLING, _PER_ERROR = 0.8, 0.1  # clsuter as cluster, less for each error
_TWO_WORDS = 0.7  # rollback as roll back
_OTHER_GERMAN_ENDING = 0.65  # Rechnungen as Rechnung
_SUBSTRING = 0.6  # ubernet as kubernetes
_COMPOUND_OR_KIN = 0.55  # Erklärung as Steuererklärung; allergies as allergic
_SAME_OPENING = 0.5

_MOST_FORMS = 16

# Lengths in letters.
_SHORT_WORD = 5
_LONG_WORD = 7
_LONG_ENOUGH_FOR_TWO_ERRORS = 9
_LONGEST_TO_HALVE = 20
_SHORTEST_PREFIX = 3
_SHORTEST_GERMAN_ROOT = 4
_SHORTEST_HEAD, _SHORTEST_TAIL = 3, 4
"""What a compound has before and after the word that it holds."""
_LONGEST_KIN_ENDING = 3

_GERMAN_ENDING = re.compile(f"(?<=.{{{_SHORTEST_GERMAN_ROOT}}})(?:e[mnrs]?|[ns])$")
_ONLY_GERMAN_ENDINGS = ("en", "er", "em")
_ENDINGS = ("", "e", "n", "s", "es", *_ONLY_GERMAN_ENDINGS)


def relatives(
    word: str, lexicons: Sequence[Database], *, is_german: bool, is_alone: bool
) -> list[Form]:
    """Words that start like this one, and its German endings and compounds."""
    forms = []
    root = _GERMAN_ENDING.sub("", word) if is_german else word
    if is_german and len(root) >= _SHORTEST_GERMAN_ROOT:
        forms.append(Form(Pattern((root,), prefix=True), _OTHER_GERMAN_ENDING))
    # A word alone does not show its language, so a long one may be German too.
    if (is_german and len(word) >= _SHORT_WORD) or (is_alone and len(word) >= _LONG_WORD):
        compounds = [other for other in _holding(lexicons, root) if _is_compound(other, root)]
        forms += _forms(compounds, _COMPOUND_OR_KIN)
    if len(word) > _SHORT_WORD:
        forms.append(Form(Pattern((word[:_SHORT_WORD],), prefix=True), _SAME_OPENING, Use.SUPPORT))
    return forms


def stand_ins(word: str, lexicons: Sequence[Database]) -> list[Form]:
    """For a word stored nowhere: its kin, as "allergic" to "allergies", and long compounds."""
    if len(word) < lexicon.SHORTEST:
        return []
    found = [other for other in _starting(lexicons, word[:_LONG_WORD]) if _is_kin(word, other)]
    if len(word) > _SHORT_WORD:
        # English words hold one another by accident, but seldom with so much left over.
        found += [
            other
            for other in _holding(lexicons, word)
            if len(other) - len(word) > _SHORT_WORD and _is_compound(other, word)
        ]
    return _forms(found, _COMPOUND_OR_KIN)


def halves(word: str) -> list[Form]:
    """The word as two, so that "rollback" finds "roll back", and "email" finds "e-mail"."""
    if not _SHORT_WORD <= len(word) <= _LONGEST_TO_HALVE:
        return []
    forms = []
    first_cut = 1 if word.startswith("e") else 2
    for cut in range(first_cut, len(word) - 1):
        two = word[:cut], word[cut:]
        fillers = ENGLISH_FILLERS.intersection(two)
        if not fillers:
            forms.append(Form(Pattern(two), _TWO_WORDS))
        elif fillers <= PARTICLES:
            # "On line 3" is seldom about being online.
            forms.append(Form(Pattern(two), _TWO_WORDS, Use.SPARE))
    return forms


def completions(term: Term, lexicons: Sequence[Database]) -> list[Form]:
    """The words that a `prefix*` misses. The index holds stems, so `runn*` misses "running"."""
    pattern = term.forms[0].pattern
    *before, prefix = pattern.words
    if not pattern.prefix or len(prefix) < _SHORTEST_PREFIX:
        return []
    stem = "".join(tokenizing.stems(prefix))
    missed = [
        word
        for word in _starting(lexicons, prefix)
        if not tokenizing.stems(word)[0].startswith(stem)
    ]
    return [Form(Pattern((*before, word))) for word in _shortest_of_each_stem(missed)]


def near_misses(word: str, lexicons: Sequence[Database], *, substrings: bool) -> list[Form]:
    """Words that hold this one, or else words one typing error away (two, for a long word)."""
    if len(word) < lexicon.SHORTEST:
        is_prefix = substrings and len(word) >= _SHORTEST_PREFIX
        return _forms(_starting(lexicons, word), _SUBSTRING) if is_prefix else []
    if substrings and (holders := _holding(lexicons, word)):
        return _forms(holders, _SUBSTRING)
    if not word.isalpha():
        # The lexicon has no hashes or numbers, so the index is asked for their opening.
        return [Form(Pattern((word,), prefix=True), _SUBSTRING)]
    return _corrections(word, lexicons) if len(word) <= lexicon.LONGEST else []


def _corrections(typed: str, lexicons: Sequence[Database]) -> list[Form]:
    """The stored words, and their plurals, that are fewest typing errors away."""
    # An error leaves the opening or the end whole; with two, one of them is likely to be.
    first, second, third = typed[0], typed[1], typed[2]
    similar = _ending(lexicons, typed[len(typed) // 2 :])
    for opening in {first + second, second + first, first + third}:
        similar |= _starting(lexicons, opening)
    most_errors = 2 if len(typed) >= _LONG_ENOUGH_FOR_TWO_ERRORS else 1
    for errors in range(1, most_errors + 1):
        close = [
            word
            for word in similar
            if _is_misspelling(typed, word, errors)
            or (word.endswith("s") and _is_misspelling(typed, word[:-1], errors))
        ]
        if close:
            return _forms(close, _MISSPELLING - _PER_ERROR * errors)
    return []


def _holding(lexicons: Sequence[Database], piece: str) -> set[str]:
    return {word for file in lexicons for word in lexicon.containing(file, piece)}


def _starting(lexicons: Sequence[Database], opening: str) -> set[str]:
    return _holding(lexicons, f" {opening}")


def _ending(lexicons: Sequence[Database], end: str) -> set[str]:
    return _holding(lexicons, f"{end} ")


def _forms(words: Iterable[str], weight: float) -> list[Form]:
    return [Form(Pattern((word,)), weight) for word in _shortest_of_each_stem(words)]


def _shortest_of_each_stem(words: Iterable[str]) -> list[str]:
    by_stem: dict[tuple[str, ...], str] = {}
    for word in sorted(words, key=lambda word: (len(word), word)):
        by_stem.setdefault(tokenizing.stems(word), word)
        if len(by_stem) == _MOST_FORMS:
            break
    return list(by_stem.values())


def _is_kin(word: str, other: str) -> bool:
    """Whether the other is the word with a number (OAuth2), or they differ only in their ending."""
    if other.startswith(word) and other.removeprefix(word).isdigit():
        return True
    shared = max(_LONG_WORD, min(len(word), len(other)) - _LONGEST_KIN_ENDING)
    return len(word) >= shared and other.startswith(word[:shared])


def _is_compound(word: str, root: str) -> bool:
    """Whether a word that holds a root is made of it and another word, or a German ending."""
    if not word.isalpha():
        return False
    head, _, tail = word.partition(root)
    if head:
        return len(head) >= _SHORTEST_HEAD and tail in _ENDINGS
    return len(tail) >= _SHORTEST_TAIL or tail in _ONLY_GERMAN_ENDINGS


def _is_misspelling(typed: str, word: str, errors: int) -> bool:
    if abs(len(typed) - len(word)) > errors or not word.isalpha():
        return False
    # Among short words, one other letter mostly makes another word: "bread" is not "break".
    # So only a letter that was left out, or two that were swapped, count as an error.
    if len(word) <= len(typed) <= _SHORT_WORD and sorted(typed) != sorted(word):
        return False
    return _is_within(typed, word, errors)


def _is_within(first: str, second: str, edits: int) -> bool:
    """Whether so many added, dropped, changed or swapped letters make one word the other."""
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    if not first or not second:
        return len(first + second) <= edits
    if not edits:
        return False
    dropped, added, changed = (first[1:], second), (first, second[1:]), (first[1:], second[1:])
    rests = [dropped, added, changed]
    is_swap = first[:2] == second[:2][::-1]
    if is_swap:
        rests.append((first[2:], second[2:]))
    return any(_is_within(*rest, edits - 1) for rest in rests)
