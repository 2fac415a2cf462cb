"""The one vocabulary of actions. A format says what its client did, and this makes the events.

Each `call` is a key that is the same wherever the call is copied to: see `keys.scoped`.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from gardener_mcp.base.command_results import shows_failure
from gardener_mcp.models import ACTION_ROLE, STEP_MARKS, FileChange, StepState
from gardener_mcp.sources.transcripts import command_output
from gardener_mcp.sources.transcripts.events import Event, Moment
from gardener_mcp.sources.transcripts.keys import digest
from gardener_mcp.sources.transcripts.values import Record, as_records, as_text

# Enough to mask a secret that begins within the part that is kept.
_COMMAND_CHARS = 4_000
_NAMING_CHARS = 200
_MOST_OPEN_CALLS = 32
_MOST_STEPS = 100
STEP_STATES: dict[str, StepState] = {
    "pending": "open",
    "in_progress": "doing",
    "completed": "done",
    "done": "done",
    "open": "open",
    "closed": "done",
    "cancelled": "dropped",
    "deleted": "dropped",
}
"""By the words that clients use."""


def listed_steps(items: object, text_key: str) -> list[tuple[str, StepState]]:
    """The steps in a client's list of objects, each with a text and a `status`."""
    return [
        (as_text(item.get(text_key)), STEP_STATES.get(as_text(item.get("status")), "open"))
        for item in as_records(items)
    ]


def task_claimed_by(tool: str, arguments: Record) -> str:
    """The task that a call claims, if it is one to our own `task`. `tool` includes the server."""
    is_ours = "gardener" in tool.lower() and tool.endswith("_task")
    is_claim = arguments.get("status") in ("doing", "in_progress") or arguments.get("take_over")
    return as_text(arguments.get("name")).strip() if is_ours and is_claim else ""


