"""The rows to rank, each with the terms that it holds and the facts about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gardener_mcp.search.match.shortlist import Shortlist
from gardener_mcp.search.match.terms import Plan, Sought
from gardener_mcp.store.retrieval import matching
from gardener_mcp.store.retrieval.matching import Places
from gardener_mcp.store.retrieval.parts import Facts, Kind, Part, facts
from gardener_mcp.store.retrieval.patterns import Pattern
from gardener_mcp.store.retrieval.selection import Favoured
from gardener_mcp.store.tables.observed import POSITION_BITS

_MOST_LITERALS = 8


@dataclass(eq=False, slots=True)
class Candidate:
    part: Part
    facts: Facts
    length: int = 0
    matches: dict[Sought, tuple[float, Places]] = field(default_factory=dict)
    """For each term that it holds, the worth of its best form there, and the places of that."""
    telling: int = 0
    """How many terms it holds that can make it a hit."""
    coverage: float = 0.0
    form: float = 1.0
    """How much it looks like an answer."""
    score: float = 0.0

    @property
    def thread(self) -> int:
        return self.facts.id >> POSITION_BITS

    @property
    def asks(self) -> bool:
        ending = self.facts.opening[-120:]
        return "?" in ending or "？" in ending


@dataclass
class Pool:
    candidates: list[Candidate] = field(default_factory=list)
    partial: list[Part] = field(default_factory=list)
    """The parts that have further matches."""
    notices: list[str] = field(default_factory=list)


def literals(plan: Plan) -> list[str]:
    return [term.text for term in plan.query.terms if term.literal][:_MOST_LITERALS]


def gather(parts: Sequence[Part], plan: Plan, favoured: Favoured) -> Pool:
    pool = Pool()
    for part in parts:
        shortlist = Shortlist(part, plan, favoured)
        if shortlist.can_match:
            rows = shortlist.occurrences()
            pool.candidates += _describe(part, plan, rows)
            pool.partial += [part] * shortlist.is_partial
            pool.notices += shortlist.notices
    return pool


def _describe(part: Part, plan: Plan, rows: list[matching.Occurrences]) -> list[Candidate]:
    ids = {row.id for row in rows}
    is_open_question = plan.query.is_question and not (plan.required or plan.negated)
    if part.kind is Kind.TURNS and is_open_question:
        ids |= {row_id + 1 for row_id in ids}  # An answer need not repeat the question's words.
    found = {row.id: Candidate(part, row) for row in facts(part, sorted(ids), literals(plan))}
    meanings: dict[Pattern, list[Sought]] = {}
    for sought in plan.sought:
        for pattern in sought.worth:
            meanings.setdefault(pattern, []).append(sought)
    for row in rows:
        if candidate := found.get(row.id):
            candidate.length, matches, telling = row.length, candidate.matches, set()
            for pattern, places in row.places.items():
                for sought in meanings[pattern]:
                    if sought not in matches or sought.worth[pattern] > matches[sought][0]:
                        matches[sought] = sought.worth[pattern], places
                    if pattern in sought.telling:
                        telling.add(sought)
            candidate.telling = len(telling)
    return list(found.values())
