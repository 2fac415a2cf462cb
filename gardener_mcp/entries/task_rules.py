"""What a task's `meta` may hold, however it is written."""

from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Any

from gardener_mcp.context import Context
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import check_choice, check_names, shown
from gardener_mcp.store.tables import written

STATUSES = ("open", "doing", "done", "blocked", "waiting")
PRIORITIES = ("low", "normal", "high", "critical")
_DATE_CHARS = len("2027-01-15")


def normalised(context: Context, task: Entry, previous: Entry | None) -> Entry:
    """Fill in defaults, drop cleared fields and refuse what cannot be understood."""
    meta: dict[str, Any] = dict(task.meta)
    before = previous.meta if previous and previous.type == "task" else {}
    meta["status"] = check_choice(meta.get("status") or "open", "status", STATUSES)
    meta["priority"] = check_choice(meta.get("priority") or "normal", "priority", PRIORITIES)
    if due := meta.pop("due", None):
        meta["due"] = due if due == before.get("due") else _checked_due(context, due)
    if blockers := check_names(meta.pop("blocked_by", ()), "blocked_by"):
        meta["blocked_by"] = blockers
        already_checked = {task.name, *before.get("blocked_by", ())}
        for name in blockers:
            if name not in already_checked and not _task(context, name):
                raise InvalidInputError(
                    f"blocked_by names {shown(name)}, which is no task. Create that task first."
                )
    task = replace(task, meta=meta)
    if blockers != before.get("blocked_by"):
        refuse_cycle(context, task)
    return task


def refuse_cycle(context: Context, task: Entry) -> None:
    """Raise if the task would wait for itself, through any number of blockers."""
    blockers = task.meta.get("blocked_by", ()) if task.type == "task" else ()
    paths = [[task.name, blocker] for blocker in blockers]
    seen = set(blockers)
    while paths:
        path = paths.pop()
        if path[-1] == task.name:
            raise InvalidInputError(
                f"blocked_by would make a cycle: {' -> '.join(path)}. Remove one of these links."
            )
        if blocker := _task(context, path[-1]):
            further = [name for name in blocker.meta.get("blocked_by", ()) if name not in seen]
            seen.update(further)
            paths += [[*path, name] for name in further]


def _task(context: Context, name: str) -> Entry | None:
    entry = written.get(context.store.user, name)
    return entry if entry and entry.type == "task" else None


def _checked_due(context: Context, due: object) -> str:
    text = str(due).strip()
    if (days := {"today": 0, "tomorrow": 1}.get(text.lower())) is not None:
        return (context.now().astimezone().date() + timedelta(days)).isoformat()
    try:
        if len(text) <= _DATE_CHARS:
            return date.fromisoformat(text).isoformat()
        datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError, OSError):
        raise InvalidInputError(
            f"due cannot be {shown(due)}. Give an ISO date such as 2027-01-15, "
            "optionally with a time, or today or tomorrow."
        ) from None
    return text
