"""Recognising, creating and connecting to one database file."""

import contextlib
import os
import sys
from pathlib import Path

import apsw

from gardener_mcp.base.atomic import replace_file
from gardener_mcp.store.db import copies, migration, spellings
from gardener_mcp.store.db.failures import DamagedError, ForeignFileError, translated
from gardener_mcp.store.db.locks import Lock
from gardener_mcp.store.db.steps import Layout

BUSY_MS = 30_000


def is_present(path: Path, layout: Layout) -> bool:
    """Whether our file is there. Raises for any other file, without touching it or its folder."""
    with translated(path):
        if not path.exists():
            return False
        if path.stat().st_size == 0:
            raise DamagedError(path, "it is empty")
        # Not open(): closing a plain descriptor would drop this process's SQLite locks.
        flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
        with contextlib.closing(apsw.Connection(f"{path.as_uri()}?immutable=1", flags)) as peek:
            # During a checkpoint the header can be ahead of the file's length; this allows it.
            peek.pragma("writable_schema", True)
            if peek.pragma("application_id") != layout.application_id:
                raise ForeignFileError(path)
    return True


def create(path: Path, layout: Layout) -> None:
    """Make a new file. It is built aside and moved into place, so nobody sees it half made."""
    with Lock(path.parent, "layout").holding(), translated(path):
        if path.exists():
            return
        if sys.platform != "win32" and path.parent.stat().st_uid == os.getuid():
            path.parent.chmod(0o700)
        draft = path.with_name(f"{path.name}.new")
        copies.remove(draft)
        draft.touch(mode=0o600)
        with contextlib.closing(apsw.Connection(str(draft))) as connection:
            connection.pragma("page_size", layout.page_size)
            migration.build(connection, layout)
            connection.pragma("journal_mode", "wal")
        # SQLite would replay the log of a deleted file into the new one.
        for suffix in ("-wal", "-shm"):
            with contextlib.suppress(FileNotFoundError):
                replace_file(f"{path}{suffix}", f"{path}{suffix}.orphan")
        replace_file(draft, path)


def connect(
    path: Path, layout: Layout, migrator: migration.Migrator, busy_ms: int = BUSY_MS
) -> apsw.Connection:
    """A new connection to the file, once that has this release's format."""
    connection = apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READWRITE)
    try:
        connection.set_busy_timeout(busy_ms)
        connection.pragma("synchronous", layout.synchronous)
        connection.pragma("foreign_keys", True)
        spellings.teach(connection)
        connection.pragma("journal_size_limit", 4 << 20)
        if layout.synchronous == "full":
            connection.pragma("fullfsync", True)  # On macOS a plain fsync is not durable.
        migrator.upgrade(connection, path, layout)
    except BaseException:
        connection.close()
        raise
    return connection
