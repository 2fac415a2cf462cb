"""OpenCode: `opencode.db` in its 1.x and 2.x schemas, and the JSON files that came before."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from gardener_mcp.base.clock import now
from gardener_mcp.models import Ending, FileChange
from gardener_mcp.sources.transcripts.actions import Actions, listed_steps, task_claimed_by
from gardener_mcp.sources.transcripts.containers.database import AgentDatabase
from gardener_mcp.sources.transcripts.events import Event, Moment, answer, correction
from gardener_mcp.sources.transcripts.keys import scoped
from gardener_mcp.sources.transcripts.prose import is_known_content, joined, text_parts
from gardener_mcp.sources.transcripts.reader import Reader
from gardener_mcp.sources.transcripts.tool_calls import patched_files
from gardener_mcp.sources.transcripts.values import (
    Record,
    as_list,
    as_record,
    as_records,
    as_stamp,
    as_text,
    sidecar_record,
)

# A row can be committed after one that was stamped later.
LATE_COMMIT_MS = 5000
FILE_NAME = re.compile(r"[\w-]{1,100}", re.ASCII)
UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-.*")
SHELLS = ("bash", "shell")
REJECTED = "The user rejected permission"
FEEDBACK = "with the following feedback: "
ABORTED = ("User aborted the command", "Tool execution aborted")
TOO_MANY_REQUESTS = 429
# Each conversation is read from its first change on, so that its plan and ending are the latest.
FROM_FIRST_CHANGE = """
    SELECT m.rowid, m.id, m.session_id, m.time_created, s.directory, s.parent_id, s.title, {role}
    FROM (SELECT session_id, min(rowid) AS first FROM {messages}
          WHERE time_updated >= ?2 OR rowid > ?3 OR {changed_part} GROUP BY session_id) c
    JOIN {messages} m ON m.session_id = c.session_id AND m.rowid >= c.first
    LEFT JOIN {sessions} s ON s.id = m.session_id
    WHERE m.rowid > ?1 ORDER BY m.rowid"""


class Schema(NamedTuple):
    """The tables of one version of the database, and the query for its changed messages."""

    messages: str
    sessions: str
    text_tables: tuple[str, ...]
    changed: str  # Takes: the rowid to go on after, the time to look back to, the last known rowid.


V1 = Schema(
    "message",
    "session",
    ("message", "part"),
    FROM_FIRST_CHANGE.format(
        messages="message",
        sessions="session",
        role="NULL",
        changed_part="id IN (SELECT message_id FROM part WHERE time_updated >= ?2)",
    ),
)
V2 = Schema(
    "session_message",
    "session_v2",
    ("session_message",),
    FROM_FIRST_CHANGE.format(
        messages="session_message", sessions="session_v2", role="m.type", changed_part="FALSE"
    ),
)


class Format(Reader):
    """Keys a turn by its message's id, which every migration has kept."""

    author = "opencode"

    def events(self, record: Record, line: int | None) -> Iterator[Event]:
        """Read `storage/message/<session>/<message>.json`, whose text lies in other files."""
        identifier, session = as_text(record.get("id")), as_text(record.get("sessionID"))
        if not FILE_NAME.fullmatch(identifier) or not FILE_NAME.fullmatch(session):
            return
        storage = self.path.parent.parent.parent
        found = map(sidecar_record, storage.glob(f"session/*/{session}.json"))
        details = next(found, {})
        if details.get("parentID") and not self.include_sidechain:
            return
        parts = list(map(sidecar_record, sorted(storage.glob(f"part/{identifier}/*.json"))))
        time = as_stamp(as_record(record.get("time")).get("created"))
        at = Moment(session, time, as_text(details.get("directory")) or None, line)
        self.headings[session].title = _title(details.get("title"))
        # These files are read in any order, so none knows the ending, or may replace a plan.
        key = scoped(identifier, session)
        yield from _message_events(key, at, record, parts, plan=key)

    def database_events(self, database: AgentDatabase) -> Iterator[Event]:
        schemas = [s for s in (V1, V2) if database.has_tables(s.sessions, *s.text_tables)]
        if not schemas:
            raise self.foreign_database()
        marks = _marks(database, schemas)
        # A pass that was interrupted is finished first, then followed by one for later changes.
        while True:
            goal = self.state.setdefault("goal", marks)
            for schema in schemas:
                reached = self.state.get("reached", {}).get(schema.messages)
                is_frozen = schema is not schemas[-1] and reached == marks[schema.messages]
                if not is_frozen:  # An upgrade leaves the old tables, with an outdated ending.
                    yield from self._changed_events(database, schema)
            self.state = {"reached": goal}
            if goal == marks:
                return

    def _changed_events(self, database: AgentDatabase, schema: Schema) -> Iterator[Event]:
        """The events of the messages that changed since the last pass."""
        table = schema.messages
        updated, last_rowid = self.state.get("reached", {}).get(table, (0, 0))
        since = min(updated, now().timestamp() * 1000) - LATE_COMMIT_MS
        for row in database.rows(schema.changed, self.state.get(table, 0), since, last_rowid):
            rowid, identifier, session, created, cwd, parent, title, role = row
            if not parent or self.include_sidechain:
                message, parts = _stored_message(database, schema, rowid, identifier, role)
                if message and not _is_known(message, parts):
                    database.note_stray([message, parts])
                at = Moment(str(session), as_stamp(created), as_text(cwd) or None, None)
                heading = self.headings[at.session]
                heading.title = _title(title)
                if ending := _ending(message, parts):
                    heading.ends(*ending)
                for part in parts:
                    arguments = as_record(as_record(part.get("state")).get("input"))
                    heading.claims(task_claimed_by(_tool(part), arguments))
                key = scoped(str(identifier), at.session)
                events = _message_events(key, at, message, parts, plan="todos")
                for event in self._not_yet_taken(key, events):
                    yield replace(event, place={"table": table, "row_id": str(identifier)})
            self.state[table] = rowid

    def _not_yet_taken(self, key: str, events: Iterable[Event]) -> Iterator[Event]:
        """A message's events, from where an interrupted pass left it."""
        begun, taken = self.state.get("begun", (None, 0))
        start = taken if begun == key else 0
        for taken, event in enumerate(islice(events, start, None), start):
            self.state["begun"] = [key, taken]
            yield event
        self.state.pop("begun", None)


