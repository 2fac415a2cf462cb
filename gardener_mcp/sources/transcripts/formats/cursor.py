"""Cursor: agent transcripts, as JSON lines or older text, and the editor's `state.vscdb`."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import cached_property
from itertools import islice
from typing import Any

from gardener_mcp.base.clock import to_stamp
from gardener_mcp.sources.transcripts.containers.database import AgentDatabase
from gardener_mcp.sources.transcripts.events import Event
from gardener_mcp.sources.transcripts.folder_slug import find_folder
from gardener_mcp.sources.transcripts.keys import counted_key
from gardener_mcp.sources.transcripts.prose import Injections, inside, joined, text_parts
from gardener_mcp.sources.transcripts.reader import Reader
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
        role = record.get("role")
        text = joined(text_parts(as_record(record.get("message")).get("content")))
        if role == "user":
            self.state["time"] = _time(text) or self.state.get("time")
            query = inside(text, "user_query")
            text = CONTEXT.strip(text) if query is None else query
        elif role == "assistant":
            text = THINKING.strip(text).removesuffix("[REDACTED]").strip()
        else:
            return
        if text:
            chat = self.state.setdefault("chat", self.file_label)
            key = _key(self.state, chat, role, text)
            yield Event(key, role, text, chat, self.state.get("time"), self._cwd, line)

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
            turns = islice(self._chat_turns(database, str(chat)), start, None)
            for taken, turn in enumerate(turns, start):
                self.state["begun"] = [rowid, taken]
                yield turn
            self.state = {"done": [rowid, as_text(key)]}

    def _chat_turns(self, database: AgentDatabase, chat: str) -> Iterator[Event]:
        found = database.rows(f"SELECT rowid FROM {TABLE} WHERE key = ?", f"composerData:{chat}")
        composer = database.record(TABLE, "value", found[0][0]) if found else {}
        if composer.get("subagentInfo") and not self.include_sidechain:
            return
        seen: dict[str, Any] = {}
        time = as_stamp(composer.get("createdAt"))
        workspace = as_record(as_record(composer.get("workspaceIdentifier")).get("uri"))
        cwd = as_text(workspace.get("fsPath")) or None
        for row_id, bubble in _bubbles(database, chat, composer):
            kind, text = bubble.get("type"), as_text(bubble.get("text")).strip()
            cwd = as_text(bubble.get("workspaceProjectDir")) or cwd
            if kind in (USER_BUBBLE, ASSISTANT_BUBBLE) and text:
                role = "user" if kind == USER_BUBBLE else "assistant"
                time = as_stamp(bubble.get("createdAt") or bubble.get("timestamp")) or time
                key, place = _key(seen, chat, role, text), {"table": TABLE, "row_id": row_id}
                yield Event(key, role, text, chat, time, cwd, None, place)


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
        state.update(prompt=counted_key(state, chat, text), replies=0)
    else:
        state["replies"] = state.get("replies", 0) + 1
    return f"{state.get('prompt', chat)}:{state['replies']}"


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
