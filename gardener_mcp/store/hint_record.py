"""`hints.db`: what the hooks have volunteered, and to which conversation.

It is a file of its own, so that a hook never waits for the store's writers. Nothing in it must be
kept: it is in no backup, and a damaged one is begun afresh.
"""

import contextlib
import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import apsw

from gardener_mcp.base import limits
from gardener_mcp.errors import StoreError

_MOST_MARKS = 10_000
_BUSY_MS = 500
"""Hooks write for about a millisecond each."""

# A listener is the digest of a conversation's id. So `answers` names nothing, and outlasts a purge.
_TABLES = """
CREATE TABLE IF NOT EXISTS answers(listener, event, time, teller, UNIQUE(listener, event));
CREATE TABLE IF NOT EXISTS subjects(listener, subject, UNIQUE(listener, subject));
CREATE TABLE IF NOT EXISTS texts(time, occasion, client, session, project, text, names, exclusions);
"""


class Answer(NamedTuple):
    time: float
    """In Unix seconds."""
    teller: str
    """Tells two hooks apart that are registered for the same event."""


class Told(NamedTuple):
    time: str
    occasion: str
    client: str
    session: str | None
    project: str | None
    text: str
    names: tuple[str, ...]


class Record:
    """The file, within one transaction."""

    def __init__(self, connection: apsw.Connection) -> None:
        self._connection = connection

    def last_answer(self, listener: str, event: str) -> Answer | None:
        """When a conversation last got a text for such an event, and from which hook."""
        sql = "SELECT time, teller FROM answers WHERE listener = ? AND event = ?"
        return next(map(Answer._make, self._connection.execute(sql, (listener, event))), None)

    def note_answer(self, listener: str, event: str, answer: Answer) -> None:
        sql = "INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?)"
        self._connection.execute(sql, (listener, event, *answer))
        self._keep_latest("answers", _MOST_MARKS)

    def subjects(self, listener: str) -> set[str]:
        """The names of the conversations and entries that a conversation has been told of."""
        sql = "SELECT subject FROM subjects WHERE listener = ?"
        return {str(subject) for (subject,) in self._connection.execute(sql, (listener,))}

    def note_subjects(self, listener: str, subjects: Collection[str]) -> None:
        rows = [(listener, subject) for subject in subjects]
        self._connection.executemany("INSERT OR REPLACE INTO subjects VALUES (?, ?)", rows)
        self._keep_latest("subjects", _MOST_MARKS)

    def forget_subjects(self, listener: str) -> None:
        self._connection.execute("DELETE FROM subjects WHERE listener = ?", (listener,))

    def add(self, told: Told, exclusions: str) -> None:
        """Keep a text, with the mark of the exclusions under which it was found."""
        row = (*told[:-1], json.dumps(told.names), exclusions)
        self._connection.execute("INSERT INTO texts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        self._keep_latest("texts", limits.HINTS_KEPT)

    def texts(self, exclusions: str, most: int) -> list[Told]:
        """The latest texts first. One that other exclusions let through may quote too much."""
        sql = (
            f"SELECT {', '.join(Told._fields)} FROM texts WHERE exclusions = ? ORDER BY rowid DESC"
        )
        rows = self._connection.execute(f"{sql} LIMIT ?", (exclusions, most))
        return [Told._make((*row[:-1], tuple(json.loads(row[-1])))) for row in rows]

    def erase_texts(self) -> None:
        self._connection.execute("DELETE FROM texts; DELETE FROM subjects")

    def _keep_latest(self, table: str, most: int) -> None:
        sql = f"DELETE FROM {table} WHERE rowid <= (SELECT max(rowid) FROM {table}) - ?"
        self._connection.execute(sql, (most,))


def path_in(data_dir: Path) -> Path:
    return data_dir / "hints.db"


@contextlib.contextmanager
def opened(data_dir: Path, *, to_write: bool = False) -> Iterator[Record]:
    """The record in one transaction. Only writing makes the file. Raises StoreError."""
    path = path_in(data_dir)
    try:
        try:
            connection = _begun(path, to_write)
        except (apsw.CorruptError, apsw.NotADBError):
            path.unlink(missing_ok=True)
            connection = _begun(path, to_write)
        with contextlib.closing(connection):
            yield Record(connection)
            connection.execute("COMMIT")
    except (apsw.Error, OSError) as error:
        if isinstance(error, apsw.CorruptError):
            path.unlink(missing_ok=True)
        raise StoreError(
            f"{path} cannot be used ({error}). Try again, or delete it: it only lists past hints."
        ) from error


def erase_texts(data_dir: Path) -> None:
    """Erase every text and name. A text quotes more entries than it names, so none can stay."""
    if path_in(data_dir).exists():
        with opened(data_dir, to_write=True) as record:
            record.erase_texts()


def _begun(path: Path, to_write: bool) -> apsw.Connection:
    if to_write and not path.exists():
        with contextlib.suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    connection = apsw.Connection(str(path) if path.exists() else ":memory:")
    try:
        connection.set_busy_timeout(_BUSY_MS)
        connection.execute("PRAGMA synchronous = off; PRAGMA secure_delete = on").fetchall()
        connection.execute(f"{_TABLES} BEGIN {'IMMEDIATE' if to_write else ''}")
    except BaseException:
        connection.close()
        raise
    return connection
