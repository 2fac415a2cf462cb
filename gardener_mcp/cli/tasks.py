"""The commands task, tasks and done."""

from typing import Any

import click

from gardener_mcp.cli.shell import (
    Shell,
    TakesText,
    as_plain,
    json_option,
    project_filter,
    project_option,
    report,
    tags_option,
    text_or_stdin,
    warn,
)
from gardener_mcp.describe import clip
from gardener_mcp.entries.task_rules import PRIORITIES, STATUSES, UNFINISHED
from gardener_mcp.models import Entry
from gardener_mcp.projects import label
from gardener_mcp.tasks import standing, summary

_priority_option = click.option("--priority", metavar="|".join(PRIORITIES), help="How urgent.")
_note_option = click.option("--note", help="Add this to the task's log.")


def _line(shell: Shell, task: Entry) -> str:
    heading = f"{task.name} [{summary(shell.context, task)}] {label(task.project)}"
    return f"{heading}\n  {clip(task.content, 160)}" if task.content else heading


def _with_standing(shell: Shell, task: Entry) -> dict[str, Any]:
    state = standing(shell.context, task)
    return {
        **as_plain(task),
        "holder": state.holder if state.held else None,
        "lapsed": state.lapsed,
        "ready": state.ready,
        "overdue": state.overdue,
        "waiting_for": state.waiting_for,
    }


@click.command(cls=TakesText)
@click.argument("name")
@click.argument("text", required=False)
@click.option("--status", metavar="|".join(STATUSES), help="How it stands.")
@_priority_option
@click.option("--due", metavar="DATE", help='An ISO date; "" clears it.')
@click.option("--blocked-by", metavar="A,B", help='Tasks to finish first; "" clears them.')
@_note_option
@click.option("--take-over", is_flag=True, help="End an agent's claim on it.")
@tags_option
@project_option
@json_option
@click.pass_obj
def task(shell: Shell, /, name: str, text: str | None, as_json: bool, **options: Any) -> None:
    """Create a task, or change the fields given.

    \b
    Examples:
      gardener-mcp task renew-cert "Renew the TLS certificate" --priority high --due 2027-01-15
      gardener-mcp task renew-cert --status waiting --note "Ordered it"
    """
    shell.take_in_arrivals()
    entry = shell.garden.task(name, text_or_stdin(text), **options)
    report(entry, as_json, [_line(shell, entry)])


@click.command()
@click.argument("status", required=False)
@_priority_option
@tags_option
@project_filter
@click.option("--materialize", is_flag=True, help="Write them to .output/tasks.md as a checklist.")
@json_option
@click.pass_obj
def tasks(
    shell: Shell, /, status: str | None, materialize: bool, as_json: bool, **filters: Any
) -> None:
    """List tasks by priority and due date.

    With no STATUS, it lists the unfinished ones; all lists every task.

    \b
    Examples:
      gardener-mcp tasks
      gardener-mcp tasks done --project .
    """
    shell.take_in_arrivals()
    found = shell.garden.tasks(status or UNFINISHED, **filters)
    lines = [_line(shell, item) for item in found] or ["No tasks."]
    if materialize:
        from gardener_mcp.files.checklist import materialize_tasks

        path = materialize_tasks(shell.context, found)
        warn(*path.notices)
        lines = [str(path)]
    report([_with_standing(shell, item) for item in found] if as_json else found, as_json, lines)


@click.command()
@click.argument("name")
@_note_option
@json_option
@click.pass_obj
def done(shell: Shell, name: str, note: str | None, as_json: bool) -> None:
    """Finish a task.

    \b
    Examples:
      gardener-mcp done renew-cert
    """
    shell.take_in_arrivals()
    entry = shell.garden.task_done(name, note=note)
    report(entry, as_json, [_line(shell, entry)])
