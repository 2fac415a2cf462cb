"""Replacing a damaged file, while keeping it and every observed row that can still be read."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import apsw

from gardener_mcp.errors import StoreError
from gardener_mcp.store.db import copies, lifecycle
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.db.failures import DamagedError, translated
from gardener_mcp.store.db.migration import Migrator
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import conversations, observed
from gardener_mcp.store.tables.observed import FIRST_TURN_ID, POSITION_BITS
from gardener_mcp.store.upkeep import reindex
from gardener_mcp.store.upkeep.salvage import column_names, readable_rows

_ALL_IDS = range(2**63)
_THREAD_LENGTH = 1 << POSITION_BITS
_ALL_ROWS = "(SELECT {0} FROM everything UNION ALL SELECT {0} FROM trash)"
_PLACES = _ALL_ROWS.format("id, file, source, project, author, created")
_THREADS_OF_TURNS = f"""
SELECT id >> {POSITION_BITS}, source, project, author,
    max(id % {_THREAD_LENGTH}) + 1, min(created), max(created)
FROM {_PLACES} WHERE id >= {FIRST_TURN_ID} GROUP BY 1
"""
# Each turn needs a file. Every file is read again, which brings lost turns back.
_MEND_FILES = f"""
INSERT OR IGNORE INTO files(id, source, path, gone)
    SELECT DISTINCT file, source, '', 1 FROM {_PLACES} WHERE file IS NOT NULL;
UPDATE files SET signature = NULL, reading = NULL, position = iif(json_valid(position), position);
INSERT INTO properties
    SELECT 'last_note_id', ifnull(max(id), 0) FROM {_PLACES} WHERE id < {FIRST_TURN_ID};
"""


def keep_aside(database: Database) -> Path:
    """Copy the file as it is to a new name beside it."""
    names = (Path(f"{database.path}.damaged-{number}") for number in itertools.count(1))
    aside = next(path for path in names if not path.exists())
    try:
        with contextlib.closing(_connect_leniently(database.path)) as damaged:
            if database.path.stat().st_size == 0:
                raise DamagedError(database.path, "it is empty")
            copies.copy_to(damaged, aside)
    except (DamagedError, apsw.CorruptError, apsw.NotADBError):
        # SQLite cannot open it, so this process holds no lock that a plain copy could drop.
        for suffix in ("", "-wal"):
            with contextlib.suppress(FileNotFoundError):
                shutil.copy(f"{database.path}{suffix}", f"{aside}{suffix}")
    except BaseException:
        aside.unlink(missing_ok=True)
        raise
    return aside


def rescue_observed(store: Store) -> tuple[int, Path]:
    """Rebuild `observed.db` from its readable rows. Returns their number and the kept file."""
    try:
        buried = observed.tombstones(store)
    except StoreError:
        buried = set()
    aside = keep_aside(store.observed)
    with _draft(store.observed) as fresh, fresh:
        _copy_readable_rows(aside, fresh)
        _drop_unplaced_exclusions(fresh, buried)
        _mend_threads(fresh)
        fresh.execute(_MEND_FILES)
        reindex.rebuild(fresh)
        rescued = int(fresh.execute("SELECT count(*) FROM everything").get)
    return rescued, aside


def _copy_readable_rows(path: Path, fresh: apsw.Connection) -> None:
    with contextlib.closing(_connect_leniently(path)) as damaged:
        for table in ("conversations", "files"):
            _copy_table(damaged, fresh, table, [_ALL_IDS])
        # A thread's conversation may be among what was lost.
        for source, session in _sessions(damaged):
            conversations.register(fresh, source, session)
        _copy_table(damaged, fresh, "threads", [_ALL_IDS])
        for table in ("everything", "trash"):
            _copy_table(damaged, fresh, table, _entry_ranges(fresh))
            fresh.execute(f"DELETE FROM {table} WHERE NOT json_valid(tags) OR NOT json_valid(meta)")


def _sessions(damaged: apsw.Connection) -> set[tuple[str, str]]:
    threads = readable_rows(damaged, "threads", ("id", "source", "session"), _ALL_IDS)
    return {(source, session) for _, source, session in threads}


def _entry_ranges(fresh: apsw.Connection) -> list[range]:
    """The ids of notes, and of each known thread's turns. Wide gaps lie between them."""
    threads = fresh.execute("SELECT id FROM threads ORDER BY id")
    starts = [0, *(thread << POSITION_BITS for (thread,) in threads), _ALL_IDS.stop]
    return [range(start, stop) for start, stop in itertools.pairwise(starts)]


