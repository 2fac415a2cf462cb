"""Claude Code's tool calls and their results, as actions."""

import os
import re
from pathlib import Path

from msgspec import to_builtins

from gardener_mcp.sources.transcripts.actions import (
    STEP_STATES,
    Actions,
    listed_steps,
    task_claimed_by,
)
from gardener_mcp.sources.transcripts.events import Event, Heading, Moment, answer, correction
from gardener_mcp.sources.transcripts.formats.claude_code import prompts
from gardener_mcp.sources.transcripts.formats.claude_code.line import Block, Result
from gardener_mcp.sources.transcripts.keys import scoped
from gardener_mcp.sources.transcripts.prose import inside, text_parts
from gardener_mcp.sources.transcripts.values import Record, as_record, as_records, as_text

_READERS = ("Read", "Grep", "Glob")
_SHELLS = ("Bash", "PowerShell")
_EDITORS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_PLANNERS = ("TodoWrite", "TaskCreate", "TaskUpdate")
_WATCHERS = ("TaskOutput", "BashOutput")
_STOPPERS = ("TaskStop", "KillShell", "KillBash")
_PLAN_FILE = re.compile(r"[/\\]\.claude[/\\]plans[/\\]")
_EXIT_STATUS = re.compile(r"(?:Error: )?Exit code (-?\d{1,10})\n?")
_BROKEN_OFF = (prompts.INTERRUPTION, "[Tool call interrupted", "Interrupted by user")
_NOTICES = ("<task-notification>", "<bash-notification>")
_NOTICE_STATUS = re.compile(r"exit code (-?\d{1,10})\)?\.?\Z")
_STEP_NUMBER = re.compile(r"#(\d+)")
# Stands for the answer where the user only wrote a note.
_NO_CHOICE = "(notes only)"


def is_followed(block: Block) -> bool:
    """Whether a call may matter. Those that only look are by far the most."""
    return block.name not in _READERS


