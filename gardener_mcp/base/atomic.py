"""Replacing a file so that a reader, or a crash, sees the old or the new one whole."""

import contextlib
import os
import shutil
import tempfile
import time
from pathlib import Path

from gardener_mcp.base.paths import PathLike

_IN_USE = (5, 32)
"""Windows's "access is denied" and "sharing violation"."""
_PATIENCE_SECONDS = 2
_PAUSE_SECONDS = 0.02


def replace_file(source: PathLike, target: PathLike) -> None:
    """Rename as `os.replace` does, but wait a little for a file that is in use.

    Windows refuses while any program has either file open, as readers and virus scanners do.
    """
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return os.replace(source, target)  # noqa: TID251
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
            if time.monotonic() > deadline:
                error.strerror = "another program has it open, or it is read-only"
                raise
        time.sleep(_PAUSE_SECONDS)


def write_atomically(path: Path, data: bytes) -> None:
    """Replace the file's content in one step.

    A link is written through, an existing file keeps its mode, and a new one is private.
    """
    target = Path(os.path.realpath(path))
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        replace_file(draft, target)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)
