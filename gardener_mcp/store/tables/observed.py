"""Observed entries: reading them, writing notes, and moving them to the trash and back."""

import functools
import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from gardener_mcp.models import Entry
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import ids, sources, tombstones
from gardener_mcp.store.tables.rows import (
    FIELDS,
    delete_row,
    save_row,
    to_columns,
    to_entry,
    to_json,
)

# A turn stores its working folder only where that differs from its thread's.
_CWD = "coalesce(e.meta ->> 'cwd', t.cwd)"
_ITS_THREAD = f"threads t ON t.id = {ids.thread_sql('e.id')}"
# The turn itself may have been forgotten, and then the one before that stands in.
_TURN_BEFORE = (
    "SELECT name FROM everything WHERE id <= e.turn_before "
    f"AND id >= e.turn_before - e.turn_before % {ids.THREAD_LENGTH} ORDER BY id DESC LIMIT 1"
)
# In the trash an action keeps to its own turn, so that an export can put both back in order.
_TURN_BEFORE_IN_TRASH = (
    f"SELECT ifnull((SELECT name FROM trash WHERE id = e.turn_before), ({_TURN_BEFORE}))"
)
_ALL_COLUMNS = ("id", "role", "file", "line", "signature", "turn_before", *FIELDS)


class Note(NamedTuple):
    """An observed entry whose original wins: a file or a table row. Its text is masked already."""

    entry: Entry
    signature: str
    """Changes when the original does."""


class _Origin(NamedTuple):
    """What is stored of a turn or an action outside its meta: in columns, its thread and file."""

    role: str | None
    line: int | None
    place: str | None
    session: str
    cwd: str | None
    path: str
    gone: int
    turn: str | None

    def as_meta(self) -> dict[str, Any]:
        if self.role is None:
            return {}
        line = {"line": self.line} if self.line else {}
        ref = {"path": self.path, **line, **json.loads(self.place or "{}")}
        optional = {"cwd": self.cwd, "gone": bool(self.gone), "turn": self.turn}
        given = {key: value for key, value in optional.items() if value}
        return {"role": self.role, "session": self.session, "source_ref": ref, **given}


def _select(
    store: Store, rest: str, *bindings: Any, table: str = "everything", raw_content: bool = False
) -> dict[int, Entry]:
    columns = ", ".join(f"e.{name}" for name in FIELDS)
    turn_before = _TURN_BEFORE_IN_TRASH if table == "trash" else _TURN_BEFORE
    rows = store.observed.rows(
        f"SELECT e.id, e.role, e.line, e.meta -> 'source_ref', t.session, {_CWD}, f.path, f.gone, "
        f"({turn_before}), {columns} FROM {table} e LEFT JOIN {_ITS_THREAD} "
        f"LEFT JOIN files f ON f.id = e.file WHERE {rest}",
        bindings,
    )
    split = len(_Origin._fields)
    return {
        row_id: to_entry(row[split:], _Origin(*row[:split]).as_meta(), raw_content=raw_content)
        for row_id, *row in rows
    }


def get(store: Store, name: str) -> Entry | None:
    return next(iter(_select(store, "e.name = ?", name).values()), None)


def by_ids(store: Store, row_ids: Iterable[int], *, raw_content: bool = False) -> dict[int, Entry]:
    test = "e.id IN (SELECT value FROM json_each(?))"
    return _select(store, test, to_json(list(row_ids)), raw_content=raw_content)


def projects(store: Store, source: str | None = None) -> set[str]:
    sql = "SELECT DISTINCT project FROM threads WHERE source = ifnull(?, source)"
    return {project for (project,) in store.observed.rows(sql, (source,)) if project}


def count(store: Store, source: str | None = None) -> int:
    """How many notes and turns there are. Actions and headings do not count."""
    prefix = f"observed/{source}/" if source else "observed/"
    sql = "SELECT count(*) FROM everything WHERE name >= ? AND name < ? AND +id < ?"
    return int(store.observed.rows(sql, (prefix, prefix[:-1] + "0", ids.COUNTED.stop))[0][0])


def note_signatures(store: Store, source: str) -> dict[str, str]:
    """Each note's signature by name."""
    sql = "SELECT name, signature FROM everything WHERE id < ? AND source = ?"
    return dict(store.observed.rows(sql, (ids.NOTES.stop, source)))


