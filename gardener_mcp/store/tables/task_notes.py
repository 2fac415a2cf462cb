"""The notes of tasks. Callers see them as `meta.log`, but each is stored once, as a row."""

import json
from collections.abc import Sequence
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


def save_log(connection: apsw.Connection, task: Entry, log: Sequence[Any]) -> str | None:
    """Make these the notes from the task's revision on, and return the last one's uid."""
    sql = "SELECT id, uid, note FROM task_notes WHERE name = ? AND removed IS NULL ORDER BY id"
    current: list[Any] = connection.execute(sql, (task.name,)).fetchall()
    shared, last_uid = 0, None
    for (_, uid, text), note in zip(current, log, strict=False):
        # A note may have been masked since it was stored, by a newer rule.
        if text != to_json(note) and _to_note(text) != note:
            break
        shared, last_uid = shared + 1, uid
    connection.executemany(
        "UPDATE task_notes SET removed = ? WHERE id = ?",
        [(task.revision, row_id) for row_id, _, _ in current[shared:]],
    )
    for note in log[shared:]:
        last_uid = identity.of_task_note(task.name, note, last_uid)
        connection.execute(
            "INSERT INTO task_notes(uid, name, added, note) VALUES (?, ?, ?, ?)",
            (last_uid, task.name, task.revision, to_json(note)),
        )
    return last_uid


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
