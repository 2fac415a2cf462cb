"""What besides its text decides a hit's score. Each signal is a factor on it."""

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
from gardener_mcp.store.retrieval.selection import Favoured, TimeSpan

_OTHER_SPEAKER = 0.6
_NOTE_OF_OTHER_AUTHOR = _OTHER_SPEAKER**0.5
_OTHER_TIME = 0.45
_AFTERMATH = timedelta(days=7)
"""People talk about a day for a while after it."""
_INEXACT = 0.65
"""For a hit with none of the query's exact strings."""
_OTHER_PROJECT, _NO_PROJECT = 0.85, 0.93
_PINNED = 1.25
_WEIGHTLESS_MEMORY, _PER_WEIGHT = 0.8, 0.4
_FADED = 0.85
_MOST_LOST_TO_AGE, _DAYS_TO_LOSE_HALF = 0.04, 120
"""Age counts from the newest hit."""


def apply(hits: Sequence[Candidate], plan: Plan, favoured: Favoured) -> None:
    """Scale each score by speaker, time, exact spelling, project, pin, weight and age."""
    if not hits:
        return
    _favour_speakers(hits, plan, favoured)
    literal_count = len(literals(plan))
    newest = from_stamp(max(hit.facts.updated for hit in hits))
    for hit in hits:
        facts = hit.facts
        if favoured.spans and not _names_the_date(hit, plan.query):
            hit.score *= _OTHER_TIME + (1 - _OTHER_TIME) * timeliness(facts.updated, favoured.spans)
        if literal_count:
            hit.score *= _INEXACT + (1 - _INEXACT) * facts.literals / literal_count
        if favoured.project and facts.project != favoured.project:
            hit.score *= _OTHER_PROJECT if facts.project else _NO_PROJECT
        days = (newest - from_stamp(facts.updated)).days
        lost_to_age = _MOST_LOST_TO_AGE * days / (days + _DAYS_TO_LOSE_HALF)
        hit.score *= _standing(facts) * (1 - lost_to_age)


def timeliness(stamp: str, spans: Sequence[TimeSpan]) -> float:
    """1 for a time inside one of the spans, falling to 0 over the days after it."""
    for span in spans:
        if stamp >= span.since:
            delay = from_stamp(stamp) - from_stamp(span.before)
            return min(1.0, max(0.0, 1 - delay / _AFTERMATH))
    return 0.0


def _favour_speakers(hits: Sequence[Candidate], plan: Plan, favoured: Favoured) -> None:
    """If some hits are by a person or an agent that the query names, lower the others."""
    roles = speakers.named_roles(plan.query, [hit.facts.role for hit in hits])
    named = {hit for hit in hits if _is_by(hit.facts, plan.query, roles, favoured.sources)}
    if not named:
        return
    for hit in hits:
        is_turn = hit.part.kind is Kind.TURNS
        if hit not in named:
            hit.score *= _OTHER_SPEAKER if is_turn else _NOTE_OF_OTHER_AUTHOR
        elif is_turn:
            hit.score *= _as_if_naming_its_agent(hit, plan)


def _is_by(row: Facts, query: Query, roles: set[str], sources: Sequence[str]) -> bool:
    """Whether a turn has one of these roles or sources, or a note's author is a named agent."""
    if row.role is None:
        hints = [term.text.lower() for term in query.terms if term.hint]
        return bool(hints) and speakers.first_name(row.author) in hints
    return row.source in sources or (bool(roles) and speakers.first_name(row.role) in roles)


def _as_if_naming_its_agent(turn: Candidate, plan: Plan) -> float:
    """The factor that makes a turn of Codex as good for "codex cache" as a note with both words."""
    if not turn.coverage:
        return 1
    names = [
        weighed
        for weighed in plan.weighed
        if weighed.term.hint and weighed.telling and weighed.term is not plan.query.date
    ]
    unsaid = sum(name.full_worth for name in names if name not in turn.worth)
    return 1 + unsaid / turn.coverage


def _names_the_date(hit: Candidate, query: Query) -> bool:
    return any(weighed.term is query.date for weighed in hit.worth)


def _standing(facts: Facts) -> float:
    """The factor for an entry's pin, a memory's weight, and whether it has faded."""
    standing = _PINNED if facts.pinned else 1.0
    if facts.type in MEMORY_TYPES:
        weight = weight_of(facts.type, {"weight": facts.weight})
        standing *= _WEIGHTLESS_MEMORY + _PER_WEIGHT * weight
    if facts.faded == 1:
        standing *= _FADED
    return standing
