"""Whole copies of a database file: for backups, for checks, and those kept in the data folder."""

import contextlib
from collections.abc import Callable
from pathlib import Path

import apsw

from gardener_mcp.store.db.failures import translated

PagesCopied = Callable[[int, int], None]
"""Is told how many pages of how many are copied."""

_PAGES_PER_STEP = 4096


def copy_pages(
    source: apsw.Connection, target: apsw.Connection, progress: PagesCopied = lambda *_: None
) -> None:
    """Copy a database as it is at one moment. That works on a damaged one, and stops no writer."""
    # Within one read, or the copy would start again at each write by another process.
    with source, target.backup("main", source, "main") as copying:
        source.pragma("schema_version")
        while not copying.done:
            copying.step(_PAGES_PER_STEP)
            progress(copying.page_count - copying.remaining, copying.page_count)


def copy_to(source: apsw.Connection, path: Path, progress: PagesCopied = lambda *_: None) -> None:
    """Copy a database to a new file that only its owner can read."""
    with translated(path):
        path.touch(mode=0o600, exist_ok=False)
        with contextlib.closing(apsw.Connection(str(path))) as target:
            copy_pages(source, target, progress)


def remove(path: Path) -> None:
    """Delete a database file that nobody has open, with its journals."""
    for suffix in ("", "-journal", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def is_sound(path: Path) -> bool:
    """Whether a copy passes SQLite's quick check."""
    with translated(path), contextlib.closing(apsw.Connection(str(path))) as connection:
        try:
            return bool(connection.pragma("quick_check") == "ok")
        except (apsw.CorruptError, apsw.SQLError):
            return False


def strip_authority(path: Path) -> None:
    """Take claims, sources' approvals and files kept outside `.output/` out of a `user.db`."""
    with translated(path), contextlib.closing(apsw.Connection(str(path))) as connection, connection:
        connection.execute(
            "DELETE FROM claims; UPDATE sources SET approved = 0; "
            "DELETE FROM kept_files WHERE NOT in_output"
        )


def kept_beside(path: Path) -> list[Path]:
    """A file's copies from before a migration or a repair, its drafts, and its orphaned logs."""
    patterns = (".v*.bak*", ".damaged*", ".new*", "-*.orphan")
    return sorted(copy for pattern in patterns for copy in path.parent.glob(path.name + pattern))