class Actions:
    """Joins calls to their results, which come late or never, and follows the plan.

    What it must remember lies in the reader's `state`, so that a scan can resume in between.
    """

    def __init__(self, state: dict[str, Any]) -> None:
        self._state = state

    def is_open(self, call: str) -> bool:
        """Whether this call awaits its result."""
        return call in self._state.get("calls", ())

    def open_calls(self) -> Mapping[str, Record]:
        """What is remembered of each call that awaits its result, the oldest first."""
        calls: Mapping[str, Record] = self._state.get("calls", {})
        return calls

    def remember(self, call: str, what: Record) -> None:
        """Keep what will be needed of a call when its result comes."""
        calls = {**self._state.get("calls", {}), call: what}
        if len(calls) > _MOST_OPEN_CALLS:
            del calls[next(iter(calls))]
        self._state["calls"] = calls

    def close(self, call: str) -> Record:
        """Await a call no longer, and give what was remembered of it."""
        if call not in self._state.get("calls", ()):
            return {}
        self._state["calls"] = calls = self._state["calls"].copy()
        what: Record = calls.pop(call)
        return what

    def rename(self, call: str, process: str) -> None:
        """A command goes on, and the client will report its end under this other name."""
        if started := self.close(call):
            self.remember(process, {"call": call, **started})

    def command(
        self, call: str, at: Moment, command: str, purpose: str = "", *, has_result: bool = True
    ) -> list[Event]:
        """A command starts. Without `has_result`, the format will never say how it went."""
        command = command.strip()[:_COMMAND_CHARS]
        if not command or command_output.is_our_own(command):
            return []
        purpose = purpose.strip()[:_NAMING_CHARS]
        if not has_result:
            return [_command(call, at, command, purpose, {})]
        self.remember(call, {"command": command, "purpose": purpose, "at": at.as_list()})
        return [_command(call, at, command, purpose, {"outcome": "running"})]

    def exited(
        self, call: str, at: Moment, status: int | None, output: str, *, is_harmless: bool = False
    ) -> list[Event]:
        """A command ended. `status` is None if it failed without one, as by a time limit.

        `is_harmless` is for a status that the client itself says is no failure.
        """
        started = self.close(call)
        if "command" not in started:
            return []
        call, command = started.get("call", call), started["command"]
        has_failed = not is_harmless and shows_failure(command, status, output)
        outcome: dict[str, Any] = {} if status is None else {"exit_status": status}
        if has_failed:
            outcome["outcome"] = "failed"
        events = _settled(call, started, outcome)
        if has_failed and (error := command_output.error_in(command, output)):
            details = {"kind": "error", "command": command_output.opening(command, _NAMING_CHARS)}
            events.append(at.event(f"{call} error", ACTION_ROLE, error, details))
        return events

    def ended_somehow(self, call: str) -> list[Event]:
        """A command is over, and the client does not say how it went."""
        return _settled(call, self.close(call), {})

    def unfinished(
        self, call: str, outcome: Literal["refused", "stopped", "background"]
    ) -> list[Event]:
        """A call was not allowed, was broken off, or goes on unseen. An edit then never was.

        A command in the background stays open, since its end may yet be reported.
        """
        started = self.open_calls().get(call, {}) if outcome == "background" else self.close(call)
        return _settled(call, started, {"outcome": outcome})

    def edit(self, call: str, changes: Sequence[tuple[str, FileChange]]) -> None:
        """An edit of these paths is asked for. It counts only once it has `succeeded`."""
        self.remember(call, {"changes": changes})

    def succeeded(self, call: str, at: Moment, change: FileChange | None = None) -> list[Event]:
        """An edit was made. `change` corrects what the call alone suggested."""
        changes = self.close(call).get("changes", ())
        return self.edited(call, at, [(path, change or asked) for path, asked in changes])

    def edited(
        self, call: str, at: Moment, changes: Iterable[tuple[str, FileChange]]
    ) -> list[Event]:
        """These files were made, changed or deleted. A relative path starts at `at.cwd`."""
        return [
            at.event(f"{call} {path}", ACTION_ROLE, path, {"kind": "edit", "change": how})
            for path, how in changes
            if path
        ]

    def plan(self, call: str, at: Moment, steps: Iterable[tuple[str, StepState]]) -> list[Event]:
        """The whole list of steps, as it is now."""
        listed = {digest(text): [text, state] for text, state in steps if text.strip()}
        if not listed:
            return []
        is_same_plan = not listed.keys().isdisjoint(self._state.get("steps", ()))
        return self._plan(call, at, listed, is_same_plan)

    def step(
        self, call: str, at: Moment, step: str, text: str = "", state: StepState | None = None
    ) -> list[Event]:
        """One step, known by its id, is added or changed."""
        steps = self._state.get("steps", {})
        if step not in steps and not text:
            return []
        is_unfinished = any(earlier in ("open", "doing") for _, earlier in steps.values())
        is_for_same_request = bool(steps) and "requested" not in self._state
        is_same_plan = step in steps or is_unfinished or is_for_same_request
        old_text, old_state = steps.get(step, ("", "open"))
        changed = {step: [text or old_text, state or old_state]}
        return self._plan(call, at, steps | changed if is_same_plan else changed, is_same_plan)

    def request_came(self) -> None:
        """The user asked for something, so a new step no longer belongs to a finished plan."""
        self._state["requested"] = True

    def proposal(
        self, call: str, at: Moment, text: str, approved: bool | None = None
    ) -> list[Event]:
        """A plan in prose that was put to the user. Give it again once they have decided."""
        details = {"kind": "plan", "proposed": True}
        if approved is not None:
            details["approved"] = approved
        return _written(f"{call} plan", at, text, details)

    def summary(self, call: str, at: Moment, text: str) -> list[Event]:
        """What the client wrote when it compacted the conversation, without its fixed opening."""
        return _written(f"{call} summary", at, text, {"kind": "summary"})

    def _plan(
        self, call: str, at: Moment, steps: dict[str, list[str]], is_same_plan: bool
    ) -> list[Event]:
        """One event stands for a plan through all its changes. A fork's copy goes its own way."""
        if not is_same_plan or "plan" not in self._state:
            self._state["plan"] = call
        self._state.pop("requested", None)
        self._state["steps"] = steps = dict(list(steps.items())[-_MOST_STEPS:])
        lines = (f"{STEP_MARKS[state]} {' '.join(text.split())}" for text, state in steps.values())
        key = f"{at.session} {self._state['plan']} steps"
        details = {"kind": "plan", "as_of": at.time} if at.time else {"kind": "plan"}
        return [at.event(key, ACTION_ROLE, "\n".join(lines), details)]


def _written(key: str, at: Moment, text: str, details: Record) -> list[Event]:
    text = text.strip()
    return [at.event(key, ACTION_ROLE, text, details)] if text else []


def _settled(call: str, started: Record, outcome: Record) -> list[Event]:
    """A command again, in the place where it started, with what became of it."""
    if "command" not in started:
        return []
    call, at = started.get("call", call), Moment(*started["at"])
    return [_command(call, at, started["command"], started["purpose"], outcome)]


def _command(call: str, at: Moment, command: str, purpose: str, outcome: dict[str, Any]) -> Event:
    details = {"kind": "command", **outcome}
    if purpose:
        details["purpose"] = purpose
    key, is_running = f"{call} command", outcome.get("outcome") == "running"
    return at.event(key, ACTION_ROLE, command, details, is_running)
