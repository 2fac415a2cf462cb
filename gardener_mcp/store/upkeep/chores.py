"""The jobs that a migration step may ask for."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

import apsw

from gardener_mcp.policy.secrets import mask_observed, mask_observed_json
from gardener_mcp.store.db.migration import ask_for
from gardener_mcp.store.db.steps import Chore, Job
from gardener_mcp.store.index import lexicon, scripts, tokenizing
from gardener_mcp.store.index.searchable import Searchable, searchable_entry, searchable_event
from gardener_mcp.store.tables import ids, task_notes
from gardener_mcp.store.tables.rows import COLUMNS, indexed_text, to_entry, to_json, unindex_row

MASKED_BY_UPGRADE = "masked_by_upgrade"
"""The property that counts the rows in which an upgrade has found a secret."""

_DAMAGED_INDEX = (apsw.CorruptError, apsw.SQLError)
"""It must not stop an upgrade: a repair builds the index from the saved texts."""
_ROWS_PER_PIECE = 200
_PIECES = f"SELECT (count(*) + {_ROWS_PER_PIECE - 1}) / {_ROWS_PER_PIECE} FROM everything"


def _pieces(connection: apsw.Connection, after: int | None) -> Iterator[tuple[int, int]]:
    """The first and last id of each piece of `everything` that follows the cursor."""
    piece = f"SELECT id FROM everything WHERE id > ? ORDER BY id LIMIT {_ROWS_PER_PIECE}"
    sql = f"SELECT min(id), max(id) FROM ({piece})"
    first, last = connection.execute(sql, (after or 0,)).get
    while last is not None:
        yield first, last
        first, last = connection.execute(sql, (last,)).get


def _mask_again(connection: apsw.Connection, after: int | None) -> Iterator[int]:
    """Mask observed text by this release's rules. What that finds must leave every byte."""
    if after is None:
        _note_masked(connection, _mask_rows(connection, "trash", 0, ids.HEADINGS.stop))
    for first, last in _pieces(connection, after):
        _note_masked(connection, _mask_rows(connection, "everything", first, last))
        yield last


def _note_masked(connection: apsw.Connection, rows: int) -> None:
    if rows:
        ask_for(connection, Chore.REBUILD_INDEX, Chore.SCRUB)
        connection.execute(
            "INSERT INTO properties VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = value + ?2",
            (MASKED_BY_UPGRADE, rows),
        )


def mask_rescued(connection: apsw.Connection) -> None:
    """Mask rows that were copied from a file whose upgrade may never have run."""
    _mask_rows(connection, "trash", 0, ids.HEADINGS.stop)
    for span in _pieces(connection, None):
        if _mask_rows(connection, "everything", *span):
            _renew_searchable_text(connection, *span)


def _mask_rows(connection: apsw.Connection, table: str, first: int, last: int) -> int:
    """Mask the rows in this range of ids, and return how many that changed."""
    sql = f"SELECT id, content, tags, meta FROM {table} WHERE id BETWEEN ? AND ?"
    rows: Iterator[Any] = connection.execute(sql, (first, last))
    changed = []
    for row_id, content, *fields in rows:
        content, in_content = mask_observed(content)
        (tags, meta), in_fields = mask_observed_json(list(map(json.loads, fields)))
        if in_content or in_fields:
            changed.append((content, to_json(tags), to_json(meta), row_id))
    update = f"UPDATE {table} SET content = ?, tags = ?, meta = ? WHERE id = ?"
    connection.executemany(update, changed)
    return len(changed)


def _rebuild_index(connection: apsw.Connection, after: int | None) -> Iterator[int]:
    """Work out each row's searchable text anew, by this release's rules, and index it."""
    if after is None:
        connection.execute("INSERT INTO everything_fts(everything_fts) VALUES ('delete-all')")
        connection.execute("DELETE FROM lexicon")
    for span in _pieces(connection, after):
        _renew_searchable_text(connection, *span)
        texts = "SELECT id, title, body, extra FROM searchable WHERE id BETWEEN ? AND ?"
        _index(connection, connection.execute(texts, span).fetchall())
        yield span[-1]


