"""Cursor: agent transcripts, as JSON lines or older text, and the editor's `state.vscdb`."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import cached_property
from itertools import islice
from typing import Any

from msgspec.structs import replace

from gardener_mcp.base.clock import to_stamp
from gardener_mcp.base.folder_slug import find_folder
from gardener_mcp.models import FileChange
from gardener_mcp.sources.transcripts.actions import STEP_STATES, Actions
from gardener_mcp.sources.transcripts.containers.database import AgentDatabase
from gardener_mcp.sources.transcripts.events import Event, Moment
from gardener_mcp.sources.transcripts.keys import counted_key
from gardener_mcp.sources.transcripts.prose import (
    Injections,
    inside,
    is_known_content,
    joined,
    text_parts,
)
from gardener_mcp.sources.transcripts.reader import Reader
from gardener_mcp.sources.transcripts.tool_calls import patched_files, unpacked
from gardener_mcp.sources.transcripts.values import (
    MAX_RECORD_BYTES,
    Record,
    as_record,
    as_records,
    as_stamp,
    as_text,
    sidecar_record,
)

CONTEXT = Injections(r"[a-z]+_[a-z_]+", "timestamp", "rules")
THINKING = Injections("think")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
TIMESTAMP = re.compile(
    rf"<timestamp>\w+, ({'|'.join(MONTHS)})\w* (\d\d?), (\d{{4}}), (\d\d?):(\d\d) ([AP])M "
    r"\(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)"
)
TEXT_ASIDES = ("[Thinking]", "[Tool call]", "[Tool result]")
# Transcripts and the database have different names for the same tools.
SHELLS = ("Shell", "Bash", "run_terminal_cmd", "run_terminal_command_v2")
PATCHES = ("ApplyPatch", "apply_patch")
EDITS: dict[str, FileChange] = {
    "Write": "made",
    "write": "made",
    "StrReplace": "changed",
    "search_replace": "changed",
    "edit_file": "changed",
    "edit_file_v2": "changed",
    "Delete": "deleted",
    "delete_file": "deleted",
}
PATH_FIELDS = ("path", "relativeWorkspacePath", "file_path", "target_file")
TABLE = "cursorDiskKV"
USER_BUBBLE, ASSISTANT_BUBBLE = 1, 2
# Saving a row replaces it under a higher rowid, so the highest one dates a chat's last change.
CHANGED_CHATS = f"""
    SELECT substr(name, 1, instr(name || ':', ':') - 1) AS chat, max(rowid), key
    FROM (SELECT rowid, key, substr(key, instr(key, ':') + 1) AS name FROM {TABLE}
          WHERE rowid > ? AND (+key GLOB 'bubbleId:*' OR +key GLOB 'composerData:*'))
    GROUP BY chat ORDER BY 2"""


class Format(Reader):
    """Reads transcripts and the database with the same keys, so a chat in both is there once."""

    author = "cursor"
    lasting_state = ("chat",)

    def events(self, record: Record, line: int | None) -> Iterator[Event]:
        if self.path.parent.name == "subagents" and not self.include_sidechain:
            return
        role, content = record.get("role"), as_record(record.get("message")).get("content")
        text = joined(text_parts(content))
        calls = [block for block in as_records(content) if block.get("type") == "tool_use"]
        if role == "user":
            self.state["time"] = _time(text) or self.state.get("time")
            self.actions.request_came()
            query = inside(text, "user_query")
            text = CONTEXT.strip(text) if query is None else query
        elif role == "assistant":
            text = THINKING.strip(text).removesuffix("[REDACTED]").strip()
        else:
            if record.get("type") == "turn_ended":
                self._turn_ended(as_text(record.get("status")), as_text(record.get("error")))
            return
        if not text and not calls:
            return
        chat = self.state.setdefault("chat", self.file_label)
        at = Moment(chat, self.state.get("time"), self._cwd, line)
        if self.path.suffix.lower() != ".txt":
            # Older transcripts close no turn, so a reply without calls has to count as the end.
            self.headings[chat].ends("cut" if role == "user" or calls else "finished")
        if text:
            yield at.event(_key(self.state, chat, role, text), role, text)
        for call in calls:
            yield from self._called(at, as_text(call.get("name")), call.get("input"))

    def knows(self, record: Record) -> bool:
        if record.get("role") in ("user", "assistant"):
            return is_known_content(as_record(record.get("message")).get("content"))
        return record.get("type") == "turn_ended"

    def _turn_ended(self, status: str, error: str) -> None:
        heading = self.headings[self.state.get("chat", self.file_label)]
        if status == "success":
            heading.ends("finished")
        elif status in ("aborted", "cancelled"):
            heading.ends("interrupted")
        else:
            heading.ends("limit" if "limit" in error.lower() else "error", error)

    def _called(self, at: Moment, tool: str, arguments: object) -> Iterable[Event]:
        """The actions of a call in a transcript. It has no results, which the database may have."""
        named = as_record(arguments)
        if tool == "TodoWrite":
            return self._todos(_call_key(self.state, at, "plans"), at, named)
        if tool == "CreatePlan" and (plan := as_text(named.get("plan")).strip()):
            return self.actions.proposal(_call_key(self.state, at, "plans"), at, plan)
        if tool in SHELLS:
            call, purpose = _call_key(self.state, at, "commands"), as_text(named.get("description"))
            command = as_text(named.get("command"))
            events = self.actions.command(call, at, command, purpose, has_result=False)
        elif changes := _changes(tool, arguments):
            events = self.actions.edited(_call_key(self.state, at, "edits"), at, changes)
        else:
            events = []
        return [replace(event, provisional=True) for event in events]

    def _todos(self, call: str, at: Moment, arguments: Record) -> Iterable[Event]:
        """The plan after a call that replaces its steps, or changes some of them by id."""
        todos = {as_text(todo.get("id")): todo for todo in as_records(arguments.get("todos"))}
        if not arguments.get("merge") and self.state.get("steps", {}).keys() - todos.keys():
            del self.state["steps"]
        plan: list[Event] = []
        for step, todo in todos.items():
            state = STEP_STATES.get(as_text(todo.get("status")))
            plan = self.actions.step(call, at, step, as_text(todo.get("content")), state) or plan
        return plan

    @cached_property
    def _cwd(self) -> str | None:
        for folder in self.path.parents[:3]:
            if folder.name == "agent-transcripts":
                trusted = sidecar_record(folder.parent / ".workspace-trusted")
                return as_text(trusted.get("workspacePath")) or find_folder(folder.parent.name)
        return None

    def text_records(self, lines: Iterable[str]) -> Iterator[tuple[Record, int]] | None:
        return _text_records(lines) if self.path.suffix.lower() == ".txt" else None

    def database_events(self, database: AgentDatabase) -> Iterator[Event]:
        if not database.has_tables(TABLE):
            raise self.foreign_database()
        done, latest_key = self.state.get("done", (0, ""))
        latest_row = f"SELECT 1 FROM {TABLE} WHERE key = ? AND rowid >= ?"
        if not database.rows(latest_row, latest_key, done):
            done = 0  # Rows were deleted or renumbered, so rowids may come again.
        for chat, rowid, key in database.rows(CHANGED_CHATS, done):
            begun, taken = self.state.get("begun", (None, 0))
            start = taken if begun == rowid else 0
            events = islice(self._chat_events(database, str(chat)), start, None)
            for taken, event in enumerate(events, start):
                self.state["begun"] = [rowid, taken]
                yield event
            self.state = {"done": [rowid, as_text(key)]}

    def _chat_events(self, database: AgentDatabase, chat: str) -> Iterator[Event]:
        found = database.rows(f"SELECT rowid FROM {TABLE} WHERE key = ?", f"composerData:{chat}")
        composer = database.record(TABLE, "value", found[0][0]) if found else {}
        if composer.get("subagentInfo") and not self.include_sidechain:
            return
        self.headings[chat].title = as_text(composer.get("name")).strip() or None
        seen: dict[str, Any] = {}
        time = as_stamp(composer.get("createdAt"))
        workspace = as_record(as_record(composer.get("workspaceIdentifier")).get("uri"))
        cwd = as_text(workspace.get("fsPath")) or None
        for row_id, bubble in _bubbles(database, chat, composer):
            kind, text = bubble.get("type"), as_text(bubble.get("text")).strip()
            cwd = as_text(bubble.get("workspaceProjectDir")) or cwd
            written = as_stamp(bubble.get("createdAt") or bubble.get("timestamp"))
            place = {"table": TABLE, "row_id": row_id}
            if kind in (USER_BUBBLE, ASSISTANT_BUBBLE) and text:
                role, time = "user" if kind == USER_BUBBLE else "assistant", written or time
                yield Event(_key(seen, chat, role, text), role, text, chat, time, cwd, None, place)
            elif bubble and "text" not in bubble and "toolFormerData" not in bubble:
                database.note_stray(bubble)
            at = Moment(chat, written or time, cwd, None)
            for action in _stored_actions(seen, at, as_record(bubble.get("toolFormerData"))):
                yield replace(action, place=place)


def _stored_actions(seen: dict[str, Any], at: Moment, stored: Record) -> Iterable[Event]:
    """The actions of a call in the database, where it is saved together with its result."""
    tool, status = as_text(stored.get("name")), stored.get("status")
    arguments = unpacked(stored.get("rawArgs")) | unpacked(stored.get("params"))
    result, review = unpacked(stored.get("result")), as_record(stored.get("additionalData"))
    is_refused = result.get("rejected") or "rejected" in (status, review.get("status"))
    actions = Actions({})
    if changes := _changes(tool, arguments):
        call = _call_key(seen, at, "edits")
        return actions.edited(call, at, changes) if status == "completed" and not is_refused else ()
    if tool not in SHELLS:
        return ()
    call, purpose = _call_key(seen, at, "commands"), as_text(arguments.get("commandDescription"))
    running = actions.command(call, at, as_text(arguments.get("command")), purpose)
    if is_refused or status == "cancelled":
        return actions.unfinished(call, "refused" if is_refused else "stopped")
    if status not in ("completed", "error"):
        return running
    exit_status = result.get("exitCodeV2", result.get("exitCode"))
    if not isinstance(exit_status, int):  # A status of 0 is not written.
        exit_status = None if "error" in (status, review.get("status")) else 0
    return actions.exited(call, at, exit_status, as_text(result.get("output")))


def _changes(tool: str, arguments: object) -> list[tuple[str, FileChange]]:
    """The files that a call asks to change."""
    if tool in PATCHES:
        return patched_files(arguments)
    paths = (as_text(as_record(arguments).get(field)) for field in PATH_FIELDS)
    return [(next(filter(None, paths), ""), EDITS[tool])] if tool in EDITS else []


def _bubbles(database: AgentDatabase, chat: str, composer: Record) -> Iterator[tuple[str, Record]]:
    """A chat's messages in order, with their rows' keys. Old chats hold them inline."""
    prefix = f"bubbleId:{chat}:"
    headers = as_records(composer.get("fullConversationHeadersOnly"))
    order = {prefix + as_text(header.get("bubbleId")): rank for rank, header in enumerate(headers)}
    query = f"SELECT key, rowid FROM {TABLE} WHERE key > ?1 AND key < ?1 || '~' ORDER BY rowid"
    rows = sorted(database.rows(query, prefix), key=lambda row: order.get(row[0], len(order)))
    if not rows:
        for bubble in as_records(composer.get("conversation")):
            yield f"composerData:{chat}", bubble
    for key, rowid in rows:
        yield key, database.record(TABLE, "value", rowid)


def _key(state: dict[str, Any], chat: str, role: str, text: str) -> str:
    """A turn's key. A reply is saved while it grows, so its key is its rank after its prompt."""
    if role == "user":
        state.update(prompt=counted_key(state, chat, text), replies=0, ranks={})
    else:
        state["replies"] = state.get("replies", 0) + 1
    return f"{state.get('prompt', chat)}:{state['replies']}"


