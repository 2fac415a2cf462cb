"""Every address of the viewer: the views, which only read, and the actions, which write."""

from collections.abc import Callable
from typing import Any

from starlette.responses import Response

from gardener_mcp.web.forms import Action
from gardener_mcp.web.pages import (
    board,
    conversation,
    devices,
    editor,
    entry,
    hints,
    history,
    overview,
    search,
    tools,
)
from gardener_mcp.web.visit import Page, Visit

View = Callable[[Visit], Page | Response]

VIEWS: dict[str, View] = {
    "/": overview.overview,
    "/search": search.search,
    "/entry": entry.entry,
    "/edit": editor.editor,
    "/history": history.history,
    "/conversations": conversation.listing,
    "/conversation": conversation.from_start,
    "/handover": conversation.handover,
    "/tasks": board.board,
    "/hints": hints.hints,
    "/tools": tools.tools,
    "/sources": overview.sources,
    "/devices": devices.devices,
}
ACTIONS: dict[str, Action[Any]] = {
    "/new": Action(editor.NewEntry, editor.create),
}
