"""Conversations: a row that names each session of a client, and the heading that describes it.

A heading is an entry like a turn, so that it is searched, forgotten and exported like one.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import apsw

from gardener_mcp.models import CONVERSATION, Entry
from gardener_mcp.store.db.identity import conversation_name
from gardener_mcp.store.tables import ids
from gardener_mcp.store.tables.rows import save_row, to_columns, to_json

_MOST_CLAIMS = 50
_IN_TRASH = "SELECT 1 FROM trash WHERE name = ?"
_FIRST_THREAD = (
    "SELECT id, project, author, started FROM threads INDEXED BY threads_by_session "
    "WHERE source = ? AND session = ? ORDER BY id LIMIT 1"
)


def register(connection: apsw.Connection, source: str, session: str) -> None:
    """Give a session its row, unless it has one."""
    connection.execute(
        "INSERT OR IGNORE INTO conversations(name, source, session) VALUES (?, ?, ?)",
        (conversation_name(source, session), source, session),
    )


def delete_empty(connection: apsw.Connection) -> None:
    """Delete the conversations that have no thread left."""
    connection.execute(
        "DELETE FROM conversations "
        "WHERE (source, session) NOT IN (SELECT source, session FROM threads)"
    )


def claim_mark(task: str) -> str:
    """What a heading keeps of a claimed task. It is no name, so a purge need not look for it."""
    return hashlib.sha256(task.encode(errors="replace")).hexdigest()[:12]


def change_heading(
    connection: apsw.Connection, source: str, session: str, file_id: int, changes: Mapping[str, Any]
) -> None:
    """Merge what a transcript says into the heading. Claims add up, and None deletes a key."""
    name = conversation_name(source, session)
    if not connection.execute(_FIRST_THREAD, (source, session)).get:
        return
    if connection.execute(_IN_TRASH, (name,)).get:
        return
    sql = "SELECT content, meta, file FROM everything WHERE name = ?"
    old_title, old_meta, old_file = connection.execute(sql, (name,)).get or (None, "{}", None)
    stored = json.loads(old_meta)
    claims = dict.fromkeys([*stored.get("claims", ()), *changes.get("claims", ())])
    merged = {"kind": CONVERSATION, **stored, **changes, "claims": [*claims][-_MOST_CLAIMS:]}
    title = merged.pop("title", None) or old_title or ""
    meta = {key: value for key, value in merged.items() if value}
    if title != old_title:
        save_heading(connection, source, session, file_id, title, meta)
    elif (meta, file_id) != (stored, old_file):
        sql = "UPDATE everything SET meta = ?, file = ? WHERE name = ?"
        connection.execute(sql, (to_json(meta), file_id, name))


def save_heading(
    connection: apsw.Connection,
    source: str,
    session: str,
    file_id: int,
    title: str,
    meta: Mapping[str, Any],
) -> int:
    """Store the whole heading of a conversation that has a thread, and return its id."""
    thread, project, author, started = connection.execute(_FIRST_THREAD, (source, session)).get
    heading = Entry(
        name=conversation_name(source, session),
        type="observed",
        content=title,
        meta=meta,
        project=project,
        author=author,
        source=source,
        created=started,
        updated=started,
    )
    place = {"id": ids.in_thread(ids.HEADINGS, thread)[0], "role": CONVERSATION, "file": file_id}
    as_read = replace(heading, meta={**meta, "role": CONVERSATION})
    return save_row(connection, as_read, to_columns(heading) | place)
