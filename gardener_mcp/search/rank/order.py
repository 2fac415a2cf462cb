"""The final order: a correction before what it corrects, and near copies out of the way."""

import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from gardener_mcp.search.match.candidates import Candidate
from gardener_mcp.store.retrieval.parts import Facts, Kind

_Words = Callable[[Candidate], frozenset[str]]

_SCORE_DIGITS = 9
"""Scores that differ only beyond so many digits are equal."""
_COMPARED_CHARS = 300

# Factors on a turn: for each better turn of its thread, as a copy, and for each near copy so far.
_SAME_THREAD, _COPY, _NEAR_COPY = 0.99, 0.25, 0.7
_NEAR_COPY_LIKENESS = 0.7
_COMPARED_IN_A_THREAD = 5
_LENGTH_LEEWAY, _LENGTH_LEEWAY_ONE_IN = 2, 8
"""A near copy may differ in length by so many words, and by one in so many more."""

_COMPARED_FOR_VERSIONS = 16
_VERSION_LIKENESS = 0.5
_NEWER_SHARE, _CORRECTION_SHARE = 0.9, 0.75
"""The share of an older version's score that a newer one, or a correction, needs to pass it."""


def in_order(hits: Sequence[Candidate]) -> list[Candidate]:
    """Sort the hits, best first, after adjusting the scores of copies and versions."""
    words = functools.cache(_words)
    _lower_copies([hit for hit in _by_score(hits) if hit.part.is_in_threads], words)
    ranked = _by_score(hits)
    own_notes = [
        hit
        for hit in ranked[:_COMPARED_FOR_VERSIONS]
        if hit.part.kind in (Kind.WRITTEN, Kind.OBSERVED_NOTES)
    ]
    _raise_newer_versions(own_notes, words)
    return _by_score(ranked)


def _by_score(hits: Sequence[Candidate]) -> list[Candidate]:
    """Best first, and of equals the newest."""
    return sorted(
        hits, key=lambda hit: (round(hit.score, _SCORE_DIGITS), _recency(hit)), reverse=True
    )


def _recency(hit: Candidate) -> tuple[str, int]:
    return hit.facts.updated, hit.facts.id


def _lower_copies(turns: list[Candidate], words: _Words) -> None:
    """Lower each of these sorted turns that repeats a better one.

    The first near copy loses least, because it may hold another fact.
    """
    originals: dict[int, list[Candidate]] = defaultdict(list)
    by_wording: dict[bytes, Candidate] = {}
    copy_counts: Counter[Candidate] = Counter()
    for turn in turns:
        of_its_thread = originals[turn.thread]
        wording = turn.facts.opening.encode().translate(None, delete=b"0123456789")
        original = by_wording.get(wording) or _nearly_copied(turn, of_its_thread, words)
        if original is None:
            turn.score *= _SAME_THREAD ** len(of_its_thread)
            of_its_thread.append(turn)
        else:
            copy_counts[original] += 1
            is_equal = turn.facts.opening == original.facts.opening
            turn.score *= _COPY if is_equal else max(_COPY, _NEAR_COPY ** copy_counts[original])
        by_wording.setdefault(wording, original or turn)


def _nearly_copied(turn: Candidate, better: list[Candidate], words: _Words) -> Candidate | None:
    """The first of the better turns that has nearly the same words."""
    leeway = _LENGTH_LEEWAY + turn.length // _LENGTH_LEEWAY_ONE_IN
    for other in better[:_COMPARED_IN_A_THREAD]:
        # These cheap tests spare most comparisons of words.
        if abs(turn.length - other.length) > leeway or turn.worth.keys() != other.worth.keys():
            continue
        if _likeness(words(turn), words(other)) >= _NEAR_COPY_LIKENESS:
            return other
    return None


def _raise_newer_versions(notes: list[Candidate], words: _Words) -> None:
    """Where one of these sorted notes is a newer version of a better one, swap their scores."""
    for high, low in itertools.combinations(range(len(notes)), 2):
        higher, lower = notes[high], notes[low]
        if not _may_supersede(lower, higher):
            continue
        if _likeness(words(lower), words(higher)) >= _VERSION_LIKENESS:
            higher.score, lower.score = lower.score, higher.score
            notes[high], notes[low] = lower, higher


def _may_supersede(lower: Candidate, higher: Candidate) -> bool:
    """Whether the lower is newer, and only chance or the recalls of an old value put it behind."""
    if lower.worth.keys() != higher.worth.keys() or _recency(lower) <= _recency(higher):
        return False
    if _other_signals(lower.facts) != _other_signals(higher.facts):
        return False
    if lower.facts.weight == higher.facts.weight:
        return lower.score >= _NEWER_SHARE * higher.score
    is_correction = lower.facts.type == "memory" and _differ_in_numbers(lower.facts, higher.facts)
    return is_correction and lower.score >= _CORRECTION_SHARE * higher.score


def _other_signals(note: Facts) -> tuple[object, ...]:
    """What, besides its words and its weight, may rightly put a note before another."""
    return note.type, note.pinned, note.project, note.literals


def _differ_in_numbers(first: Facts, second: Facts) -> bool:
    """Whether both notes have numbers, but not the same."""
    ours, theirs = re.findall(r"\d+", first.opening), re.findall(r"\d+", second.opening)
    return bool(ours and theirs) and ours != theirs


def _words(hit: Candidate) -> frozenset[str]:
    """The words that a hit opens with, without numbers: those are what differs between copies."""
    return frozenset(re.findall(r"[^\W\d]+", hit.facts.opening[:_COMPARED_CHARS].lower()))


def _likeness(ours: frozenset[str], theirs: frozenset[str]) -> float:
    """The share of all their words that two texts have in common."""
    return len(ours & theirs) / (len(ours | theirs) or 1)
