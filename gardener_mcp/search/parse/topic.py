"""Whether a query has a topic, or only asks what went on."""

import re

from gardener_mcp.base import words
from gardener_mcp.search.parse.query import Query
from gardener_mcp.search.parse.spellings import Term

_WHICH_CONVERSATION = r"last|latest|previous|recent|this|that|(?:in|during|of) (?:the|our|my)"


def names_no_topic(query: Query) -> bool:
    """Whether a query only asks what went on: "summary of yesterday", "what did Codex do?"."""
    if query.is_paste or any(query.asks_about(term) for term in query.terms):
        return False
    topics = [
        term
        for term in query.terms
        if not term.hint and (term.required or not _names_activity(term, query))
    ]
    if query.period:
        return all(term.vague for term in topics)
    typed = {word.lower() for word in (*query.fillers, *(term.text for term in query.terms))}
    asks_about_the_past = bool(typed & words.WHAT_OR_WHERE and typed & words.PAST)
    return asks_about_the_past and not topics


def _names_activity(term: Term, query: Query) -> bool:
    """Whether a term is a word for what went on. "Session" is that only if it is said which."""
    word = term.text.lower()
    if word not in words.CONVERSATIONS or query.period:
        return word in words.ACTIVITY
    agents = (re.escape(other.text) for other in query.terms if other.hint)
    return query.has_before(term, "|".join([_WHICH_CONVERSATION, *agents]))
