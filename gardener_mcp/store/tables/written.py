"""What people and agents wrote: the current entries and the trash."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import apsw

from gardener_mcp.models import Entry, Forgotten
from gardener_mcp.store.db import identity, schema
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.db.spellings import is_project
from gardener_mcp.store.tables import revisions as revision_table
from gardener_mcp.store.tables import shared_entries, task_notes
from gardener_mcp.store.tables.revisions import ORIGIN, with_origin
from gardener_mcp.store.tables.rows import (
    COLUMNS,
    FIELDS,
    delete_row,
    insert_row,
    save_row,
    to_columns,
    to_entry,
    to_json,
)

_STORED = ("uid", "parents", "changes", "device", "conflict", "pin_reach", *FIELDS)
_LAST_REVISION = 2**63 - 1


def believable_time(row: str, now: str) -> str:
    """SQL for when a row of `everything` was written, given SQL for the present time.

    A time in the future came from a wrong clock. Such a row counts as written right after the one
    that was made before it, or it would be the latest for years.
    """
    latest = f"date({now}, '+2 days')"
    earlier = f"SELECT updated FROM everything WHERE id < {row}.id AND updated < {latest}"
    return (
        f"iif({row}.updated < {latest}, {row}.updated, "
        f"coalesce(({earlier} ORDER BY id DESC LIMIT 1), '1970-01-01T00:00:00.000Z'))"
    )


_NEWEST_FIRST = f"{believable_time('e', ':now')} DESC, id DESC"


class Trashed(NamedTuple):
    entry: Entry
    forgotten: str
    forgotten_by: str
    replaced_by: str | None


class Row(NamedTuple):
    """A revision to store. An entry that is `merged` has neither uid nor changes."""

    entry: Entry
    parents: Sequence[str]
    uid: str | None
    """None for a revision that is made here and now."""
    changes: str | None
    pin_reach: int


def _columns(database: Database) -> str:
    """What `_to_entry` takes. Shipped entries have no origin."""
    is_shipped = database.layout.file_name == schema.SHIPPED.file_name
    return f"NULL, 0, NULL, {COLUMNS}" if is_shipped else f"{ORIGIN}, conflict, {COLUMNS}"


def _to_entry(connection: apsw.Connection, row: Sequence[Any], raw_content: bool = False) -> Entry:
    device, is_merged, conflict, *values = row
    entry = with_origin(to_entry(values, raw_content=raw_content), device, is_merged, conflict)
    return task_notes.with_log(connection, entry)


def _select(database: Database, rest: str, **bindings: Any) -> list[Entry]:
    with database.read() as connection:
        rows = database.rows(f"SELECT {_columns(database)} FROM everything e {rest}", bindings)
        return [_to_entry(connection, row) for row in rows]


def get(database: Database, name: str) -> Entry | None:
    found = _select(database, "WHERE name = :name", name=name)
    return found[0] if found else None


def type_of(database: Database, name: str) -> str | None:
    """An entry's type, without the cost of loading it. None if there is no such entry."""
    rows = database.rows("SELECT type FROM everything WHERE name = ?", (name,))
    return rows[0][0] if rows else None


def attached_hash(database: Database, name: str) -> str | None:
    """The hash of a document's bytes, without the cost of loading the entry."""
    rows = database.rows("SELECT attachment ->> 'sha256' FROM everything WHERE name = ?", (name,))
    return rows[0][0] if rows else None


def by_ids(
    database: Database, ids: Iterable[int], *, raw_content: bool = False
) -> dict[int, Entry]:
    wanted = "id IN (SELECT value FROM json_each(?))"
    sql = f"SELECT id, {_columns(database)} FROM everything WHERE {wanted}"
    with database.read() as connection:
        rows = database.rows(sql, (to_json(list(ids)),))
        return {row_id: _to_entry(connection, row, raw_content) for row_id, *row in rows}


def of_type(database: Database, entry_type: str) -> list[Entry]:
    return _select(database, "WHERE type = :type ORDER BY name", type=entry_type)


def visible_in(
    database: Database, project: str | None, entry_type: str, most: int, now: str
) -> list[Entry]:
    """A project's live entries and then the global ones, newest first."""
    return _select(
        database,
        f"WHERE type = :type AND ({is_project(project)} OR project IS NULL) "
        f"AND meta ->> 'faded' IS NOT 1 ORDER BY project IS NULL, {_NEWEST_FIRST} LIMIT :most",
        project=project,
        type=entry_type,
        most=most,
        now=now,
    )


def pinned(database: Database, project: str | None, most: int, now: str) -> list[Entry]:
    """The pins other than tasks: a project's, the global ones, then others, each newest first."""
    order = f"NOT ({is_project(project)}), project IS NOT NULL, {_NEWEST_FIRST}"
    rest = f"WHERE pinned AND type != 'task' ORDER BY {order} LIMIT :most"
    return _select(database, rest, project=project, most=most, now=now)


