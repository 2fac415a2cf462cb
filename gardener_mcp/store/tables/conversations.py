"""Conversations: one row for each session of a client, whatever folders it passed through."""

import apsw

from gardener_mcp.store.db.identity import conversation_name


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
