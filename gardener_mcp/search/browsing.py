"""Queries that ask what went on, at some time or with some agent, and name no topic."""

from collections.abc import Sequence

from gardener_mcp.search.match.scope import Found
from gardener_mcp.search.parse import words
from gardener_mcp.search.parse.query import Query
from gardener_mcp.store.retrieval import matching
from gardener_mcp.store.retrieval.parts import Kind, Part, newest
from gardener_mcp.store.retrieval.patterns import Demand
from gardener_mcp.store.retrieval.selection import Favoured


def latest(parts: Sequence[Part], most: int) -> list[Found]:
    rows = [(part, *row) for part in parts for row in newest(part, most)]
    rows.sort(key=lambda row: (row[0].kind is not Kind.SHIPPED, *row[1:]), reverse=True)
    return [Found(part, row_id) for part, _, row_id in rows]


def names_no_topic(query: Query) -> bool:
    """As in "summary of yesterday", "what did Codex do?" and "where did we leave off?"."""
    others = [term for term in query.terms if not term.hint]
    topics = [term for term in others if term.required or term.text.lower() not in words.ACTIVITY]
    if query.period:
        return all(term.vague for term in topics)
    fillers = {filler.lower() for filler in query.fillers}
    return bool(fillers & words.WHAT_OR_WHERE and fillers & words.PAST) and not topics


def browse(parts: Sequence[Part], query: Query, favoured: Favoured, most: int) -> list[Found]:
    """The entries of the named time and agents, newest first."""
    negated = query.negated_patterns()
    narrowed = []
    for part in parts:
        if part.kind is Kind.SHIPPED:
            continue
        rows = part.selection._replace(sources=part.selection.sources or tuple(favoured.sources))
        for start, end in favoured.spans[:1]:
            since, before = max(rows.since or start, start), min(rows.before or end, end)
            rows = rows._replace(since=since, before=before)
        if negated:
            barred = matching.matching_ids(part._replace(selection=rows), Demand([negated]))
            rows = rows._replace(hidden_ids=tuple(barred))
        narrowed.append(part._replace(selection=rows))
    return latest(narrowed, most)


def notices(query: Query, has_mentions: bool, has_entries: bool) -> list[str]:
    if query.period is None:
        return ["The query names no topic, so these are the latest entries."] * has_entries
    if not has_entries:
        mentions = " These entries mention it." * has_mentions
        return [f"The query names only a time, and nothing is stored from then.{mentions}"]
    mentions = " Those that mention it come before them." * has_mentions
    return [f"The query names only a time, so these are its entries, newest first.{mentions}"]
