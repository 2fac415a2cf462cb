"""What was done about a command that failed, until it next succeeded."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from gardener_mcp.base import commands
from gardener_mcp.conversations.extracting import outcome_of
from gardener_mcp.models import USER_ROLES
from gardener_mcp.store.retrieval.conversations import Row, Stored

_ACTIONS_READ = 40
"""After a failure. What comes later is seldom about it."""
_NEXT_ACTIONS = 10
"""Those that count as the reaction to a failure whose command never passed."""
_ACTIONS_UNTIL_ITS_ERROR = 20
_SUCCESSES_COMPARED = 50


class Remedy(NamedTuple):
    """A failure and what followed it. Its texts are as stored, so mask them before cutting them."""

    command: str
    error: str
    passed_as: str | None
    """The first later success of that command or a variant; None if the conversation has none."""
    files: tuple[str, ...]
    """Those that were edited in between, in their order."""
    commands: tuple[str, ...]
    """Those in between that went well and may have changed something, as an install does."""
    explanation: Row | None
    """The agent's first words after the failure."""
    is_explained_first: bool
    """Whether those came before the success. Later ones are seldom about the failure."""


def remedy_for(stored: Stored, name: str) -> Remedy | None:
    """What followed the error, or the failed command, of this name. None for any other entry."""
    action = stored.row(name)
    is_error = action is not None and action.meta.get("kind") == "error"
    if action is None or not (is_error or outcome_of(action.meta) == "failed"):
        return None
    later = stored.actions_after(name, _ACTIONS_READ)
    if is_error:
        command, error = _command_of(stored, action), action.text
    else:
        command, error = action.text, _error_of(action, later)
    success = _next_success(stored, command, later)
    between = [row for row in later if row.id < success.id] if success else later[:_NEXT_ACTIONS]
    edits = (row.text for row in between if row.meta.get("kind") == "edit")
    # Without a success, nothing says that an ordinary command had to do with the failure.
    counts = _may_mend if success else _has_lasting_effect
    steps = [row.text for row in between if _went_well(row)]
    steps += _steps_before(command, success.text) if success else []
    explanation = _explanation(stored, action)
    return Remedy(
        command=command,
        error=error,
        passed_as=success.text if success else None,
        files=tuple(dict.fromkeys(edits)),
        commands=tuple(dict.fromkeys(filter(counts, steps))),
        explanation=explanation,
        is_explained_first=bool(explanation and success and explanation.order < success.order),
    )


def _command_of(stored: Stored, error: Row) -> str:
    """An error keeps only the start of its command, which stands shortly before it."""
    for most in (1, _ACTIONS_UNTIL_ITS_ERROR):
        for row in stored.actions_before(error, most):
            if row.meta.get("kind") == "command" and error.is_error_of(row.text):
                return row.text
    return str(error.meta.get("command", ""))


def _error_of(command: Row, later: list[Row]) -> str:
    for row in later:
        if row.is_error_of(command.text):
            return row.text
        if row.text == command.text:  # Any later error is that of the next try.
            break
    return ""


def _next_success(stored: Stored, command: str, later: list[Row]) -> Row | None:
    """Soon after a failure a variant will do. Further on, only the same command counts."""
    essence, parts = commands.essence(command), commands.parts(command)
    words = set(essence.split())

    def in_its_folder(runs: Iterable[Row]) -> Iterator[Row]:
        return (run for run in runs if not commands.differ_in_folder(run.text, command))

    related = (run for run in later if _went_well(run) and any(word in run.text for word in words))
    for run in in_its_folder(related):
        is_variant = all(commands.stands_for(run.text, part) for part in parts)
        if is_variant or commands.essence(run.text) == essence:
            return run
    if len(later) < _ACTIONS_READ or not words:
        return None
    runs = stored.successes_after(later[-1], max(sorted(words), key=len), _SUCCESSES_COMPARED)
    return next((run for run in in_its_folder(runs) if commands.essence(run.text) == essence), None)


def _steps_before(command: str, chain: str) -> list[str]:
    """What a chain does ahead of a command, as the first step of `mkdir out && pytest`."""
    first, steps = commands.parts(command)[0], commands.parts(chain)
    before = list(takewhile(lambda step: not commands.stands_for(step, first), steps))
    return before if len(before) < len(steps) else []


def _went_well(row: Row) -> bool:
    return row.meta.get("kind") == "command" and outcome_of(row.meta) == "ok"


def _has_lasting_effect(command: str) -> bool:
    return commands.has_lasting_effect(command) and not commands.is_commit(command)


def _may_mend(command: str) -> bool:
    """Whether a command may have changed what made another fail, as a look or a check cannot."""
    may_change = commands.has_lasting_effect(command) or commands.may_change_something(command)
    return may_change and not commands.is_commit(command)


def _explanation(stored: Stored, failure: Row) -> Row | None:
    """The agent's next turn, unless the user has spoken first."""
    _, turns = stored.around(failure.order[0] + 0.5, 0, 1)
    return next((turn for turn in turns if turn.role not in USER_ROLES), None)
