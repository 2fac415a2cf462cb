"""Erasing for good: first the rows, then every trace of them in the files."""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import apsw

from gardener_mcp.errors import StoreError
from gardener_mcp.store.db import copies, lifecycle
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.db.failures import translated
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import (
    blobs,
    burials,
    conversations,
    ids,
    observed,
    shared_entries,
    shared_rows,
    shelves,
    transcript_files,
    written,
)
from gardener_mcp.store.tables.rows import to_json
from gardener_mcp.store.upkeep import burying, reindex

LOCK = "whole-store"
"""Held by a purge, a backup and a repair, none of which may see another half done."""
_UNFINISHED = "purge_unfinished"
_TRACES = "garden_traces"
_NAMED = "name IN (SELECT value FROM json_each(?1))"
_ENTRY_TABLES = ("everything", "revisions", "trash")
_TABLES_BY_NAME = ("task_notes", "forget_counts", "claims", "unweighed", "runs", "kept_files")
LINKS = ("replaces", "blocked_by")
"""The keys of meta that hold names of other entries."""


class Belongings(NamedTuple):
    """What goes with a set of written entries."""

    revisions: int
    files: int
    runs: int
    tools: list[str]


def is_stored(database: Database, name: str) -> bool:
    """Whether the entry is live or in the trash."""
    sql = "SELECT 1 FROM everything WHERE name = ?1 UNION SELECT 1 FROM trash WHERE name = ?1"
    return bool(database.rows(sql, (name,)))


def trashed_names(database: Database) -> list[str]:
    return [name for (name,) in database.rows("SELECT name FROM trash ORDER BY name")]


def faded_names(store: Store, types: Collection[str]) -> list[str]:
    memories = written.unpinned_meta(store.user, list(types))
    return sorted(name for name, _, meta in memories if json.loads(meta).get("faded") is True)


def names_of_source(store: Store, source: str) -> list[str]:
    sql = " UNION ALL ".join(
        f"SELECT name FROM {table} WHERE name >= ?1 || '/' AND name < ?1 || '0'"
        for table in ("everything", "trash")
    )
    return [name for (name,) in store.observed.rows(sql, (f"observed/{source}",))]


def names_among(store: Store, names: Collection[str], kinds: range) -> list[str]:
    """Those of these observed entries, live or in the trash, whose ids lie in this range."""
    if not names:  # A purge of written entries must work while observed.db is damaged.
        return []
    sql = " UNION ALL ".join(
        f"SELECT name FROM {table} WHERE {_NAMED} AND {ids.range_sql('+id', kinds)}"
        for table in ("everything", "trash")
    )
    return [name for (name,) in store.observed.rows(sql, (to_json(list(names)),))]


def error_of(store: Store, name: str) -> list[str]:
    """The name of a failed command's error, if it has one. That quotes the command."""
    rows = " UNION ALL ".join(
        f"SELECT id, name, content, meta FROM {table}" for table in ("everything", "trash")
    )
    failed = f"SELECT id, content FROM ({rows}) WHERE name = ? AND meta ->> 'outcome' = 'failed'"
    # It may have ended in a later thread of its conversation.
    threads = (
        "SELECT later.id FROM threads own JOIN threads later USING (source, session) "
        "WHERE own.id = ? AND later.id >= own.id ORDER BY later.id"
    )
    error = (
        f"SELECT name FROM ({rows}) WHERE id BETWEEN ? AND ? AND meta ->> 'kind' = 'error' "
        "AND instr(?, meta ->> 'command') = 1 ORDER BY id LIMIT 1"
    )
    for command_id, command in store.observed.rows(failed, (name,)):
        for (thread,) in store.observed.rows(threads, (ids.thread_of(command_id),)):
            span = ids.in_thread(ids.ACTIONS, thread)
            if found := store.observed.rows(error, (max(span[0], command_id), span[-1], command)):
                return [found[0][0]]
    return []


def belongings(store: Store, names: Collection[str]) -> Belongings:
    versions = " UNION ALL ".join(
        f"SELECT name, type, attachment FROM {table} WHERE {_NAMED}" for table in _ENTRY_TABLES
    )
    [(revisions, files, runs, tools)] = store.user.rows(
        f"SELECT (SELECT count(*) FROM revisions WHERE {_NAMED}), "
        f"count(DISTINCT attachment ->> 'sha256'), (SELECT count(*) FROM runs WHERE {_NAMED}), "
        f"json_group_array(DISTINCT name) FILTER (WHERE type = 'tool') FROM ({versions})",
        (to_json(list(names)),),
    )
    return Belongings(revisions, files, runs, json.loads(tools))


