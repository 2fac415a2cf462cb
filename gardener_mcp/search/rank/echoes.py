"""Echoes: turns that only ask what the query asks. The one that led to a search is indexed too."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from gardener_mcp.base.clock import to_stamp
from gardener_mcp.search.match.candidates import Candidate
from gardener_mcp.search.match.terms import Plan
from gardener_mcp.search.parse.query import is_direct_question
from gardener_mcp.store.index import tokenizing

USER_ROLES = ("user", "human")
ANNOUNCEMENT = re.compile(
    r"\W*(?:\w+[,.!] )?(?:let me|let['’]s|i['’]ll|i will|searching|checking|looking)\b.{0,160}$",
    re.IGNORECASE | re.DOTALL,
)
"""A short turn in which an agent says what it is about to do."""
_REQUEST = re.compile(
    r"(?:please )?(?:remind|tell|search|find|look|check|recall|show)\b", re.IGNORECASE
)

_JUST_NOW, _SHARE_JUST_NOW = timedelta(minutes=30), 0.6
"""A user's turn that is so recent needs only this share of the query's terms to be an echo."""
_MOST_FURTHER_WORDS = 8
"""Any other needs them all, and has at most so many words more than the query."""


def find_echoes(
    turns: Sequence[Candidate], plan: Plan, now: datetime
) -> tuple[set[Candidate], set[Candidate]]:
    """The echoes, and those of them that lead to no answer.

    An announcement that follows an echo is an echo too, and no answer.
    """
    by_id = {turn.facts.id: turn for turn in turns}
    just_now = to_stamp(now - _JUST_NOW)
    longest = len(plan.query.text.split()) + _MOST_FURTHER_WORDS
    echoes, unanswered = set(), set()
    for turn in turns:
        if turn.facts.updated >= just_now and turn.facts.role in USER_ROLES:
            has_the_terms = turn.telling_count >= _SHARE_JUST_NOW * plan.telling_count
            is_echo = has_the_terms and _tells_nothing(turn, plan)
        else:
            has_only_the_terms = turn.telling_count == plan.telling_count and turn.length <= longest
            is_echo = has_only_the_terms and is_direct_question(turn.facts.opening)
        if is_echo:
            echoes.add(turn)
            reply = by_id.get(turn.facts.id + 1)
            if reply is None:
                unanswered.add(turn)
            elif ANNOUNCEMENT.match(reply.facts.opening):
                echoes.add(reply)
                unanswered |= {turn, reply}
    return echoes, unanswered


def _tells_nothing(turn: Candidate, plan: Plan) -> bool:
    """Whether a turn is a question or a request, or has no word beyond the query's."""
    text = turn.facts.opening
    if turn.asks or is_direct_question(text) or _REQUEST.match(text):
        return True
    return set(tokenizing.stems(text)) <= set(tokenizing.stems(plan.query.text))
