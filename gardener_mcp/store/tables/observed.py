"""Observed entries: reading them, writing notes, and keeping forgotten ones gone."""

import functools
import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from gardener_mcp.models import Entry
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import sources
from gardener_mcp.store.tables.rows import (
    COLUMNS,
    FIELDS,
    delete_row,
    save_row,
    to_columns,
    to_entry,
    to_json,
)

POSITION_BITS = 16
FIRST_TURN_ID = 1 << 32
# A turn stores its working folder only where that differs from its thread's.
_CWD = "coalesce(e.meta ->> 'cwd', t.cwd)"
_PLACE = ("id", "role", "file", "line", "signature")


class Note(NamedTuple):
    """An observed entry whose original wins: a file or a table row. Its text is masked already."""

    entry: Entry
    signature: str
    """Changes when the original does."""


def _select(store: Store, rest: str, *bindings: Any, table: str = "everything") -> dict[int, Entry]:
    columns = ", ".join(f"e.{name}" for name in FIELDS)
    rows = store.observed.rows(
        f"SELECT e.id, e.role, e.line, e.meta -> 'source_ref', t.session, {_CWD}, f.path, f.gone, "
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
    """The meta of a turn that is stored in its own columns, its thread and its file."""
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
    store: Store, place: str | None, turns: int, author: str | None = None
) -> Iterator[list[Entry]]:
    """The last turns of each recent conversation in a project or plain folder, latest first.

    With no place, those outside any project. One dated in the future would be the latest for good.
    """
    for (thread,) in store.observed.rows(
        "SELECT id FROM threads WHERE (project IS ?1 OR project IS NULL AND cwd = ?1) "
        "AND (?2 IS NULL OR author = ?2) "
        "ORDER BY ended > date('now', '+2 days'), ended DESC, id DESC LIMIT 20",
        (place, author),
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
            if not buried or buried.isdisjoint(digests(note.entry.name, note.entry)):
                place = {"id": last_id + 1, "signature": note.signature}
                row_id = save_row(connection, note.entry, to_columns(note.entry) | place)
                last_id = max(last_id, row_id)
                saved += 1
        store.observed.set_property("last_note_id", last_id)
    return saved


def delete_notes(store: Store, names: Iterable[str]) -> int:
    with store.observed.write() as connection:
        return sum(delete_row(connection, name) for name in names)


def name_digest(name: str) -> str:
    """The tombstone for a name. It is a hash, because a purged name must leave no trace."""
    return hashlib.sha256(name.encode()).hexdigest()


def tombstones(store: Store) -> set[str]:
    """All tombstones. Hold the write lock on `observed.db`, so that no `forget` slips by."""
    return {digest for (digest,) in store.user.rows("SELECT digest FROM tombstones")}


def digests(name: str, entry: Entry | None) -> list[str]:
    """The tombstones that keep an entry out. A file's name can change, so its path counts too."""
    ref = entry.meta.get("source_ref", {}) if entry and "role" not in entry.meta else {}
    by_path = [f"{entry.source} {ref.get('path')}"] if entry and ref and "table" not in ref else []
    return [name_digest(key) for key in (name, *by_path)]


def bury(store: Store, name: str) -> None:
    """Keep an entry from being indexed again."""
    stones = to_json(digests(name, get(store, name) or in_trash(store, name)))
    store.user.execute("INSERT OR IGNORE INTO tombstones SELECT value FROM json_each(?)", (stones,))


def is_forgotten(store: Store, name: str) -> bool:
    """Whether `forget` put it in the trash, as opposed to the owner's `exclude_projects`."""
    buried = store.user.rows("SELECT 1 FROM tombstones WHERE digest = ?", (name_digest(name),))
    return bool(buried) and in_trash(store, name) is not None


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
    """Bring a forgotten entry back, and let its source update it again."""
    with store.observed.write():
        stones = to_json(digests(name, in_trash(store, name)))
        _take_from_trash(store, name)
        # Before the commit: a note that is both live and buried would never be updated again.
        store.user.execute(
            "DELETE FROM tombstones WHERE digest IN (SELECT value FROM json_each(?))", (stones,)
        )
        # Its folder may have been excluded since; the next pass judges all turns again.
        store.observed.delete_property("excluded")
        # A note's original may have changed or gone while no pass looked at it.
        note = get(store, name)
        if note and note.source and "role" not in note.meta:
            sources.mark_unread(store, note.source)


def _take_from_trash(store: Store, name: str) -> None:
    with store.observed.write() as connection:
        for row in store.observed.rows(
            f"SELECT {', '.join(_PLACE)}, {COLUMNS} FROM trash WHERE name = ?", (name,)
        ):
            columns = dict(zip((*_PLACE, *FIELDS), row, strict=True))
            save_row(connection, to_entry(columns[field] for field in FIELDS), columns)
        connection.execute("DELETE FROM trash WHERE name = ?", (name,))


def set_excluded_turns_aside(
    store: Store, is_excluded: Callable[[str | None, str | None], bool]
) -> None:
    """Trash the turns excluded by (cwd, project), and restore the others unless they are buried."""
    verdict = functools.cache(is_excluded)

    def names(table: str, excluded: bool) -> list[str]:
        with store.observed.read() as connection:
            rows = connection.execute(
                f"SELECT e.name, {_CWD}, t.project FROM {table} e "
                f"JOIN threads t ON t.id = e.id >> {POSITION_BITS} ORDER BY e.id"
            )
            return [name for name, cwd, project in rows if verdict(cwd, project) == excluded]

    with store.observed.write():
        buried = tombstones(store)
        for name in names("trash", excluded=False):
            if name_digest(name) not in buried:
                _take_from_trash(store, name)
        for name in names("everything", excluded=True):
            move_to_trash(store, name)
