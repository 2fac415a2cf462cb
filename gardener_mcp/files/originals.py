"""Reading and removing a user's file without ever losing what is in it."""

import contextlib
import hashlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from stat import S_ISDIR, S_ISREG, S_IWRITE
from typing import BinaryIO

from gardener_mcp.base.atomic import replace_file
from gardener_mcp.base.paths import shorten, signature
from gardener_mcp.errors import ConflictError, InvalidInputError, NotFoundError, SourceError
from gardener_mcp.files.names import numbered, readable
from gardener_mcp.files.writers import is_open_for_writing


class MissingFileError(NotFoundError, FileNotFoundError):
    """Also a FileNotFoundError, which is what programs expect for a wrong path."""


class StillWrittenError(ConflictError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{shown_path(path)} is still being written, so it was left where it is. "
            "Try again when it is complete and closed."
        )


def shown_path(path: Path) -> str:
    return readable(shorten(path))


@contextlib.contextmanager
def reading_errors(path: Path) -> Iterator[None]:
    """Turn the system's errors on reading this file into ours."""
    try:
        yield
    except (FileNotFoundError, NotADirectoryError):
        raise MissingFileError(f"There is no file {shown_path(path)}. Check the path.") from None
    except OSError as error:
        raise SourceError(
            f"{shown_path(path)} cannot be read ({error.strerror}). "
            "Check its permissions, and that no program has locked it."
        ) from error


def open_regular(path: Path) -> BinaryIO:
    """Open a regular file, and refuse all else: a pipe would block, and a device may never end."""
    mode = path.stat().st_mode
    if S_ISDIR(mode):
        raise InvalidInputError(
            f"{shown_path(path)} is a folder. Give a file, or put the folder into the garden's "
            ".absorber/ and sync."
        )
    if not S_ISREG(mode):
        raise InvalidInputError(f"{shown_path(path)} is not a regular file. Save it as one first.")
    return path.open("rb")


def require_closed(path: Path) -> None:
    """Raise if some program has the file open for writing."""
    with reading_errors(path):
        if path.is_file() and is_open_for_writing(path):
            raise StillWrittenError(path)


def remove_original(path: Path, sha256: str) -> None:
    """Remove the file only if it still holds exactly the bytes with this hash."""
    try:
        with path.open("rb") as file:
            before = signature(os.fstat(file.fileno()))
            digest = hashlib.file_digest(file, "sha256")
        if digest.hexdigest() != sha256 or is_open_for_writing(path):
            raise StillWrittenError(path)
        _remove_if_unchanged(path, before)
    except FileNotFoundError:
        return
    except OSError as error:
        raise SourceError(
            f"{shown_path(path)} is stored, but could not be removed ({error.strerror}). "
            "Close the program that uses it, or remove it yourself."
        ) from error


def _remove_if_unchanged(path: Path, before: str) -> None:
    # Moved aside first, so that a file which arrives under this name is never the one removed.
    aside = path.with_name(f"absorbing-{os.urandom(4).hex()}-{path.name[-50:]}")
    replace_file(path, aside)
    try:
        if signature(aside.stat()) != before or is_open_for_writing(aside):
            raise StillWrittenError(path)
        if sys.platform == "win32":
            aside.chmod(S_IWRITE)  # There, a read-only file cannot be deleted.
        aside.unlink()
    except BaseException:
        _move_back(aside, path)
        raise


def _move_back(aside: Path, path: Path) -> None:
    names = numbered(readable(path.name))
    while os.path.lexists(path):
        path = path.with_name(next(names))
    replace_file(aside, path)
