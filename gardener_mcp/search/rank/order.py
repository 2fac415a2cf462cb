"""The final order: a correction before what it corrects, and no page full of one thing."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from gardener_mcp.search import weights
from gardener_mcp.search.match.candidates import Candidate
from gardener_mcp.store.retrieval.parts import Kind

_HALF_A_PAGE = 5
_COMPARED_FOR_VERSIONS = 16
_DIGITS = b"0123456789"
_WORD = re.compile(r"[^\W\d]+")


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
    for high, low in itertools.combinations(range(len(notes)), 2):
        higher, lower = notes[high], notes[low]
        if lower.score >= weights.CORRECTION * higher.score and _is_version_of(lower, higher):
            higher.score, lower.score = lower.score, higher.score
            notes[high], notes[low] = lower, higher


def _is_version_of(new: Candidate, old: Candidate) -> bool:
    """Whether a note is newer than another of its kind, and says most of that one's words anew."""
    ours, theirs = new.facts, old.facts
    if (ours.updated, ours.id) <= (theirs.updated, theirs.id) or ours.opening == theirs.opening:
        return False
    if new.worth.keys() != old.worth.keys() or _kind(new) != _kind(old):
        return False
    new_words, old_words = (set(_WORD.findall(row.opening.lower())) for row in (ours, theirs))
    return 2 * len(new_words & old_words) >= len(new_words | old_words)


def _kind(note: Candidate) -> tuple[object, ...]:
    """What, besides its words and its weight, may rightly put a note before another."""
    return note.facts.type, note.facts.pinned, note.facts.project, note.facts.literals
