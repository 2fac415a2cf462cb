"""Turns that only ask what the query asks. The one that caused a search is already indexed."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from gardener_mcp.base.clock import to_stamp
from gardener_mcp.search.match.candidates import Candidate
from gardener_mcp.search.match.terms import Plan
from gardener_mcp.search.parse.query import is_direct_question
from gardener_mcp.store.index import tokenizing

USER_ROLES = ("user", "human")
JUST_NOW = timedelta(minutes=30)
_SPARE_WORDS = 8
_REQUEST = re.compile(r"(?:please )?(?:remind|tell|search|find|look|check|recall|show)\b", re.I)
ANNOUNCEMENT = re.compile(
    r"\W*(?:\w+[,.!] )?(?:let me|let['’]s|i['’]ll|i will|searching|checking|looking)\b.{0,160}$",
    re.I | re.S,
)


def find_echoes(
    turns: Sequence[Candidate], plan: Plan, now: datetime
) -> tuple[set[Candidate], set[Candidate]]:
    """The echoes, and those of them that lead to no answer."""
    by_id = {turn.facts.id: turn for turn in turns}
    terms = plan.telling_terms
    lately, longest = to_stamp(now - JUST_NOW), len(plan.query.text.split()) + _SPARE_WORDS
    echoes, unanswered = set(), set()
    for turn in turns:
        text = turn.facts.opening
        if turn.facts.updated >= lately and turn.facts.role in USER_ROLES:
            is_echo = turn.telling >= 0.6 * terms and _repeats(turn, plan)
        else:
            is_echo = turn.telling == terms and turn.length <= longest and is_direct_question(text)
        if is_echo:
            echoes.add(turn)
            reply = by_id.get(turn.facts.id + 1)
            if reply is None:
                unanswered.add(turn)
            elif ANNOUNCEMENT.match(reply.facts.opening):
                echoes.add(reply)
                unanswered |= {turn, reply}
    return echoes, unanswered


def _repeats(turn: Candidate, plan: Plan) -> bool:
    text = turn.facts.opening
    if turn.asks or is_direct_question(text) or _REQUEST.match(text):
        return True
    return set(tokenizing.stems(text)) <= set(tokenizing.stems(plan.query.text))
