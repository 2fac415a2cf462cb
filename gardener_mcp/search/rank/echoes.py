"""Echoes: turns that only ask what the query asks. The one that led to a search is indexed too."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from gardener_mcp.base.clock import to_stamp
from gardener_mcp.models import CONVERSATION
from gardener_mcp.search.match.candidates import Candidate
from gardener_mcp.search.match.terms import Plan
from gardener_mcp.search.parse.query import is_direct_question
from gardener_mcp.store.retrieval.parts import facts

_REQUEST = r"(?i)(?:please )?(?:remind|tell|search|find|look|check|recall|show)\b"
_ANNOUNCEMENT = (
    r"(?is)\W*(?:\w+[,.!] )?"
    r"(?:let me|let['’]s|i['’]ll|i will|searching|checking|looking)\b.{0,160}$"
)
"""A short turn in which an agent says what it is about to do."""

_JUST_NOW = timedelta(minutes=30)
_MOST_FURTHER_WORDS = 8


def mark_echoes(rows: Sequence[Candidate], plan: Plan, now: datetime) -> None:
    """Set `is_echo` and `is_just_asked` of these parts of conversations.

    An old echo has all of the query's terms and few other words, and may lead to the answer. A
    user's question of just now needs only half of the terms. If nothing but an announcement
    follows it, that and the conversation's title are no more than the question.
    """
    by_id = {row.facts.id: row for row in rows}
    just_now = to_stamp(now - _JUST_NOW)
    longest = len(plan.query.text.split()) + _MOST_FURTHER_WORDS
    threads_just_asked = set()
    for turn in rows:
        if not turn.is_turn or 2 * turn.telling_count < plan.telling_count:
            continue
        text = turn.facts.opening
        if turn.facts.updated < just_now or not turn.is_by_user:
            has_only_the_terms = turn.telling_count == plan.telling_count and turn.length <= longest
            turn.is_echo |= has_only_the_terms and is_direct_question(text)
        elif turn.asks or is_direct_question(text) or re.match(_REQUEST, text):
            turn.is_echo = True
            if not _is_answered(turn):
                threads_just_asked.add(turn.thread)
                for row in filter(None, (turn, by_id.get(turn.facts.id + 1))):
                    row.is_echo = row.is_just_asked = True
    for row in rows if threads_just_asked else ():
        if row.facts.kind == CONVERSATION and row.thread in threads_just_asked:
            row.is_echo = row.is_just_asked = True


def _is_answered(turn: Candidate) -> bool:
    """Whether more than an announcement follows a turn. That reply need not be a candidate."""
    following = facts(turn.part, [turn.facts.id + 1])
    return any(not re.match(_ANNOUNCEMENT, reply.opening) for reply in following)
