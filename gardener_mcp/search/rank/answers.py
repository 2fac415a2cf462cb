"""The turn that closes an agent's reply. It has the result, but seldom the request's words."""

import heapq
import itertools

from gardener_mcp.search.match.candidates import Candidate
from gardener_mcp.search.match.terms import Plan
from gardener_mcp.search.rank.echoes import ANNOUNCEMENT, USER_ROLES
from gardener_mcp.store.retrieval.parts import Facts, Kind, facts

_BEST_TURNS = 5
"""Requests are looked for among so many."""
_LONGEST_REPLY = 24

# The share of its request's score that an answer gets, by the kind of query.
_FOR_A_QUESTION = 0.8
_FOR_KEYWORDS = 0.99  # Someone who types keywords expects them in the first hit.


def with_answers(hits: list[Candidate], plan: Plan) -> list[Candidate]:
    """The hits, and the answers to the best requests among them."""
    if plan.required or plan.negated:
        return hits  # An answer is not tested for those words.
    turns = {hit.facts.id: hit for hit in hits if hit.part.kind is Kind.TURNS}
    added = []
    for request in heapq.nlargest(_BEST_TURNS, turns.values(), key=_score_for_its_topic):
        closing = _closing_turn(request) if _is_request_for_the_query(request, plan) else None
        if closing is None:
            continue
        if closing.id not in turns:
            turns[closing.id] = Candidate(request.part, closing)
            added.append(turns[closing.id])
        share = _FOR_KEYWORDS
        if plan.query.is_question:
            share = _FOR_A_QUESTION / request.answer_likeness
        answer = turns[closing.id]
        answer.score = max(answer.score, share * request.score)
    return hits + added


def _score_for_its_topic(turn: Candidate) -> float:
    """A turn's score without what it lost for not looking like an answer."""
    return turn.score / turn.answer_likeness


def _is_request_for_the_query(turn: Candidate, plan: Plan) -> bool:
    """Whether this is a user's turn whose answer the query may be after."""
    if turn.facts.role not in USER_ROLES or not turn.telling_count:
        return False
    if plan.query.is_question:
        return True
    has_every_keyword = turn.telling_count == plan.telling_count
    return turn.asks and has_every_keyword and plan.telling_count > 1


def _closing_turn(request: Candidate) -> Facts | None:
    """The last turn before the user speaks again, unless it is far off or only announces work."""
    first = request.facts.id + 1
    following = facts(request.part, range(first, first + _LONGEST_REPLY + 1))
    reply = list(itertools.takewhile(lambda turn: turn.role not in USER_ROLES, following))
    if not reply or len(reply) > _LONGEST_REPLY or ANNOUNCEMENT.match(reply[-1].opening):
        return None
    return reply[-1]
