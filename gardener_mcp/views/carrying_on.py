"""Hand-overs and lists of conversations as the doors show them: with what the index may lack."""

from dataclasses import replace
from typing import Any

from gardener_mcp.context import Context
from gardener_mcp.conversations import listing
from gardener_mcp.conversations.handover import handover as make_handover
from gardener_mcp.conversations.lookup import client_name
from gardener_mcp.conversations.values import Conversations, Handover
from gardener_mcp.errors import NotFoundError
from gardener_mcp.sources import notices


def handover(context: Context, conversation: str | None = None, **options: Any) -> Handover:
    """The hand-over. If there is none, the error says which sources may be the reason."""
    client = client_name(options.get("client"))
    try:
        state = make_handover(context, conversation, **options)
    except NotFoundError as error:
        notice = notices.on_conversations(context, client, is_empty=True)
        raise NotFoundError(" ".join([str(error), *notice])) from error
    if conversation or options.get("task"):
        return replace(state, notices=notices.on_source(context, state.conversation.source))
    return replace(state, notices=notices.on_conversations(context, client, is_empty=False))


def conversations(context: Context, **options: Any) -> Conversations:
    """The conversations that ended last."""
    found = Conversations(listing.latest(context, **options))
    client = client_name(options.get("client")) or options.get("source")
    found.notices = notices.on_conversations(context, client, is_empty=not found)
    return found
