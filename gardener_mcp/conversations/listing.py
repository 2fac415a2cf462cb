"""Listing the latest conversations, with the filters of a search."""

from collections.abc import Collection

from gardener_mcp import projects
from gardener_mcp.context import Context
from gardener_mcp.conversations.changed_files import threads_that_changed
from gardener_mcp.conversations.lookup import client_name, described, ending_of
from gardener_mcp.conversations.values import Conversation
from gardener_mcp.models import ENDINGS
from gardener_mcp.policy.checks import check_choice, check_number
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
    ending: str = "",
    file: object = None,
    limit: int = 20,
    offset: int = 0,
) -> list[Conversation]:
    """The conversations that ended last. The project "global" means those outside any project.

    `ending` names one ending, or several with commas between them. `file` is the path of a file
    that they must have changed, in whichever checkout; a relative one starts at the project's top.
    """
    context.require_observed()
    end = check_number(limit, "limit", 1, _MOST_LISTED) + check_number(offset, "offset", 0)
    filters = Filters(source=source, project=project, since=since, until=until)
    names = filter(None, map(str.strip, ending.split(",")))
    endings = {check_choice(name, "ending", ENDINGS) for name in names}
    projects.prepare(context, project)
    with context.store.observed.read():
        keys = latest_keys(context, filters, end, client_name(client), endings, file)
        return [described(context, Stored(context.store, key)) for key in keys[offset:]]


def latest_keys(
    context: Context,
    filters: Filters,
    most: int,
    client: str | None = None,
    endings: Collection[str] = (),
    file: object = None,
) -> list[Key]:
    def has_ending(key: Key) -> bool:
        return not endings or ending_of(context, Stored(context.store, key)) in endings

    selection = selection_of(context, filters)
    if file:
        threads = threads_that_changed(context, file, selection.project)
        if not threads:
            return []
        selection = selection._replace(threads=tuple(threads))
    # One that is still active was recorded as cut.
    recorded = {*endings, "cut"} if "active" in endings else endings or ENDINGS
    return stored_conversations.latest(
        context.store,
        selection,
        most,
        context.stamp(),
        client=client,
        not_endings=[ending for ending in ENDINGS if ending not in recorded],
        is_wanted=has_ending,
    )
