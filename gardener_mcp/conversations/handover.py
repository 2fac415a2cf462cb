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
    """The last turns of the latest conversation in a project, other than the one calling us.

    Outside a repository, the caller's folder stands in for the project.
    """
    if not context.caller.sees_observed:
        return []
    place = project or context.caller.folder
    author = client and transcript_author(client)
    calling_session = None
    with contextlib.suppress(StoreError):
        for turns in observed.conversation_ends(context.store, place, most, author):
            session = turns[-1].meta["session"]
            # Only one conversation is calling, though it may have several threads.
            may_be_calling = calling_session in (None, session)
            if not (may_be_calling and _is_calling(context, turns[-1])):
                return turns
            calling_session = session
    return []


def _is_calling(context: Context, last_turn: Entry) -> bool:
    """Whether this turn belongs to the conversation that is calling us.

    Most clients do not say which that is, so it is taken to be the one they are having right now.
    """
    caller = context.caller
    if caller.session:
        return bool(last_turn.meta["session"] == caller.session)
    if caller.connected is None or last_turn.author != transcript_author(caller.author):
        return False
    if last_turn.created >= caller.connected:
        return True
    # A client may record the user's request before it starts its servers.
    is_unanswered = last_turn.meta["role"] == "user"
    return is_unanswered and last_turn.created >= to_stamp(context.now() - _JUST_ASKED)


def transcript_author(client: str) -> str:
    """The name under which an MCP client's conversations are indexed."""
    return client.removesuffix("-mcp-client")