def original_paths(store: Store, names: Collection[str]) -> list[str]:
    """Where the files of these entries were absorbed from."""
    sql = " UNION ".join(
        f"SELECT meta ->> 'original_path' AS path FROM {table} "
        f"WHERE {_NAMED} AND typeof(path) = 'text'"
        for table in _ENTRY_TABLES
    )
    return [path for (path,) in store.user.rows(sql, (to_json(list(names)),))]


def notes_of_files(store: Store, paths: Collection[str]) -> list[str]:
    """The observed entries, live or forgotten, that hold the text of these files."""
    sql = " UNION ".join(
        f"SELECT name FROM {table} WHERE id < {ids.NOTES.stop} "
        "AND meta ->> '$.source_ref.path' IN (SELECT value FROM json_each(?1))"
        for table in ("everything", "trash")
    )
    return [name for (name,) in store.observed.rows(sql, (to_json(list(paths)),))]


def note_traces(store: Store) -> None:
    """Remember that observed notes were deleted, whose words linger in `observed.db`."""
    store.observed.set_property(_TRACES, 1)


def has_traces(store: Store) -> bool:
    return bool(store.observed.get_property(_TRACES))


def unfinished(store: Store) -> list[Database]:
    """The files that rows were erased from, and that are not scrubbed yet."""
    names = str(store.user.get_property(_UNFINISHED)).split()
    return [database for database in store.databases if database.path.name in names]


def mark_finished(store: Store) -> None:
    store.user.delete_property(_UNFINISHED)


def erase_written(store: Store, names: Collection[str]) -> None:
    """Delete these entries' rows with their histories. Then call `cut_references`."""
    with store.user.write() as connection:
        _mark_unfinished(store, store.user)
        bindings = (to_json(list(names)),)
        for table in (*_ENTRY_TABLES, *_TABLES_BY_NAME):
            connection.execute(f"DELETE FROM {table} WHERE {_NAMED}", bindings)
        shelves.drop_unused(store.user)


def erase_observed(store: Store, names: Collection[str], *, is_trash: bool = False) -> None:
    """Delete these entries' rows, and bury them so that their source cannot bring them back."""
    with store.observed.write():
        # In the trash these are buried already, unless they were excluded. Then a tombstone would
        # bar too much: the rest of a heading's conversation, or the next file at a note's path.
        kinds = (ids.NOTES, ids.HEADINGS) if is_trash else ()
        spared = {name for kind in kinds for name in names_among(store, names, kind)}
        with store.user.write():
            _mark_unfinished(store, store.observed)
            burials.record(store, burying.purges_of(store, names, spared, is_trash=is_trash))
            for name in set(names) - spared:
                observed.bury(store, name)
        _delete_observed(store, names)


def erase_heard(store: Store, names: Collection[str]) -> None:
    """Delete the rows that another device has purged. Their burials came with the news."""
    with store.observed.write():
        _mark_unfinished(store, store.observed)
        _delete_observed(store, names)


def erase_from_copy(copy: Store, names: Collection[str]) -> None:
    """Take these rows out of a new copy of the store, so that their sources may bring them back."""
    with copy.observed.write():
        transcript_files.mark_unread(copy, names)
        _delete_observed(copy, names)
    with copy.observed.connection() as connection:
        connection.execute("VACUUM")
        connection.pragma("journal_mode", "wal")


def _delete_observed(store: Store, names: Collection[str]) -> None:
    with store.observed.write() as connection:
        transcript_files.erase_remembered_text(store, names)
        for table in ("everything", "trash"):
            connection.execute(f"DELETE FROM {table} WHERE {_NAMED}", (to_json(list(names)),))
        connection.execute(
            "DELETE FROM files WHERE (gone OR device NOT NULL) AND id NOT IN "
            "(SELECT file FROM everything "
            "WHERE file NOT NULL UNION SELECT file FROM trash WHERE file NOT NULL);"
            f"DELETE FROM threads WHERE id NOT IN (SELECT {ids.thread_sql('id')} FROM everything "
            f"UNION SELECT {ids.thread_sql('id')} FROM trash)"
        )
        conversations.delete_empty(connection)
        shared_rows.delete_orphans(connection)
        store.observed.delete_property(_TRACES)
        reindex.rebuild(connection)


