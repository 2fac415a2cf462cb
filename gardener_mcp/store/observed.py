"""Observed entries: reading them, writing notes, and keeping forgotten ones gone."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from gardener_mcp.models import Entry
from gardener_mcp.store.folder import Store
from gardener_mcp.store.rows import COLUMNS, FIELDS, delete_row, save_row, to_entry, to_json

POSITION_BITS = 16
FIRST_TURN_ID = 1 << 32
_PLACE = ("id", "role", "file", "line", "signature")


class Note(NamedTuple):
    """An observed entry whose original wins: a file or a table row. Its text is masked already."""

    entry: Entry
    signature: str
    """Changes when the original does."""


def _select(store: Store, rest: str, *bindings: Any, table: str = "everything") -> dict[int, Entry]:
    columns = ", ".join(f"e.{name}" for name in FIELDS)
    rows = store.observed.rows(
        f"SELECT e.id, e.role, e.line, e.meta -> 'source_ref', t.session, t.cwd, f.path, f.gone, "
        f"{columns} FROM {table} e LEFT JOIN threads t ON t.id = e.id >> {POSITION_BITS} "
        f"LEFT JOIN files f ON f.id = e.file WHERE {rest}",
        bindings,
    )
    return {row[0]: to_entry(row[8:], _turn_meta(*row[1:8])) for row in rows}


def _turn_meta(
    role: str | None,
    line: int | None,
    place: str | None,
    session: str,
    cwd: str | None,
    path: str,
    gone: int,
) -> dict[str, Any]:
    """What a turn shares with its thread and its file is stored once, there."""
    if role is None:
        return {}
    ref = {"path": path} | ({"line": line} if line else {}) | json.loads(place or "{}")
    optional = {"cwd": cwd, "gone": bool(gone)}
    return {"role": role, "session": session, "source_ref": ref} | {
        key: value for key, value in optional.items() if value
    }


def get(store: Store, name: str) -> Entry | None:
    return next(iter(_select(store, "e.name = ?", name).values()), None)


def by_ids(store: Store, ids: Iterable[int]) -> dict[int, Entry]:
    return _select(store, "e.id IN (SELECT value FROM json_each(?))", to_json(list(ids)))


def around(store: Store, name: str, before: int, after: int) -> tuple[list[Entry], list[Entry]]:
    """The turns before and after this one in its thread, each in order."""
    with store.observed.read():
        for (turn_id,) in store.observed.rows(
            "SELECT id FROM everything WHERE name = ? AND id >= ?", (name, FIRST_TURN_ID)
        ):
            first = turn_id >> POSITION_BITS << POSITION_BITS
            last = first + (1 << POSITION_BITS) - 1
            span = "e.id BETWEEN ? AND ? ORDER BY e.id"
            earlier = _select(store, f"{span} DESC LIMIT ?", first, turn_id - 1, before)
            later = _select(store, f"{span} LIMIT ?", turn_id + 1, last, after)
            return list(reversed(earlier.values())), list(later.values())
    return [], []


def conversation_ends(
    store: Store, project: str | None, turns: int, author: str | None = None
) -> Iterator[list[Entry]]:
    """The last turns of each of a project's recent conversations, the latest one first."""
    for (thread,) in store.observed.rows(
        "SELECT id FROM threads WHERE project IS ?1 AND (?2 IS NULL OR author = ?2) "
        "ORDER BY ended DESC, id DESC LIMIT 20",
        (project, author),
    ):
        first, end = thread << POSITION_BITS, (thread + 1) << POSITION_BITS
        span = "e.id >= ? AND e.id < ? ORDER BY e.id DESC LIMIT ?"
        if found := _select(store, span, first, end, turns):
            yield list(reversed(found.values()))


def projects(store: Store, source: str | None = None) -> set[str]:
    sql = "SELECT DISTINCT project FROM threads WHERE source = ifnull(?, source)"
    return {project for (project,) in store.observed.rows(sql, (source,)) if project}


