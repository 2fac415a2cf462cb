"""A task's notes, in `meta.log`. Each says who wrote it, so only the owner may set them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gardener_mcp.context import Context
from gardener_mcp.errors import RefusedError
from gardener_mcp.models import Entry
from gardener_mcp.store.tables import written


def log_of(task: Entry) -> list[Mapping[str, Any]]:
    """The task's notes, oldest first, each with a `text`. The owner can put anything there."""
    log = task.meta.get("log", [])
    return [
        note if isinstance(note, Mapping) and "text" in note else {"text": note}
        for note in (log if isinstance(log, list) else [log])
    ]


def with_note(context: Context, task: Entry, text: str) -> Entry:
    """The task with one more note, by the caller."""
    note = {"at": context.stamp(), "author": context.caller.author, "text": text}
    return replace(task, meta={**task.meta, "log": [*log_of(task), note]})


def settled(context: Context, draft: Entry, previous: Entry | None, *, sets_log: bool) -> Entry:
    """The draft of a write, with only such notes as were really made."""
    was_task = previous is not None and previous.type == "task"
    is_task = draft.type == "task"
    if sets_log and (was_task or is_task) and not context.caller.is_owner:
        raise RefusedError(
            "A task's meta.log says who noted what, so put cannot set it. Use task with note."
        )
    if previous and is_task and not was_task and not sets_log:
        return _with_its_own_notes(context, draft, previous)
    return draft


def _with_its_own_notes(context: Context, task: Entry, previous: Entry) -> Entry:
    """Give a new task the notes that it had as a task before, not what anyone put there since."""
    meta = dict(task.meta)
    stray = meta.pop("log", None)
    if log := written.latest_task_log(context.store.user, task.name):
        meta["log"] = log
    task = replace(task, meta=meta)
    if stray and stray != log:
        return task.noting(
            f"Its meta.log held no task's notes; revision {previous.revision} has it."
        )
    return task
