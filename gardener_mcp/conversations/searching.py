"""Searching for whole conversations: each is as good as the best of its turns and actions."""

from typing import Any

from gardener_mcp.base import limits
from gardener_mcp.context import Context
from gardener_mcp.conversations import listing
from gardener_mcp.conversations.whole import as_entry
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.models import CONVERSATION, KINDS, Hit, Hits
from gardener_mcp.policy.checks import check_number
from gardener_mcp.search import engine
from gardener_mcp.search.parse.filters import Filters, is_given, kinds_in
from gardener_mcp.store.retrieval.conversations import Key, Stored

_MOST_PAGES = 5


def find_of_kind(
    context: Context,
    query: str | None,
    kind: object,
    limit: int,
    offset: int,
    filters: dict[str, Any],
) -> Hits:
    """Search entries, or whole conversations if that is the kind."""
    kinds = kinds_in(kind)
    if CONVERSATION not in kinds:
        return engine.find(context, query, limit=limit, offset=offset, kind=kind, **filters)
    if len(kinds) > 1:
        raise InvalidInputError("The kind conversation goes with no other. Give it alone.")
    return find(context, query, limit=limit, offset=offset, **filters)


def find(
    context: Context, query: str | None, *, limit: int = 10, offset: int = 0, **filters: Any
) -> Hits:
    """One page of conversations, best first; without a query, the latest first."""
    end = check_number(limit, "limit", 1, limits.HITS) + check_number(offset, "offset", 0)
    if is_given(query):
        best, searched = _best_hits(context, query, end + 1, filters)
    else:
        best, searched = dict.fromkeys(_latest(context, end + 1, filters)), Hits()
    hits = []
    with context.store.observed.read():
        for key, hit in list(best.items())[offset:end]:
            entry = as_entry(context, Stored(context.store, key))
            snippet = entry.content
            if hit and hit.snippet != entry.content:
                snippet += f": {hit.snippet}"
            hits.append(Hit.of(entry, snippet, hit.score if hit else 0.0))
    more = len(best) > end
    return Hits(
        hits, searched.notices, more, searched.missing, searched.is_absent, searched.stand_ins
    )


def _best_hits(
    context: Context, query: str | None, most: int, filters: dict[str, Any]
) -> tuple[dict[Key, Hit | None], Hits]:
    """Each matching conversation with its best hit, and the last page that was searched."""
    best: dict[Key, Hit | None] = {}
    for page in range(_MOST_PAGES):
        paging: dict[str, Any] = {"limit": limits.HITS, "offset": page * limits.HITS}
        hits = engine.find(context, query, kind=KINDS, **paging, **filters)
        for hit in hits:
            best.setdefault(Key(str(hit.source), hit.meta["session"]), hit)
        if len(best) >= most or not hits.more:
            break
    return best, hits


def _latest(context: Context, most: int, filters: dict[str, Any]) -> list[Key]:
    context.require_observed()
    return listing.latest_keys(context, Filters(**filters), most)
