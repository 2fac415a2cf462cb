"""The task board."""

from typing import NamedTuple

from gardener_mcp import projects, tasks
from gardener_mcp.context import Context
from gardener_mcp.entries.task_rules import FINISHED, PRIORITIES, check_status
from gardener_mcp.models import Entry
from gardener_mcp.web.choices import project_choices
from gardener_mcp.web.visit import Page, Paging, Visit

COLUMNS = ("open", "doing", "waiting", "blocked", *FINISHED)
COLUMN_SIZE = 12
PAGE_SIZE = 60


class Card(NamedTuple):
    task: Entry
    standing: tasks.Standing


class Column(NamedTuple):
    status: str
    cards: list[Card]
    total: int


def cards(context: Context, found: list[Entry]) -> list[Card]:
    return [Card(task, tasks.standing(context, task)) for task in found]


def board(visit: Visit) -> Page:
    """The top of each column, or with `status` all of one."""
    context = visit.context
    only = check_status(visit.text("status")) if visit.text("status") else None
    paging = visit.paging(PAGE_SIZE) if only else Paging(1, COLUMN_SIZE)
    found = tasks.listing(
        context, only, project=visit.text("project"), priority=visit.text("priority")
    )
    columns = []
    for status in [only] if only else COLUMNS:
        column = [task for task in found if task.meta["status"] == status]
        if status == "cancelled" and not column:
            continue  # Most boards have none, and the other columns need the width.
        if status in FINISHED:
            column.sort(key=lambda task: task.updated, reverse=True)
        shown = cards(context, column[paging.start : paging.end])
        columns.append(Column(status, shown, len(column)))
    values = {
        "columns": columns,
        "total": len(found),
        "only": only,
        "paging": paging,
        "projects": project_choices(projects.with_written_entries(context)),
        "priorities": {priority: priority for priority in reversed(PRIORITIES)},
    }
    return Page("tasks", values)
