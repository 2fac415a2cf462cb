"""Every address of the viewer: the views, which only read, and the actions, which write."""

from collections.abc import Callable
from typing import Any

from starlette.responses import Response

from gardener_mcp.web.drafts import Draft
from gardener_mcp.web.forms import Action
from gardener_mcp.web.pages import (
    activity,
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
    task_actions,
    tools,
    trash,
)
from gardener_mcp.web.visit import Page, Visit

View = Callable[[Visit], Page | Response]

VIEWS: dict[str, View] = {
    "/": overview.overview,
    "/activity": activity.activity,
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
    "/tasks/new": task_actions.new_task,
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
    "/tasks/new": Action(task_actions.NewTask, task_actions.create),
    "/tasks/move": Action(task_actions.Move, task_actions.move),
    "/tasks/change": Action(task_actions.Change, task_actions.change),
    "/tasks/note": Action(task_actions.Note, task_actions.add_note),
}
