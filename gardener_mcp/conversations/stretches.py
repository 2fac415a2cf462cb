"""What an agent did between two turns: all of it at a glance, and some of its actions whole."""

import re
from collections import Counter
from dataclasses import dataclass

from gardener_mcp.context import Context
from gardener_mcp.conversations.changed_files import File, Locator
from gardener_mcp.conversations.extracting import outcome_of, steps_in
from gardener_mcp.conversations.values import Step
from gardener_mcp.models import Entry
from gardener_mcp.store.retrieval.conversations import Row
from gardener_mcp.store.tables import observed

ACTIONS_AT_ONCE = 50


@dataclass(frozen=True)
class Deed:
    """An action, with what belongs to it."""

    entry: Entry
    error: str = ""
    """For a command that failed."""
    file: File | None = None
    """For an edit."""
    steps: tuple[Step, ...] = ()
    """For a plan that is not in prose."""


@dataclass(frozen=True)
class Glance:
    """All actions of a stretch in a few facts."""

    commands: tuple[str, ...]
    """The purpose of each, or else its text."""
    outcomes: Counter[str]
    """How the commands went."""
    file_names: tuple[str, ...]
    steps: tuple[Step, ...]
    """Those of the last plan."""
    others: tuple[str, ...]
    """Which of these it has: a proposed plan, a summary, an error of an earlier command."""


@dataclass(frozen=True)
class Stretch:
    glance: Glance
    deeds: list[Deed]
    """Those of `ACTIONS_AT_ONCE` consecutive actions."""
    earlier: list[str]
    """The names of the actions before those."""
    later: list[str]
    next_failure: str | None
    """The name of the first of the later ones that is a failed command."""


def stretch_of(context: Context, locator: Locator, rows: list[Row], focus: str | None) -> Stretch:
    """The stretch of these actions. It shows the first, or those around the one named `focus`."""
    names = [row.name for row in rows]
    start = names.index(focus) // ACTIONS_AT_ONCE * ACTIONS_AT_ONCE if focus in names else 0
    end = start + ACTIONS_AT_ONCE
    errors = _errors_by_command(rows, focus)
    below_their_command = {error.id for error in errors.values()}
    shown = [row for row in rows[start:end] if row.id not in below_their_command]
    entries = observed.by_ids(context.store, (row.id for row in shown))
    deeds = [
        Deed(
            entries[row.id],
            errors[row.id].text if row.id in errors else "",
            locator.file_of_action(entries[row.id]) if row.meta["kind"] == "edit" else None,
            _steps(row),
        )
        for row in shown
    ]
    failures = (row.name for row in rows[end:] if _has_failed(row))
    return Stretch(_glance(rows), deeds, names[:start], names[end:], next(failures, None))


def _has_failed(row: Row) -> bool:
    return row.meta["kind"] == "command" and outcome_of(row.meta) == "failed"


def _errors_by_command(rows: list[Row], focus: str | None) -> dict[int, Row]:
    """Each error by the id of the last run of its command. One in focus stands by itself."""
    errors: dict[int, Row] = {}
    failed: list[Row] = []
    for row in rows:
        if _has_failed(row):
            failed.append(row)
        elif row.meta["kind"] == "error" and row.name != focus:
            runs = (run for run in reversed(failed) if run.id not in errors)
            if its_run := next((run for run in runs if row.is_error_of(run.text)), None):
                errors[its_run.id] = row
    return errors


def _steps(row: Row) -> tuple[Step, ...]:
    is_a_list = row.meta["kind"] == "plan" and not row.meta.get("proposed")
    return tuple(steps_in(row.text)) if is_a_list else ()


def _glance(rows: list[Row]) -> Glance:
    commands = [row for row in rows if row.meta["kind"] == "command"]
    paths = dict.fromkeys(row.text for row in rows if row.meta["kind"] == "edit")
    steps = next(filter(None, map(_steps, reversed(rows))), ())
    told = {"command", "edit", *(["error"] if any(map(_has_failed, commands)) else [])}
    others = (row.meta["kind"] for row in rows if row.meta["kind"] not in told and not _steps(row))
    return Glance(
        commands=tuple(row.meta.get("purpose") or row.text for row in commands),
        outcomes=Counter(outcome_of(row.meta) for row in commands),
        file_names=tuple(re.split(r"[/\\]", path)[-1] for path in paths),
        steps=tuple(step for step in steps if step.state != "dropped"),
        others=tuple(dict.fromkeys(others)),
    )
