"""Tasks: creating and updating them, and how each one stands."""

import itertools
import re
from datetime import date, datetime, time
from typing import Any, NamedTuple

from gardener_mcp import projects
from gardener_mcp.base.paths import is_among, is_same_path
from gardener_mcp.context import Context
from gardener_mcp.describe import clip
from gardener_mcp.entries import claims, reading, writing
from gardener_mcp.entries.task_rules import (
    PRIORITIES,
    STATUSES,
    check_priority,
    check_status,
    is_finished,
)
from gardener_mcp.errors import ConflictError, InvalidInputError
from gardener_mcp.models import Entry
from gardener_mcp.policy import checks
from gardener_mcp.policy.checks import Names, shown
from gardener_mcp.policy.secrets import mask
from gardener_mcp.store.tables import written
from gardener_mcp.store.tables.claims import Claim

_NOTE_CHARS = 20_000
_WORDS_IN_A_NAME, _CHARS_IN_A_NAME = 5, 48


def save(
    context: Context,
    name: str,
    content: str | None = None,
    priority: str | None = None,
    due: str | date | None = None,
    tags: Names | None = None,
    *,
    status: str | None = None,
    blocked_by: Names | None = None,
    note: str | None = None,
    take_over: bool = False,
    project: object = None,
) -> Entry:
    """Create a task, or change the fields given. An empty string clears a field."""
    name = checks.check_name(name)
    fields = {
        "status": status,
        "priority": priority,
        "due": due.isoformat() if isinstance(due, date) else due,
        "blocked_by": None if blocked_by is None else checks.check_names(blocked_by, "blocked_by"),
    }
    meta: dict[str, Any] = {key: value for key, value in fields.items() if value is not None}
    if checks.check_flag(take_over, "take_over") and status is None:
        meta["status"] = "doing"
    with context.store.user.write():
        stored_type = written.type_of(context.store.user, name)
        if stored_type not in (None, "task"):
            raise _not_a_task(name, stored_type)
        entry = writing.put(
            context,
            name,
            content,
            "task",
            tags,
            meta,
            project=project,
            take_over=take_over,
            task_note=checks.check_text(note or "", "note", _NOTE_CHARS).strip(),
        )
    return entry if stored_type or content else entry.noting(_new_name_notice(context, name))


def _new_name_notice(context: Context, name: str) -> str:
    """Say that a task was created, and which ones have a similar name: it may be a typo."""
    import difflib

    others = [
        task.name for task in written.of_type(context.store.user, "task") if task.name != name
    ]
    close = difflib.get_close_matches(name, others, cutoff=0.75)
    hint = f" If you meant {' or '.join(close)}, forget this one." if close else ""
    return f"No task had this name, so a new one was created.{hint}"


def create(context: Context, content: str, *, name: str = "", **fields: Any) -> Entry:
    """Create a task, and never change one. Without a name, its first words give it one."""
    if not (content.strip() or name.strip()):
        raise InvalidInputError("The task has no text and no name. Say what is to be done.")
    projects.prepare(context, fields.get("project"))
    with context.store.user.write():
        name = checks.check_name(name) if name.strip() else _free_name(context, content)
        if reading.get(context, name):
            raise ConflictError(f"The name {shown(name)} is taken. Choose another, or give none.")
        return save(context, name, content, **fields)


def _free_name(context: Context, content: str) -> str:
    first_line = mask(content).text.strip().partition("\n")[0]
    words = re.findall(r"[^\W_]+", first_line.lower())[:_WORDS_IN_A_NAME]
    stem = "-".join(words)[:_CHARS_IN_A_NAME].strip("-") or "task"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    user = context.store.user
    return next(n for n in names if not (reading.get(context, n) or written.in_trash(user, n)))


def update(context: Context, name: str, **fields: Any) -> Entry:
    """Change fields of an existing task. Unlike with `save`, a mistyped name is an error."""
    with context.store.user.write():
        return save(context, _require(context, name).name, **fields)


def set_status(context: Context, name: str, status: str, note: str | None = None) -> Entry:
    """Change an existing task's status."""
    return update(context, name, status=check_status(status), note=note)


def move(context: Context, name: str, status: str, *, known_claim: str) -> Entry:
    """Change a status for the owner, who decided by a view that may be old.

    That ends any claim, so it is refused if an agent has claimed the task meanwhile. `known_claim`
    is the `since` of the claim that the view showed, or empty.
    """
    with context.store.user.write():
        before = standing(context, _require(context, name))
        if before.held and before.claim and before.claim.since != known_claim:
            raise ConflictError(
                f"{before.holder} has claimed {shown(name)} since you last looked, so it was not "
                "moved. Look at it again; moving it then ends that claim."
            )
        task = set_status(context, name, status)
    if task.meta["status"] == "doing":
        return task.noting("Only agents hold claims, so one may still take this task.")
    return task


