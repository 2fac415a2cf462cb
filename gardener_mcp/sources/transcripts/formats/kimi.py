"""Kimi Code and its predecessor kimi-cli: `wire.jsonl`."""

import glob
import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from gardener_mcp.models import Ending, FileChange
from gardener_mcp.sources.transcripts.actions import listed_steps, task_claimed_by
from gardener_mcp.sources.transcripts.events import Event, Moment, answer, aside, correction
from gardener_mcp.sources.transcripts.keys import counted_key, digest, is_global
from gardener_mcp.sources.transcripts.prose import Injections, is_known_content, joined, text_parts
from gardener_mcp.sources.transcripts.reader import Reader, printable
from gardener_mcp.sources.transcripts.tool_calls import is_own_note, unpacked
from gardener_mcp.sources.transcripts.values import (
    Record,
    as_record,
    as_records,
    as_stamp,
    as_text,
    parse,
    read_sidecar,
    sidecar_record,
)

INJECTIONS = Injections("system-reminder", "system")
# Of two names for one thing, the first is Kimi Code's and the second kimi-cli's.
SHELLS = ("Bash", "Shell")
TODO_LISTS = ("TodoList", "SetTodoList")
EDITS: dict[str, FileChange] = {
    "Write": "made",
    "WriteFile": "made",
    "Edit": "changed",
    "StrReplaceFile": "changed",
}
TURN_ENDINGS: dict[str, Ending] = {"completed": "finished", "cancelled": "interrupted"}
EXITED = re.compile(r"Command failed with exit code: (-?\d{1,10})\.\s*\Z")
PLAN_APPROVED = "Exited plan mode"
TIMED_OUT = "Command killed by timeout"
STOPPED = re.compile(r"interrupted|aborted", re.IGNORECASE)
LIMIT = re.compile(r"rate.?limit|quota|usage limit", re.IGNORECASE)
MOST_STEERS = 16
OTHER_KINDS = (
    *("metadata", "config.", "context.", "turn.", "step.", "tool", "agent.", "permission."),
    *("llm.", "usage.", "plan", "full_compaction.", "Turn", "Step", "Tool", "Status", "Approval"),
    *("Compaction", "Subagent", "Question", "Hook", "MCP", "Notification", "Plan"),
)
"""How the types of the records that hold no message begin."""


