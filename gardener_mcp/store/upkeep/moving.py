"""Reading a store from end to end, and putting observed entries back, for export and import."""

import json
from collections.abc import Collection, Iterator, Sequence

from gardener_mcp.models import Entry
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import observed, turns
from gardener_mcp.store.tables.rows import to_json
from gardener_mcp.store.tables.turns import FileBatch, TurnRow

_PAGE = 500
_PLACE_COLUMNS = ("path", "line")


def written_names(store: Store) -> list[str]:
    """The names of live entries, oldest first, and then those of forgotten ones."""
    sql = "SELECT name FROM everything ORDER BY id; SELECT name FROM trash ORDER BY rowid"
    return [name for (name,) in store.user.rows(sql)]


def observed_entries(store: Store, buried: Collection[str]) -> Iterator[tuple[Entry, bool]]:
    """Each entry and whether it is forgotten, turns in their order. Excluded ones are left out."""
    sql = (
        "SELECT id, NULL FROM everything WHERE id > ?1 UNION ALL "
        "SELECT id, name FROM trash WHERE id > ?1 ORDER BY 1 LIMIT ?2"
    )
    last = 0
    while page := store.observed.rows(sql, (last, _PAGE)):
        live = observed.by_ids(store, (row_id for row_id, _ in page))
        for row_id, trashed in page:
            entry = observed.in_trash(store, trashed) if trashed else live[row_id]
            is_buried = entry is not None and observed.name_digest(entry.name) in buried
            if entry and (is_buried or not trashed):
                yield entry, is_buried
        last = page[-1][0]


def known_observed(store: Store, names: Sequence[str]) -> set[str]:
    """Those of these names that the store has, live or in the trash."""
    if not store.observed.path.exists():  # A dry run must not create it.
        return set()
    sql = " UNION ".join(
        f"SELECT name FROM json_each(?1) j CROSS JOIN {table} ON name = j.value"
        for table in ("everything", "trash")
    )
    return {name for (name,) in store.observed.rows(sql, (to_json(names),))}


def add_turns(store: Store, entries: Sequence[Entry]) -> None:
    """Append new turns that share their source, author, tags and file to their conversations."""
    first = entries[0]
    source = str(first.source)
    with store.observed.write() as connection:
        file_id = _file_id(store, source, first.meta["source_ref"]["path"], "gone" in first.meta)
        batch = FileBatch(turns.file_state(store, file_id), [_turn_row(item) for item in entries])
        turns.save_batch(store, source, first.author, first.tags, [batch])
        connection.executemany(
            "UPDATE everything SET revision = ? WHERE name = ?",
            [(entry.revision, entry.name) for entry in entries if entry.revision > 1],
        )


def add_tombstones(store: Store, digests: set[str]) -> None:
    """Add these tombstones, except those of entries that are live here."""
    with store.observed.write() as connection, store.user.write() as user:
        names = connection.execute("SELECT name FROM everything")
        digests = digests.difference(observed.name_digest(str(name)) for (name,) in names)
        digests = digests.difference(_digests_of_notes(store))
        user.executemany("INSERT OR IGNORE INTO tombstones VALUES (?)", [(d,) for d in digests])


def _digests_of_notes(store: Store) -> Iterator[str]:
    sql = "SELECT name, source, meta FROM everything WHERE id < ?"
    for name, source, meta in store.observed.rows(sql, (observed.FIRST_TURN_ID,)):
        yield from observed.digests(name, Entry(name=name, source=source, meta=json.loads(meta)))


def _file_id(store: Store, source: str, path: str, gone: bool) -> int:
    """The row of a transcript. A new one has no position, so its source reads it all."""
    values = source, path, gone
    find = "SELECT id FROM files WHERE source = ? AND path = ? AND gone = ?"
    add = "INSERT INTO files(source, path, gone) VALUES (?, ?, ?) RETURNING id"
    return int((store.observed.rows(find, values) or store.observed.execute(add, values))[0][0])


def _turn_row(entry: Entry) -> TurnRow:
    ref = entry.meta["source_ref"]
    place = {key: value for key, value in ref.items() if key not in _PLACE_COLUMNS}
    return TurnRow(
        name=entry.name,
        role=entry.meta["role"],
        text=entry.content,
        session=entry.meta["session"],
        time=entry.created,
        cwd=entry.meta.get("cwd"),
        project=entry.project,
        line=ref.get("line"),
        meta=to_json({"source_ref": place} if place else {}),
        provisional=False,
    )
