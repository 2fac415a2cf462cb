"""Observed entries: reading them, writing notes, and moving them to the trash and back."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from gardener_mcp.models import Entry
from gardener_mcp.store.folder import Store
from gardener_mcp.store.index.searchable import searchable_entry
from gardener_mcp.store.tables import burials, ids, sources, tallies, tombstones
from gardener_mcp.store.tables.rows import (
    FIELDS,
    delete_row,
    index_rows,
    save_row,
    to_columns,
    to_entry,
    to_json,
)

EXCLUSIONS_MARK = "excluded"
"""The property that tells which exclusions the rows have been judged by."""
_NAMED = "name IN (SELECT value FROM json_each(?))"
# A turn stores its working folder only where that differs from its thread's.
CWD = "coalesce(e.meta ->> 'cwd', t.cwd)"
ITS_THREAD = f"threads t ON t.id = {ids.thread_sql('e.id')}"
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
    device: str | None
    top: str | None

    def as_meta(self) -> dict[str, Any]:
        if self.role is None:
            return {}
        line = {"line": self.line} if self.line else {}
        there = {"checkout": self.top} if self.top else {}
        ref = {"path": self.path, **line, **there, **json.loads(self.place or "{}")}
        optional = {"cwd": self.cwd, "gone": bool(self.gone), "turn": self.turn}
        given = {key: value for key, value in optional.items() if value}
        return {"role": self.role, "session": self.session, "source_ref": ref, **given}


def _select(
    store: Store, rest: str, *bindings: Any, table: str = "everything", raw_content: bool = False
) -> dict[int, Entry]:
    columns = ", ".join(f"e.{name}" for name in FIELDS)
    turn_before = _TURN_BEFORE_IN_TRASH if table == "trash" else _TURN_BEFORE
    rows = store.observed.rows(
        f"SELECT e.id, e.role, e.line, e.meta -> 'source_ref', t.session, {CWD}, f.path, f.gone, "
        f"({turn_before}), f.device, f.top, {columns} FROM {table} e LEFT JOIN {ITS_THREAD} "
        f"LEFT JOIN files f ON f.id = e.file WHERE {rest}",
        bindings,
    )
    split = len(_Origin._fields)
    entries = {}
    for row_id, *row in rows:
        origin = _Origin(*row[:split])
        entry = to_entry(row[split:], origin.as_meta(), raw_content=raw_content)
        entries[row_id] = replace(entry, device=origin.device) if origin.device else entry
    return entries


def get(store: Store, name: str) -> Entry | None:
    return next(iter(_select(store, "e.name = ?", name).values()), None)


def by_ids(store: Store, row_ids: Iterable[int], *, raw_content: bool = False) -> dict[int, Entry]:
    test = "e.id IN (SELECT value FROM json_each(?))"
    return _select(store, test, to_json(list(row_ids)), raw_content=raw_content)


def projects(store: Store, source: str | None = None) -> set[str]:
    """The projects that have a live turn."""
    # Asked once for each project, since a look at every thread's turns reads all over the file.
    sql = (
        "SELECT project FROM (SELECT DISTINCT project FROM threads) p WHERE EXISTS "
        "(SELECT 1 FROM threads t CROSS JOIN everything e "
        "WHERE t.project = p.project AND t.source = ifnull(?, t.source) "
        f"AND e.id >= t.id << {ids.POSITION_BITS} AND e.id < (t.id + 1) << {ids.POSITION_BITS} "
        "LIMIT 1)"
    )
    return {project for (project,) in store.observed.rows(sql, (source,)) if project}


def count(store: Store, source: str | None = None) -> int:
    """How many notes and turns there are. Actions and headings do not count."""
    return tallies.total(store.observed, source)


def note_signatures(store: Store, source: str, names: list[str] | None = None) -> dict[str, str]:
    """The signature by name of each of a source's notes, or of those with these names."""
    if names is not None:
        sql = "SELECT name, signature FROM json_each(?) j CROSS JOIN everything ON name = j.value"
        return dict(store.observed.rows(sql, (to_json(names),)))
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
                # What was set aside under this name was of an earlier file at its path.
                connection.execute("DELETE FROM trash WHERE name = ?", (note.entry.name,))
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


def move_to_trash(store: Store, *names: str) -> None:
    """Set entries aside. Without `bury`, their source may bring them back."""
    columns, bindings = ", ".join(_ALL_COLUMNS), (to_json(names),)
    with store.observed.write() as connection:
        connection.execute(
            f"INSERT OR REPLACE INTO trash({columns}) SELECT {columns} FROM everything "
            f"WHERE {_NAMED};"
            "INSERT INTO everything_fts(everything_fts, rowid, title, body, extra) "
            "SELECT 'delete', id, title, body, extra FROM searchable "
            f"WHERE id IN (SELECT id FROM everything WHERE {_NAMED}) ORDER BY id;"
            f"DELETE FROM everything WHERE {_NAMED}",
            bindings * 3,
        )


def in_trash(store: Store, name: str) -> Entry | None:
    return next(iter(_select(store, "e.name = ?", name, table="trash").values()), None)


def restore(store: Store, name: str, parts: Iterable[str] = ()) -> None:
    """Bring a forgotten entry back, with those of its parts that were not forgotten themselves."""
    with store.observed.write():
        own = tombstones.of_entry(name, in_trash(store, name))
        buried = tombstones.load(store)
        unburied = (part for part in parts if tombstones.of_name(part) not in buried)
        take_from_trash(store, (*unburied, name))
        # Before the commit: a note that is both live and buried would never be updated again.
        with store.user.write():
            tombstones.remove(store, own)
            burials.flip(store, name, None)
        # The guard then judges all rows again, and sets those aside that are excluded.
        store.observed.delete_property(EXCLUSIONS_MARK)


def take_from_trash(store: Store, names: Iterable[str]) -> None:
    """Make these rows live and searchable again."""
    columns = ", ".join(_ALL_COLUMNS)
    with store.observed.write() as connection:
        entries = _select(store, f"e.{_NAMED}", to_json(list(names)), table="trash")
        texts = {row_id: searchable_entry(entry) for row_id, entry in sorted(entries.items())}
        connection.executemany(
            f"INSERT INTO everything({columns}, search_title, search_body, search_extra) "
            f"SELECT {columns}, ?2, ?3, ?4 FROM trash WHERE id = ?1",
            [(row_id, text.title, text.body, text.extra) for row_id, text in texts.items()],
        )
        connection.executemany("DELETE FROM trash WHERE id = ?", [(row_id,) for row_id in texts])
        index_rows(connection, texts)
        # A note's original may have changed or gone while no pass looked at it.
        for source in {entry.source for row_id, entry in entries.items() if row_id in ids.NOTES}:
            sources.mark_unread(store, str(source))
