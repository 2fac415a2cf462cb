"""Replacing a damaged file, while keeping it and every observed row that can still be read."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import apsw

from gardener_mcp.errors import StoreError
from gardener_mcp.store.db import copies, lifecycle
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.db.failures import DamagedError, translated
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import observed
from gardener_mcp.store.tables.observed import FIRST_TURN_ID, POSITION_BITS
from gardener_mcp.store.upkeep import pages, reindex

_TABLES = ("everything", "trash", "threads", "files")
_COLUMN_TYPES = {"TEXT": str, "INTEGER": int}
_ALL_ROWS = "(SELECT {0} FROM everything UNION ALL SELECT {0} FROM trash)"
_TURNS = _ALL_ROWS.format("id, file, source, project, author, created")
# Each turn needs a thread and a file. Every file is read again, which brings lost turns back.
_MEND = f"""
DELETE FROM everything WHERE NOT json_valid(tags) OR NOT json_valid(meta);
DELETE FROM trash WHERE NOT json_valid(tags) OR NOT json_valid(meta);
INSERT INTO threads
    SELECT id >> {POSITION_BITS}, source, 'rescued-' || (id >> {POSITION_BITS}), project, NULL,
        author, max(id % {1 << POSITION_BITS}) + 1, min(created), max(created)
    FROM {_TURNS} WHERE id >= {FIRST_TURN_ID} GROUP BY 1
    ON CONFLICT DO UPDATE SET length = max(length, excluded.length);
INSERT OR IGNORE INTO files(id, source, path, gone)
    SELECT DISTINCT file, source, '', 1 FROM {_TURNS} WHERE file IS NOT NULL;
UPDATE files SET signature = NULL, reading = NULL, position = iif(json_valid(position), position);
INSERT INTO properties
    SELECT 'last_note_id', ifnull(max(id), 0) FROM {_TURNS} WHERE id < {FIRST_TURN_ID};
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
    """Returns how many entries were rescued, and where the damaged file is kept."""
    try:
        buried = observed.tombstones(store)
    except StoreError:
        buried = set()
    aside = keep_aside(store.observed)
    with _draft(store.observed) as fresh, fresh:
        _copy_records(aside, fresh)
        _drop_unplaced_exclusions(fresh, buried)
        fresh.execute(_MEND)
        # A free page may still show an entry that was forgotten since.
        names = (str(name) for (name,) in fresh.execute("SELECT name FROM everything"))
        forgotten = [(name,) for name in names if observed.name_digest(name) in buried]
        fresh.executemany("DELETE FROM everything WHERE name = ?", forgotten)
        reindex.rebuild(fresh)
        rescued = int(fresh.execute("SELECT count(*) FROM everything").get)
    return rescued, aside


def _drop_unplaced_exclusions(fresh: apsw.Connection, buried: set[str]) -> None:
    """Without its thread, an excluded turn has no folder to be judged by, and would come back."""
    unplaced = fresh.execute(
        f"SELECT name FROM trash WHERE id >> {POSITION_BITS} NOT IN (SELECT id FROM threads)"
    )
    excluded = [(name,) for (name,) in unplaced if observed.name_digest(str(name)) not in buried]
    fresh.executemany("DELETE FROM trash WHERE name = ?", excluded)


def start_afresh(database: Database) -> None:
    with _draft(database):
        pass


@contextlib.contextmanager
def _draft(database: Database) -> Iterator[apsw.Connection]:
    """An empty file of the same layout, which takes the database's place when the block ends."""
    draft = Path(f"{database.path}.new-rescue")
    for leftover in draft.parent.glob(f"{draft.name}*"):
        leftover.unlink()
    try:
        lifecycle.create(draft, database.layout)
        with contextlib.closing(lifecycle.connect(draft, database.layout)) as fresh:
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
    """Through SQLite where it still opens the file, so that running servers follow."""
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


def _copy_records(damaged: Path, fresh: apsw.Connection) -> None:
    """A page does not say which table it belongs to, but the shape of its rows does."""
    shapes = {
        table: [
            (_COLUMN_TYPES[kind],) if required else (_COLUMN_TYPES[kind], type(None))
            for _, _, kind, required, *_ in fresh.pragma("table_info", table)
        ]
        for table in _TABLES
    }
    for rowid, values in pages.records(damaged):
        for table, shape in shapes.items():
            if len(values) == len(shape) and all(map(isinstance, values, shape)):
                marks = ", ".join("?" * len(values))
                fresh.execute(
                    f"INSERT OR IGNORE INTO {table} VALUES ({marks})", (rowid, *values[1:])
                )
