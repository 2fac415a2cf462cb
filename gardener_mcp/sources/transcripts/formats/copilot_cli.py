"""GitHub Copilot CLI: `session-state/<session>/events.jsonl`."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from gardener_mcp.base.front_matter import split_front_matter
from gardener_mcp.models import Ending, FileChange, StepState
from gardener_mcp.sources.transcripts.actions import task_claimed_by
from gardener_mcp.sources.transcripts.events import Event, Moment, answer, aside, correction
from gardener_mcp.sources.transcripts.keys import counted_key, digest, scoped
from gardener_mcp.sources.transcripts.reader import Reader, printable
from gardener_mcp.sources.transcripts.tool_calls import is_own_note, patched_files
from gardener_mcp.sources.transcripts.values import (
    Record,
    as_record,
    as_stamp,
    as_text,
    line_text,
    read_sidecar,
)

ROLES = {"user.message": "user", "assistant.message": "assistant"}
SESSION_EVENTS = ("session.start", "session.resume", "session.context_changed")
OTHER_KINDS = (
    *("session.", "system.", "tool.", "permission.", "hook.", "subagent.", "skill.", "abort"),
    *("assistant.reasoning", "assistant.turn_", "assistant.intent", "assistant.usage"),
    *("exit_plan_mode.", "user_input.", "external_tool.", "model."),
)
"""How the types of the records that hold no message begin."""
MACHINE_SOURCES = ("skill-", "agent-", "system")
SHELLS = ("bash", "powershell")
EDITS: dict[str, FileChange] = {"create": "made", "edit": "changed"}
LIMITS = ("rate_limit", "quota")
REFUSALS = ("rejected", "denied")
EXITED = re.compile(
    r"<(?:shellId: (\S+) completed|(?:command )?exited) with exit code (-?\d{1,10})>\s*\Z"
)
SHELL_ID = re.compile(r"shellId: ([^\s>]+)")
ANSWER = re.compile(r"User (?:selected|responded): (.+)", re.DOTALL)
CHECKLIST_ITEM = re.compile(r"^[ \t]*[-*] \[([ xX])\] (.+)", re.MULTILINE)


class Format(Reader):
    author = "copilot"

    def events(self, record: Record, line: int | None) -> Iterator[Event]:
        kind, data = as_text(record.get("type")), as_record(record.get("data"))
        if kind in SESSION_EVENTS:
            self._note_context(data)
        is_subagent = record.get("agentId") or data.get("parentToolCallId")
        if is_subagent and not self.include_sidechain:
            return
        session = self.state.get("session") or self._name
        at = Moment(session, as_stamp(record.get("timestamp")), self.state.get("cwd"), line)
        if not is_subagent and (ending := _ending(kind, data)):
            heading = self.headings[session]
            heading.ends(*ending)
            heading.title = self._title
            heading.branch, heading.commit = self.state.get("branch"), self.state.get("commit")
        identifier = as_text(record.get("id"))
        if kind in ROLES:
            yield from self._message(identifier, at, ROLES[kind], data)
        else:
            key = scoped(identifier or digest(at.time, kind), session)
            yield from (event for event in self._work(key, at, kind, data) if event.text)

    def knows(self, record: Record) -> bool:
        kind, data = as_text(record.get("type")), as_record(record.get("data"))
        if kind in ROLES:
            return isinstance(data.get("content"), str)
        return kind.startswith(OTHER_KINDS) or "agentId" in record

    @cached_property
    def _name(self) -> str:
        return printable(self.path.parent.name) if self.file_label == "events" else self.file_label

    @cached_property
    def _title(self) -> str | None:
        workspace = line_text(read_sidecar(self.path.with_name("workspace.yaml")))
        fields, _ = split_front_matter(f"---\n{workspace}\n---") if workspace else ({}, "")
        return as_text(fields.get("name") or fields.get("summary")).strip() or None

    def _note_context(self, data: Record) -> None:
        context = as_record(data.get("context", data))
        found = {
            "session": data.get("sessionId"),
            "cwd": context.get("cwd"),
            "branch": context.get("branch"),
            "commit": context.get("headCommit"),
        }
        self.state.update((name, value) for name, value in found.items() if as_text(value))

    def _message(self, identifier: str, at: Moment, role: str, data: Record) -> Iterator[Event]:
        text, source = as_text(data.get("content")).strip(), as_text(data.get("source"))
        if not text or data.get("isAutopilotContinuation") or source.startswith(MACHINE_SOURCES):
            return
        if identifier:
            key = scoped(identifier, at.session)
        else:
            key = counted_key(self.state, at.session, text)
        is_steering = role == "user" and data.get("delivery") == "steering"
        yield aside(key, at, text) if is_steering else at.event(key, role, text)

    def _work(self, key: str, at: Moment, kind: str, data: Record) -> Iterator[Event]:
        """The events of a record that is no message."""
        # The model's provider makes these ids, and some count from 0 in every conversation.
        call = f"{at.session}:{as_text(data.get('toolCallId'))}"
        if kind == "tool.execution_start":
            yield from self._started(call, at, as_text(data.get("toolName")), data.get("arguments"))
            served = f"{as_text(data.get('mcpServerName'))}_{as_text(data.get('mcpToolName'))}"
            if task := task_claimed_by(served, as_record(data.get("arguments"))):
                self.headings[at.session].claims(task)
        elif kind == "tool.execution_complete" and data.get("success"):
            yield from self._succeeded(
                call, at, as_text(as_record(data.get("result")).get("content"))
            )
        elif kind == "tool.execution_complete":
            yield from self._failed(call, at, as_record(data.get("error")))
        elif kind == "permission.completed":
            result = as_record(data.get("result"))
            yield correction(key, at, as_text(result.get("feedback")).strip())
            if as_text(result.get("kind")).startswith(REFUSALS):
                yield from self.actions.unfinished(call, "refused")
        elif kind == "exit_plan_mode.completed":
            yield correction(key, at, as_text(data.get("feedback")).strip())
        elif kind == "abort":
            for open_call in self.actions.open_calls():
                if not open_call.startswith("shell "):  # Those go on in the background.
                    yield from self.actions.unfinished(open_call, "stopped")
        elif kind == "session.compaction_complete":
            yield from self.actions.summary(key, at, as_text(data.get("summaryContent")))
        elif kind == "session.task_complete":
            yield at.event(key, "assistant", as_text(data.get("summary")).strip())

    def _started(self, call: str, at: Moment, tool: str, arguments: object) -> Iterable[Event]:
        named = as_record(arguments)
        if tool in SHELLS:
            command, purpose = as_text(named.get("command")), as_text(named.get("description"))
            return self.actions.command(call, at, command, purpose)
        if tool == "exit_plan_mode":
            self.actions.remember(call, {"proposal": as_text(named.get("summary"))})
            return self.actions.proposal(call, at, as_text(named.get("summary")))
        if tool == "ask_user":
            self.actions.remember(call, {"question": _question(named)})
        elif tool == "update_todo":
            self.actions.remember(call, {"steps": _steps(as_text(named.get("todos")))})
        elif tool in EDITS or tool == "apply_patch":
            path = as_text(named.get("path"))
            changes = [(path, EDITS[tool])] if tool in EDITS else patched_files(arguments)
            work = [(path, how) for path, how in changes if not is_own_note(path, at.session)]
            self.actions.edit(call, work)
        return ()

    def _succeeded(self, call: str, at: Moment, output: str) -> Iterable[Event]:
        """A tool gave its result. For a command, that does not yet say how it went."""
        asked = self.actions.open_calls().get(call, {})
        if not asked or "command" in asked:
            return self._shell_reported(call, at, output)
        if "changes" in asked:
            return self.actions.succeeded(call, at)
        self.actions.close(call)
        if "proposal" in asked:
            is_approved = output.startswith("Plan approved")
            return self.actions.proposal(call, at, asked["proposal"], is_approved)
        if "question" in asked and (answered := ANSWER.match(output)):
            return [answer(f"{call} answer", at, answered[1].strip(), asked["question"])]
        return self.actions.plan(call, at, asked.get("steps", ()))

    def _shell_reported(self, call: str, at: Moment, output: str) -> Iterator[Event]:
        """A slow command's end is in the result of a later call, which names its shell."""
        if exited := EXITED.search(output):
            ended = call if self.actions.is_open(call) else f"shell {exited[1]}"
            yield from self.actions.exited(ended, at, int(exited[2]), output[: exited.start()])
        elif not self.actions.is_open(call):
            return
        elif shell := SHELL_ID.search(output.rstrip().rpartition("\n")[2]):
            yield from self.actions.unfinished(call, "background")
            self.actions.rename(call, f"shell {shell[1]}")
        else:
            started = self.actions.close(call)
            command, purpose, at = started["command"], started["purpose"], Moment(*started["at"])
            yield from self.actions.command(call, at, command, purpose, has_result=False)

    def _failed(self, call: str, at: Moment, error: Record) -> Iterable[Event]:
        if error.get("code") in REFUSALS:
            return self.actions.unfinished(call, "refused")
        return self.actions.exited(call, at, None, as_text(error.get("message")))


