"""The rows to rank, each with the terms that it holds and the facts about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gardener_mcp.search.match.shortlist import Shortlist
from gardener_mcp.search.match.terms import Plan, WeighedTerm
from gardener_mcp.store.retrieval.matching import Occurrences, Places
from gardener_mcp.store.retrieval.parts import Facts, Kind, Part, facts
from gardener_mcp.store.retrieval.patterns import Pattern
from gardener_mcp.store.retrieval.selection import Favoured
from gardener_mcp.store.tables.ids import thread_of

_MOST_LITERALS = 8
_ENDING_CHARS = 120


@dataclass(eq=False, slots=True)
class Candidate:
    """A row that may become a hit. Ranking sets its last three fields."""

    part: Part
    facts: Facts
    length: int = 0
    """The number of words in its body; 0 if it holds no term."""
    worth: dict[WeighedTerm, float] = field(default_factory=dict)
    """The terms that it holds, each with the worth of the best form that it has of it."""
    places: dict[WeighedTerm, Places] = field(default_factory=dict)
    """Where that form stands."""
    telling_count: int = 0
    """How many terms it holds that can make it a hit."""
    coverage: float = 0.0
    """The worth of all terms that it holds or, for a turn, stands next to."""
    answer_likeness: float = 1.0
    """The factor in a turn's score for how much it looks like an answer, whatever its topic."""
    score: float = 0.0

    @property
    def thread(self) -> int:
        """The id of a turn's or an action's thread."""
        return thread_of(self.facts.id)

    @property
    def asks(self) -> bool:
        """Whether its opening has a question mark near the end."""
        ending = self.facts.opening[-_ENDING_CHARS:]
        return "?" in ending or "？" in ending


@dataclass
class Pool:
    """The candidates of all parts."""

    candidates: list[Candidate] = field(default_factory=list)
    partial: list[Part] = field(default_factory=list)
    """The parts that have more matches than were taken."""
    notices: list[str] = field(default_factory=list)


def gather(parts: Sequence[Part], plan: Plan, favoured: Favoured) -> Pool:
    """Take the candidates from each part's shortlist."""
    pool = Pool()
    for part in parts:
        shortlist = Shortlist(part, plan, favoured)
        if shortlist.can_match:
            pool.candidates += _candidates(part, plan, shortlist.occurrences())
            pool.notices += shortlist.notices
            if shortlist.is_partial:
                pool.partial.append(part)
    return pool


def literals(plan: Plan) -> list[str]:
    """The query's exact strings, such as a path or a phrase."""
    return [term.text for term in plan.query.terms if term.literal][:_MOST_LITERALS]


def _candidates(part: Part, plan: Plan, rows: list[Occurrences]) -> list[Candidate]:
    """A candidate for each of these rows and, for a question, for the turn after each."""
    ids = {row.id for row in rows}
    is_open_question = plan.query.is_question and not (plan.required or plan.negated)
    if part.kind is Kind.TURNS and is_open_question:
        ids |= {row_id + 1 for row_id in ids}  # An answer need not repeat the question's words.
    by_id = {row.id: Candidate(part, row) for row in facts(part, sorted(ids), literals(plan))}
    # A pattern may be a form of several terms, as "timezone" is of "time" and "zone".
    terms_of: dict[Pattern, list[WeighedTerm]] = {}
    for weighed in plan.weighed:
        for pattern in weighed.worth:
            terms_of.setdefault(pattern, []).append(weighed)
    for row in rows:
        if row.id not in by_id:
            continue
        candidate, telling = by_id[row.id], set()
        for pattern, places in row.places.items():
            for weighed in terms_of[pattern]:
                worth = weighed.worth[pattern]
                if weighed not in candidate.worth or worth > candidate.worth[weighed]:
                    candidate.worth[weighed] = worth
                    candidate.places[weighed] = places
                if pattern in weighed.telling:
                    telling.add(weighed)
        candidate.length = row.length
        candidate.telling_count = len(telling)
    return list(by_id.values())
