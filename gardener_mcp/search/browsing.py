"""Queries that ask what went on, at some time or with some agent, and name no topic."""

from collections.abc import Sequence

from gardener_mcp.search.match.scope import Found
from gardener_mcp.search.parse.query import Query
from gardener_mcp.store.retrieval import matching
from gardener_mcp.store.retrieval.parts import Kind, Part, newest
from gardener_mcp.store.retrieval.patterns import Demand
from gardener_mcp.store.retrieval.selection import Favoured, Selection


def latest(parts: Sequence[Part], most: int) -> list[Found]:
    """The latest entries of each part together, newest first, with the shipped ones last."""
    rows = []
    for part in parts:
        if part.kind is Kind.ACTIONS and not part.selection.kinds:
            continue  # They would crowd out all else, so they are listed only when asked for.
        is_own = part.kind is not Kind.SHIPPED
        for updated, row_id in newest(part, most):
            order = is_own, updated, row_id
            rows.append((order, Found(part, row_id)))
    rows.sort(key=lambda row: row[0], reverse=True)
    return [found for _, found in rows]


def browse(parts: Sequence[Part], query: Query, favoured: Favoured, most: int) -> list[Found]:
    """The user's entries of the named time and agents, newest first."""
    negated = query.negated_patterns()
    narrowed = []
    for part in parts:
        if part.kind is Kind.SHIPPED:
            continue
        selection = _only_favoured(part.selection, favoured)
        if negated:
            left_out = matching.matching_ids(part._replace(selection=selection), Demand([negated]))
            selection = selection._replace(hidden_ids=tuple(left_out))
        narrowed.append(part._replace(selection=selection))
    return latest(narrowed, most)


def notices(query: Query, *, has_mentions: bool, has_entries: bool) -> list[str]:
    """Say why entries are listed and not ranked. Mentions are entries that name the time."""
    if query.period is None:
        if not has_entries:
            return []
        return ["The query names no topic, so these are the latest entries."]
    if has_entries:
        notice = "The query names only a time, so these are its entries, newest first."
        on_mentions = "Those that mention it come before them."
    else:
        notice = "The query names only a time, and nothing is stored from then."
        on_mentions = "These entries mention it."
    return [f"{notice} {on_mentions}" if has_mentions else notice]


def _only_favoured(selection: Selection, favoured: Favoured) -> Selection:
    """Narrow a selection to the latest favoured time and, if it names none, to those sources."""
    if not selection.sources:
        selection = selection._replace(sources=tuple(favoured.sources))
    if not favoured.spans:
        return selection
    span = favoured.spans[0]
    return selection._replace(
        since=max(selection.since or span.since, span.since),
        before=min(selection.before or span.before, span.before),
    )