def _ending(kind: str, data: Record) -> tuple[Ending, str] | None:
    """How the conversation ends if this record is its last; None for bookkeeping."""
    arguments = as_record(data.get("arguments"))
    match kind:
        case "assistant.message" if data.get("content") and not data.get("toolRequests"):
            return "finished", ""
        case "session.task_complete" if data.get("success", True):
            return "finished", ""
        case "tool.execution_start" if data.get("toolName") == "ask_user":
            return "asking", _question(arguments)
        case "tool.execution_start" if data.get("toolName") == "exit_plan_mode":
            return "asking", ""
        case "permission.requested":
            return "asking", as_text(as_record(data.get("permissionRequest")).get("intention"))
        case "abort":
            is_limit = as_text(data.get("reason")).endswith("limit")
            return ("limit", data["reason"]) if is_limit else ("interrupted", "")
        case "session.error":
            is_limit = data.get("errorType") in LIMITS
            return "limit" if is_limit else "error", as_text(data.get("message"))
        case "tool.execution_complete" if data.get("success") and not data.get("isUserRequested"):
            return "cut", ""
        case "user.message" | "assistant.message" | "tool.execution_start" | "permission.completed":
            return "cut", ""
    return None


def _question(arguments: Record) -> str:
    return as_text(arguments.get("question") or arguments.get("message"))


def _steps(checklist: str) -> list[tuple[str, StepState]]:
    items = CHECKLIST_ITEM.findall(checklist)
    return [(text, "open" if mark == " " else "done") for mark, text in items]