class Calls:
    def __init__(self, actions: Actions, transcript: Path) -> None:
        self._actions = actions
        # Beside `projects`, in a home folder that need not be called `.claude`.
        self._plans = os.path.join(transcript.parent.parent.parent, "plans", "")
        self._is_in_projects = transcript.parent.parent.name == "projects"

    def started(self, block: Block, at: Moment, heading: Heading, is_subagent: bool) -> list[Event]:
        """Follow a `tool_use` block."""
        actions = self._actions
        tool, given = block.name, block.input or {}
        call = scoped(block.id, at.session)
        if tool in _SHELLS:
            purpose = as_text(given.get("description"))
            return actions.command(call, at, as_text(given.get("command")), purpose)
        if tool in _EDITORS:
            path = as_text(given.get("file_path") or given.get("notebook_path"))
            if not self._is_plan_file(path):
                actions.edit(call, [(path, "changed")])
        elif tool in _PLANNERS and not is_subagent:
            actions.remember(call, {"tool": tool, **_steps_in(given)})
        elif tool == "ExitPlanMode":
            plan = as_text(given.get("plan"))
            actions.remember(call, {"tool": tool, "plan": plan, "at": at.as_list()})
            heading.ends("asking")
            return actions.proposal(call, at, plan)
        elif tool == "AskUserQuestion":
            actions.remember(call, {"tool": tool})
            asked = (as_text(item.get("question")) for item in as_records(given.get("questions")))
            heading.ends("asking", "\n".join(asked))
        elif tool in _WATCHERS or tool in _STOPPERS:
            task = as_text(given.get("task_id") or given.get("shell_id") or given.get("bash_id"))
            actions.remember(call, {"tool": tool, "process": _process(task)})
        elif task := task_claimed_by(tool, given):
            actions.remember(call, {"tool": tool, "claim": task})
        return []

    def ended(self, block: Block, result: Result, at: Moment, heading: Heading) -> list[Event]:
        """Follow a `tool_result` block."""
        actions = self._actions
        call = scoped(block.tool_use_id, at.session)
        started = actions.open_calls().get(call, {})
        if not started and not block.is_error:
            return []
        if started.get("tool") in ("ExitPlanMode", "AskUserQuestion"):
            heading.ends("cut")
        if block.is_error:
            return self._failed(call, started, _output(block), at, heading)
        if "changes" in started:
            return actions.succeeded(call, at, "made" if result.type == "create" else None)
        if "command" in started:
            return self._command_returned(call, _output(block), result, at)
        actions.close(call)
        heading.claims(started.get("claim", ""))
        return self._other_result(call, started, block, result, at)

    def notified(self, text: str, at: Moment) -> list[Event]:
        """End a background command, if this text is the notice of that."""
        if not text.startswith(_NOTICES):
            return []
        process = _process(inside(text, "task-id") or inside(text, "shell-id") or "")
        found = _NOTICE_STATUS.search(inside(text, "summary") or "")
        status = int(found[1]) if found else None
        return self._process_ended(process, at, inside(text, "status"), status, "")

    def _is_plan_file(self, path: str) -> bool:
        if "plans" not in path:
            return False
        is_beside_projects = self._is_in_projects and path.startswith(self._plans)
        return is_beside_projects or _PLAN_FILE.search(path) is not None

    def _command_returned(self, call: str, output: str, result: Result, at: Moment) -> list[Event]:
        actions = self._actions
        if task := as_text(result.background_task_id):
            actions.rename(call, _process(task))
            return actions.unfinished(_process(task), "background")
        if result.interrupted:
            return actions.unfinished(call, "stopped")
        if result.return_code_interpretation:
            return actions.exited(call, at, 1, output, is_harmless=True)
        return actions.exited(call, at, 0, output)

    def _failed(
        self, call: str, started: Record, output: str, at: Moment, heading: Heading
    ) -> list[Event]:
        actions = self._actions
        if prompts.is_rejection(output):
            words = prompts.feedback(output)
            heading.ends("cut" if words else "interrupted")
            # Esc on a running call is recorded as a rejection without words.
            events = actions.unfinished(call, "refused" if words else "stopped")
            if "plan" in started:
                events += actions.proposal(call, Moment(*started["at"]), started["plan"], False)
            return [*events, correction(f"{call} correction", at, words)] if words else events
        status = _EXIT_STATUS.match(output)
        if status:
            output = output[status.end() :]
        if output.startswith(_BROKEN_OFF):
            return actions.unfinished(call, "stopped")
        if status or output.startswith("Command timed out"):
            return actions.exited(call, at, int(status[1]) if status else None, output)
        return actions.unfinished(call, "refused")

    def _other_result(
        self, call: str, started: Record, block: Block, result: Result, at: Moment
    ) -> list[Event]:
        actions, tool = self._actions, started.get("tool")
        if tool == "TodoWrite":
            return actions.plan(call, at, started["todos"])
        if tool in _PLANNERS and result.success is not False:
            step = started["step"] or _new_step_id(block, result)
            return actions.step(call, at, step, started["text"], started["state"])
        if tool == "ExitPlanMode":  # The user may have edited the plan.
            plan = as_text(result.plan) or started["plan"]
            return actions.proposal(call, Moment(*started["at"]), plan, True)
        if tool == "AskUserQuestion":
            return _answers(call, at, result)
        if tool in _STOPPERS:
            return actions.unfinished(started["process"], "stopped")
        if tool in _WATCHERS:
            task = as_record(result.task) or to_builtins(result)
            output = "\n".join(as_text(task.get(key)) for key in ("output", "stdout", "stderr"))
            state, status = task.get("status"), task.get("exitCode")
            return self._process_ended(started["process"], at, state, status, output)
        return []

    def _process_ended(
        self, process: str, at: Moment, state: object, status: object, output: str
    ) -> list[Event]:
        if state in ("killed", "stopped"):
            return self._actions.unfinished(process, "stopped")
        if state not in ("completed", "failed"):
            return []
        if not isinstance(status, int):
            status = 0 if state == "completed" else None
        return self._actions.exited(process, at, status, output)


def _process(task: str) -> str:
    return f"process {task}"


def _output(block: Block) -> str:
    content = block.content
    return content if isinstance(content, str) else "\n".join(text_parts(content))


def _steps_in(given: Record) -> Record:
    """What a call says of the plan: the whole list, or one step."""
    step = given.get("taskId")
    return {
        "todos": listed_steps(given.get("todos"), "content"),
        "step": str(step) if isinstance(step, str | int) else "",
        "text": as_text(given.get("subject")),
        "state": STEP_STATES.get(as_text(given.get("status"))),
    }


def _new_step_id(block: Block, result: Result) -> str:
    if step := as_text(as_record(result.task).get("id")):
        return step
    found = _STEP_NUMBER.search(_output(block))
    return found[1] if found else ""


def _answers(call: str, at: Moment, result: Result) -> list[Event]:
    """A turn for each question: the choice, and the user's note unless it only repeats that."""
    events = []
    for number, (question, chosen) in enumerate(as_record(result.answers).items()):
        choice = ", ".join(text_parts(chosen)).strip().removeprefix(_NO_CHOICE)
        annotation = as_record(as_record(result.annotations).get(question))
        note = as_text(annotation.get("notes")).strip()
        if text := "\n".join(filter(None, dict.fromkeys((choice, note)))):
            events.append(answer(f"{call} answer {number}", at, text, question))
    return events
