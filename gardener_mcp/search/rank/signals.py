"""Which candidates are hits, and what besides their text decides their order."""

from collections.abc import Sequence
from datetime import timedelta

from gardener_mcp.base.clock import from_stamp
from gardener_mcp.entries.fading import weight_of
from gardener_mcp.models import MEMORY_TYPES
from gardener_mcp.search.match.candidates import Candidate, literals
from gardener_mcp.search.match.terms import Plan
from gardener_mcp.search.parse import speakers
from gardener_mcp.search.parse.query import Query
from gardener_mcp.store.retrieval.parts import Facts, Kind
from gardener_mcp.store.retrieval.selection import Favoured

LEAST_COVERAGE = 0.15
"""A hit holds at least this share of what the best one holds."""
REPLY_TO = 3
"""A reply without the query's words is a hit if its question has so many times the least."""
MOST_DOUBTFUL = 3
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
    least, needed = least_coverage(candidates), words_needed(plan)
    turns = {c.facts.id: c for c in candidates if c.part.kind is Kind.TURNS}
    hits, doubtful = [], []
    for candidate in candidates:
        kind = candidate.part.kind
        if kind is Kind.SHIPPED and candidate.coverage <= SHIPPED_COVERAGE * plan.mass:
            continue
        if candidate.telling >= needed:
            if candidate.coverage >= least or _timeliness(candidate.facts.updated, favoured.spans):
                hits.append(candidate)
        elif candidate.telling:
            if _has_a_distinctive_word(candidate, plan):
                doubtful.append(candidate)
        elif kind is Kind.TURNS and plan.query.is_question:
            before = turns.get(candidate.facts.id - 1)
            if before and before.telling >= needed and before.coverage >= REPLY_TO * least:
                hits.append(candidate)
    doubtful.sort(key=lambda candidate: (candidate.score, candidate.facts.updated), reverse=True)
    return hits + doubtful[:MOST_DOUBTFUL]


def least_coverage(candidates: Sequence[Candidate]) -> float:
    own = (c.coverage for c in candidates if c.telling and c.part.kind is not Kind.SHIPPED)
    return LEAST_COVERAGE * max(own, default=0)


def words_needed(plan: Plan) -> int:
    """Where most of a query is stored nowhere, one shared word may be an accident."""
    return 2 if len(plan.missing) > plan.telling_terms and "OR" not in plan.query.fillers else 1


def _has_a_distinctive_word(candidate: Candidate, plan: Plan) -> bool:
    """Bare keywords often open with their topic; any other word may be there by the way."""
    few = max(3, plan.frequencies.rows // 20)
    topic = None if plan.query.fillers else plan.query.terms[0]
    return any(
        sought.telling and sought.rows <= few
        for sought in candidate.matches
        if len(plan.missing) <= (4 if sought.term is topic else 2)
    )


def apply_signals(hits: Sequence[Candidate], plan: Plan, favoured: Favoured) -> None:
    """Scale each score by time, speaker, exact spelling, project, pin and weight."""
    if not hits:
        return
    roles = speakers.named_roles(plan.query, (hit.facts.role for hit in hits))
    named = {hit for hit in hits if _is_by(hit.facts, plan.query, roles, favoured.sources)}
    exact = len(literals(plan))
    newest = from_stamp(max(hit.facts.updated for hit in hits))
    for hit in hits:
        facts = hit.facts
        if named and hit not in named:
            hit.score *= OTHER_SPEAKER if hit.part.kind is Kind.TURNS else OTHER_SPEAKER**0.5
        elif hit in named and hit.part.kind is Kind.TURNS:
            hit.score *= _as_if_naming_its_agent(hit, plan)
        if favoured.spans and not any(sought.term is plan.query.date for sought in hit.matches):
            hit.score *= OTHER_TIME + (1 - OTHER_TIME) * _timeliness(facts.updated, favoured.spans)
        if exact:
            hit.score *= INEXACT + (1 - INEXACT) * facts.literals / exact
        if favoured.project and facts.project != favoured.project:
            hit.score *= OTHER_PROJECT if facts.project else NO_PROJECT
        days = (newest - from_stamp(facts.updated)).days
        hit.score *= _standing(facts) * (1 - AGE * days / (days + HALF_AGE_DAYS))


def _is_by(row: Facts, query: Query, roles: set[str], sources: Sequence[str]) -> bool:
    if row.role is not None:
        return row.source in sources or (bool(roles) and speakers.first_name(row.role) in roles)
    return any(
        term.hint and term.text.lower() == speakers.first_name(row.author) for term in query.terms
    )


def _as_if_naming_its_agent(turn: Candidate, plan: Plan) -> float:
    """For "codex cache", a turn of Codex is as good as a note that holds the word."""
    names = [sought for sought in plan.sought if sought.term.hint and sought.telling]
    worth = sum(s.mass for s in names if s not in turn.matches and s.term is not plan.query.date)
    return 1 + worth / turn.coverage if turn.coverage else 1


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
