"""Replacing a file so that a reader, or a crash, sees the old or the new one whole."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from gardener_mcp.base.paths import PathLike

_ACCESS_DENIED, _SHARING_VIOLATION = 5, 32
_PATIENCE_SECONDS = 2
_PAUSE_SECONDS = 0.02


def replace_file(source: PathLike, target: PathLike) -> None:
    """Rename as `os.replace` does, but wait a little for a file that is in use."""
    patiently(lambda: os.replace(source, target))  # noqa: TID251


def is_held_open(error: OSError) -> bool:
    """Whether Windows refused because another program has the file open."""
    return getattr(error, "winerror", None) == _SHARING_VIOLATION


def patiently(change: Callable[[], None]) -> None:
    """Rename or delete a file, waiting a little while it is in use.

    Windows refuses while any program has the file open, as readers and virus scanners do.
    """
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return change()
        except PermissionError as error:
            if getattr(error, "winerror", None) not in (_ACCESS_DENIED, _SHARING_VIOLATION):
                raise
            if time.monotonic() > deadline:
                error.strerror = "another program has it open, or it is read-only"
                raise
        time.sleep(_PAUSE_SECONDS)


def create_private(path: Path) -> BinaryIO:
    """Open a new file that only its owner may read.

    On Windows, `tempfile` takes a folder's refusal for a taken name, and tries 2 billion others.
    """
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))


def write_atomically(path: Path, data: bytes) -> None:
    """Replace the file's content in one step.

    A link is written through, an existing file keeps its mode, and a new one is private.
    """
    target = Path(os.path.realpath(path))
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}")
    try:
        with create_private(draft) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        replace_file(draft, target)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(draft)
