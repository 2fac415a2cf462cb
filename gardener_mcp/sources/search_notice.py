"""Which sources a search reaches. This stands apart so that the brief need not load the search."""

from gardener_mcp.context import Context
from gardener_mcp.entries.reading import require_conversation
from gardener_mcp.models import Hits
from gardener_mcp.search.engine import PARTLY_SEARCHED
from gardener_mcp.search.parse.filters import Filters, is_given
from gardener_mcp.sources.notices import has_conversations, on_sources
from gardener_mcp.store.tables.sources import Definition

_NO_SCOPE = "Conversations and indexed notes were not searched: this token lacks `observed`."


def with_notice(context: Context, hits: Hits, filters: Filters, offset: int = 0) -> Hits:
    """A search's hits, with the line on the sources that its filters reach."""
    is_empty = not offset and (not hits or hits.is_absent)
    if not filters.reach_observed() or any(n.startswith(PARTLY_SEARCHED) for n in hits.notices):
        return hits
    if not context.caller.sees_observed:
        return hits.noting(_NO_SCOPE) if is_empty else hits

    def reaches(source: Definition) -> bool:
        if is_given(filters.conversation):
            return source.id == require_conversation(context, str(filters.conversation)).key.source
        is_chosen = source.id in (filters.source_ids() or (source.id,))
        return is_chosen and (has_conversations(source) or not is_given(filters.kind))

    notice = on_sources(context, reaches, is_empty)
    return hits.noting(*notice) if notice else hits