def pin_reach(database: Database, entry: Entry) -> int:
    """How far the text of this revision may be shown as a pin; 0 if it is not the current one."""
    sql = "SELECT pin_reach FROM everything WHERE name = ? AND revision = ?"
    rows = database.rows(sql, (entry.name, entry.revision))
    return int(rows[0][0]) if rows else 0


def set_pin_reach(database: Database, name: str, reach: int) -> None:
    with database.write():
        database.execute("UPDATE everything SET pin_reach = ? WHERE name = ?", (reach, name))
        for uid in heads(database, name):
            shared_entries.note_unsent(database, name, uid, shared_entries.STANDING)


def in_conflict(database: Database, project: str | None) -> list[str]:
    """The names of a project's entries, and of the global ones, whose edits clash."""
    sql = (
        "SELECT name FROM everything INDEXED BY everything_in_conflict WHERE conflict NOT NULL "
        f"AND ({is_project(project)} OR project IS NULL OR :project IS NULL) ORDER BY name"
    )
    return [name for (name,) in database.rows(sql, {"project": project})]


def global_pins_below(database: Database, reach: int) -> list[str]:
    """The names of the global pins that have less than this reach."""
    sql = "SELECT name FROM everything WHERE pinned AND project IS NULL AND pin_reach < ?"
    return sorted(name for (name,) in database.rows(sql, (reach,)))


# In the words of the index `unfinished_tasks`, so that it answers without reading a task's row.
_UNFINISHED = (
    "everything INDEXED BY unfinished_tasks "
    "WHERE type = 'task' AND json_extract(meta, '$.status') NOT IN ('done', 'cancelled')"
)


def count_unfinished_tasks(database: Database) -> dict[str | None, int]:
    """How many tasks are unfinished in each project."""
    return dict(database.rows(f"SELECT project, count(*) FROM {_UNFINISHED} GROUP BY project"))


def most_urgent_tasks(
    database: Database, project: str | None, priorities: Sequence[str], most: int
) -> list[Entry]:
    """A project's unfinished tasks and the global ones. `priorities` goes from low to high."""
    with database.read():
        rows = database.rows(
            f"SELECT id FROM {_UNFINISHED} "
            f"AND ({is_project(project, bound='?1')} OR project IS NULL) "
            "ORDER BY json_extract(meta, '$.status') != 'doing', "
            "instr(?2, json_extract(meta, '$.priority')) DESC, "
            "json_extract(meta, '$.due') NULLS LAST, project IS NULL, created, id LIMIT ?3",
            (project, " ".join(priorities), most),
        )
        ids = [row_id for (row_id,) in rows]
        tasks = by_ids(database, ids)
    return [tasks[row_id] for row_id in ids]


def with_content(database: Database, entry_type: str, content: str) -> list[Entry]:
    """The entries of this type that have exactly this text."""
    return _select(
        database,
        "WHERE type = :type AND substr(content, 1, 64) = substr(:content, 1, 64) "
        "AND content = :content",
        type=entry_type,
        content=content,
    )


def names_starting(database: Database, prefix: str, most: int) -> list[str]:
    sql = "SELECT name FROM everything WHERE name >= ? AND name < ? ORDER BY name LIMIT ?"
    return [name for (name,) in database.rows(sql, (prefix, prefix + "\U0010ffff", most))]


def projects(database: Database) -> set[str]:
    sql = "SELECT DISTINCT project FROM everything WHERE project IS NOT NULL"
    return {project for (project,) in database.rows(sql)}


def count_by_type(database: Database) -> dict[str, int]:
    return dict(database.rows("SELECT type, count(*) FROM everything GROUP BY type"))


def count_trash(database: Database) -> int:
    return int(database.rows("SELECT count(*) FROM trash")[0][0])


def latest(database: Database, name: str) -> Entry | None:
    """An entry, be it live or in the trash."""
    trashed = in_trash(database, name)
    return trashed.entry if trashed else get(database, name)


def heads(database: Database, name: str) -> tuple[str, ...]:
    """The uids of the revisions that an entry, live or trashed, shows: several if it is merged."""
    sql = " UNION ALL ".join(
        f"SELECT iif(uid = '', parents, uid) FROM {table} WHERE name = ?1"
        for table in ("everything", "trash")
    )
    return tuple(uid for (uids,) in database.rows(sql, (name,)) for uid in uids.split())


def save(database: Database, name: str, rows: Iterable[Row]) -> None:
    """Add the next revisions. What held the name, live or trashed, becomes history.

    Only the last is indexed, and they are taken one at a time, so that many appends cost little.
    """
    with database.write() as connection:
        columns = _stored_row(connection, "everything", name)
        columns = columns or _stored_row(connection, "trash", name)
        log, entry = task_notes.Log(connection, name), None
        for row in rows:
            entry = row.entry
            if columns:
                del columns["conflict"]  # It lasts only while its row is the current one.
                revision_table.add(connection, columns, entry.content)
            columns = _to_columns(database, row, log)
        if entry:
            connection.execute("DELETE FROM trash WHERE name = ?", (name,))
            save_row(connection, entry, columns)


