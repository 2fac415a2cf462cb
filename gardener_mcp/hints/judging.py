"""Whether a note or a conversation surely answers a query.

Search ranks the rows. Its best one is sure only if one passage holds most of the query, if chance
would hardly put those words together, and if no other conversation comes close.
docs/reference/benchmarks.md has what each of these tests gains.
"""

import math
from collections import Counter
from collections.abc import Collection, Sequence

from gardener_mcp.hints.small_talk import name_a_topic
from gardener_mcp.search.match.candidates import Candidate
from gardener_mcp.search.match.terms import Plan, WeighedTerm
from gardener_mcp.store.retrieval.matching import matching_ids
from gardener_mcp.store.retrieval.patterns import Demand

PASSAGE_WORDS = 60
"""A long text holds any words somewhere. Those that count stand within so many."""
LEAST_HELD = 0.6
"""The share of a query's worth that a passage of a conversation must hold."""
LEAST_HELD_BY_A_NOTE = 0.5
"""A note was written to be found again."""
LEAST_HELD_OF_AN_ERROR = 0.9
"""A program says the same thing in the same words."""
MOST_BY_CHANCE = 3.0
"""In how many of a project's rows chance alone may be expected to put the words together."""
LEAD = 1.15
"""How many times the score of any other conversation the best one needs."""

_MOST_PLACES = 40
"""How many places of one term in one row are looked at."""


def may_be_answered(plan: Plan) -> bool:
    """Whether a row that held every stored term would be enough. If not, none need be read."""
    return _covers(plan.weighed, plan, min(LEAST_HELD, LEAST_HELD_BY_A_NOTE))


def sure_note(ranked: Sequence[Candidate], plan: Plan) -> Candidate | None:
    """The first of these notes that holds enough of the query."""
    least = LEAST_HELD_OF_AN_ERROR if plan.query.is_paste else LEAST_HELD_BY_A_NOTE
    return next((note for note in ranked if _covers(_in_one_passage(note), plan, least)), None)


def holds_the_answer(best: Candidate, rows: Sequence[Candidate], plan: Plan, among: int) -> bool:
    """Whether a row of a conversation holds enough of the query, and not by chance.

    `among` is the number of rows that were searched.
    """
    held = _in_one_passage(best)
    if best.is_turn and not plan.query.is_paste:
        # A request and its reply are read as one.
        other = best.facts.id + (1 if best.is_by_user else -1)
        held = held.union(*(_in_one_passage(row) for row in rows if row.facts.id == other))
    least = LEAST_HELD_OF_AN_ERROR if plan.query.is_paste else LEAST_HELD
    # A term's worth is the logarithm of how rare it is, so their sum is that of finding them all.
    by_chance = among * math.exp(-sum(term.full_worth for term in held if term.telling))
    if by_chance > MOST_BY_CHANCE or not _covers(held, plan, least):
        return False
    # A word may be common in other projects. If this one never uses it, it is missing here.
    foreign = [
        term
        for term in _asked(plan)
        if term not in held and not matching_ids(best.part, Demand([term.telling]), most=1)
    ]
    return _covers(held, plan, least, foreign)


def leads(best: Candidate, rivals: Sequence[Candidate]) -> bool:
    """Whether a row is well ahead of the best rows of the other conversations."""
    return all(best.score >= LEAD * rival.score for rival in rivals)


def _asked(plan: Plan) -> list[WeighedTerm]:
    """The stored terms that an answer should hold."""
    return [term for term in plan.weighed if term.telling and not term.term.hint]


def _covers(
    held: Collection[WeighedTerm], plan: Plan, least: float, foreign: Sequence[WeighedTerm] = ()
) -> bool:
    """Whether these terms name a topic, and have this share of the worth of all that was asked."""
    asked = [term for term in _asked(plan) if term not in foreign]
    of_missing = (len(plan.missing) + len(foreign)) * plan.frequencies.rarity(1)
    worth = sum(term.full_worth for term in asked if term in held)
    is_enough = worth >= least * (sum(term.full_worth for term in asked) + of_missing)
    return is_enough and name_a_topic([term.term.text for term in held])


def _in_one_passage(row: Candidate) -> set[WeighedTerm]:
    """The terms of a row's best passage. Those of its title or its meta count for every passage."""
    everywhere = {term for term, (title, body, _) in row.places.items() if title or not body}
    places = [(at, term) for term, (_, body, _) in row.places.items() for at in body[:_MOST_PLACES]]
    places.sort(key=lambda place: place[0])
    passages, in_window, first = [everywhere], Counter[WeighedTerm](), 0
    for at, term in places:
        in_window[term] += 1
        while at - places[first][0] > PASSAGE_WORDS:
            in_window[places[first][1]] -= 1
            first += 1
        passages.append(everywhere.union(+in_window))
    return max(passages, key=lambda terms: sum(row.worth[term] for term in terms))