def erase_source(store: Store, source: str) -> None:
    """Delete a source's entries. Its id stays, as a removed one that nobody takes up unasked."""
    with store.user.write() as connection:
        _mark_unfinished(store, store.user, store.observed)
        connection.execute(
            "UPDATE sources SET removed = 1, approved = 0, options = '{}' WHERE id = ?", (source,)
        )
    with store.observed.write() as connection:
        for table in ("everything", "trash", "threads", "conversations", "files", "source_states"):
            connection.execute(f"DELETE FROM {table} WHERE source = ?", (source,))
        connection.execute("DELETE FROM files WHERE instr(source, ? || '@') = 1", (source,))
        shared_rows.delete_orphans(connection)
        reindex.rebuild(connection)


def scrub(store: Store, database: Database, patience: float) -> None:
    """Clear free pages, the log and old copies, waiting `patience` seconds for readers."""
    if database is store.user:
        blobs.delete_unreferenced(store)
    with translated(store.data_dir):
        for path in copies.kept_beside(database.path):
            path.unlink(missing_ok=True)
    with database.connection() as connection:
        connection.execute("VACUUM")
        connection.set_busy_timeout(int(patience * 1000))
        try:
            connection.wal_checkpoint("main", apsw.SQLITE_CHECKPOINT_TRUNCATE)
        except apsw.BusyError as error:
            raise StoreError(
                f"Another program is in the middle of reading {database.path}. Let it end."
            ) from error
        finally:
            connection.set_busy_timeout(lifecycle.BUSY_MS)


def _mark_unfinished(store: Store, *databases: Database) -> None:
    names = {database.path.name for database in (*unfinished(store), *databases)}
    store.user.set_property(_UNFINISHED, " ".join(names))


def cut_references(store: Store, gone: Collection[str]) -> None:
    """Take purged entries out of the index, and out of links, since a name tells something too.

    `gone` has the names that are no longer in use. A link that was shared knows what it means.
    """
    database = store.user
    with database.write() as connection:
        is_dead = shared_entries.judge_links(database)

        def dead_among(name: str, targets: Iterable[object]) -> set[str]:
            names = map(str, targets)
            return {target for target in names if is_dead.get((name, target), target in gone)}

        for table in ("trash", "forget_counts"):
            sql = f"SELECT DISTINCT name, replaced_by FROM {table} WHERE replaced_by NOT NULL"
            for name, target in database.rows(sql):
                if dead_among(name, [target]):
                    this = "name = ? AND replaced_by = ?"
                    sql = f"UPDATE {table} SET replaced_by = NULL WHERE {this}"
                    database.execute(sql, (name, target))
        has_links = " OR ".join(f"json_type(meta, '$.{key}') = 'array'" for key in LINKS)
        for table in _ENTRY_TABLES:
            sql = f"SELECT rowid, name, meta FROM {table} WHERE {has_links}"
            for rowid, name, text in database.rows(sql):
                meta = json.loads(text)
                if dead := dead_among(name, links_in(meta)):
                    sql = f"UPDATE {table} SET meta = ? WHERE rowid = ?"
                    database.execute(sql, (to_json(without_links(meta, dead)), rowid))
                    if table == "everything":
                        written.reindex(database, name)
        if dead_links := [link for link in is_dead if is_dead[link]]:
            _mark_unfinished(store, database)
            shared_entries.drop_links(database, dead_links)
        if database in unfinished(store):
            shared_entries.drop_erased(database)
            reindex.rebuild(connection)


def links_in(meta: Mapping[str, Any]) -> set[str]:
    lists = (meta.get(key) for key in LINKS)
    return {str(name) for links in lists if isinstance(links, list) for name in links}


def without_links(meta: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    cut = dict(meta)
    for key in LINKS:
        if isinstance(links := meta.get(key), list) and any(str(link) in names for link in links):
            cut[key] = [link for link in links if str(link) not in names]
            if not cut[key]:
                del cut[key]
    return cut
