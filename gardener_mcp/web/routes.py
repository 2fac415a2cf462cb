"""Every address of the viewer: the views, which only read, and the actions, which write."""

from collections.abc import Callable
from typing import Any

from starlette.responses import Response

from gardener_mcp.web.drafts import Draft
from gardener_mcp.web.forms import Action
from gardener_mcp.web.pages import (
    board,
    conversation,
    devices,
    editor,
    entry,
    entry_actions,
    files,
    hints,
    history,
    overview,
    search,
    tools,
    trash,
)
from gardener_mcp.web.visit import Page, Visit

View = Callable[[Visit], Page | Response]

VIEWS: dict[str, View] = {
    "/": overview.overview,
    "/search": search.search,
    "/entry": entry.entry,
    "/edit": editor.editor,
    "/upload": files.upload_form,
    "/download": files.download,
    "/trash": trash.listing,
    "/history": history.history,
    "/conversations": conversation.listing,
    "/conversation": conversation.from_start,
    "/conversation/requests": conversation.requests,
    "/conversation/files": conversation.files,
    "/handover": conversation.handover,
    "/tasks": board.board,
    "/hints": hints.hints,
    "/tools": tools.tools,
    "/sources": overview.sources,
    "/devices": devices.devices,
}
ACTIONS: dict[str, Action[Any]] = {
    "/edit": Action(Draft, editor.save),
    "/pin": Action(entry_actions.Pin, entry_actions.pin),
    "/revert": Action(entry_actions.Choice, entry_actions.revert),
    "/settle": Action(entry_actions.Choice, entry_actions.settle),
    "/forget": Action(trash.Named, trash.forget),
    "/restore": Action(trash.Named, trash.restore),
    "/upload": Action(files.Upload, files.upload),
}
