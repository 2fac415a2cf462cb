"""How far the absorbed files have been looked through for text that better readers would mend."""

from gardener_mcp.store.db.database import Database


def _key(version: int) -> str:
    return f"reread_{version}"


def next_unread(database: Database, version: int) -> tuple[int, str] | None:
    """The id and name of the next document that this version of the readers has not seen."""
    rows = database.rows(
        "SELECT id, name FROM everything INDEXED BY everything_by_attachment "
        "WHERE attachment IS NOT NULL AND id > ? AND meta ->> 'text_version' IS NOT ? "
        "ORDER BY id LIMIT 1",
        (database.get_property(_key(version)) or 0, version),
    )
    return rows[0] if rows else None


def note_read(database: Database, version: int, row_id: int) -> None:
    """Record that the documents up to this id have been seen."""
    with database.write():
        database.set_property(_key(version), max(row_id, database.get_property(_key(version)) or 0))
