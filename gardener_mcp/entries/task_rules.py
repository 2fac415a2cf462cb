"""What a task's `meta` may hold, however it is written."""

from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Any

from gardener_mcp.context import Context
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import check_choice, check_names, shown
from gardener_mcp.store.tables import written

UNFINISHED = ("open", "doing", "blocked", "waiting")
FINISHED = ("done", "cancelled")
STATUSES = (*UNFINISHED, *FINISHED)
PRIORITIES = ("low", "normal", "high", "critical")
_DATE_CHARS = len("2027-01-15")
# What agents know from their own to-do tools and from issue trackers.
_OTHER_SPELLINGS = {
    "open": ("todo", "pending", "notstarted", "new"),
    "doing": ("inprogress", "started", "active", "wip"),
    "waiting": ("onhold", "paused"),
    "done": ("completed", "complete", "finished", "resolved"),
    "cancelled": ("canceled", "dropped", "abandoned", "wontdo", "wontfix"),
    "normal": ("medium",),
}


def check_status(value: object, choices: tuple[str, ...] = STATUSES) -> str:
    """Our word for a status, which may be given in another usual spelling."""
    return check_choice(_in_our_words(value, choices), "status", choices)


def check_priority(value: object) -> str:
    return check_choice(_in_our_words(value, PRIORITIES), "priority", PRIORITIES)


def _in_our_words(value: object, choices: tuple[str, ...]) -> object:
    """The choice that a value is another spelling of, else the value. Only its letters count."""
    letters = "".join(filter(str.isalpha, value.lower())) if isinstance(value, str) else None
    return next((word for word in choices if letters in _OTHER_SPELLINGS.get(word, ())), value)


def is_finished(task: Entry) -> bool:
    """Whether a task is done or cancelled, and so is not due and blocks nothing."""
    return task.meta["status"] in FINISHED


def normalised(context: Context, task: Entry, previous: Entry | None) -> Entry:
    """Fill in defaults, drop cleared fields and refuse what cannot be understood."""
    meta: dict[str, Any] = dict(task.meta)
    before = previous.meta if previous and previous.type == "task" else {}
    meta["status"] = check_status(meta.get("status") or "open")
    meta["priority"] = check_priority(meta.get("priority") or "normal")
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