def _to_columns(database: Database, row: Row, log: task_notes.Log) -> dict[str, Any]:
    """The columns of a new row. This stores its notes."""
    entry, parents = row.entry, " ".join(row.parents)
    meta, notes = task_notes.split_log(entry)
    last_note = log.save(entry.revision, notes) if entry.type == "task" else None
    columns = to_columns(entry, meta)
    uid = row.uid
    if uid is None:
        uid = identity.of_revision(columns, parents, last_note)
        uid = uid if parents else shared_entries.unpurged(database, uid)
        shared_entries.note_unsent(database, entry.name, uid, shared_entries.REVISION)
    return columns | {
        "uid": uid,
        "parents": parents,
        "changes": row.changes,
        "device": entry.device,
        "conflict": entry.conflict,
        "pin_reach": row.pin_reach,
    }


def _stored_row(connection: apsw.Connection, table: str, name: str) -> dict[str, Any]:
    """An entry's columns as they are, not masked again. Empty if the table lacks it."""
    sql = f"SELECT {', '.join(_STORED)} FROM {table} WHERE name = ?"
    values = connection.execute(sql, (name,)).get
    return dict(zip(_STORED, values, strict=True)) if values else {}


def reindex(database: Database, name: str) -> None:
    """Bring the search index in line with a row whose meta was changed in place."""
    with database.write() as connection:
        if entry := get(database, name):
            save_row(connection, entry, _stored_row(connection, "everything", name))


def unpinned_meta(database: Database, types: Sequence[str]) -> list[tuple[str, str, str]]:
    """Name, type and meta as JSON, without the cost of loading the content."""
    return database.rows(
        "SELECT name, type, meta FROM everything "
        "WHERE NOT pinned AND type IN (SELECT value FROM json_each(?))",
        (to_json(types),),
    )


def meta_of(database: Database, names: Sequence[str]) -> list[tuple[str, str, str]]:
    """As `unpinned_meta`, for the entries with these names."""
    sql = "SELECT name, type, meta FROM everything WHERE name IN (SELECT value FROM json_each(?))"
    return database.rows(sql, (to_json(names),))


def patch_meta(database: Database, patches: Mapping[str, Mapping[str, Any]]) -> None:
    """Change the meta of entries by name, as bookkeeping: no new revision, time or index."""
    with database.write() as connection:
        connection.executemany(
            "UPDATE everything SET meta = json_patch(meta, ?) WHERE name = ?",
            [(to_json(patch), name) for name, patch in patches.items()],
        )


def revisions(database: Database, name: str) -> list[Entry]:
    """The earlier revisions, newest first."""
    with database.read() as connection:
        return revision_table.between(connection, name, 1, _LAST_REVISION)


def revision(database: Database, name: str, number: int) -> Entry | None:
    with database.read() as connection:
        found = revision_table.between(connection, name, number, number)
    return found[0] if found else None


def latest_task_log(database: Database, name: str) -> list[Any]:
    """The notes that this entry had when it was last a task."""
    with database.read() as connection:
        return task_notes.latest_log(connection, name)


def move_to_trash(
    database: Database, name: str, at: str, by: str, replaced_by: str | None = None
) -> None:
    with database.write() as connection:
        row = _stored_row(connection, "everything", name)
        forgetting = {"forgotten": at, "forgotten_by": by, "replaced_by": replaced_by}
        insert_row(connection, "trash", row | forgetting)
        delete_row(connection, name)


def take_from_trash(database: Database, entry: Entry) -> None:
    """Make a forgotten entry current again, as the same revision."""
    with database.write() as connection:
        save_row(connection, entry, _stored_row(connection, "trash", entry.name))
        connection.execute("DELETE FROM trash WHERE name = ?", (entry.name,))


def forgettings(database: Database) -> dict[str, Forgotten]:
    """How each entry in the trash got there, by name. The last to arrive comes first."""
    sql = "SELECT name, forgotten, forgotten_by, replaced_by FROM trash ORDER BY rowid DESC"
    return {name: Forgotten(*facts) for name, *facts in database.rows(sql)}


def in_trash(database: Database, name: str) -> Trashed | None:
    facts = "forgotten, forgotten_by, replaced_by"
    sql = f"SELECT {facts}, {_columns(database)} FROM trash WHERE name = ?"
    with database.read() as connection:
        for at, by, replaced_by, *row in database.rows(sql, (name,)):
            return Trashed(_to_entry(connection, row), at, by, replaced_by)
    return None
