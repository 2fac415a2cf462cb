"""OpenCode: `opencode.db` in its 1.x and 2.x schemas, and the JSON files that came before."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gardener_mcp.base.clock import now
from gardener_mcp.sources.transcripts.containers.database import AgentDatabase
from gardener_mcp.sources.transcripts.events import Event
from gardener_mcp.sources.transcripts.keys import scoped
from gardener_mcp.sources.transcripts.prose import joined, text_parts
from gardener_mcp.sources.transcripts.reader import Reader
from gardener_mcp.sources.transcripts.values import (
    Record,
    as_record,
    as_records,
    as_stamp,
    as_text,
    sidecar_record,
)

# A row can be committed after one that was stamped later.
LATE_COMMIT_MS = 5000
FILE_NAME = re.compile(r"[\w-]{1,100}", re.ASCII)
COLUMNS = "m.rowid, m.id, m.session_id, m.time_created, s.directory, s.parent_id"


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
    f"""SELECT {COLUMNS}, NULL FROM message m LEFT JOIN session s ON s.id = m.session_id
        WHERE m.rowid > ?1 AND (m.time_updated >= ?2 OR m.rowid > ?3
            OR m.id IN (SELECT message_id FROM part WHERE time_updated >= ?2))
        ORDER BY m.rowid""",
)
V2 = Schema(
    "session_message",
    "session_v2",
    ("session_message",),
    f"""SELECT {COLUMNS}, m.type
        FROM session_message m LEFT JOIN session_v2 s ON s.id = m.session_id
        WHERE m.rowid > ?1 AND (m.time_updated >= ?2 OR m.rowid > ?3)
            AND m.type IN ('user', 'assistant')
        ORDER BY m.rowid""",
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
        parts = map(sidecar_record, sorted(storage.glob(f"part/{identifier}/*.json")))
        if text := _said(record, parts):
            time = as_stamp(as_record(record.get("time")).get("created"))
            cwd = as_text(details.get("directory")) or None
            yield Event(scoped(identifier, session), record["role"], text, session, time, cwd, line)

    def database_events(self, database: AgentDatabase) -> Iterator[Event]:
        schemas = [s for s in (V1, V2) if database.has_tables(s.sessions, *s.text_tables)]
        if not schemas:
            raise self.foreign_database()
        marks = _marks(database, schemas)
        # A pass that was interrupted is finished first, then followed by one for later changes.
        while True:
            goal = self.state.setdefault("goal", marks)
            for schema in schemas:
                yield from self._changed_turns(database, schema)
            self.state = {"reached": goal}
            if goal == marks:
                return

    def _changed_turns(self, database: AgentDatabase, schema: Schema) -> Iterator[Event]:
        """The turns of the messages that changed since the last pass."""
        table = schema.messages
        updated, last_rowid = self.state.get("reached", {}).get(table, (0, 0))
        since = min(updated, now().timestamp() * 1000) - LATE_COMMIT_MS
        for row in database.rows(schema.changed, self.state.get(table, 0), since, last_rowid):
            rowid, identifier, session, created, cwd, parent, role = row
            if not parent or self.include_sidechain:
                message = database.record(table, "data", rowid)
                if schema is V2:
                    message["role"] = role
                    parts = _inline_parts(message)
                else:
                    parts = _stored_parts(database, identifier)
                if text := _said(message, parts):
                    identifier, session = str(identifier), str(session)
                    key, place = scoped(identifier, session), {"table": table, "row_id": identifier}
                    time, cwd = as_stamp(created), as_text(cwd) or None
                    yield Event(key, message["role"], text, session, time, cwd, None, place)
            self.state[table] = rowid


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


def _inline_parts(message: Record) -> Iterable[Record]:
    return [{"type": "text", "text": message.get("text")}, *as_records(message.get("content"))]


def _stored_parts(database: AgentDatabase, identifier: object) -> Iterable[Record]:
    rows = database.rows("SELECT rowid FROM part WHERE message_id = ? ORDER BY id", identifier)
    return (database.record("part", "data", rowid) for (rowid,) in rows)


def _said(message: Record, parts: Iterable[Record]) -> str:
    """The text of a message's parts; empty for a summary and for other roles."""
    if message.get("role") not in ("user", "assistant") or message.get("summary") is True:
        return ""
    spoken = (part for part in parts if not part.get("synthetic") and not part.get("ignored"))
    return joined(text for part in spoken for text in text_parts(part))
