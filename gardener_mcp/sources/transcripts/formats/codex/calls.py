"""Codex's tool calls, their outputs and the events that report them, as actions.

A call can end twice: in an event, and then in its output for the model. The first one closes it.
"""

import re
import shlex

from gardener_mcp.models import FileChange
from gardener_mcp.sources.transcripts.actions import Actions, listed_steps, task_claimed_by
from gardener_mcp.sources.transcripts.events import Event, Heading, Moment, answer
from gardener_mcp.sources.transcripts.formats.codex.scripts import read_script
from gardener_mcp.sources.transcripts.keys import digest, scoped
from gardener_mcp.sources.transcripts.prose import text_parts
from gardener_mcp.sources.transcripts.tool_calls import patched_files, unpacked
from gardener_mcp.sources.transcripts.values import (
    Record,
    as_list,
    as_record,
    as_records,
    as_text,
)

CALL_TYPES = ("function_call", "custom_tool_call", "local_shell_call")
OUTPUT_TYPES = ("function_call_output", "custom_tool_call_output")
_SHELLS = ("exec_command", "shell", "shell_command", "container.exec")
_SCRIPT_FLAGS = ("-lc", "-c", "-command", "/c")
_PATCH_COMMAND = re.compile(r"(?:cd [^\n&]+&& *)?apply_?patch\b")
_CHANGES: dict[str, FileChange] = {"add": "made", "update": "changed", "delete": "deleted"}
_EXIT_STATUS = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.MULTILINE)
_PROCESS = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_REFUSAL = re.compile(r"rejected|^\w+ failed|^failed |approval policy")
_ABORTED = "aborted"
_KILLED_STATUS = -1


class Calls:
    def __init__(self, actions: Actions) -> None:
        self._actions = actions

    def started(self, item: Record, at: Moment, heading: Heading) -> list[Event]:
        """Follow one of the `CALL_TYPES`."""
        actions, tool = self._actions, as_text(item.get("name"))
        call = scoped(as_text(item.get("call_id") or item.get("id")), at.session)
        given = unpacked(item.get("arguments") or item.get("action"))
        heading.ends("cut")
        if tool in _SHELLS or item.get("type") == "local_shell_call":
            command = _command_text(given.get("cmd") or given.get("command"))
            return self._command(call, at, command, as_text(given.get("justification")))
        if tool == "exec":
            return self._script(call, at, as_text(item.get("input")))
        if tool == "apply_patch":
            actions.edit(call, patched_files(as_text(item.get("input") or given.get("input"))))
        elif tool == "update_plan":
            actions.remember(call, {"plan": listed_steps(given.get("plan"), "step")})
        elif tool == "write_stdin":
            actions.remember(call, {"process": f"process {given.get('session_id')}"})
        elif tool == "request_user_input":
            questions = as_records(given.get("questions"))
            actions.remember(call, {"questions": list(map(_question, questions))})
            heading.ends("asking", "\n".join(as_text(item.get("question")) for item in questions))
        elif task := task_claimed_by(f"{as_text(item.get('namespace'))}_{tool}", given):
            actions.remember(call, {"claim": task})
        return []

    def returned(self, item: Record, at: Moment, heading: Heading, has_items: bool) -> list[Event]:
        """Follow one of the `OUTPUT_TYPES`. With `has_items`, each command's end is logged."""
        actions = self._actions
        call = scoped(as_text(item.get("call_id")), at.session)
        output = _output_text(item.get("output"))
        if "command" in actions.open_calls().get(call, ()):
            return self._command_returned(call, at, output)
        started = actions.close(call)
        if "Success. Updated" in output and "changes" in started:
            return actions.edited(call, at, started["changes"])
        if "process" in started:
            status, _, printed = _outcome(output)
            return [] if status is None else self._exited(started["process"], at, status, printed)
        if "questions" in started:
            heading.ends("cut")
            return _answers(call, at, started["questions"], unpacked(output))
        # Nothing marks an error here, so this looks for our own receipt.
        if "claim" in started and "(task, revision" in output:
            heading.claims(started["claim"])
        events = self._script_returned(started.get("commands", ()), output, has_items)
        if "plan" in started and not output.startswith(("Script failed", "failed", _ABORTED)):
            events += actions.plan(call, at, started["plan"])
        return events

    def completed(self, kind: str, item: Record, at: Moment, heading: Heading) -> list[Event]:
        """Follow a paginated file's item, or the event that a legacy file has for it."""
        call = scoped(as_text(item.get("call_id") or item.get("id")), at.session)
        if kind in ("CommandExecution", "exec_command_end"):
            return self._command_completed(call, item, at)
        if kind in ("FileChange", "patch_apply_end"):
            self._actions.close(call)
            if item.get("status") == "completed" or item.get("success"):
                return self._actions.edited(call, at, _changed_files(item.get("changes")))
        elif kind in ("McpToolCall", "mcp_tool_call_end"):
            self._actions.close(call)
            heading.claims(_task_claimed_in(item))
        return []

    def turn_ended(self, was_completed: bool) -> list[Event]:
        """Say what became of the commands that still ran. Their end may yet be logged."""
        actions, events = self._actions, []
        for call, started in actions.open_calls().items():
            if "command" in started and "outlived" not in started:
                events += actions.unfinished(call, "background" if was_completed else "stopped")
                actions.remember(call, {**started, "outlived": True})
        return events

    def _command(self, call: str, at: Moment, command: str, purpose: str = "") -> list[Event]:
        actions = self._actions
        if _PATCH_COMMAND.match(command):
            actions.edit(call, patched_files(command))
            return []
        events = actions.command(call, at, command, purpose)
        if events:  # The command itself may be cut or masked by the time that its end comes.
            actions.remember(call, {**actions.open_calls()[call], "mark": digest(command.strip())})
        return events

    def _script(self, call: str, at: Moment, source: str) -> list[Event]:
        script = read_script(source)
        steps = listed_steps(script.steps, "step")
        if not script.commands:
            self._actions.remember(call, {"plan": steps})
            return []
        # The script may never return, so its plan cannot wait for that.
        events = self._actions.plan(call, at, steps)
        commands = {f"{call} {number}": text for number, text in enumerate(script.commands)}
        self._actions.remember(call, {"commands": list(commands)})
        for name, command in commands.items():
            events += self._command(name, at, command)
        return events

    def _script_returned(self, commands: list[str], output: str, has_items: bool) -> list[Event]:
        events = []
        for call in commands:
            if output.startswith("Script failed") and has_items:
                events += self._actions.unfinished(call, "refused")
            elif output.startswith(("Script completed", "Script failed")) and not has_items:
                events += self._actions.ended_somehow(call)
        return events

    def _command_returned(self, call: str, at: Moment, output: str) -> list[Event]:
        status, process, printed = _outcome(output)
        if status is not None:
            return self._exited(call, at, status, printed)
        if process:
            self._actions.rename(call, f"process {process}")
            return []
        if output.startswith(_ABORTED):
            return []  # The end of the turn follows, and says so.
        if _REFUSAL.search(output.partition("\n")[0]):
            return self._actions.unfinished(call, "refused")
        return self._actions.ended_somehow(call)

    def _command_completed(self, call: str, item: Record, at: Moment) -> list[Event]:
        actions, status = self._actions, item.get("exit_code")
        command = _command_text(item.get("command"))
        if item.get("source") == "user_shell" or _PATCH_COMMAND.match(command):
            return []
        is_declined = item.get("status") == "declined"
        if started := self._started_as(call, command):
            call = started
        elif is_declined or status != _KILLED_STATUS:
            actions.command(call, at, command)
        if is_declined:
            return actions.unfinished(call, "refused")
        if not isinstance(status, int):
            status = 0 if item.get("status") == "completed" else None
        return self._exited(call, at, status, as_text(item.get("aggregated_output")))

    def _started_as(self, call: str, command: str) -> str | None:
        """The open call that a logged command belongs to. In code mode only its text tells."""
        calls = self._actions.open_calls()
        for name, started in calls.items():
            if started.get("call", name) == call:
                return name
        mark = digest(command.strip())
        alike = [name for name, started in calls.items() if started.get("mark") == mark]
        return min(alike, key=lambda name: "outlived" in calls[name], default=None)

    def _exited(self, call: str, at: Moment, status: int | None, output: str) -> list[Event]:
        if status == _KILLED_STATUS:
            return self._actions.unfinished(call, "stopped")
        return self._actions.exited(call, at, status, output)


