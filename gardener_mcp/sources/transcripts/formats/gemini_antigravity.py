"""Antigravity: `brain/<session>/.system_generated/logs/transcript.jsonl`, also in zips."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from gardener_mcp.models import FileChange
from gardener_mcp.sources.transcripts.events import Event, Moment
from gardener_mcp.sources.transcripts.keys import counted_key, digest
from gardener_mcp.sources.transcripts.prose import Injections, inside
from gardener_mcp.sources.transcripts.reader import Reader, printable
from gardener_mcp.sources.transcripts.tool_calls import is_own_note
from gardener_mcp.sources.transcripts.values import (
    Record,
    as_list,
    as_record,
    as_records,
    as_stamp,
    as_text,
    parse,
)

INJECTIONS = Injections("ADDITIONAL_METADATA", "USER_SETTINGS_CHANGE")
EDITS: dict[str, FileChange] = {
    "write_to_file": "made",
    "write_file": "made",
    "replace_file_content": "changed",
    "multi_replace_file_content": "changed",
}
MOST_AWAITED = 32
TIMES = re.compile(r"\A(?:(?:Created|Completed) At: .*\n)+")
EXITED = re.compile(r"The command (?:completed successfully\.|failed with exit code: (-?\d{1,10}))")
OUTPUT_LABEL = re.compile(r"^\t+(?:Output|Stdout|Stderr):\n\t*", re.MULTILINE)
LIMIT = re.compile(r"RESOURCE_EXHAUSTED|\bquota\b|\brate limit", re.IGNORECASE)
SECTION = re.compile(r"^(?=# )", re.MULTILINE)
RESUMING = re.compile(r"\A# Resuming from a compaction(?:\s+You are continuing work .*)?")
OBJECTIVE = "# USER Objective:"
# Even a short conversation gets a checkpoint, which has only these and summarises nothing.
FIXED_SECTIONS = (
    "{{ CHECKPOINT",
    OBJECTIVE,
    "# User Requests",
    "# Subagents",
    "# Conversation Logs",
)


class Format(Reader):
    """Calls have no ids: the steps after a response are the results of its calls, in order."""

    author = "antigravity"
    zip_members = ("transcript.jsonl", "transcript_full.jsonl")

    def events(self, record: Record, line: int | None) -> Iterator[Event]:
        kind, text = as_text(record.get("type")), as_text(record.get("content")).strip()
        at = Moment(self._session, as_stamp(record.get("created_at")), None, line)
        step = record.get("step_index")
        is_cut = "content" in as_list(record.get("truncated_fields"))
        heading = self.headings[at.session]
        if kind == "USER_INPUT":
            heading.ends("cut")
            request = inside(text, "USER_REQUEST")
            text = INJECTIONS.strip(text if request is None else request)
            yield from self._turn(step, at, "user", text, is_cut)
        elif kind == "PLANNER_RESPONSE":
            calls = as_records(record.get("tool_calls"))
            if text or calls:
                heading.ends("cut" if calls else "finished")
            yield from self._turn(step, at, "assistant", text, is_cut)
            keys = [self._key(step, at, f"call {number}") for number in range(len(calls))]
            self.state["awaited"] = keys[:MOST_AWAITED]
            for key, call in zip(keys, calls, strict=True):
                yield from self._started(key, at, call)
        elif kind == "CHECKPOINT":
            title, summary = _checkpoint(text)
            heading.title = title or heading.title
            for event in self.actions.summary(self._key(step, at, kind), at, summary):
                yield replace(event, provisional=is_cut)
        elif kind == "ERROR_MESSAGE" or record.get("source") == "MODEL":
            text = TIMES.sub("", text).strip()
            if kind == "ERROR_MESSAGE" and not self.state.get("awaited"):
                heading.ends("limit" if LIMIT.search(text) else "error", text)
            has_failed = kind == "ERROR_MESSAGE" or record.get("status") == "ERROR"
            for event in self._result(at, text, has_failed, record.get("status")):
                is_output = as_record(event.details).get("kind") == "error"
                yield replace(event, provisional=is_cut and is_output)

    @cached_property
    def _is_at_home(self) -> bool:
        return self.path.parent.parent.name == ".system_generated"

    def knows(self, record: Record) -> bool:
        kind = record.get("type")
        if kind == "USER_INPUT":
            return "content" in record
        return "step_index" in record and isinstance(kind, str) and kind.isupper()

    @cached_property
    def _session(self) -> str:
        return printable(self.path.parents[2].name) if self._is_at_home else self.file_label

    def _key(self, step: object, at: Moment, what: str) -> str:
        """A key that is the same in the cut and in the full copy of a transcript."""
        conversation = at.session if self._is_at_home else at.time or at.session
        return digest(conversation, str(step), at.time, what)

    def _turn(
        self, step: object, at: Moment, role: str, text: str, is_cut: bool
    ) -> Iterable[Event]:
        if not text:
            return ()
        if self._is_at_home and isinstance(step, int):
            key = self._key(step, at, role)
        else:
            key = counted_key(self.state, at.time or at.session, role, text)
        return [at.event(key, role, text, provisional=is_cut)]

    def _started(self, key: str, at: Moment, call: Record) -> Iterable[Event]:
        tool, arguments = as_text(call.get("name")), as_record(call.get("args"))
        if tool == "run_command":
            at = replace(at, cwd=_unquoted(arguments.get("Cwd")) or None)
            command = _unquoted(arguments.get("CommandLine"))
            return self.actions.command(key, at, command, _unquoted(arguments.get("toolAction")))
        path = _unquoted(arguments.get("TargetFile"))
        if tool in EDITS and not is_own_note(path, at.session):
            self.actions.edit(key, [(path, EDITS[tool])])
        return ()

    def _result(self, at: Moment, text: str, has_failed: bool, status: object) -> Iterable[Event]:
        """Join a step to the oldest call that has no result yet."""
        if not self.state.get("awaited"):
            return ()
        call, *self.state["awaited"] = self.state["awaited"]
        started = self.actions.open_calls().get(call, {})
        if "command" in started and (exited := EXITED.match(text)):
            output = OUTPUT_LABEL.sub("", f"{text[exited.end() :]}\n")
            at = replace(at, cwd=Moment(*started["at"]).cwd)
            return self.actions.exited(call, at, int(exited[1] or 0), output)
        if status == "CANCELED":
            return self.actions.unfinished(call, "stopped")
        if has_failed:
            return self.actions.unfinished(call, "refused")
        if "command" in started:
            return self.actions.unfinished(call, "background")
        return self.actions.succeeded(call, at)


def _unquoted(argument: object) -> str:
    """The text of an argument, which is mostly written as JSON once more."""
    text = as_text(argument)
    inner = parse(text.encode()) if text.startswith('"') else None
    return inner if isinstance(inner, str) else text


def _checkpoint(text: str) -> tuple[str | None, str]:
    """The title and the summary in a checkpoint."""
    sections = SECTION.split(RESUMING.sub("", text))
    objective = next((section for section in sections if section.startswith(OBJECTIVE)), "")
    title = objective.removeprefix(OBJECTIVE).strip().partition("\n")[0]
    summary = "".join(section for section in sections if not section.startswith(FIXED_SECTIONS))
    return title or None, summary.strip()