class Format(Reader):
    """Keys a turn by its time if it has one, since a fork copies the log under a new session id."""

    author = "kimi"
    zip_members = ("wire.jsonl",)

    def events(self, record: Record, line: int | None) -> Iterator[Event]:
        if record.get("type") == "config.update" and as_text(record.get("cwd")):
            self.state["cwd"] = record["cwd"]
        time = as_stamp(record.get("time", record.get("timestamp")))
        if self._is_subagent and not self.include_sidechain:
            return
        if time is None and self._has_original:
            return
        at = Moment(self._session, time, self.state.get("cwd") or self._cwd, line)
        kind, details = _unwrapped(record)
        self._follow_ending(kind, details)
        role, content = _speech(kind, details)
        if role:
            yield from self._turn(at, role, content, kind, as_text(details.get("uuid")))
        else:
            yield from (event for event in self._work(at, kind, details) if event.text)

    def knows(self, record: Record) -> bool:
        kind, details = _unwrapped(record)
        role, content = _speech(kind, details)
        if role:
            return is_known_content([content] if isinstance(content, dict) else content)
        return self._is_subagent or kind.startswith(OTHER_KINDS)

    def _turn(
        self, at: Moment, role: str, content: object, kind: str, uuid: str
    ) -> Iterator[Event]:
        text = _typed(content) if role == "user" else joined(text_parts(content))
        if not text:
            return
        is_named = kind == "content.part" and is_global(uuid)
        key = uuid if is_named else counted_key(self.state, at.time or at.session, role, text)
        is_steering = kind == "SteerInput" or (role == "user" and self._delivers_steer(text))
        yield aside(key, at, text) if is_steering else at.event(key, role, text)

    def _work(self, at: Moment, kind: str, details: Record) -> Iterator[Event]:
        """The events of a record that is no message."""
        key = digest(at.time or at.session, kind)
        if kind in ("step.begin", "StepBegin"):
            self.state["step"] = digest(key, as_text(details.get("uuid")))
        elif kind == "tool.call":
            call, tool = self._call(details.get("toolCallId")), as_text(details.get("name"))
            yield from self._started(call, at, tool, as_record(details.get("args")))
            if plan := as_text(as_record(details.get("display")).get("plan")):
                self.actions.remember(call, {"proposal": plan})
                yield from self.actions.proposal(call, at, plan)
        elif kind == "ToolCall":
            call, function = self._call(details.get("id")), as_record(details.get("function"))
            arguments = unpacked(function.get("arguments"))
            yield from self._started(call, at, as_text(function.get("name")), arguments)
        elif kind == "tool.result":
            call, result = self._call(details.get("toolCallId")), as_record(details.get("result"))
            output = joined(text_parts(result.get("output")))
            yield from self._ended(call, at, output, bool(result.get("isError")))
        elif kind == "ToolResult":
            call = self._call(details.get("tool_call_id"))
            result = as_record(details.get("return_value"))
            output = joined(text_parts(result.get("output")))
            if result.get("is_error"):
                output += f"\n{as_text(result.get('message'))}"
            yield from self._ended(call, at, output, bool(result.get("is_error")))
        elif kind == "permission.record_approval_result":
            key = f"{self._call(details.get('toolCallId'))} choice"
            yield from _choice(key, at, as_record(details.get("result")), details.get("action"))
        elif kind == "ApprovalResponse":
            yield from _choice(key, at, details, "")
        elif kind == "context.apply_compaction":
            yield from self.actions.summary(key, at, as_text(details.get("summary")))
        elif kind == "context.append_message":
            yield at.event(key, "user", _skill_request(details))
        else:
            yield from self._follow_steers(at, kind, details)

    def _call(self, identifier: object) -> str:
        """A call's key. Its id is only a counter, but its result comes within the same step."""
        return digest(self.state.get("step", self._session), as_text(identifier))

    def _started(self, call: str, at: Moment, tool: str, arguments: Record) -> Iterator[Event]:
        path = as_text(arguments.get("path"))
        if tool in SHELLS:
            purpose = as_text(arguments.get("description"))
            yield from self.actions.command(call, at, as_text(arguments.get("command")), purpose)
            if arguments.get("run_in_background"):
                yield from self.actions.unfinished(call, "background")
                self.actions.close(call)  # Its result only says that it has started.
        elif tool in EDITS and not is_own_note(path, at.session):
            is_appended = arguments.get("mode") == "append"
            self.actions.edit(call, [(path, "changed" if is_appended else EDITS[tool])])
        elif tool in TODO_LISTS:
            self.actions.remember(call, {"steps": listed_steps(arguments.get("todos"), "title")})
        elif tool == "AskUserQuestion":
            self.actions.remember(call, {"questions": True})
            questions = as_records(arguments.get("questions"))
            self._ends("asking", " ".join(as_text(item.get("question")) for item in questions))
        elif task := task_claimed_by(tool, arguments):
            self.headings[at.session].claims(task)

    def _ended(self, call: str, at: Moment, output: str, is_error: bool) -> Iterable[Event]:
        asked = self.actions.open_calls().get(call, {})
        if "command" in asked and not is_error:
            return self.actions.exited(call, at, 0, output)
        if "proposal" in asked:
            self.actions.close(call)
            is_approved = output.startswith(PLAN_APPROVED)
            return self.actions.proposal(call, at, asked["proposal"], is_approved)
        if is_error:
            return self._failed(call, at, output)
        if "changes" in asked:
            return self.actions.succeeded(call, at)
        self.actions.close(call)
        if "questions" in asked:
            answers = as_record(unpacked(output).get("answers"))
            return [
                answer(f"{call} answer {number}", at, as_text(text).strip(), question)
                for number, (question, text) in enumerate(answers.items())
            ]
        return self.actions.plan(call, at, asked.get("steps", ()))

    def _failed(self, call: str, at: Moment, output: str) -> Iterable[Event]:
        if exited := EXITED.search(output):
            return self.actions.exited(call, at, int(exited[1]), output[: exited.start()])
        last_line = output.rpartition("\n")[2]
        if TIMED_OUT in last_line:
            return self.actions.exited(call, at, None, output)
        return self.actions.unfinished(call, "stopped" if STOPPED.search(last_line) else "refused")

    def _follow_steers(self, at: Moment, kind: str, details: Record) -> Iterator[Event]:
        """Note what is typed during a turn. It is logged again once the model gets it.

        That copy is the turn. If the next prompt is answered without it, it will never come.
        """
        steers = self.state.get("steers", [])
        if kind == "turn.steer" and _is_by_user(details):
            text = _typed(details.get("input"))
            self.actions.remember(digest(text), {"text": text, "at": at.as_list()})
            self.state["steers"] = [*steers, digest(text)][-MOST_STEERS:]
        elif kind == "turn.prompt":
            self.state["overdue"] = steers
        elif kind == "step.end":
            overdue = self.state.pop("overdue", [])
            self.state["steers"] = [mark for mark in steers if mark not in overdue]
            for mark in overdue:
                if steer := self.actions.close(mark):
                    typed_at = Moment(*steer["at"])
                    yield aside(digest(typed_at.time, mark), typed_at, steer["text"])

    def _delivers_steer(self, text: str) -> bool:
        mark, steers = digest(text), list(self.state.get("steers", ()))
        if mark not in steers:
            return False
        steers.remove(mark)
        self.state["steers"] = steers
        self.actions.close(mark)
        return True

    def _follow_ending(self, kind: str, details: Record) -> None:
        """Say how the conversation ends if this record is its last."""
        is_working = self.state.get("is_working")
        is_prompt = kind == "context.append_message" and _is_by_user(details)
        if is_prompt and details.get("role") == "assistant":  # Imported, so nothing closes it.
            self._ends("finished")
        elif is_prompt or kind in ("turn.prompt", "step.begin", "TurnBegin", "StepBegin"):
            self._ends("cut")
        elif kind == "turn.ended":
            error = as_record(details.get("error"))
            message = as_text(error.get("message"))
            is_limit = LIMIT.search(f"{as_text(error.get('code'))} {message}")
            failure: Ending = "limit" if is_limit else "error"
            self._ends(TURN_ENDINGS.get(as_text(details.get("reason")), failure), message)
        elif not is_working:  # What is logged after the end of a turn does not change it.
            return
        elif kind in ("turn.cancel", "StepInterrupted"):
            self._ends("interrupted")
        elif kind == "TurnEnd" or details.get("finishReason") == "end_turn":
            self._ends("finished")
        elif kind in ("tool.result", "ToolResult"):
            self._ends("cut")

    def _ends(self, ending: Ending, reason: str = "") -> None:
        self.state["is_working"] = ending in ("cut", "asking")
        if not self._is_subagent:
            heading = self.headings[self._session]
            heading.ends(ending, reason)
            title = self._details.get("title") or self._details.get("custom_title")
            heading.title = as_text(title).strip() or None

    @cached_property
    def _session(self) -> str:
        is_wire = self.path.name.startswith("wire.")
        return printable(self._folder.name) if is_wire else self.file_label

    @cached_property
    def _folder(self) -> Path:
        """The session's folder."""
        agent = self.path.parent
        return agent.parent.parent if agent.parent.name in ("agents", "subagents") else agent

    @cached_property
    def _home(self) -> Path:
        return self._folder.parent.parent.parent

    @cached_property
    def _is_subagent(self) -> bool:
        return self.path.parent != self._folder and self.path.parent.name != "main"

    @cached_property
    def _details(self) -> Record:
        return sidecar_record(self._folder / "state.json")

    @cached_property
    def _has_original(self) -> bool:
        """Whether the lines without a time were imported from a log that is still there."""
        original = as_text(as_record(self._details.get("custom")).get("kimi_cli_session_id"))
        if not is_global(original) or not original.replace("-", "").isalnum():
            return False
        sessions = self._home.parent / ".kimi" / "sessions"
        return bool(glob.glob(f"*/{original}/wire.jsonl", root_dir=sessions))

    @cached_property
    def _cwd(self) -> str | None:
        if cwd := as_text(self._details.get("workDir") or self._details.get("cwd")):
            return cwd
        for raw in read_sidecar(self._home / "session_index.jsonl").splitlines():
            entry = as_record(parse(raw))
            if entry.get("sessionId") == self._folder.name:
                return as_text(entry.get("workDir")) or None
        for entry in as_records(sidecar_record(self._home / "kimi.json").get("work_dirs")):
            cwd = as_text(entry.get("path"))
            hashed = hashlib.md5(cwd.encode(), usedforsecurity=False).hexdigest()
            if hashed == self._folder.parent.name:
                return cwd
        return None


