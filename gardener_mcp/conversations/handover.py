"""Finding where an earlier conversation stopped, for the brief and for a task's hand-over."""

import contextlib
from datetime import timedelta

from gardener_mcp.base.clock import to_stamp
from gardener_mcp.context import Context
from gardener_mcp.errors import StoreError
from gardener_mcp.models import Entry
from gardener_mcp.store.tables import observed

_JUST_ASKED = timedelta(minutes=2)


def latest_turns(
    context: Context, project: str | None, most: int, client: str | None = None
) -> list[Entry]:
    """The end of the latest conversation in a project, other than the one that is asking.

    Outside a repository, the caller's folder stands in for the project.
    """
    if not context.caller.sees_observed:
        return []
    place = project or context.caller.folder
    author = client and transcript_author(client)
    asking = None
    with contextlib.suppress(StoreError):
        for turns in observed.conversation_ends(context.store, place, most, author):
            session = turns[-1].meta["session"]
            if asking not in (None, session) or not _is_asking(context, turns[-1]):
                return turns
            asking = session
    return []


def _is_asking(context: Context, last_turn: Entry) -> bool:
    """Where the client names no conversation, it is the one that it is having right now."""
    caller = context.caller
    if caller.session:
        return bool(last_turn.meta["session"] == caller.session)
    if caller.connected is None or last_turn.author != transcript_author(caller.author):
        return False
    unanswered = last_turn.meta["role"] == "user"
    since = to_stamp(context.now() - _JUST_ASKED) if unanswered else caller.connected
    return last_turn.created >= min(since, caller.connected)


def transcript_author(client: str) -> str:
    """The name under which an MCP client's conversations are indexed."""
    return client.removesuffix("-mcp-client")
