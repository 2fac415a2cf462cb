"""Which candidates hold enough of a query to be hits."""

from collections.abc import Sequence

from gardener_mcp.search import weights
from gardener_mcp.search.match.candidates import Candidate, best_coverage
from gardener_mcp.search.match.terms import Plan
from gardener_mcp.search.rank.signals import timeliness
from gardener_mcp.store.retrieval.parts import Kind
from gardener_mcp.store.retrieval.selection import Favoured

# A doubtful hit holds only one term of a query that is mostly stored nowhere.
_MOST_DOUBTFUL = 3
_DISTINCTIVE_ROWS, _DISTINCTIVE_ONE_IN = 3, 20
"""Its term is in at most so many rows, or in at most one of so many."""
_MOST_MISSING, _MOST_MISSING_BESIDE_THE_TOPIC = 2, 4


def hits_among(candidates: Sequence[Candidate], plan: Plan, favoured: Favoured) -> list[Candidate]:
    """The scored candidates that are hits, and a few doubtful ones."""
    least, needed = least_coverage(candidates), terms_needed(plan)
    answered = {
        turn.facts.id + 1
        for turn in candidates
        if (turn.asks or turn.is_by_user) and turn.telling_count >= needed
    }
    hits, doubtful = [], []
    for candidate in candidates:
        if candidate.part.kind is Kind.SHIPPED and candidate.coverage <= plan.full_worth / 2:
            continue  # Our own help is wanted only by those who ask for it.
        if candidate.telling_count >= needed or (
            plan.query.is_question and candidate.facts.id in answered
        ):
            if candidate.coverage >= least or timeliness(candidate.facts.updated, favoured.spans):
                hits.append(candidate)
        elif candidate.telling_count and _has_a_distinctive_term(candidate, plan):
            doubtful.append(candidate)
    doubtful.sort(key=lambda candidate: (candidate.score, candidate.facts.updated), reverse=True)
    return hits + doubtful[:_MOST_DOUBTFUL]


def least_coverage(candidates: Sequence[Candidate]) -> float:
    """The coverage that a hit needs, given the best among the user's own entries."""
    own = [candidate for candidate in candidates if candidate.part.kind is not Kind.SHIPPED]
    return weights.LEAST_COVERAGE * best_coverage(own)


def terms_needed(plan: Plan) -> int:
    """How many telling terms a hit needs. If most are stored nowhere, one may be an accident."""
    is_mostly_missing = len(plan.missing) > plan.telling_count
    return 2 if is_mostly_missing and "OR" not in plan.query.fillers else 1


def _has_a_distinctive_term(candidate: Candidate, plan: Plan) -> bool:
    """Whether it holds a rare term that makes up for the missing ones."""
    most_rows = max(_DISTINCTIVE_ROWS, plan.frequencies.rows // _DISTINCTIVE_ONE_IN)
    # Bare keywords often open with their topic; any other word may be there by the way.
    topic = None if plan.query.fillers else plan.query.terms[0]
    for weighed in candidate.worth:
        most_missing = _MOST_MISSING_BESIDE_THE_TOPIC if weighed.term is topic else _MOST_MISSING
        if weighed.telling and weighed.rows <= most_rows and len(plan.missing) <= most_missing:
            return True
    return False