def _index(connection: apsw.Connection, rows: list[Any]) -> None:
    """Index rows of the view `searchable`."""
    connection.executemany(
        "INSERT INTO everything_fts(rowid, title, body, extra) VALUES (?, ?, ?, ?)", rows
    )
    lexicon.learn(connection, (text for _, *columns in rows for text in columns))


def _reindex_notes_and_scripts(connection: apsw.Connection, after: int | None) -> Iterator[int]:
    """Index anew those notes, and turns with folded scripts or raised digits, that change."""
    body = "coalesce(search_body, content)"
    # Comparing the lengths is quicker than GLOB, and rules out plain ASCII.
    has_script = (
        f"length({body}) < octet_length({body}) AND {body} GLOB '*{scripts.LETTERS}*' "
        "OR length(content) < octet_length(content) "
        f"AND content GLOB '*{tokenizing.SHIFTED_DIGITS}*'"
    )
    may_change = f"id < {ids.NOTES.stop} OR ({has_script})"
    for first, last in _pieces(connection, after):
        if outdated := _outdated_texts(connection, first, last, may_change):
            with contextlib.suppress(*_DAMAGED_INDEX):
                for row_id in outdated:
                    unindex_row(connection, row_id)
            _save_texts(connection, outdated)
            with contextlib.suppress(*_DAMAGED_INDEX):
                _index(connection, [indexed_text(connection, row_id) for row_id in outdated])
        yield last


def _renew_searchable_text(connection: apsw.Connection, first: int, last: int) -> None:
    _save_texts(connection, _outdated_texts(connection, first, last))


def _save_texts(connection: apsw.Connection, texts: dict[int, Searchable]) -> None:
    connection.executemany(
        "UPDATE everything SET (search_title, search_body, search_extra) = (?, ?, ?) WHERE id = ?",
        [(*text, row_id) for row_id, text in texts.items()],
    )


def _outdated_texts(
    connection: apsw.Connection, first: int, last: int, condition: str = "true"
) -> dict[int, Searchable]:
    """By id, the searchable text of each row in this range that has another one stored."""
    sql = (
        f"SELECT id, search_title, search_body, search_extra, content, meta, {COLUMNS} "
        f"FROM everything WHERE id BETWEEN ? AND ? AND ({condition})"
    )
    rows: list[Any] = connection.execute(sql, (first, last)).fetchall()
    outdated = {}
    for row_id, title, body, extra, content, meta, *columns in rows:
        if row_id >= ids.TURNS.start:
            text = searchable_event(content, json.loads(meta))
        else:
            text = searchable_entry(task_notes.with_log(connection, to_entry(columns)))
        if text != (title, body, extra):
            outdated[row_id] = text
    return outdated


def _forget_what_was_read(connection: apsw.Connection, _: object) -> Iterator[int]:
    """Make the next refresh read every original from its start. What is stored stays."""
    connection.execute(
        "UPDATE files SET reading = NULL WHERE NOT gone;"
        f"UPDATE everything SET signature = NULL WHERE id < {ids.NOTES.stop};"
        "UPDATE source_states SET state = "
        "json_set(state, '$.signature', NULL, '$.behind', json('true'))"
    )
    yield 1


CHORES = {
    Chore.MASK_AGAIN: Job("looking for secrets", _PIECES, _mask_again),
    Chore.REBUILD_INDEX: Job("rebuilding the search index", _PIECES, _rebuild_index),
    Chore.REINDEX_NOTES_AND_SCRIPTS: Job(
        "updating the search index", _PIECES, _reindex_notes_and_scripts
    ),
    Chore.READ_SOURCES_AGAIN: Job("marking sources as unread", "SELECT 1", _forget_what_was_read),
}