def _call_key(state: dict[str, Any], at: Moment, kind: str) -> str:
    """A call's key: its rank among those of its kind after its prompt. Transcripts have no ids."""
    ranks = state.get("ranks", {})
    rank = ranks.get(kind, 0) + 1
    state["ranks"] = {**ranks, kind: rank}
    return f"{state.get('prompt', at.session)}:{kind}:{rank}"


def _time(prompt: str) -> str | None:
    """The stored time for the `<timestamp>` in a prompt; None if it has none."""
    if not (found := TIMESTAMP.search(prompt)):
        return None
    month, day, year, hour, minute, half, sign, zone_hours, zone_minutes = found.groups("0")
    zone = timedelta(hours=int(zone_hours), minutes=int(zone_minutes))
    hour_of_day = int(hour) % 12 + (12 if half == "P" else 0)
    clock = f"{hour_of_day:02}:{minute}"
    try:
        local = datetime.fromisoformat(f"{year}-{MONTHS.index(month) + 1:02}-{day:0>2}T{clock}")
        return to_stamp(local + zone if sign == "-" else local - zone)
    except (ValueError, OverflowError):
        return None


def _text_records(lines: Iterable[str]) -> Iterator[tuple[Record, int]]:
    """Each run of prose under a `user:` or `assistant:` line. An aside's body is indented."""
    role, start, size, in_aside = "", 0, 0, False
    prose: list[str] = []
    for number, line in enumerate(lines, 1):
        is_heading = line.rstrip() in ("user:", "assistant:")
        is_aside = role == "assistant" and line.lstrip().startswith(TEXT_ASIDES)
        continues_aside = in_aside and not line[:1].strip()
        if is_heading or is_aside:
            yield {"role": role, "message": {"content": "\n".join(prose)}}, start
            role = line.rstrip().removesuffix(":") if is_heading else role
            prose, size, in_aside = [], 0, is_aside
        elif not continues_aside and size < MAX_RECORD_BYTES:
            start = start if prose else number
            prose.append(line)
            size += len(line) + 1
            in_aside = False
    yield {"role": role, "message": {"content": "\n".join(prose)}}, start
