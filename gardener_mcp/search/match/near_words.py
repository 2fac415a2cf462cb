"""Stored words that a query's word may stand for: compounds, completions and near misses."""

import re
from collections.abc import Iterable, Sequence

from gardener_mcp.search.parse import words as vocabulary
from gardener_mcp.search.parse.spellings import Form, Term, Use
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.index import lexicon, tokenizing
from gardener_mcp.store.retrieval.patterns import Pattern

_MOST_FORMS = 16
_LONG_WORD = 7
_ROOT = 5
_ROOT_WEIGHT = 0.5
_GERMAN_ENDING = re.compile("(?<=.{4})(?:e[mnrs]?|[ns])$")


def _stored(lexicons: Sequence[Database], piece: str) -> set[str]:
    return {word for file in lexicons for word in lexicon.containing(file, piece)}


def _forms(words: Iterable[str], weight: float) -> list[Form]:
    """The shortest words, one for each stem."""
    by_stem: dict[tuple[str, ...], str] = {}
    for word in sorted(words, key=lambda word: (len(word), word)):
        by_stem.setdefault(tokenizing.stems(word), word)
        if len(by_stem) == _MOST_FORMS:
            break
    return [Form(Pattern((word,)), weight) for word in by_stem.values()]


def relatives(
    word: str, lexicons: Sequence[Database], *, is_german: bool, is_alone: bool
) -> list[Form]:
    """Words with its root, and German compounds. A long word alone may be German too."""
    forms = []
    root = _GERMAN_ENDING.sub("", word) if is_german else word
    if is_german and len(root) >= 4:
        forms.append(Form(Pattern((root,), prefix=True), 0.65))
    if (is_german and len(word) >= _ROOT) or (is_alone and len(word) >= _LONG_WORD):
        compounds = [other for other in _stored(lexicons, root) if _is_compound(other, root)]
        forms += _forms(compounds, 0.55)
    if len(word) > _ROOT:
        forms.append(Form(Pattern((word[:_ROOT],), prefix=True), _ROOT_WEIGHT, Use.SUPPORT))
    return forms


def stand_ins(word: str, lexicons: Sequence[Database]) -> list[Form]:
    """For a word stored nowhere: its kin, as "allergic" to "allergies", and long compounds."""
    if len(word) < lexicon.SHORTEST:
        return []
    found = [other for other in _stored(lexicons, f" {word[:_LONG_WORD]}") if _is_kin(word, other)]
    if len(word) > _ROOT:
        # English words hold one another by accident, but seldom with so much left over.
        holders = (other for other in _stored(lexicons, word) if len(other) - len(word) > _ROOT)
        found += [other for other in holders if _is_compound(other, word)]
    return _forms(found, 0.55)


def _is_kin(word: str, other: str) -> bool:
    if other.startswith(word) and other[len(word) :].isdigit():
        return True
    shared = max(_LONG_WORD, min(len(word), len(other)) - 3)
    return len(word) >= shared and other.startswith(word[:shared])


def halves(word: str) -> list[Form]:
    """The word as two, so that "rollback" finds "roll back", and "email" finds "e-mail"."""
    forms = []
    for cut in range(1 if word[0] == "e" else 2, len(word) - 1) if 5 <= len(word) <= 20 else ():
        parts = word[:cut], word[cut:]
        small = vocabulary.ENGLISH_FILLERS.intersection(parts)
        if small <= vocabulary.PARTICLES:
            # "On line 3" is seldom about being online.
            forms.append(Form(Pattern(parts), 0.7, Use.SPARE if small else Use.FULL))
    return forms


def _is_compound(word: str, part: str) -> bool:
    head, _, tail = word.partition(part)
    is_ending = tail in ("", "e", "n", "s", "en", "er", "es", "em")
    if not head:
        return word.isalpha() and (len(tail) >= 4 or tail in ("en", "er", "em"))
    return word.isalpha() and len(head) >= 3 and is_ending


def completions(term: Term, lexicons: Sequence[Database]) -> list[Form]:
    """What the index misses for `prefix*`: it holds stems, so `runn*` would not find running."""
    pattern = term.forms[0].pattern
    *before, start = pattern.words
    if not pattern.prefix or len(start) < 3:
        return []
    stem = "".join(tokenizing.stems(start))
    missed = (
        w for w in _stored(lexicons, f" {start}") if not tokenizing.stems(w)[0].startswith(stem)
    )
    return [Form(Pattern((*before, *form.pattern.words))) for form in _forms(missed, 1.0)]


def near_misses(word: str, lexicons: Sequence[Database], *, substrings: bool) -> list[Form]:
    """Words that hold this one, or else words one typing error away (two, for a long word)."""
    if len(word) < lexicon.SHORTEST:
        return _forms(_stored(lexicons, f" {word}"), 0.6) if substrings and len(word) == 3 else []
    if substrings and (holders := _stored(lexicons, word)):
        return _forms(holders, 0.6)
    if not word.isalpha():
        return [Form(Pattern((word,), prefix=True), 0.6)]
    if len(word) > lexicon.LONGEST:
        return []
    # An error leaves the opening or the end whole; with two, one of them is likely to be.
    half = (len(word) - 1) // 2
    openings = {f" {word[:2]}", f" {word[1::-1]}", f" {word[0]}{word[2]}"}
    pool = set().union(
        *(_stored(lexicons, piece) for piece in {*openings, f"{word[-half - 1 :]} "})
    )
    for errors in range(1, 3 if len(word) >= 9 else 2):
        close = [
            other
            for other in pool
            if _is_misspelling(word, other, errors)
            or (other.endswith("s") and _is_misspelling(word, other[:-1], errors))
        ]
        if close:
            return _forms(close, 0.8 - 0.1 * errors)
    return []


def _is_misspelling(typed: str, word: str, errors: int) -> bool:
    if abs(len(typed) - len(word)) > errors or not word.isalpha():
        return False
    # Among short words, one other letter mostly makes another word: "bread" is not "break".
    if len(typed) <= 5 and len(word) <= len(typed) and sorted(typed) != sorted(word):
        return False
    return _within(typed, word, errors)


def _within(first: str, second: str, edits: int) -> bool:
    """Whether so many added, dropped, changed or swapped letters make one word the other."""
    same = 0
    while same < min(len(first), len(second)) and first[same] == second[same]:
        same += 1
    first, second = first[same:], second[same:]
    if not first or not second:
        return len(first + second) <= edits
    if not edits:
        return False
    rests = [(first[1:], second), (first, second[1:]), (first[1:], second[1:])]
    if first[:2] == second[1::-1]:
        rests.append((first[2:], second[2:]))
    return any(_within(*rest, edits - 1) for rest in rests)