def _marks(database: AgentDatabase, schemas: list[Schema]) -> dict[str, list[int]]:
    """For each table of messages, the time of the latest change, and its last row."""
    marks = {}
    for schema in schemas:
        updated = "CAST(time_updated AS INTEGER)"
        latest = max(_largest(database, table, updated) for table in schema.text_tables)
        marks[schema.messages] = [latest, _largest(database, schema.messages, "rowid")]
    return marks


def _largest(database: AgentDatabase, table: str, value: str) -> int:
    return database.rows(f"SELECT max({value}) FROM {table}")[0][0] or 0


def _stored_message(
    database: AgentDatabase, schema: Schema, rowid: int, identifier: object, role: object
) -> tuple[Record, list[Record]]:
    """A message and its parts, in the shape that 1.x gives them."""
    if schema is V1:
        rows = database.rows("SELECT rowid FROM part WHERE message_id = ? ORDER BY id", identifier)
        parts = [database.record("part", "data", part) for (part,) in rows]
        return database.record(schema.messages, "data", rowid), parts
    if role not in ("user", "assistant", "compaction"):
        return {}, []
    message = database.record(schema.messages, "data", rowid)
    if role == "compaction":
        summary = {"type": "text", "text": message.get("summary")}
        return {"role": "assistant", "summary": True}, [summary]
    parts = [{"type": "text", "text": message.get("text")}, *as_records(message.get("content"))]
    return {**message, "role": role}, parts


def _is_known(message: Record, parts: list[Record]) -> bool:
    return "role" in message and all("type" in part for part in parts) and is_known_content(parts)


def _title(title: object) -> str | None:
    text = as_text(title).strip()
    return text if text and not UNTITLED.fullmatch(text) else None


def _said(parts: Iterable[Record]) -> str:
    """The text of these parts, without what OpenCode added."""
    spoken = (part for part in parts if not part.get("synthetic") and not part.get("ignored"))
    return joined(text for part in spoken for text in text_parts(part))


def _message_events(
    key: str, at: Moment, message: Record, parts: list[Record], plan: str
) -> Iterator[Event]:
    """A message's turn, where its text begins, and its actions. `plan` names its list of steps."""
    role, text = message.get("role"), _said(parts)
    if role not in ("user", "assistant"):
        return
    if message.get("summary") is True:
        yield from Actions({}).summary(key, at, text)
        return
    for number, part in enumerate(parts):
        if text and _said([part]):
            yield at.event(key, role, text)
            text = ""
        elif part.get("type") == "tool":
            call = f"{key} {as_text(part.get('callID') or part.get('id')) or number}"
            yield from (event for event in _call_events(call, at, part, plan) if event.text)


