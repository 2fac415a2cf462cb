"""Whether a query has a topic, or only asks what went on."""

from gardener_mcp.search.parse import words
from gardener_mcp.search.parse.query import Query


def names_no_topic(query: Query) -> bool:
    """Whether a query only asks what went on: "summary of yesterday", "what did Codex do?"."""
    topics = [
        term
        for term in query.terms
        if not term.hint and (term.required or term.text.lower() not in words.ACTIVITY)
    ]
    if query.period:
        return all(term.vague for term in topics)
    fillers = {filler.lower() for filler in query.fillers}
    asks_about_the_past = bool(fillers & words.WHAT_OR_WHERE and fillers & words.PAST)
    return asks_about_the_past and not topics
