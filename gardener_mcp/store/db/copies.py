"""Whole copies of a database file: for backups, for checks, and those kept in the data folder."""

import contextlib
from pathlib import Path

import apsw

from gardener_mcp.store.db.database import Database
from gardener_mcp.store.db.failures import translated


def copy_pages(source: apsw.Connection, target: apsw.Connection) -> None:
    """One snapshot, page by page, so it also copies a damaged file and holds up no writer."""
    with target.backup("main", source, "main") as copying:
        copying.step()


def copy_to(source: apsw.Connection, path: Path) -> None:
    with translated(path):
        path.touch(mode=0o600, exist_ok=False)
        with contextlib.closing(apsw.Connection(str(path))) as target:
            copy_pages(source, target)


def is_sound(path: Path) -> bool:
    with translated(path), contextlib.closing(apsw.Connection(str(path))) as connection:
        try:
            return bool(connection.pragma("quick_check") == "ok")
        except (apsw.CorruptError, apsw.SQLError):
            return False


def strip_authority(path: Path) -> None:
    """Take claims and the approvals of agents' sources out of a copy of `user.db`."""
    with translated(path), contextlib.closing(apsw.Connection(str(path))) as connection, connection:
        connection.execute("DELETE FROM claims; UPDATE sources SET approved = 0")


def kept_beside(database: Database) -> list[Path]:
    """Copies from before a migration or a repair, drafts, and the logs of deleted files."""
    folder, name = database.path.parent, database.path.name
    patterns = (".v*.bak*", ".damaged*", ".new*", "-*.orphan")
    return sorted(path for pattern in patterns for path in folder.glob(name + pattern))