def _copy_table(
    damaged: apsw.Connection, fresh: apsw.Connection, table: str, ranges: list[range]
) -> None:
    """Copy by the names of the columns, since the damaged file may have an older format."""
    wanted = column_names(fresh, table)
    columns = [column for column in column_names(damaged, table) if column in wanted]
    if not columns:
        return
    marks = ", ".join("?" * len(columns))
    insert = f"INSERT OR IGNORE INTO {table}({', '.join(columns)}) VALUES ({marks})"
    for ids in ranges:
        fresh.executemany(insert, readable_rows(damaged, table, columns, ids))


def _mend_threads(fresh: apsw.Connection) -> None:
    """Make each thread as long as its turns, and put a new one in the place of a lost one."""
    threads: list[Any] = fresh.execute(_THREADS_OF_TURNS).fetchall()
    for thread, source, project, author, length, *times in threads:
        fresh.execute("UPDATE threads SET length = max(length, ?) WHERE id = ?", (length, thread))
        if not fresh.changes():
            session = f"rescued-{thread}"
            conversations.register(fresh, source, session)
            fresh.execute(
                "INSERT INTO threads(id, source, session, project, author, length, started, ended)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (thread, source, session, project, author, length, *times),
            )
    conversations.delete_empty(fresh)


def _drop_unplaced_exclusions(fresh: apsw.Connection, buried: set[str]) -> None:
    """Delete excluded turns whose thread is lost. With no folder to judge by, they would return."""
    unplaced = fresh.execute(
        f"SELECT name FROM trash WHERE id >> {POSITION_BITS} NOT IN (SELECT id FROM threads)"
    )
    excluded = [(name,) for (name,) in unplaced if observed.name_digest(str(name)) not in buried]
    fresh.executemany("DELETE FROM trash WHERE name = ?", excluded)


def start_afresh(database: Database) -> None:
    """Put an empty file in the place of this one."""
    with _draft(database):
        pass


@contextlib.contextmanager
def _draft(database: Database) -> Iterator[apsw.Connection]:
    """An empty file of the same layout, which takes the database's place when the block ends."""
    draft = Path(f"{database.path}.new-rescue")
    copies.remove(draft)
    try:
        lifecycle.create(draft, database.layout)
        with contextlib.closing(lifecycle.connect(draft, database.layout, Migrator())) as fresh:
            yield fresh
            database.close()
            is_in_place = _overwrite(database.path, fresh)
        if not is_in_place:
            for suffix in ("-wal", "-shm"):
                Path(f"{database.path}{suffix}").unlink(missing_ok=True)
            os.replace(draft, database.path)
    finally:
        draft.unlink(missing_ok=True)


def _overwrite(path: Path, fresh: apsw.Connection) -> bool:
    """Write over the file through SQLite, so that running servers follow. False if it cannot."""
    try:
        with translated(path), contextlib.closing(_connect_leniently(path)) as damaged:
            copies.copy_pages(fresh, damaged)
    except DamagedError:
        return False
    return True


def _connect_leniently(path: Path) -> apsw.Connection:
    connection = apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READWRITE)
    connection.set_busy_timeout(lifecycle.BUSY_MS)
    connection.pragma("writable_schema", True)  # Accepts a file that was cut short.
    return connection
