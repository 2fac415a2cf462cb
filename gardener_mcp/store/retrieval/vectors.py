"""Embeddings, in a file of their own that can always be built again."""

import contextlib
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import apsw

from gardener_mcp.store.db.database import Database
from gardener_mcp.store.db.steps import Layout, Step
from gardener_mcp.store.retrieval.parts import Kind, Part
from gardener_mcp.store.tables.ids import (
    POSITION_BITS,
    THREAD_LENGTH,
    TURNS,
    range_sql,
    thread_of,
    thread_sql,
)
from gardener_mcp.store.tables.rows import to_json

_VERSION_1 = """
CREATE TABLE vectors(
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    id INTEGER NOT NULL,
    version INTEGER NOT NULL,
    passages BLOB NOT NULL
);
CREATE UNIQUE INDEX vectors_by_row ON vectors(kind, id, version);
CREATE INDEX vectors_in_order ON vectors(kind);

-- How far each conversation is embedded, which spares comparing its turns one by one.
CREATE TABLE threads(id INTEGER PRIMARY KEY, version INTEGER NOT NULL, length INTEGER NOT NULL);
"""
LAYOUT = Layout("vectors.db", 0x47524456, "normal", (Step(_VERSION_1),))


class Due(NamedTuple):
    """A note, or a run of a thread's turns, that has no current vectors."""

    first: int
    last: int
    version: int

    @property
    def size(self) -> int:
        return self.last - self.first + 1


@contextlib.contextmanager
def opened(folder: Path) -> Iterator[Database]:
    """Open the file for one piece of work. Nobody keeps it open, so any process may delete it."""
    with contextlib.closing(Database(folder, LAYOUT)) as database:
        yield database


def delete(folder: Path) -> None:
    """Delete the file, and those that SQLite keeps beside it."""
    for file in folder.glob(f"{LAYOUT.file_name}*"):
        file.unlink(missing_ok=True)


def is_whole(vectors: Database) -> bool:
    """Whether SQLite finds no damage in the file."""
    return vectors.rows("PRAGMA quick_check") == [("ok",)]


def _version(*marks: object) -> int:
    """A number that tells a row from an edited one, and from its id's row in a restored store."""
    return zlib.crc32(repr(marks).encode())


def due(vectors: Database, part: Part, run: int) -> list[Due]:
    """What is still to embed, newest first, with turns in runs of at most `run`."""
    return (
        _due_turns(vectors, part, run)
        if part.kind is Kind.CONVERSATIONS
        else _due_notes(vectors, part)
    )


def _due_notes(vectors: Database, part: Part) -> list[Due]:
    embedded = dict(vectors.rows("SELECT id, version FROM vectors WHERE kind = ?", (part.kind,)))
    rows = part.database.rows(
        f"SELECT id, name, revision, updated FROM everything WHERE {part.id_test('id')}"
    )
    notes = []
    for row_id, name, revision, updated in reversed(rows):
        version = _version(name, revision, updated)
        if embedded.get(row_id) != version:
            notes.append(Due(row_id, row_id, version))
    return notes


def _due_turns(vectors: Database, part: Part, run: int) -> list[Due]:
    embedded = {
        (thread, version): length
        for thread, version, length in vectors.rows("SELECT id, version, length FROM threads")
    }
    # Turns in the trash are passed over, so a thread starts anew when some come back.
    in_trash = {
        thread: marks
        for thread, *marks in part.database.rows(
            f"SELECT {thread_sql('id')}, count(*), total(id % {THREAD_LENGTH}) FROM trash "
            f"WHERE {range_sql('id', TURNS)} GROUP BY 1"
        )
    }
    runs = []
    sql = "SELECT id, length, source, session FROM threads ORDER BY ended DESC"
    for thread, length, source, session in part.database.rows(sql):
        first_id = thread << POSITION_BITS
        version = _version(source, session, *in_trash.get(thread, ()))
        for start in range(embedded.get((thread, version), 0), length, run):
            end = min(start + run, length)
            runs.append(Due(first_id + start, first_id + end - 1, version))
    return runs


def texts(part: Part, item: Due, most_chars: int) -> list[tuple[int, str, str]]:
    """Id, title and text of the rows that still exist."""
    return part.database.rows(
        "SELECT id, coalesce(search_title, ''), substr(content, 1, ?) FROM everything "
        "WHERE id BETWEEN ? AND ?",
        (most_chars, item.first, item.last),
    )


def text_and_lead_in(part: Part, row_id: int, most: int, most_lead_in: int) -> tuple[str, str]:
    """The start of a row's text, and a command's purpose or the end of the turn before a turn."""
    [(text, lead_in)] = part.database.rows(
        "SELECT substr(content, 1, ?), coalesce(meta ->> 'purpose', "
        "(SELECT substr(content, -?) FROM everything WHERE id = ?), '') "
        "FROM everything WHERE id = ?",
        (most, most_lead_in, row_id - 1 if row_id in TURNS else None, row_id),
    )
    return text, lead_in


def save(vectors: Database, kind: Kind, item: Due, rows: Sequence[tuple[int, bytes]]) -> None:
    """Store the passages of each row of an item, in place of the item's old ones."""
    with vectors.write() as connection:
        connection.execute(
            "DELETE FROM vectors WHERE kind = ? AND id BETWEEN ? AND ?",
            (kind, item.first, item.last),
        )
        connection.executemany(
            "INSERT INTO vectors(kind, id, version, passages) VALUES (?, ?, ?, ?)",
            [(kind, row_id, item.version, passages) for row_id, passages in rows],
        )
        if kind is Kind.CONVERSATIONS:
            thread, position = divmod(item.last, 1 << POSITION_BITS)
            connection.execute(
                "INSERT OR REPLACE INTO threads VALUES (?, ?, ?)",
                (thread, item.version, position + 1),
            )


def count(vectors: Database, kind: Kind) -> int:
    """How many rows of a kind have vectors."""
    return int(vectors.rows("SELECT count(*) FROM vectors WHERE kind = ?", (kind,))[0][0])


def after(vectors: Database, kind: Kind, sequence: int, most: int) -> list[tuple[int, int, bytes]]:
    """Sequence number, row id and passages of what was saved after this sequence number."""
    return vectors.rows(
        "SELECT sequence, id, passages FROM vectors INDEXED BY vectors_in_order "
        "WHERE kind = ? AND sequence > ? ORDER BY sequence LIMIT ?",
        (kind, sequence, most),
    )


def erase_missing(vectors: Database, parts: Sequence[Part]) -> None:
    """Delete the vectors of rows that are gone, and leave no trace of them in the file."""
    for part in parts:
        embedded = vectors.rows("SELECT id FROM vectors WHERE kind = ?", (part.kind,))
        gone = {row_id for (row_id,) in embedded}
        gone.difference_update(
            row_id for (row_id,) in part.database.rows("SELECT id FROM everything")
        )
        if part.kind is Kind.CONVERSATIONS:  # Some may be in the trash, and come back.
            vectors.execute(
                "DELETE FROM threads WHERE id IN (SELECT value FROM json_each(?))",
                (to_json(list(set(map(thread_of, gone)))),),
            )
        vectors.execute(
            "DELETE FROM vectors WHERE kind = ? AND id IN (SELECT value FROM json_each(?))",
            (part.kind, to_json(list(gone))),
        )
    with vectors.connection() as connection:
        connection.execute("VACUUM")
        connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
