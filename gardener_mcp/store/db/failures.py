"""Turns the SQLite and file errors that a user can mend into StoreError; bugs pass through."""

import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path

import apsw

from gardener_mcp.errors import StoreError

_LEAST_FREE_BYTES = 2_000_000
_SHARING_VIOLATION = 32
_SIGNS_OF_DAMAGE = ("no such table", "vtable constructor", "invalid fts5 file", "malformed JSON")


class DamagedError(StoreError):
    """One of our files cannot be read as it should."""

    def __init__(self, path: Path, detail: object) -> None:
        remedy = (
            "`gardener-mcp doctor` says whether to repair it or to restore a backup."
            if path.name == "user.db"
            else "Run `gardener-mcp doctor --repair`, or restore a backup."
        )
        super().__init__(f"{path} is damaged ({detail}) and was left as it is. {remedy}")
        self.path = path


class UpgradingError(StoreError):
    """The file has an older format, and this process does not wait for its migration."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"An upgrade of the store is under way, so {path.name} cannot be used yet. "
            "Try again shortly; `gardener-mcp status` sees it through."
        )


class ForeignFileError(StoreError):
    """Another program's file has one of our names."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is not a gardener-mcp file (the gardener prototype uses the same names), so "
            "nothing was changed. Point GARDENER_DATA or --data-dir at another folder, then "
            f"bring this one in with `gardener-mcp import {path.parent}`."
        )


def is_disk_full(folder: Path) -> bool:
    """Whether the disk that holds a folder has next to no room. False if it cannot be asked."""
    import shutil

    with contextlib.suppress(OSError):
        return shutil.disk_usage(folder).free < _LEAST_FREE_BYTES
    return False


def _full(path: Path) -> StoreError:
    return StoreError(
        f"The disk that holds {path} is full, so nothing was written. Free some space and retry."
    )


def _unwritable(path: Path, detail: object) -> StoreError:
    return StoreError(
        f"{path} cannot be opened or written ({detail}). Check that its folder is a writable "
        "folder on a disk with free space, or choose another with GARDENER_DATA."
    )


@contextlib.contextmanager
def translated(path: Path, *, os_errors: bool = True) -> Iterator[None]:
    """Raise the block's failures as StoreError. Without `os_errors`, an OSError is not ours."""
    try:
        yield
    except (apsw.CorruptError, apsw.NotADBError) as error:
        raise DamagedError(path, error) from error
    except apsw.FullError as error:
        raise _full(path) from error
    except (apsw.BusyError, apsw.ProtocolError) as error:
        raise StoreError(
            f"{path} stayed locked by another process, so nothing was written. Try again."
        ) from error
    except (apsw.ReadOnlyError, apsw.CantOpenError, apsw.IOError, apsw.PermissionsError) as error:
        # SQLite names a full disk only when it writes pages, not when it makes its other files.
        if isinstance(error, apsw.IOError | apsw.CantOpenError) and is_disk_full(path.parent):
            raise _full(path) from error
        raise _unwritable(path, error) from error
    except apsw.SQLError as error:
        if str(error).startswith(_SIGNS_OF_DAMAGE):
            raise DamagedError(path, error) from error
        raise
    except OSError as error:
        if not os_errors:
            raise
        if error.errno == errno.ENOSPC:
            raise _full(path) from error
        if getattr(error, "winerror", None) == _SHARING_VIOLATION:
            raise StoreError(
                f"Another program has {error.filename} open, and Windows deletes no such file. "
                "Close your agents and the viewer, and try again."
            ) from error
        raise _unwritable(path, error.strerror) from error
