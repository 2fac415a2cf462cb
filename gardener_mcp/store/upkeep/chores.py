"""The jobs that a migration step may ask for."""

from collections.abc import Iterator
from typing import Any

import apsw

from gardener_mcp.store.db.steps import Chore, Job
from gardener_mcp.store.index import lexicon
from gardener_mcp.store.index.searchable import searchable_entry, searchable_turn
from gardener_mcp.store.tables import task_notes
from gardener_mcp.store.tables.observed import FIRST_TURN_ID
from gardener_mcp.store.tables.rows import COLUMNS, to_entry

_ROWS_PER_PIECE = 200


def _rebuild_index(connection: apsw.Connection, after: int | None) -> Iterator[int]:
    """Work out each row's searchable text anew, by this release's rules, and index it."""
    if after is None:
        connection.execute("INSERT INTO everything_fts(everything_fts) VALUES ('delete-all')")
        connection.execute("DELETE FROM lexicon")
    sql = f"SELECT id FROM everything WHERE id > ? ORDER BY id LIMIT {_ROWS_PER_PIECE}"
    last = after or 0
    while ids := [row_id for (row_id,) in connection.execute(sql, (last,))]:
        for row_id in ids:
            _renew_searchable_text(connection, row_id)
        texts = "SELECT id, title, body, extra FROM searchable WHERE id BETWEEN ? AND ?"
        rows: list[Any] = connection.execute(texts, (ids[0], ids[-1])).fetchall()
        connection.executemany(
            "INSERT INTO everything_fts(rowid, title, body, extra) VALUES (?, ?, ?, ?)", rows
        )
        lexicon.learn(connection, (text for _, *columns in rows for text in columns))
        last = ids[-1]
        yield last


def _renew_searchable_text(connection: apsw.Connection, row_id: int) -> None:
    row = connection.execute(f"SELECT {COLUMNS} FROM everything WHERE id = ?", (row_id,)).get
    entry = task_notes.with_log(connection, to_entry(row))
    text = searchable_turn(entry.content) if row_id >= FIRST_TURN_ID else searchable_entry(entry)
    connection.execute(
        "UPDATE everything SET (search_title, search_body, search_extra) = (?1, ?2, ?3) "
        "WHERE id = ?4 AND (search_title, search_body, search_extra) IS NOT (?1, ?2, ?3)",
        (*text, row_id),
    )


def _forget_what_was_read(connection: apsw.Connection, _: object) -> Iterator[int]:
    """Make the next refresh read every original from its start. What is stored stays."""
    connection.execute(
        "UPDATE files SET reading = NULL WHERE NOT gone;"
        f"UPDATE everything SET signature = NULL WHERE id < {FIRST_TURN_ID};"
        "UPDATE source_states SET state = "
        "json_set(state, '$.signature', NULL, '$.behind', json('true'))"
    )
    yield 1


CHORES = {
    Chore.REBUILD_INDEX: Job(
        "rebuilding the search index",
        f"SELECT (count(*) + {_ROWS_PER_PIECE - 1}) / {_ROWS_PER_PIECE} FROM everything",
        _rebuild_index,
    ),
    Chore.READ_SOURCES_AGAIN: Job("marking sources as unread", "SELECT 1", _forget_what_was_read),
}
