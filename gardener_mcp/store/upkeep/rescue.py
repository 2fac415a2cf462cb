"""Replacing a damaged file, while keeping it and every observed row that can still be read."""

import contextlib
import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import apsw

from gardener_mcp.base.atomic import replace_file
from gardener_mcp.errors import StoreError
from gardener_mcp.store.db import copies, lifecycle
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.db.failures import DamagedError, translated
from gardener_mcp.store.db.migration import Migrator
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import conversations, ids, shared_rows, tombstones
from gardener_mcp.store.upkeep import chores, reindex
from gardener_mcp.store.upkeep.salvage import column_names, readable_rows

_ALL_IDS = range(2**63)
_ALL_ROWS = "(SELECT {0} FROM everything UNION ALL SELECT {0} FROM trash)"
_PLACES = _ALL_ROWS.format("id, file, source, project, author, created")
_THREADS_OF_ROWS = f"""
SELECT {ids.thread_sql("id")} AS thread, source, project, author,
    max(iif({ids.range_sql("id", ids.TURNS)}, id % {ids.THREAD_LENGTH} + 1, 0)),
    max(iif({ids.range_sql("id", ids.ACTIONS)}, id % {ids.THREAD_LENGTH} + 1, 0)),
    min(created), max(created)
FROM {_PLACES} WHERE id >= {ids.TURNS.start} GROUP BY 1
"""
_JSON_COLUMNS = ("tags", "meta")
# Without these every transcript is read again, which brings lost turns back.
_READ_AGAIN = {"files": ("signature", "reading")}
# Each turn needs a file.
_MEND_FILES = f"""
INSERT OR IGNORE INTO files(id, source, path, gone)
    SELECT DISTINCT file, source, '', 1 FROM {_PLACES} WHERE file IS NOT NULL;
UPDATE files SET position = iif(json_valid(position), position);
INSERT INTO properties
    SELECT 'last_note', ifnull(max(id), 0) FROM {_PLACES} WHERE id < {ids.NOTES.stop};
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
        buried = tombstones.load(store)
    except StoreError:
        buried = set()
    aside = keep_aside(store.observed)
    with _draft(store.observed) as fresh, fresh:
        _copy_readable_rows(aside, fresh)
        _drop_unplaced_exclusions(fresh, buried)
        shared_rows.resume_rescued(fresh)
        _mend_threads(fresh)
        fresh.execute(_MEND_FILES)
        chores.mask_rescued(fresh)
        reindex.rebuild(fresh)
        counted = ids.range_sql("id", ids.COUNTED)
        rescued = int(fresh.execute(f"SELECT count(*) FROM everything WHERE {counted}").get)
    return rescued, aside


def _copy_readable_rows(path: Path, fresh: apsw.Connection) -> None:
    with contextlib.closing(_connect_leniently(path)) as damaged:
        for table in ("files", "threads"):
            _copy_table(damaged, fresh, table, [_ALL_IDS])
        for table in ("everything", "trash", "shared_rows"):
            _copy_table(damaged, fresh, table, _entry_ranges(fresh))


def _entry_ranges(fresh: apsw.Connection) -> list[range]:
    """The ids of notes, and of each known thread's rows. Wide gaps lie between them."""
    threads: list[Any] = fresh.execute("SELECT id FROM threads ORDER BY id").fetchall()
    kinds = (ids.TURNS, ids.ACTIONS, ids.HEADINGS)
    starts = [ids.in_thread(kind, thread).start for kind in kinds for (thread,) in threads]
    return [range(start, stop) for start, stop in itertools.pairwise([0, *starts, _ALL_IDS.stop])]


def _copy_table(
    damaged: apsw.Connection, fresh: apsw.Connection, table: str, ranges: list[range]
) -> None:
    """Copy by the names of the columns, since the damaged file may have an older format."""
    wanted = set(column_names(fresh, table)).difference(_READ_AGAIN.get(table, ()))
    columns = [column for column in column_names(damaged, table) if column in wanted]
    if not columns:
        return
    marks = ", ".join(f"?{number}" for number, _ in enumerate(columns, 1))
    is_sound = [f"json_valid(?{n})" for n, name in enumerate(columns, 1) if name in _JSON_COLUMNS]
    insert = (
        f"INSERT OR IGNORE INTO {table}({', '.join(columns)}) "
        f"SELECT {marks} WHERE {' AND '.join(is_sound) or 1}"
    )
    for span in ranges:
        fresh.executemany(insert, readable_rows(damaged, table, columns, span))


def _mend_threads(fresh: apsw.Connection) -> None:
    """Make each thread as long as its rows, put a new one in place of a lost one, and name all."""
    fresh.execute(
        "INSERT INTO threads(id, source, project, author, length, actions, started, ended, session)"
        f" SELECT *, 'rescued-' || thread FROM ({_THREADS_OF_ROWS}) WHERE 1 ON CONFLICT DO UPDATE"
        " SET length = max(length, excluded.length), actions = max(actions, excluded.actions)"
    )
    sessions: list[Any] = fresh.execute("SELECT source, session FROM threads").fetchall()
    for source, session in sessions:
        conversations.register(fresh, source, session)
    # A heading's name tells of its session, so without its thread it describes nothing.
    fresh.execute(
        f"DELETE FROM everything WHERE {ids.range_sql('id', ids.HEADINGS)} "
        "AND name NOT IN (SELECT name FROM conversations)"
    )


def _drop_unplaced_exclusions(fresh: apsw.Connection, buried: set[str]) -> None:
    """Delete excluded turns whose thread is lost. With no folder to judge by, they would return."""
    unplaced = fresh.execute(
        f"SELECT name FROM trash WHERE {ids.thread_sql('id')} NOT IN (SELECT id FROM threads)"
    )
    excluded = [(name,) for (name,) in unplaced if tombstones.of_name(str(name)) not in buried]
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
        # SQLite writes over a file only with pages of the same size.
        lifecycle.create(draft, database.layout._replace(page_size=_page_size(database.path)))
        with contextlib.closing(lifecycle.connect(draft, database.layout, Migrator())) as fresh:
            yield fresh
            database.close()
            is_in_place = _overwrite(database.path, fresh)
        if not is_in_place:
            for suffix in ("-wal", "-shm"):
                Path(f"{database.path}{suffix}").unlink(missing_ok=True)
            replace_file(draft, database.path)
    finally:
        draft.unlink(missing_ok=True)


def _page_size(path: Path) -> int:
    """The page size in a file's header, or SQLite's default if that is garbled."""
    with translated(path), contextlib.closing(_connect_leniently(path)) as damaged:
        return int(damaged.pragma("page_size"))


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
