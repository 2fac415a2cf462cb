"""The final order: a correction before what it corrects, and near copies out of the way."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from gardener_mcp.search.match.candidates import Candidate
from gardener_mcp.store.retrieval.parts import Kind

SAME_THREAD = 0.99
_COPY, _NEAR_COPY = 0.25, 0.7
_COPY_LIKENESS = 0.7
_VERSION_LIKENESS = 0.5
_NEARLY_EQUAL = 0.9
_COMPARED = 16
_COMPARED_CHARS = 300


def in_order(hits: Sequence[Candidate]) -> list[Candidate]:
    words = functools.cache(_words)
    _lower_copies([hit for hit in _by_score(hits) if hit.part.kind is Kind.TURNS], words)
    ranked = _by_score(hits)
    notes = [
        hit for hit in ranked[:_COMPARED] if hit.part.kind in (Kind.WRITTEN, Kind.OBSERVED_NOTES)
    ]
    for place, better in enumerate(notes):
        for other in range(place + 1, len(notes)):
            newer = notes[other]
            is_version = _may_supersede(newer, better)
            if is_version and _likeness(words(newer), words(better)) >= _VERSION_LIKENESS:
                newer.score, better.score = better.score, newer.score
                notes[place], notes[other], better = newer, better, newer
    return _by_score(ranked)


def _lower_copies(turns: list[Candidate], words: Callable[[Candidate], frozenset[str]]) -> None:
    """One turn like a better one may hold another fact, so each further one counts for less."""
    kept: dict[int, list[Candidate]] = defaultdict(list)
    by_wording: dict[bytes, Candidate] = {}
    copies: Counter[Candidate] = Counter()
    for turn in turns:
        earlier = kept[turn.thread]
        alike = (
            other
            for other in earlier[:5]
            if _is_alike_in_size(turn, other)
            and _likeness(words(turn), words(other)) >= _COPY_LIKENESS
        )
        wording = turn.facts.opening.encode().translate(None, b"0123456789")
        original = by_wording.get(wording) or next(alike, None)
        if original is None:
            turn.score *= SAME_THREAD ** len(earlier)
            earlier.append(turn)
        else:
            copies[original] += 1
            is_equal = turn.facts.opening == original.facts.opening
            turn.score *= _COPY if is_equal else max(_COPY, _NEAR_COPY ** copies[original])
        by_wording.setdefault(wording, original or turn)


def _by_score(hits: Sequence[Candidate]) -> list[Candidate]:
    return sorted(hits, key=lambda hit: (round(hit.score, 9), _age(hit)), reverse=True)


def _age(hit: Candidate) -> tuple[str, int]:
    return hit.facts.updated, hit.facts.id


def _words(hit: Candidate) -> frozenset[str]:
    """Numbers are left out, because they are what differs between copies."""
    return frozenset(re.findall(r"[^\W\d]+", hit.facts.opening[:_COMPARED_CHARS].lower()))


def _is_alike_in_size(turn: Candidate, other: Candidate) -> bool:
    """A cheap test that spares most comparisons of words."""
    is_near = abs(turn.length - other.length) <= 2 + turn.length // 8
    return is_near and turn.matches.keys() == other.matches.keys()


def _likeness(ours: frozenset[str], theirs: frozenset[str]) -> float:
    return len(ours & theirs) / (len(ours | theirs) or 1)


def _may_supersede(newer: Candidate, older: Candidate) -> bool:
    """Whether nothing but chance, or the recalls of an outdated value, puts the older first."""
    new, old = newer.facts, older.facts
    if newer.matches.keys() != older.matches.keys() or _age(newer) <= _age(older):
        return False
    if len({(facts.type, facts.pinned, facts.project, facts.literals) for facts in (new, old)}) > 1:
        return False
    if new.weight == old.weight:
        return newer.score >= _NEARLY_EQUAL * older.score
    numbers = [re.findall(r"\d+", facts.opening) for facts in (new, old)]
    is_correction = new.type == "memory" and all(numbers) and numbers[0] != numbers[1]
    return is_correction and newer.score >= 0.75 * older.score