def count(store: Store, source: str | None = None) -> int:
    prefix = f"observed/{source}/" if source else "observed/"
    sql = "SELECT count(*) FROM everything WHERE name >= ? AND name < ?"
    return int(store.observed.rows(sql, (prefix, prefix[:-1] + "0"))[0][0])


def note_signatures(store: Store, source: str) -> dict[str, str]:
    """Each note's signature by name."""
    sql = "SELECT name, signature FROM everything WHERE id < ? AND source = ?"
    return dict(store.observed.rows(sql, (FIRST_TURN_ID, source)))


def save_notes(store: Store, notes: Iterable[Note]) -> int:
    """Insert or update notes, except forgotten ones, and return how many."""
    saved = 0
    with store.observed.write() as connection:
        buried = tombstones(store)
        # Ids are never used twice, so nothing derived from a deleted note can stick to a new one.
        last_id = store.observed.get_property("last_note_id") or 0
        for note in notes:
            if not buried or name_digest(note.entry.name) not in buried:
                row_id = save_row(connection, note.entry, id=last_id + 1, signature=note.signature)
                last_id = max(last_id, row_id)
                saved += 1
        store.observed.set_property("last_note_id", last_id)
    return saved


def delete_notes(store: Store, names: Iterable[str]) -> int:
    with store.observed.write() as connection:
        return sum(delete_row(connection, name) for name in names)


def name_digest(name: str) -> str:
    """Tombstones hold hashes, because a purged name must leave no trace."""
    return hashlib.sha256(name.encode()).hexdigest()


def tombstones(store: Store) -> set[str]:
    """Read this while holding the write lock on `observed.db`, so that no `forget` slips by."""
    return {digest for (digest,) in store.user.rows("SELECT digest FROM tombstones")}


def bury(store: Store, name: str) -> None:
    store.user.execute("INSERT OR IGNORE INTO tombstones VALUES (?)", (name_digest(name),))


def move_to_trash(store: Store, name: str) -> None:
    """Set an entry aside. Without `bury`, its source may bring it back."""
    columns = f"{', '.join(_PLACE)}, {COLUMNS}"
    with store.observed.write() as connection:
        connection.execute(
            f"INSERT OR REPLACE INTO trash({columns}) SELECT {columns} FROM everything "
            "WHERE name = ?",
            (name,),
        )
        delete_row(connection, name)


def in_trash(store: Store, name: str) -> Entry | None:
    return next(iter(_select(store, "e.name = ?", name, table="trash").values()), None)


def restore(store: Store, name: str) -> None:
    with store.observed.write():
        _take_from_trash(store, name)
        # Before the commit: a note that is both live and buried would never be updated again.
        store.user.execute("DELETE FROM tombstones WHERE digest = ?", (name_digest(name),))


def _take_from_trash(store: Store, name: str) -> None:
    with store.observed.write() as connection:
        for row in store.observed.rows(
            f"SELECT {', '.join(_PLACE)}, {COLUMNS} FROM trash WHERE name = ?", (name,)
        ):
            place = dict(zip(_PLACE, row, strict=False))
            save_row(connection, to_entry(row[len(_PLACE) :]), **place)
        connection.execute("DELETE FROM trash WHERE name = ?", (name,))


def set_threads_aside(store: Store, is_excluded: Callable[[str | None, str | None], bool]) -> None:
    """Trash the turns of threads excluded by (cwd, project); restore the others' unless buried."""
    with store.observed.write():
        buried = tombstones(store)
        for thread, cwd, project in store.observed.rows("SELECT id, cwd, project FROM threads"):
            span = thread << POSITION_BITS, (thread + 1) << POSITION_BITS
            excluded = is_excluded(cwd, project)
            table = "everything" if excluded else "trash"
            sql = f"SELECT name FROM {table} WHERE id >= ? AND id < ? ORDER BY id"
            for (name,) in store.observed.rows(sql, span):
                if excluded:
                    move_to_trash(store, name)
                elif name_digest(name) not in buried:
                    _take_from_trash(store, name)
