"""The rows to rank, each with the terms that it holds and the facts about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from gardener_mcp.models import USER_ROLES
from gardener_mcp.search.match.shortlist import Shortlist
from gardener_mcp.search.match.terms import Plan, WeighedTerm
from gardener_mcp.store.retrieval.matching import Places
from gardener_mcp.store.retrieval.parts import Facts, Part, facts
from gardener_mcp.store.retrieval.selection import Favoured
from gardener_mcp.store.tables import ids

_MOST_LITERALS = 8
_ENDING_CHARS = 120


class Candidate:
    """A row that may become a hit. Ranking sets its last four fields."""

    __slots__ = (
        *("part", "facts", "thread", "is_turn", "is_by_user", "asks", "length", "worth", "places"),
        *("telling_count", "coverage", "is_echo", "is_just_asked", "score"),
    )

    def __init__(self, part: Part, facts: Facts) -> None:
        self.part, self.facts = part, facts
        self.thread = ids.thread_of(facts.id) if facts.id >= ids.TURNS.start else None
        """The thread of a turn, an action or a heading; None for a note."""
        self.is_turn = facts.id in ids.TURNS
        self.is_by_user = facts.role in USER_ROLES
        ending = facts.opening[-_ENDING_CHARS:]
        self.asks = self.is_turn and ("?" in ending or "？" in ending)
        """Whether it is a turn whose opening has a question mark near the end."""
        self.length = 0
        """The number of words in its body; 0 if it holds no term."""
        self.worth: dict[WeighedTerm, float] = {}
        """The terms that it holds, each with the worth of the best form that it has of it."""
        self.places: dict[WeighedTerm, Places] = {}
        """Where that form stands."""
        self.telling_count = 0
        """How many terms it holds that can make it a hit."""
        self.coverage = 0.0
        """The worth of all terms that it holds or, for a turn, stands next to."""
        self.is_echo = False
        """Whether it only asks what the query asks."""
        self.is_just_asked = False
        """Whether it is an echo of just now that has no answer yet."""
        self.score = 0.0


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
            pool.candidates += _candidates(part, plan, shortlist)
            pool.notices += shortlist.notices
            if shortlist.is_partial:
                pool.partial.append(part)
    return pool


def best_coverage(rows: Sequence[Candidate]) -> float:
    """The coverage of the row with the most, without its vague words. 0 if no row can be a hit.

    Other rows are measured against this, and some turn always has "say" where a note does not.
    """
    best = max([row for row in rows if row.telling_count], key=attrgetter("coverage"), default=None)
    if best is None:
        return 0
    return best.coverage - sum(worth for term, worth in best.worth.items() if not term.telling)


def literals(plan: Plan) -> list[str]:
    """The query's exact strings, such as a path or a phrase."""
    return [term.text for term in plan.query.terms if term.literal][:_MOST_LITERALS]


def _candidates(part: Part, plan: Plan, shortlist: Shortlist) -> list[Candidate]:
    """A candidate for each row of a shortlist and, for a question, for each reply to one."""
    rows = shortlist.occurrences()
    if not rows:
        return []
    exact = literals(plan)
    by_id = {row.id: Candidate(part, row) for row in facts(part, [row.id for row in rows], exact)}
    # A pattern may be a form of several terms, as "timezone" is of "time" and "zone".
    meanings = [
        [
            (weighed, weighed.worth[pattern], pattern in weighed.telling)
            for weighed in plan.weighed
            if pattern in weighed.worth
        ]
        for pattern in shortlist.patterns
    ]
    for row_id, length, held in rows:
        if candidate := by_id.get(row_id):
            telling = set()
            for index, places in held:
                for weighed, worth, is_telling in meanings[index]:
                    if worth > candidate.worth.get(weighed, 0):
                        candidate.worth[weighed] = worth
                        candidate.places[weighed] = places
                    if is_telling:
                        telling.add(weighed)
            candidate.length = length
            candidate.telling_count = len(telling)
    if plan.query.is_question and not (plan.required or plan.negated):
        # An answer need not repeat the question's words.
        replies = {row.facts.id + 1 for row in by_id.values() if row.asks or row.is_by_user}
        if replies := replies - by_id.keys():
            by_id |= {row.id: Candidate(part, row) for row in facts(part, replies, exact)}
    return list(by_id.values())