def _call_events(call: str, at: Moment, part: Record, plan: str) -> Iterator[Event]:
    """A part holds a call together with its result, so nothing is remembered between two."""
    tool, state = _tool(part), as_record(part.get("state"))
    arguments, metadata = as_record(state.get("input")), _metadata(state)
    if tool in SHELLS:
        yield from _command(call, at, state)
    if state.get("status") != "completed":
        error = _error(state)
        if error.startswith(REJECTED):
            yield correction(f"{call} feedback", at, error.partition(FEEDBACK)[2].strip())
    elif tool == "todowrite":
        yield from Actions({}).plan(plan, at, listed_steps(arguments.get("todos"), "content"))
    elif tool == "question":
        answers = zip(_questions(state), as_list(metadata.get("answers")), strict=False)
        for number, (question, chosen) in enumerate(answers):
            yield answer(f"{call} answer {number}", at, ", ".join(text_parts(chosen)), question)
    else:
        yield from Actions({}).edited(call, at, _changes(tool, arguments, metadata))


def _command(call: str, at: Moment, state: Record) -> list[Event]:
    actions, arguments = Actions({}), as_record(state.get("input"))
    command, purpose = as_text(arguments.get("command")), as_text(arguments.get("description"))
    running = actions.command(call, at, command, purpose)
    if state.get("status") == "error":
        return actions.unfinished(call, "stopped" if _error(state) in ABORTED else "refused")
    if state.get("status") != "completed":
        return running
    if "exit" not in _metadata(state):
        return actions.command(call, at, command, purpose, has_result=False)
    status, output = (
        _metadata(state)["exit"],
        joined(text_parts(state.get("output", state.get("content")))),
    )
    if isinstance(status, int):
        return actions.exited(call, at, status, output)
    if any(notice in output for notice in ABORTED):
        return actions.unfinished(call, "stopped")
    return actions.exited(call, at, None, output)


def _changes(tool: str, arguments: Record, metadata: Record) -> list[tuple[str, FileChange]]:
    path = as_text(arguments.get("filePath") or arguments.get("path"))
    if tool == "write":
        return [(path, "changed" if metadata.get("exists") else "made")]
    if tool in ("edit", "multiedit"):
        return [(path, "changed")]
    return patched_files(arguments) if tool in ("apply_patch", "patch") else []


def _ending(message: Record, parts: list[Record]) -> tuple[Ending, str] | None:
    """How the conversation ends if this message is its last; None for a compaction's messages."""
    if message.get("role") != "assistant":
        return ("cut", "") if _said(parts) else None
    if error := as_record(message.get("error")):
        if error.get("name") == "MessageAbortedError":
            return "interrupted", ""
        details = as_record(error.get("data", error))
        is_limit = details.get("statusCode") == TOO_MANY_REQUESTS
        return "limit" if is_limit else "error", as_text(
            details.get("message") or error.get("name")
        )
    if message.get("summary") is True:
        return None
    calls = [part for part in parts if part.get("type") == "tool"]
    for part in calls:
        state = as_record(part.get("state"))
        if _tool(part) == "question" and state.get("status") == "running":
            return "asking", " ".join(_questions(state))
        if _error(state).startswith(REJECTED) and FEEDBACK not in _error(state):
            return "interrupted", ""
    reasons = [part.get("reason") for part in parts if part.get("type") == "step-finish"]
    reason = as_text(reasons[-1] if reasons else message.get("finish"))
    if reason == "length":
        return "error", "The reply reached the model's length limit."
    is_complete = reason or as_record(message.get("time")).get("completed")
    return "finished" if is_complete and reason != "tool-calls" else "cut", ""


def _tool(part: Record) -> str:
    return as_text(part.get("tool") or part.get("name"))


def _metadata(state: Record) -> Record:
    return as_record(state.get("metadata") or state.get("structured"))


def _error(state: Record) -> str:
    error = state.get("error")
    return as_text(error) or as_text(as_record(error).get("message"))


def _questions(state: Record) -> list[str]:
    questions = as_records(as_record(state.get("input")).get("questions"))
    return [as_text(item.get("question")) for item in questions]
