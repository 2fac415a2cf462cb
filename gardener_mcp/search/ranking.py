"""Which candidates are hits, and what besides their text decides their order."""

from collections.abc import Sequence
from datetime import timedelta

from gardener_mcp.clock import from_stamp
from gardener_mcp.models import MEMORY_TYPES
from gardener_mcp.search import speakers
from gardener_mcp.search.candidates import Candidate, literals
from gardener_mcp.search.terms import Plan
from gardener_mcp.store.selection import Facts, Favoured, Kind
from gardener_mcp.weights import weight_of

LEAST_COVERAGE = 0.15
"""A hit holds at least this share of what the best one holds."""
REPLY_COVERAGE = 0.5
SHIPPED_COVERAGE = 0.5
OTHER_TIME = 0.45
AFTERMATH = timedelta(days=7)
"""People talk about a day for a while after it."""
OTHER_SPEAKER = 0.6
INEXACT = 0.65
OTHER_PROJECT, NO_PROJECT = 0.85, 0.93
PINNED = 1.25
FADED = 0.85
AGE, HALF_AGE_DAYS = 0.04, 120


def relevant(candidates: Sequence[Candidate], plan: Plan, favoured: Favoured) -> list[Candidate]:
    least = least_coverage(candidates)
    needed = words_needed(plan)
    by_id = {c.facts.id: c for c in candidates if c.part.kind is Kind.TURNS}

    def is_hit(candidate: Candidate) -> bool:
        if (
            candidate.part.kind is Kind.SHIPPED
            and candidate.coverage <= SHIPPED_COVERAGE * plan.mass
        ):
            return False
        if candidate.telling:
            has_enough = candidate.telling >= needed or _has_a_rare_word(candidate, plan)
            is_timely = _timeliness(candidate.facts.updated, favoured.spans) > 0
            return has_enough and (candidate.coverage >= least or is_timely)
        before = by_id.get(candidate.facts.id - 1) if candidate.part.kind is Kind.TURNS else None
        return (
            plan.query.is_question
            and before is not None
            and before.telling >= needed
            and before.coverage >= least / LEAST_COVERAGE * REPLY_COVERAGE
        )

    return list(filter(is_hit, candidates))


def least_coverage(candidates: Sequence[Candidate]) -> float:
    own = (c.coverage for c in candidates if c.telling and c.part.kind is not Kind.SHIPPED)
    return LEAST_COVERAGE * max(own, default=0)


def words_needed(plan: Plan) -> int:
    """Where most of a query is stored nowhere, one shared word is probably an accident."""
    return 2 if len(plan.missing) > sum(bool(sought.telling) for sought in plan.sought) else 1


def _has_a_rare_word(candidate: Candidate, plan: Plan) -> bool:
    return len(plan.missing) < 3 and any(s.telling and s.rows <= 3 for s in candidate.matches)


def apply_signals(hits: Sequence[Candidate], plan: Plan, favoured: Favoured) -> None:
    """Scale each score by time, speaker, exact spelling, project, pin and weight."""
    if not hits:
        return
    roles = speakers.named_roles(plan.query, (hit.facts for hit in hits))
    named = {hit for hit in hits if speakers.is_by(hit.facts, plan.query, roles, favoured.sources)}
    exact = len(literals(plan))
    newest = from_stamp(max(hit.facts.updated for hit in hits))
    for hit in hits:
        facts = hit.facts
        if named and hit not in named:
            hit.score *= OTHER_SPEAKER if hit.part.kind is Kind.TURNS else OTHER_SPEAKER**0.5
        if favoured.spans:
            hit.score *= OTHER_TIME + (1 - OTHER_TIME) * _timeliness(facts.updated, favoured.spans)
        if exact:
            hit.score *= INEXACT + (1 - INEXACT) * facts.literals / exact
        if favoured.project and facts.project != favoured.project:
            hit.score *= OTHER_PROJECT if facts.project else NO_PROJECT
        days = (newest - from_stamp(facts.updated)).days
        hit.score *= _standing(facts) * (1 - AGE * days / (days + HALF_AGE_DAYS))


def _timeliness(stamp: str, spans: Sequence[tuple[str, str]]) -> float:
    for start, end in spans:
        if stamp >= start:
            return min(1.0, max(0.0, 1 - (from_stamp(stamp) - from_stamp(end)) / AFTERMATH))
    return 0.0


def _standing(facts: Facts) -> float:
    standing = PINNED if facts.pinned else 1.0
    if facts.type in MEMORY_TYPES:
        standing *= 0.8 + 0.4 * weight_of(facts.type, {"weight": facts.weight})
    return standing * (FADED if facts.faded == 1 else 1)
