"""The files that follow their entries. The record is this machine's own, and never travels."""

import os
from typing import NamedTuple

from gardener_mcp.store.db.database import Database


class Record(NamedTuple):
    """One kept file. If it has neither of the two hashes, somebody has edited it."""

    path: str
    """Relative to the garden if it lies there, so that it moves with it."""
    name: str
    filename: str
    """The name that the entry asked for when it was kept. It decides the format for good."""
    by_agent: bool
    in_output: bool
    is_mount: bool
    """Whether its folder is the top of a drive, which may stay behind, empty, when that goes."""
    version: str
    """Of the entry, when it was last rendered or failed to be."""
    rendered: str
    """The hash of the latest rendering. It is saved before the file is touched."""
    written: str
    """The hash of what was last known to be in the file unedited."""
    problem: str | None = None
    """Why the last try failed."""


_COLUMNS = ", ".join(Record._fields)


def listing(database: Database) -> list[Record]:
    rows = database.rows(f"SELECT {_COLUMNS} FROM kept_files ORDER BY name, path")
    return [Record(os.fsdecode(path), *rest) for path, *rest in rows]


def save(database: Database, record: Record) -> None:
    marks = ", ".join("?" * len(record))
    sql = f"INSERT OR REPLACE INTO kept_files({_COLUMNS}) VALUES ({marks})"
    database.execute(sql, (os.fsencode(record.path), *record[1:]))


def update(database: Database, record: Record) -> bool:
    """Save how a file stands. False if a purge has ended its keeping meanwhile."""
    sql = (
        "UPDATE kept_files SET version = :version, rendered = :rendered, written = :written, "
        "problem = :problem WHERE path = :path RETURNING 1"
    )
    return bool(database.execute(sql, record._asdict() | {"path": os.fsencode(record.path)}))


def delete(database: Database, record: Record) -> None:
    database.execute("DELETE FROM kept_files WHERE path = ?", (os.fsencode(record.path),))
