"""The table `files`: each transcript, and how far it has been read."""

import json
import os
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import apsw

from gardener_mcp.models import STATE_WITH_TEXT
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables.rows import to_json

_MARK_GONE = "UPDATE files SET gone = 1, position = NULL WHERE id = ?"
_PASSED_OVER = "passed_over"
"""Starts the key of a property, which goes on with a conversation's digest and a file's id."""
_READINGS_OF_ENTRIES = " UNION ".join(
    f"SELECT file FROM {table} WHERE name IN (SELECT value FROM json_each(?1))"
    for table in ("everything", "trash")
)
# By path, since an entry in the trash may still point to an earlier reading of its file.
_HOLDS_ENTRIES = (
    f"(source, path) IN (SELECT source, path FROM files WHERE id IN ({_READINGS_OF_ENTRIES}))"
)


@dataclass
class FileState:
    """One reading of a transcript from its start. Reading it from there again makes a new row."""

    path: str
    id: int | None = None
    signature: str | None = None
    """None until the file has been read to its end."""
    reading: str | None = None
    """Names the reader and options that `position` belongs to."""
    turns: int = 0
    skipped: int = 0
    position: dict[str, Any] | None = None
    supersedes: int | None = None
    """The row of the reading before."""


class Rank(NamedTuple):
    """A transcript's place among the others, oldest first."""

    written: int = 0
    """Its time of change when it was first read, in nanoseconds. Its position keeps that."""
    path: str = ""


class Known(NamedTuple):
    """A transcript as the index last saw it."""

    file_id: int
    signature: str | None
    reading: str | None


def known(store: Store, source: str) -> dict[str, Known]:
    """A source's present files, by path."""
    sql = "SELECT path, id, signature, reading FROM files WHERE source = ? AND NOT gone"
    return {row[0]: Known._make(row[1:]) for row in store.observed.rows(sql, (source,))}


def known_at(store: Store, source: str, paths: Iterable[str]) -> dict[str, Known]:
    """Those of a source's present files that have one of these paths."""
    sql = (
        "SELECT f.path, f.id, signature, reading FROM json_each(?) j "
        "CROSS JOIN files f ON source = ? AND gone = 0 AND f.path = j.value"
    )
    rows = store.observed.rows(sql, (to_json(list(paths)), source))
    return {row[0]: Known._make(row[1:]) for row in rows}


def has_any(store: Store, source: str) -> bool:
    return bool(store.observed.rows("SELECT 1 FROM files WHERE source = ? LIMIT 1", (source,)))


def read_without_rows(store: Store) -> list[str]:
    """The present files that had turns, of which none is stored, not even in the trash."""
    rows = store.observed.rows(
        "SELECT path FROM files WHERE turns AND NOT gone EXCEPT SELECT path FROM files "
        "WHERE id IN (SELECT file FROM everything UNION SELECT file FROM trash)"
    )
    return [path for (path,) in rows]


def ranks(connection: apsw.Connection, file_ids: Iterable[int]) -> dict[int, Rank]:
    """The ranks of those of these files that are still followed."""
    rows: Any = connection.execute(
        "SELECT id, ifnull(position ->> 'written', 0), path FROM files "
        "WHERE id IN (SELECT value FROM json_each(?)) AND position != 'null'",
        (to_json(list(file_ids)),),
    )
    return {file_id: Rank(written, path) for file_id, written, path in rows}


def state_of(store: Store, file_id: int) -> FileState:
    sql = "SELECT position, path, id, signature, reading, turns, skipped FROM files WHERE id = ?"
    [(position, *columns)] = store.observed.rows(sql, (file_id,))
    file = FileState(*columns)
    file.position = json.loads(position or "null")
    return file


def save(connection: apsw.Connection, source: str, file: FileState) -> int:
    """Store a file's state, and return its id."""
    values = (file.signature, file.reading, file.turns, file.skipped, json.dumps(file.position))
    if file.id is None:
        connection.execute(_MARK_GONE, (file.supersedes,))
        connection.execute(
            "INSERT INTO files(signature, reading, turns, skipped, position, source, path) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            (*values, source, file.path),
        )
        file.id = connection.last_insert_rowid()
    else:
        connection.execute(
            "UPDATE files SET signature = ?, reading = ?, turns = ?, skipped = ?, position = ? "
            "WHERE id = ?",
            (*values, file.id),
        )
    return file.id


