"""The notes of tasks. Callers see them as `meta.log`, but each is stored once, as a row."""

import bisect
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import apsw

from gardener_mcp.base.frozen import FrozenDict, FrozenList, freeze
from gardener_mcp.models import Entry
from gardener_mcp.policy.secrets import mask, mask_json
from gardener_mcp.store.db import identity
from gardener_mcp.store.tables.rows import to_json


class _Stored(NamedTuple):
    added: int
    removed: int | None
    note: Any

    def belongs_to(self, revision: int) -> bool:
        return self.added <= revision and (self.removed is None or revision < self.removed)


def with_logs(connection: apsw.Connection, revisions: Sequence[Entry]) -> list[Entry]:
    """These revisions of one entry, each with the notes that it had if it was a task."""
    has_task = any(entry.type == "task" for entry in revisions)
    notes = _stored(connection, revisions[0].name) if has_task else []
    return [_with_log(entry, notes) for entry in revisions]


def with_log(connection: apsw.Connection, entry: Entry) -> Entry:
    return with_logs(connection, [entry])[0]


def latest_log(connection: apsw.Connection, name: str) -> list[Any]:
    """The notes that this entry had when it was last a task."""
    return [stored.note for stored in _stored(connection, name) if stored.removed is None]


def split_log(entry: Entry) -> tuple[dict[str, Any], list[Any]]:
    """The meta that stays in the entry's row, and the notes that do not."""
    meta = dict(entry.meta)
    log = meta.get("log")
    if entry.type == "task" and isinstance(log, list) and log:
        return meta, meta.pop("log")
    return meta, []


class Log:
    """Stores the notes of one task's next revisions, inside a transaction."""

    def __init__(self, connection: apsw.Connection, name: str) -> None:
        self._connection, self._name = connection, name
        self._rows: list[Any] | None = None
        """The id, uid and JSON of each note that the task has now."""
        self._saved: Sequence[Any] = []

    def save(self, revision: int, log: Sequence[Any]) -> str | None:
        """Make these the notes from this revision on, and return the last one's uid."""
        connection, rows = self._connection, self._current_rows()
        shared = len(self._saved) if log[: len(self._saved)] == self._saved else 0
        while shared < min(len(rows), len(log)) and _is_stored_as(log[shared], rows[shared][2]):
            shared += 1
        connection.executemany(
            "UPDATE task_notes SET removed = ? WHERE id = ?",
            [(revision, row_id) for row_id, _, _ in rows[shared:]],
        )
        del rows[shared:]
        for note in log[shared:]:
            uid = identity.of_task_note(self._name, note, rows[-1][1] if rows else None)
            text = to_json(note)
            connection.execute(
                "INSERT INTO task_notes(uid, name, added, note) VALUES (?, ?, ?, ?)",
                (uid, self._name, revision, text),
            )
            rows.append((connection.last_insert_rowid(), uid, text))
        self._saved = log
        return str(rows[-1][1]) if rows else None

    def _current_rows(self) -> list[Any]:
        if self._rows is None:
            self._rows = self._connection.execute(
                "SELECT id, uid, note FROM task_notes "
                "WHERE name = ? AND removed IS NULL ORDER BY id",
                (self._name,),
            ).fetchall()
        return self._rows


def _is_stored_as(note: Any, text: str) -> bool:
    # A note may have been masked since it was stored, by a newer rule.
    return text == to_json(note) or bool(_to_note(text) == note)


def logs_backwards(connection: apsw.Connection, name: str) -> Callable[[int], list[Any]]:
    """A function that gives the notes of a revision, if it is asked for ever earlier ones."""
    stored = _stored(connection, name)
    log = [item.note for item in stored if item.removed is None]
    additions = [item.added for item in stored if item.removed is None]
    removals = sorted({item.removed for item in stored if item.removed is not None})

    def log_of(revision: int) -> list[Any]:
        if removals and removals[-1] > revision:
            del removals[bisect.bisect(removals, revision) :]
            log[:] = [item.note for item in stored if item.belongs_to(revision)]
            additions[:] = [item.added for item in stored if item.belongs_to(revision)]
        return log[: bisect.bisect(additions, revision)]

    return log_of


def _stored(connection: apsw.Connection, name: str) -> list[_Stored]:
    sql = "SELECT added, removed, note FROM task_notes WHERE name = ? ORDER BY id"
    rows: list[Any] = connection.execute(sql, (name,)).fetchall()
    return [_Stored(added, removed, _to_note(text)) for added, removed, text in rows]


def _to_note(text: str) -> Any:
    """A stored note, masked again. One look at its JSON is far cheaper than one at each value."""
    note = json.loads(text)
    return freeze(mask_json(note)[0] if mask(text).families else note)


def _with_log(entry: Entry, notes: Sequence[_Stored]) -> Entry:
    log = FrozenList(stored.note for stored in notes if stored.belongs_to(entry.revision))
    if entry.type != "task" or not log:
        return entry
    return replace(entry, meta=FrozenDict({**entry.meta, "log": log}))
