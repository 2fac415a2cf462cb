"""How well each candidate's text answers the query, on one scale for notes and conversations.

The score is BM25: a term counts by its worth, each repetition adds less than the last, and a
repetition counts for less in a longer text. A turn also counts its neighbours' words, faintly, and
every part of a conversation gains from the rest of it. A score of 1 stands for the best turn that
holds every word of the query, if none of them is vague.
"""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from gardener_mcp.search import weights
from gardener_mcp.search.match.candidates import Candidate, best_coverage
from gardener_mcp.search.match.shortlist import REACH
from gardener_mcp.search.match.terms import Plan, WeighedTerm
from gardener_mcp.search.parse.periods import mentions_a_time
from gardener_mcp.search.rank.echoes import mark_echoes
from gardener_mcp.store.retrieval.matching import Places

_Strengths = dict[WeighedTerm, float]
"""What each term adds to a score: a share of its worth."""

_CLOSE_WORDS = 3
_MOST_PLACES = 40
"""How many places of one term are looked at."""
_STEPS = [step for step in range(-REACH, REACH + 1) if step]


def score_text(candidates: Sequence[Candidate], plan: Plan, now: datetime) -> None:
    """Set `coverage` and `score` of each candidate."""
    pairs = list(itertools.pairwise(plan.weighed))
    in_conversations = []
    for row in candidates:
        row.coverage = sum(row.worth.values())
        row.score = _closeness(row, pairs) if len(row.worth) > 1 else 0.0
        if row.thread is None:
            row.score += sum(_strengths(row).values())
            row.score *= weights.NOTE / plan.full_worth
        else:
            in_conversations.append(row)
    if in_conversations:
        mark_echoes(in_conversations, plan, now)
        _score_conversations(in_conversations, plan)


def answer_likeness(row: Candidate, plan: Plan) -> float:
    """The factor for how much a part of a conversation looks like an answer, whatever its topic."""
    if row.is_echo:
        return weights.ECHO
    if not row.is_turn or row.is_by_user:
        return 1  # The user decides things in few words, and often as a question.
    words = row.length or len(row.facts.opening.split())
    likeness: float = min(1.0, (words + 1) / weights.USUAL_LENGTH) ** weights.BREVITY
    if plan.asks_when and mentions_a_time(row.facts.opening):
        likeness *= weights.TELLS_WHEN
    return likeness * weights.ASKS if row.asks else likeness


def _score_conversations(rows: list[Candidate], plan: Plan) -> None:
    """Score turns, actions and headings, each with what stands around it."""
    own = {row: _strengths(row) for row in rows}
    with_neighbours = {row.facts.id: dict(strengths) for row, strengths in own.items()}
    best_in_thread: dict[int | None, _Strengths] = defaultdict(dict)
    for row, strengths in own.items():
        if row.is_just_asked:
            continue
        best = best_in_thread[row.thread]
        for weighed, strength in strengths.items():
            if strength > best.get(weighed, 0):
                best[weighed] = strength
        if row.is_turn:
            _spread(row, strengths, with_neighbours)

    best_own_coverage = best_coverage(rows) or max(row.coverage for row in rows)
    for row in rows:
        strengths = with_neighbours[row.facts.id]
        if len(strengths) > len(row.worth):
            row.coverage += sum(term.full_worth for term in strengths if term not in row.worth)
        row.score += sum(strengths.values())
        row.score += weights.CONVERSATION * sum(best_in_thread[row.thread].values())
        row.score *= answer_likeness(row, plan)
    # The best row scores the largest share of the query that any row holds.
    scale = best_own_coverage / plan.full_worth / (max(row.score for row in rows) or 1)
    for row in rows:
        row.score *= scale


def _spread(turn: Candidate, strengths: _Strengths, by_id: dict[int, _Strengths]) -> None:
    """Let a turn's terms make up a share of what its neighbours lack of them."""
    for step in _STEPS:
        if (theirs := by_id.get(turn.facts.id + step)) is not None:
            share = weights.AFTER_A_QUESTION if step == 1 and turn.asks else weights.NEIGHBOUR
            for weighed, strength in strengths.items():
                had = theirs.get(weighed, 0)
                theirs[weighed] = had + share * strength * (1 - had / weighed.full_worth)


def _strengths(row: Candidate) -> _Strengths:
    """How much of its worth each term gives a row, by how often it occurs there."""
    stretch = 1 + weights.LENGTH_EFFECT * (row.length / weights.USUAL_LENGTH - 1)
    strengths = {}
    for weighed, (title, body, extra) in row.places.items():
        # The extra text mostly spells the body's words again, so the two do not add up.
        frequency = weights.IN_TITLE * len(title) + max(len(body), len(extra)) / stretch
        saturated = frequency / (frequency + 1)
        share = weights.PRESENCE + (1 - weights.PRESENCE) * saturated
        strengths[weighed] = row.worth[weighed] * share
    return strengths


def _closeness(row: Candidate, pairs: list[tuple[WeighedTerm, WeighedTerm]]) -> float:
    """The gain for the query's neighbouring terms that stand together here too."""
    worth, places = row.worth, row.places
    total = 0.0
    for first, second in pairs:
        if first in worth and second in worth and _stand_together(places[first], places[second]):
            total += worth[first] + worth[second]
    return weights.CLOSE * total / 2


def _stand_together(first: Places, second: Places) -> bool:
    """Whether two terms are close somewhere in a row's title, body or extra text."""
    for ours, theirs in zip(first, second, strict=True):
        if ours and theirs:
            fewer, more = (ours, theirs) if len(ours) < len(theirs) else (theirs, ours)
            for at in fewer[:_MOST_PLACES]:
                index = bisect.bisect_left(more, at - _CLOSE_WORDS)
                if index < len(more) and more[index] <= at + _CLOSE_WORDS:
                    return True
    return False