def _require(context: Context, name: str) -> Entry:
    task = reading.require(context, name)
    if task.type != "task":
        raise _not_a_task(task.name, task.type)
    return task


def _not_a_task(name: str, entry_type: object) -> ConflictError:
    return ConflictError(
        f"{shown(name)} is an entry of type {entry_type}, not a task, and was not changed. "
        "Choose another name."
    )


def listing(
    context: Context,
    status: Names | None = None,
    *,
    project: object = None,
    priority: str | None = None,
    tags: Names | None = None,
) -> list[Entry]:
    """The tasks that pass the filters: unfinished first, then by priority, due date and age."""
    statuses = [
        check_status(item, (*STATUSES, "all"))
        for item in checks.check_names(status or "all", "status")
    ]
    priorities = [check_priority(priority)] if priority else PRIORITIES
    wanted_tags = {tag.casefold() for tag in checks.check_tags(tags or ())}
    places = (None, projects.resolve(context, project)) if project else None
    tasks = [
        task
        for task in written.of_type(context.store.user, "task")
        if ("all" in statuses or task.meta["status"] in statuses)
        and task.meta["priority"] in priorities
        and wanted_tags <= {tag.casefold() for tag in task.tags}
        and (places is None or is_among(task.project, *places))
    ]
    return sorted(
        tasks,
        key=lambda task: (
            is_finished(task),
            -PRIORITIES.index(task.meta["priority"]),
            task.meta.get("due", "9999"),
            not is_same_path(task.project, context.caller.project),
            task.created,
        ),
    )


def most_urgent(context: Context, project: str | None, most: int) -> list[Entry]:
    """A project's unfinished tasks and the global ones: those under way, then as in `listing`."""
    return written.most_urgent_tasks(context.store.user, project, PRIORITIES, most)


class Standing(NamedTuple):
    """Who holds a task, and whether it can be started."""

    claim: Claim | None
    """The last claim, whether or not it is still in force."""
    held: bool
    mine: bool
    waiting_for: tuple[str, ...]
    overdue: bool
    ready: bool
    lapsed: bool
    """Whether it is still `doing`, though its holder has quit or fallen silent."""

    @property
    def holder(self) -> str | None:
        """Who holds it, or held it until the claim lapsed."""
        is_claimed = self.held or self.lapsed
        return claims.holder_label(self.claim) if self.claim and is_claimed else None


def standing(context: Context, task: Entry) -> Standing:
    status = task.meta["status"]
    claim = claims.last_claim(context, task.name)
    held = status == "doing" and claims.in_force(context, claim)
    blockers = (written.get(context.store.user, name) for name in task.meta.get("blocked_by", ()))
    waiting_for = tuple(
        blocker.name
        for blocker in blockers
        if blocker and blocker.type == "task" and not is_finished(blocker)
    )
    unblocked = status == "blocked" and "blocked_by" in task.meta
    lapsed = status == "doing" and not held and claim is not None and claim.expires is not None
    return Standing(
        claim=claim,
        held=held,
        mine=held and claim is not None and claims.is_mine(context, claim),
        waiting_for=waiting_for,
        overdue=not is_finished(task) and _is_past(context, task.meta.get("due")),
        ready=not waiting_for and (status == "open" or unblocked or lapsed),
        lapsed=lapsed,
    )


def _is_past(context: Context, due: str | None) -> bool:
    """Whether a due date has passed. One without a time lasts to the end of that local day."""
    if due is None:
        return False
    try:
        moment = datetime.combine(date.fromisoformat(due), time.max)
    except ValueError:
        moment = datetime.fromisoformat(due)
    now = context.now().astimezone()
    return moment < (now if moment.tzinfo else now.replace(tzinfo=None))


def summary(context: Context, task: Entry) -> str:
    """How a task stands, in a few words."""
    state = standing(context, task)
    parts = [task.meta["status"]]
    if state.held:
        parts.append(f"held by {'you' if state.mine else state.holder}")
    elif state.lapsed:
        parts.append(f"claim by {state.holder} lapsed")
    if task.meta["priority"] != "normal":
        parts.append(task.meta["priority"])
    if "due" in task.meta:
        parts.append(f"due {task.meta['due']}{' OVERDUE' if state.overdue else ''}")
    if state.waiting_for and not is_finished(task):
        parts.append(f"blocked by {clip(', '.join(state.waiting_for), 120)}")
    if state.ready:
        parts.append("ready")
    return ", ".join(parts)
