"""Reading a store from end to end, and putting observed entries back, for export and import."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from gardener_mcp.models import CONVERSATION, Entry
from gardener_mcp.store.folder import Store
from gardener_mcp.store.retrieval import conversations
from gardener_mcp.store.tables import ids, observed, tombstones, transcript_files, turns
from gardener_mcp.store.tables.rows import to_json
from gardener_mcp.store.tables.turns import EventRow, FileBatch

_PAGE = 500
_META_IN_COLUMNS = ("role", "session", "cwd", "gone", "turn", "source_ref")
_PLACE_COLUMNS = ("path", "line", "checkout")


def written_names(store: Store) -> list[str]:
    """The names of live entries, oldest first, and then those of forgotten ones."""
    sql = "SELECT name FROM everything ORDER BY id; SELECT name FROM trash ORDER BY rowid"
    return [name for (name,) in store.user.rows(sql)]


def observed_entries(store: Store, buried: set[str]) -> Iterator[tuple[Entry, bool]]:
    """Each entry and whether it is forgotten, in their order. Excluded ones are left out."""
    sql = (
        "SELECT id, NULL FROM everything WHERE id > ?1 UNION ALL "
        "SELECT id, name FROM trash WHERE id > ?1 ORDER BY 1 LIMIT ?2"
    )
    last = 0
    while page := store.observed.rows(sql, (last, _PAGE)):
        live = observed.by_ids(store, (row_id for row_id, _ in page))
        for row_id, trashed in page:
            entry = observed.in_trash(store, trashed) if trashed else live[row_id]
            is_buried = entry is not None and not buried.isdisjoint(tombstones.barring(entry))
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


def add_events(store: Store, entries: Sequence[Entry]) -> None:
    """Store turns, actions and headings that share their source, author, tags and file."""
    first = entries[0]
    source = str(first.source)
    with store.observed.write() as connection:
        file_id = _file_id(store, source, first.meta["source_ref"]["path"], "gone" in first.meta)
        batch = FileBatch(transcript_files.state_of(store, file_id))
        batch.file.reading = None  # Its source reads it again, and puts these in their places.
        for entry in entries:
            if entry.meta.get("kind") == CONVERSATION:
                changes = {"reason": None, **_own_meta(entry), "title": entry.content}
                batch.headings[entry.meta["session"]] = changes
            else:
                batch.events.append(event_row(entry))
        turns.save_batch(store, source, first.author, first.tags, [batch])
        connection.executemany(
            "UPDATE everything SET revision = ?1, turn_before = (SELECT id FROM everything "
            "WHERE name = ?2 UNION ALL SELECT id FROM trash WHERE name = ?2) WHERE name = ?3",
            [(entry.revision, entry.meta.get("turn"), entry.name) for entry in entries],
        )


def add_tombstones(store: Store, digests: set[str]) -> None:
    """Add these tombstones, except those of entries and conversations that are live here."""
    with store.observed.write() as connection:
        names = connection.execute("SELECT name FROM everything")
        digests = digests.difference(tombstones.of_name(str(name)) for (name,) in names)
        digests = digests.difference(_digests_of_notes(store))
        live = conversations.all_keys(store)
        tombstones.add(store, digests.difference(tombstones.of_name(key.name) for key in live))


def _digests_of_notes(store: Store) -> Iterator[str]:
    sql = "SELECT name, source, meta FROM everything WHERE id < ?"
    for name, source, meta in store.observed.rows(sql, (ids.NOTES.stop,)):
        yield from tombstones.of_entry(name, Entry(name=name, source=source, meta=json.loads(meta)))


def _file_id(store: Store, source: str, path: str, gone: bool) -> int:
    """The row of a transcript. A new one has no position, so its source reads it all."""
    values = source, path, gone
    find = "SELECT id FROM files WHERE source = ? AND path = ? AND gone = ?"
    add = "INSERT INTO files(source, path, gone) VALUES (?, ?, ?) RETURNING id"
    return int((store.observed.rows(find, values) or store.observed.execute(add, values))[0][0])


def _own_meta(entry: Entry) -> dict[str, Any]:
    """The part of an entry's meta that is stored as such, and not in columns of their own."""
    meta = {key: value for key, value in entry.meta.items() if key not in _META_IN_COLUMNS}
    ref = entry.meta["source_ref"]
    place = {key: value for key, value in ref.items() if key not in _PLACE_COLUMNS}
    return meta | {"source_ref": place} if place else meta


def event_row(entry: Entry) -> EventRow:
    return EventRow(
        name=entry.name,
        role=entry.meta["role"],
        text=entry.content,
        session=entry.meta["session"],
        time=entry.created,
        cwd=entry.meta.get("cwd"),
        project=entry.project,
        line=entry.meta["source_ref"].get("line"),
        meta=_own_meta(entry),
    )