def from_elsewhere(
    connection: apsw.Connection, source: str, device: str, path: str, top: str | None
) -> int:
    """The id of the row for another device's transcript, as it was written in one checkout."""
    # The mark of the checkout keeps the pair of source and path unique.
    values = f"{source}@{device}@{zlib.crc32((top or '').encode()):x}", path, device, top
    find = "SELECT id FROM files WHERE source = ? AND path = ? AND NOT gone"
    add = "INSERT INTO files(source, path, device, top) VALUES (?, ?, ?, ?) RETURNING id"
    return int(connection.execute(find, values[:2]).get or connection.execute(add, values).get)


def mark_gone(store: Store, file_ids: Iterable[int]) -> None:
    with store.observed.write() as connection:
        connection.executemany(_MARK_GONE, [(file_id,) for file_id in file_ids])


def move(store: Store, file_id: int, path: str) -> None:
    store.observed.execute("UPDATE files SET path = ? WHERE id = ?", (path, file_id))


def mark_unread(store: Store, names: Iterable[str]) -> None:
    """Have the transcripts of these entries read again from their start."""
    sql = f"UPDATE files SET reading = NULL WHERE {_HOLDS_ENTRIES}"
    store.observed.execute(sql, (to_json(list(names)),))


def note_passed_over(connection: apsw.Connection, file_id: int, digest: str) -> None:
    """Record that a transcript has parts of a buried conversation, which were not stored."""
    key = f"{_PASSED_OVER} {digest} {file_id}"
    connection.execute("INSERT OR IGNORE INTO properties VALUES (?, ?)", (key, file_id))


def read_passed_over(store: Store, digest: str) -> None:
    """Have the transcripts read again in which this conversation was passed over.

    Its stored rows need not lead to them: those may all have come from another device.
    """
    noted = "FROM properties WHERE key GLOB ?1"
    with store.observed.write() as connection:
        pattern = (f"{_PASSED_OVER} {digest} *",)
        sql = f"UPDATE files SET reading = NULL WHERE id IN (SELECT value {noted})"
        connection.execute(sql, pattern)
        connection.execute(f"DELETE {noted}", pattern)


def erase_remembered_text(store: Store, names: Iterable[str]) -> None:
    """Take open calls, plans and queued prompts out of the positions of these entries' files."""
    paths = ", ".join(f"'$.state.{key}'" for key in STATE_WITH_TEXT)
    store.observed.execute(
        f"UPDATE files SET position = json_remove(position, {paths}) WHERE {_HOLDS_ENTRIES}",
        (to_json(list(names)),),
    )


class Misread(NamedTuple):
    """A transcript in which the reader met a shape that it does not know."""

    path: str
    modified: float
    lack: str


def misread(store: Store, source: str) -> list[Misread]:
    """A source's present files of that kind, oldest first."""
    # A signature starts with the time of writing, in nanoseconds.
    rows = store.observed.rows(
        "SELECT path, CAST(signature AS INTEGER) / 1e9, json_extract(position, '$.lack') "
        "FROM files INDEXED BY files_misread WHERE source = ? AND signature IS NOT NULL "
        "AND json_extract(position, '$.lack') IS NOT NULL ORDER BY 2",
        (source,),
    )
    return list(map(Misread._make, rows))


def latest_path(store: Store, source: str, *, under: str) -> str | None:
    """The transcript that was last found under a folder, whether or not it is still there."""
    rows = store.observed.rows(
        "SELECT path FROM files WHERE source = ? AND instr(path, ?) = 1 ORDER BY id DESC LIMIT 1",
        (source, under + os.sep),
    )
    return rows[0][0] if rows else None


def totals(store: Store, source: str) -> tuple[int, int, list[str]]:
    """Present files, the lines skipped in them, and the files that gave no turns."""
    present = "FROM files WHERE source = ? AND NOT gone"
    with store.observed.read():
        [(files, skipped)] = store.observed.rows(
            f"SELECT count(*), total(skipped) {present}", (source,)
        )
        empty = store.observed.rows(
            f"SELECT path {present} AND turns = 0 AND signature IS NOT NULL ORDER BY path",
            (source,),
        )
    return files, int(skipped), [path for (path,) in empty]
