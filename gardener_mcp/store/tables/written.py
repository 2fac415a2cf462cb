"""What people and agents wrote: current entries, their revisions and the trash."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from gardener_mcp.models import Entry
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.tables.rows import (
    COLUMNS,
    PLACEHOLDERS,
    delete_row,
    save_row,
    to_entry,
    to_json,
    to_row,
)


class Trashed(NamedTuple):
    entry: Entry
    forgotten: str
    forgotten_by: str
    replaced_by: str | None


def _select(database: Database, rest: str, *bindings: Any) -> list[Entry]:
    return [to_entry(row) for row in database.rows(f"SELECT {COLUMNS} FROM {rest}", bindings)]


def get(database: Database, name: str) -> Entry | None:
    return next(iter(_select(database, "everything WHERE name = ?", name)), None)


def by_ids(database: Database, ids: Iterable[int]) -> dict[int, Entry]:
    sql = f"SELECT id, {COLUMNS} FROM everything WHERE id IN (SELECT value FROM json_each(?))"
    return {row[0]: to_entry(row[1:]) for row in database.rows(sql, (to_json(list(ids)),))}


def of_type(database: Database, entry_type: str) -> list[Entry]:
    return _select(database, "everything WHERE type = ? ORDER BY name", entry_type)


def visible_in(database: Database, project: str | None, entry_type: str, most: int) -> list[Entry]:
    """A project's live entries and then the global ones, newest first."""
    return _select(
        database,
        "everything WHERE type = ?2 AND (project = ?1 OR project IS NULL) "
        "AND meta ->> 'faded' IS NOT 1 ORDER BY project IS NULL, updated DESC, id DESC LIMIT ?3",
        project,
        entry_type,
        most,
    )


def pinned(database: Database, most: int) -> list[Entry]:
    return _select(database, "everything WHERE pinned ORDER BY updated DESC LIMIT ?", most)


def with_content(database: Database, entry_type: str, content: str) -> list[Entry]:
    return _select(
        database,
        "everything WHERE type = ?1 AND substr(content, 1, 64) = substr(?2, 1, 64) "
        "AND content = ?2",
        entry_type,
        content,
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


def save(database: Database, entry: Entry) -> None:
    """Make this the current revision. What held the name, live or trashed, becomes history."""
    with database.write() as connection:
        for table in ("everything", "trash"):
            connection.execute(
                f"INSERT INTO revisions({COLUMNS}) SELECT {COLUMNS} FROM {table} "
                "WHERE name = ? AND revision != ?",
                (entry.name, entry.revision),
            )
        connection.execute("DELETE FROM trash WHERE name = ?", (entry.name,))
        save_row(connection, entry)


def unpinned_meta(database: Database, types: Sequence[str]) -> list[tuple[str, str, str]]:
    """Name, type and meta as JSON, without the cost of loading the content."""
    return database.rows(
        "SELECT name, type, meta FROM everything "
        "WHERE NOT pinned AND type IN (SELECT value FROM json_each(?))",
        (to_json(types),),
    )


def patch_meta(database: Database, patches: Mapping[str, Mapping[str, Any]]) -> None:
    """Bookkeeping that is no edit: no new revision, no new time, nothing to index."""
    with database.write() as connection:
        connection.executemany(
            "UPDATE everything SET meta = json_patch(meta, ?) WHERE name = ?",
            [(to_json(patch), name) for name, patch in patches.items()],
        )


def revisions(database: Database, name: str) -> list[Entry]:
    """The earlier revisions, newest first."""
    return _select(database, "revisions WHERE name = ? ORDER BY revision DESC", name)


def revision(database: Database, name: str, number: int) -> Entry | None:
    found = _select(database, "revisions WHERE name = ? AND revision = ?", name, number)
    return next(iter(found), None)


def move_to_trash(database: Database, trashed: Trashed) -> None:
    with database.write() as connection:
        connection.execute(
            f"INSERT INTO trash(forgotten, forgotten_by, replaced_by, {COLUMNS}) "
            f"VALUES (?, ?, ?, {PLACEHOLDERS})",
            (*trashed[1:], *to_row(trashed.entry)),
        )
        delete_row(connection, trashed.entry.name)


def in_trash(database: Database, name: str) -> Trashed | None:
    sql = f"SELECT forgotten, forgotten_by, replaced_by, {COLUMNS} FROM trash WHERE name = ?"
    for row in database.rows(sql, (name,)):
        return Trashed(to_entry(row[3:]), *row[:3])
    return None