def _output_text(output: object) -> str:
    if isinstance(output, dict):
        output = output.get("content")
    return "".join(text_parts(output, ("input_text",)))


def _command_text(command: object) -> str:
    """A command as it would be typed, without the shell that was started to run it."""
    if isinstance(command, str):
        return command
    words = list(map(as_text, as_list(command)))
    match words:
        case [_, *_, flag, script] if flag.lower() in _SCRIPT_FLAGS and _is_shell(words[0]):
            return script
        case ["apply_patch", patch]:
            return f"apply_patch\n{patch}"
    return shlex.join(words)


def _is_shell(program: str) -> bool:
    return program.lower().removesuffix(".exe").endswith(("sh", "powershell", "cmd"))


def _outcome(output: str) -> tuple[int | None, str, str]:
    """A command's status, its process if it still runs, and what it printed."""
    if output.startswith("{"):
        result = unpacked(output)
        status = as_record(result.get("metadata")).get("exit_code")
        return status if isinstance(status, int) else None, "", as_text(result.get("output"))
    header, _, printed = output.partition("\nOutput:\n")
    exited, running = _EXIT_STATUS.search(header), _PROCESS.search(header)
    return int(exited[1]) if exited else None, running[1] if running else "", printed


def _changed_files(changes: object) -> list[tuple[str, FileChange]]:
    files: list[tuple[str, FileChange]] = []
    for path, value in as_record(changes).items():
        change = as_record(value)
        if moved_to := as_text(change.get("move_path")):
            files += [(path, "deleted"), (moved_to, "made")]
        else:
            files.append((path, _CHANGES.get(as_text(change.get("type")).lower(), "changed")))
    return files


def _task_claimed_in(item: Record) -> str:
    """The task that a logged MCP call claimed, if it succeeded."""
    asked, result = as_record(item.get("invocation")) or item, as_record(item.get("result"))
    has_succeeded = item.get("status") == "completed" or "Ok" in result
    if not has_succeeded or as_record(result.get("Ok", result)).get("isError"):
        return ""
    tool = f"{as_text(asked.get('server'))}_{as_text(asked.get('tool'))}"
    return task_claimed_by(tool, as_record(asked.get("arguments")))


def _question(item: Record) -> list[str]:
    """A question's id and text. One that asks for a secret gets no id, and so no answer."""
    is_secret = item.get("isSecret") or item.get("is_secret")
    return ["" if is_secret else as_text(item.get("id")), as_text(item.get("question"))]


def _answers(call: str, at: Moment, questions: list[list[str]], output: Record) -> list[Event]:
    events = []
    for number, (name, question) in enumerate(questions):
        given = text_parts(as_record(as_record(output.get("answers")).get(name)).get("answers"))
        text = "\n".join(part.removeprefix("user_note: ") for part in given).strip()
        if name and text:
            events.append(answer(f"{call} answer {number}", at, text, question))
    return events
