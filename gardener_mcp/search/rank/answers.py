"""The turn that closes an agent's reply. It has the result, but seldom the request's words."""

import heapq
import itertools

from gardener_mcp.search.match.candidates import Candidate
from gardener_mcp.search.match.terms import Plan
from gardener_mcp.search.rank.echoes import ANNOUNCEMENT, USER_ROLES
from gardener_mcp.store.retrieval.parts import Facts, Kind, facts

_REQUESTS_AMONG = 5
_LONGEST_REPLY = 24
_OF_A_QUESTION, _OF_KEYWORDS = 0.8, 0.99


def with_answers(hits: list[Candidate], plan: Plan) -> list[Candidate]:
    """The hits, and the answers to the best requests among them."""
    if plan.required or plan.negated:
        return hits
    turns = {hit.facts.id: hit for hit in hits if hit.part.kind is Kind.TURNS}
    added = []
    for request in heapq.nlargest(_REQUESTS_AMONG, turns.values(), key=_unshaped_score):
        if _is_wanted(request, plan) and (closing := _closing_turn(request)):
            if closing.id not in turns:
                turns[closing.id] = Candidate(request.part, closing)
                added.append(turns[closing.id])
            # Someone who types keywords expects them in the first hit.
            share = _OF_A_QUESTION / request.form if plan.query.is_question else _OF_KEYWORDS
            turns[closing.id].score = max(turns[closing.id].score, share * request.score)
    return hits + added


def _unshaped_score(turn: Candidate) -> float:
    return turn.score / turn.form


def _is_wanted(turn: Candidate, plan: Plan) -> bool:
    if turn.facts.role not in USER_ROLES or not turn.telling:
        return False
    return plan.query.is_question or (turn.asks and turn.telling == plan.telling_terms > 1)


def _closing_turn(request: Candidate) -> Facts | None:
    first = request.facts.id + 1
    following = facts(request.part, range(first, first + _LONGEST_REPLY + 1))
    reply = list(itertools.takewhile(lambda turn: turn.role not in USER_ROLES, following))
    if not reply or len(reply) > _LONGEST_REPLY or ANNOUNCEMENT.match(reply[-1].opening):
        return None
    return reply[-1]