def save_notes(store: Store, notes: Iterable[Note]) -> int:
    """Insert or update notes, except forgotten ones, and return how many."""
    saved = 0
    with store.observed.write() as connection:
        buried = tombstones.load(store)
        # Ids are never used twice, so nothing derived from a deleted note can stick to a new one.
        last_id = store.observed.get_property("last_note") or 0
        for note in notes:
            if not buried or buried.isdisjoint(tombstones.barring(note.entry)):
                place = {"id": last_id + 1, "signature": note.signature}
                row_id = save_row(connection, note.entry, to_columns(note.entry) | place)
                last_id = max(last_id, row_id)
                saved += 1
        store.observed.set_property("last_note", last_id)
    return saved


def delete_notes(store: Store, names: Iterable[str]) -> int:
    with store.observed.write() as connection:
        return sum(delete_row(connection, name) for name in names)


def bury(store: Store, name: str) -> None:
    """Keep an entry, or a whole conversation, from being indexed again."""
    tombstones.add(store, tombstones.of_entry(name, get(store, name) or in_trash(store, name)))


def is_forgotten(store: Store, name: str) -> bool:
    """Whether `forget` put it in the trash, as opposed to the owner's settings."""
    entry = in_trash(store, name)
    return entry is not None and tombstones.any_exists(store, tombstones.barring(entry))


def move_to_trash(store: Store, name: str) -> None:
    """Set an entry aside. Without `bury`, its source may bring it back."""
    columns = ", ".join(_ALL_COLUMNS)
    with store.observed.write() as connection:
        connection.execute(
            f"INSERT OR REPLACE INTO trash({columns}) SELECT {columns} FROM everything "
            "WHERE name = ?",
            (name,),
        )
        delete_row(connection, name)


def in_trash(store: Store, name: str) -> Entry | None:
    return next(iter(_select(store, "e.name = ?", name, table="trash").values()), None)


def restore(store: Store, name: str, parts: Iterable[str] = ()) -> None:
    """Bring a forgotten entry back, with those of its parts that were not forgotten themselves."""
    with store.observed.write():
        own = tombstones.of_entry(name, in_trash(store, name))
        buried = tombstones.load(store)
        unburied = (part for part in parts if tombstones.of_name(part) not in buried)
        for restored in (*unburied, name):
            _take_from_trash(store, restored)
        # Before the commit: a note that is both live and buried would never be updated again.
        tombstones.remove(store, own)
        # Its folder may have been excluded since; the next pass judges all turns again.
        store.observed.delete_property("excluded")
        # A note's original may have changed or gone while no pass looked at it.
        note = get(store, name)
        if note and note.source and "role" not in note.meta:
            sources.mark_unread(store, note.source)


def _take_from_trash(store: Store, name: str) -> None:
    sql = f"SELECT {', '.join(_ALL_COLUMNS)} FROM trash WHERE name = ?"
    with store.observed.write() as connection:
        if entry := in_trash(store, name):
            [row] = store.observed.rows(sql, (name,))
            save_row(connection, entry, dict(zip(_ALL_COLUMNS, row, strict=True)))
            connection.execute("DELETE FROM trash WHERE name = ?", (name,))


def set_excluded_aside(
    store: Store, is_excluded: Callable[[str | None, str | None, bool], bool]
) -> None:
    """Trash what is excluded by (cwd, project, is an action). Restore the rest, unless buried."""
    verdict = functools.cache(is_excluded)

    def judged(table: str, excluded: bool) -> list[tuple[str, str, str]]:
        with store.observed.read() as connection:
            rows: Iterable[Any] = connection.execute(
                f"SELECT e.name, t.source, t.session, {_CWD}, t.project, "
                f"{ids.range_sql('e.id', ids.ACTIONS)} FROM {table} e JOIN {_ITS_THREAD} "
                "ORDER BY e.id"
            )
            return [
                (name, source, session)
                for name, source, session, *grounds in rows
                if verdict(*grounds) == excluded
            ]

    with store.observed.write():
        buried = tombstones.load(store)
        for name, source, session in judged("trash", excluded=False):
            barring = tombstones.of_name(name), tombstones.of_conversation(source, session)
            if buried.isdisjoint(barring):
                _take_from_trash(store, name)
        for name, _, _ in judged("everything", excluded=True):
            move_to_trash(store, name)