def _unwrapped(record: Record) -> tuple[str, Record]:
    """The kind of a record and its details, whichever envelope they are in."""
    kind, message = as_text(record.get("type")), as_record(record.get("message"))
    if kind == "context.append_loop_event":
        event = as_record(record.get("event"))
        return as_text(event.get("type")), event
    if kind == "context.append_message":
        return kind, message
    if "payload" in message:
        return as_text(message.get("type")), as_record(message["payload"])
    return kind, record


def _speech(kind: str, details: Record) -> tuple[str, object]:
    """The role and content of a record, unless it is no message or mirrors another."""
    if kind == "content.part":
        return "assistant", as_record(details.get("part"))
    if kind == "ContentPart":
        return "assistant", details
    if kind in ("TurnBegin", "SteerInput"):
        return "user", details.get("user_input")
    is_spoken = kind == "context.append_message" and _is_by_user(details)
    if is_spoken and details.get("role") in ("user", "assistant"):
        return details["role"], details.get("content")
    return "", None


def _is_by_user(details: Record) -> bool:
    return as_record(details.get("origin")).get("kind") in ("user", None)


def _typed(content: object) -> str:
    return joined(map(INJECTIONS.strip, text_parts(content)))


def _skill_request(message: Record) -> str:
    """What the user typed to start a skill, if they gave it any words."""
    origin = as_record(message.get("origin"))
    words = as_text(origin.get("skillArgs")).strip()
    if origin.get("trigger") != "user-slash" or not words:
        return ""
    return f"/{as_text(origin.get('skillName'))} {words}"


def _choice(key: str, at: Moment, response: Record, question: object) -> Iterator[Event]:
    """The words in the user's reply to a request for approval. A bare yes or no has none."""
    if feedback := as_text(response.get("feedback")).strip():
        yield correction(key, at, feedback)
    else:
        yield answer(key, at, as_text(response.get("selectedLabel")).strip(), as_text(question))
