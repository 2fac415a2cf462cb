"""Read someone else's SQLite database without leaving a trace."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

import apsw

from gardener_mcp.base.paths import signature_at
from gardener_mcp.errors import SourceError

BUSY_TIMEOUT_MS = 2000
WAL_VERSION = b"\x02"
VERSION_OFFSET = 18


@contextmanager
def open_read_only(path: str | os.PathLike[str]) -> Iterator[apsw.Connection]:
    """Connect for reading only. SQLite's errors, also those within the block, become ours."""
    file = Path(path).resolve()
    if not file.is_file():
        raise SourceError(f"There is no database at {path}. Check the path.")
    try:
        signature = signature_at(file)
        # Even a reader would create -wal and -shm files for a WAL database that nobody has open.
        unlocked = not os.path.exists(f"{file}-wal") and _uses_wal(file)
        with _connect(file, immutable=unlocked) as connection:
            connection.set_busy_timeout(BUSY_TIMEOUT_MS)
            connection.config(apsw.SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0)
            connection.limit(apsw.SQLITE_LIMIT_ATTACHED, 0)
            connection.execute("PRAGMA query_only = ON; SELECT 1 FROM sqlite_schema").fetchall()
            yield connection
    except (apsw.BusyError, apsw.LockedError) as error:
        raise SourceError(f"{path} is locked by another program. Try again later.") from error
    except (apsw.Error, UnicodeDecodeError) as error:
        raise SourceError(
            f"{path} cannot be read ({error}). Check that it is an intact SQLite database "
            "of the expected kind, and that you may read it."
        ) from error
    if unlocked and signature_at(file) != signature:
        raise SourceError(f"{path} changed while it was being read. Refresh again.")


def _connect(file: Path, *, immutable: bool) -> closing[apsw.Connection]:
    # `as_uri` would put a network share's host where SQLite refuses one.
    name = quote(os.fsencode(file.as_posix()))
    root = "" if name.startswith("/") else "/"
    uri = f"file://{root}{name}?mode=ro&immutable={immutable:d}"
    return closing(apsw.Connection(uri, flags=apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI))


def _uses_wal(file: Path) -> bool:
    """Whether a database is in WAL mode.

    SQLite reads the header for us, because closing a file of our own would drop its POSIX locks.
    """
    with _connect(file, immutable=True) as connection:
        _, version = connection.read("main", 0, VERSION_OFFSET, 1)
    return version == WAL_VERSION
