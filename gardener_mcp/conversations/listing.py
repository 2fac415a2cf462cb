"""Listing the latest conversations, with the filters of a search."""

from gardener_mcp import projects
from gardener_mcp.context import Context
from gardener_mcp.conversations.lookup import client_name, described
from gardener_mcp.conversations.values import Conversation
from gardener_mcp.policy.checks import check_number
from gardener_mcp.search.match.scope import selection_of
from gardener_mcp.search.parse.filters import Filters
from gardener_mcp.store.retrieval import conversations as stored_conversations
from gardener_mcp.store.retrieval.conversations import Key, Stored

_MOST_LISTED = 1_000


def latest(
    context: Context,
    *,
    project: object = None,
    client: str | None = None,
    source: object = None,
    since: object = None,
    until: object = None,
    limit: int = 20,
    offset: int = 0,
) -> list[Conversation]:
    """The conversations that ended last. The project "global" means those outside any project."""
    context.require_observed()
    end = check_number(limit, "limit", 1, _MOST_LISTED) + check_number(offset, "offset", 0)
    filters = Filters(source=source, project=project, since=since, until=until)
    projects.prepare(context, project)
    with context.store.observed.read():
        keys = latest_keys(context, filters, end, client_name(client))
        return [described(context, Stored(context.store, key)) for key in keys[offset:]]


def latest_keys(
    context: Context, filters: Filters, most: int, client: str | None = None
) -> list[Key]:
    selection = selection_of(context, filters)
    return stored_conversations.latest(
        context.store, selection, most, context.stamp(), client=client
    )
