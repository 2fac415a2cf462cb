"""The final order: a correction before what it corrects, and no page full of one thing."""

import itertools
import string
from collections import Counter
from collections.abc import Sequence

from gardener_mcp.search import weights
from gardener_mcp.search.match.candidates import Candidate
from gardener_mcp.store.retrieval.parts import Kind

_HALF_A_PAGE = 5
_COMPARED_FOR_VERSIONS, _COMPARED_CHARS = 12, 300
_DIGITS = string.digits.encode()


def in_order(hits: Sequence[Candidate]) -> list[Candidate]:
    """Sort the hits, best first, after adjusting the scores of copies and versions."""
    _lower_copies(_by_score([hit for hit in hits if hit.thread is not None]))
    ranked = _by_score(hits)
    own_notes = [
        hit
        for hit in ranked[:_COMPARED_FOR_VERSIONS]
        if hit.thread is None and hit.part.kind is not Kind.SHIPPED
    ]
    _raise_newer_versions(own_notes)
    _lower_crowds(ranked)
    return _by_score(ranked)


def _by_score(hits: Sequence[Candidate]) -> list[Candidate]:
    """Best first, and of equals the newest."""
    return sorted(hits, key=lambda hit: (hit.score, hit.facts.updated, hit.facts.id), reverse=True)


def _lower_copies(rows: list[Candidate]) -> None:
    """Lower each of these sorted rows that repeats a better one, but for its numbers.

    The first with other numbers keeps its place, because it may hold another fact.
    """
    better: dict[tuple[bytes, int | None], list[str]] = {}
    for row in rows:
        text = row.facts.opening
        # That another conversation changed the same file is news.
        scope = row.thread if row.facts.kind == "edit" else None
        alike = better.setdefault((text.encode().translate(None, _DIGITS), scope), [])
        if len(alike) > 1 or text in alike:
            row.score *= weights.COPY ** len(alike)
        alike.append(text)


def _lower_crowds(ranked: list[Candidate]) -> None:
    """Let a conversation have half a page before the others have had theirs."""
    places: Counter[int] = Counter()
    for hit in ranked:
        if hit.thread is not None:
            hit.score *= weights.CROWDED ** (places[hit.thread] // _HALF_A_PAGE)
            places[hit.thread] += 1


def _raise_newer_versions(notes: list[Candidate]) -> None:
    """Where one of these sorted notes is a newer version of a better one, swap their scores."""
    by_kind: dict[object, list[Candidate]] = {}
    for note in notes:
        by_kind.setdefault(_kind(note), []).append(note)
    for alike in by_kind.values():
        words = {note: _words(note) for note in alike} if len(alike) > 1 else {}
        for high, low in itertools.combinations(range(len(alike)), 2):
            higher, lower = alike[high], alike[low]
            if lower.score < weights.CORRECTION * higher.score or not _is_newer(lower, higher):
                continue
            shared = len(words[lower] & words[higher])
            has_half_in_common = 3 * shared >= len(words[lower]) + len(words[higher])
            if has_half_in_common and lower.facts.opening != higher.facts.opening:
                higher.score, lower.score = lower.score, higher.score
                alike[high], alike[low] = lower, higher


def _kind(note: Candidate) -> object:
    """All that may rightly put a note before another, but for its weight and its wording."""
    facts = note.facts
    return frozenset(note.worth), facts.type, facts.pinned, facts.project, facts.literals


def _is_newer(note: Candidate, other: Candidate) -> bool:
    return (note.facts.updated, note.facts.id) > (other.facts.updated, other.facts.id)


def _words(note: Candidate) -> set[bytes]:
    """The words that a note opens with, without numbers: those are what a correction changes."""
    opening = note.facts.opening[:_COMPARED_CHARS].lower().encode()
    return set(opening.translate(None, _DIGITS + string.punctuation.encode()).split())
