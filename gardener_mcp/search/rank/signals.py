"""What besides its text decides a hit's score. Each signal is a factor on it."""

from collections.abc import Sequence
from datetime import timedelta

from gardener_mcp.base.clock import from_stamp
from gardener_mcp.base.paths import is_same_path
from gardener_mcp.entries.fading import weight_of
from gardener_mcp.models import MEMORY_TYPES
from gardener_mcp.search import weights
from gardener_mcp.search.match.candidates import Candidate, literals
from gardener_mcp.search.match.terms import Plan
from gardener_mcp.search.parse import speakers
from gardener_mcp.search.parse.query import Query
from gardener_mcp.store.retrieval.parts import Facts, Kind
from gardener_mcp.store.retrieval.selection import Favoured, TimeSpan

_AFTERMATH = timedelta(days=7)
"""People talk about a day for a while after it."""


def favoured_by(query: Query, project: str | None, sources: Sequence[str]) -> Favoured:
    """What `apply` will reward, so that a shortlist can look out for such rows."""
    return Favoured(
        project,
        query.period.spans if query.period else (),
        sources,
        for_project=1 / weights.OTHER_PROJECT,
        for_time=1 / weights.OTHER_TIME,
        for_source=1 / weights.OTHER_SPEAKER,
        for_pin=weights.PINNED,
    )


def apply(hits: Sequence[Candidate], plan: Plan, favoured: Favoured) -> None:
    """Scale each score by speaker, time, exact spelling, project, origin, pin and weight."""
    _favour_speakers(hits, plan, favoured)
    literal_count = len(literals(plan))
    for hit in hits:
        facts = hit.facts
        if favoured.spans and not _names_the_date(hit, plan.query):
            hit.score *= _up_from(weights.OTHER_TIME, timeliness(facts.updated, favoured.spans))
        if literal_count:
            hit.score *= _up_from(weights.INEXACT, facts.literals / literal_count)
        if favoured.project and not is_same_path(facts.project, favoured.project):
            hit.score *= _up_from(weights.OTHER_PROJECT, 0 if facts.project else 1 / 2)
        if hit.thread is None:
            hit.score *= _standing(hit)


def timeliness(stamp: str, spans: Sequence[TimeSpan]) -> float:
    """1 for a time inside one of the spans, falling to 0 over the days after it."""
    for span in spans:
        if stamp >= span.since:
            delay = from_stamp(stamp) - from_stamp(span.before)
            return min(1.0, max(0.0, 1 - delay / _AFTERMATH))
    return 0.0


def _up_from(least: float, share: float) -> float:
    """The factor that lies this share of the way from `least` to 1."""
    return least + (1 - least) * share


def _favour_speakers(hits: Sequence[Candidate], plan: Plan, favoured: Favoured) -> None:
    """If some hits are by a person or an agent that the query names, lower the others."""
    roles = speakers.named_roles(plan.query, [hit.facts.role for hit in hits if hit.is_turn])
    hints = [term.text.lower() for term in plan.query.terms if term.hint]
    if not (roles or hints):
        return
    named = {hit for hit in hits if _is_by(hit.facts, roles, hints, favoured.sources)}
    for hit in hits if named else ():
        if hit not in named:
            # A note is not spoken, so it may well be meant whoever wrote it.
            hit.score *= _up_from(weights.OTHER_SPEAKER, 1 / 2 if hit.thread is None else 0)
        elif hit.thread is not None:
            hit.score *= _as_if_naming_its_agent(hit, plan)


def _is_by(row: Facts, roles: set[str], hints: list[str], sources: Sequence[str]) -> bool:
    """Whether a turn has one of these roles or sources, or a hint names a note's author."""
    if row.role is None:
        return speakers.first_name(row.author) in hints
    return row.source in sources or speakers.first_name(row.role) in roles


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


def _standing(note: Candidate) -> float:
    """The factor for a note's origin, its pin and a memory's weight."""
    facts = note.facts
    standing = weights.SHIPPED if note.part.kind is Kind.SHIPPED else 1.0
    if facts.pinned:
        standing *= weights.PINNED
    if facts.type in MEMORY_TYPES:
        weight = weight_of(facts.type, {"weight": facts.weight})
        standing *= 1 + weights.MEMORY_WEIGHT * (weight - 1 / 2)
    return standing
