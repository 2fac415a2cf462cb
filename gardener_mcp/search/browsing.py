"""Queries that ask what went on, at some time or with some agent, and name no topic."""

from collections.abc import Callable, Sequence

from gardener_mcp.models import CONVERSATION
from gardener_mcp.search.match.scope import Found
from gardener_mcp.search.parse.query import Query
from gardener_mcp.store.retrieval import matching
from gardener_mcp.store.retrieval.digests import closing_turns
from gardener_mcp.store.retrieval.parts import Kind, Part, newest
from gardener_mcp.store.retrieval.patterns import Demand
from gardener_mcp.store.retrieval.selection import Favoured, Selection

_Lister = Callable[[Part, int], list[tuple[str, int]]]
"""Gives the time and id of a part's latest rows."""


def _newest(part: Part, most: int) -> list[tuple[str, int]]:
    if part.is_in_threads and not part.selection.kinds:
        # Actions would crowd out all else, so they are listed only when asked for.
        part = part.narrowed(kinds=("turn",))
    return newest(part, most)


def latest(parts: Sequence[Part], most: int, rows_of: _Lister = _newest) -> list[Found]:
    """The latest entries of each part together, newest first, with the shipped ones last."""
    rows = []
    for part in parts:
        is_own = part.kind is not Kind.SHIPPED
        for updated, row_id in rows_of(part, most):
            order = is_own, updated, row_id
            rows.append((order, Found(part, row_id)))
    rows.sort(key=lambda row: row[0], reverse=True)
    return [found for _, found in rows]


def browse(parts: Sequence[Part], query: Query, favoured: Favoured, most: int) -> list[Found]:
    """The entries and conversations of the named time and agents, newest first.

    One turn stands for each conversation, unless the caller asks for its turns or actions.
    """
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
    return latest(narrowed, most, _newest_or_closing)


def _newest_or_closing(part: Part, most: int) -> list[tuple[str, int]]:
    kinds = part.selection.kinds
    asks_for_parts = CONVERSATION not in kinds and (kinds or part.selection.threads)
    if asks_for_parts or not part.is_in_threads:
        return _newest(part, most)
    return closing_turns(part.database, part.selection, most)


def notices(query: Query, *, has_mentions: bool, has_entries: bool) -> list[str]:
    """Say why entries are listed and not ranked. Mentions are entries that name the time."""
    if query.period is None:
        if not has_entries:
            return []
        return ["The query names no topic, so these are the latest entries and conversations."]
    if has_entries:
        notice = "The query names only a time, so these are its entries and conversations."
        on_mentions = "Those that mention it come before them."
    else:
        notice = "The query names only a time, and nothing was found from then."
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
