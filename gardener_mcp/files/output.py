"""Writing a file for the user: whole or not at all, and never over a different one."""

import contextlib
import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from gardener_mcp.base.atomic import replace_file
from gardener_mcp.errors import SourceError
from gardener_mcp.files.names import numbered
from gardener_mcp.files.originals import shown_path
from gardener_mcp.files.report import Written


def write_output(
    folder: Path, filename: str, chunks: Iterable[bytes], replaceable: str | None = None
) -> Written:
    """Write a file into a folder, and return its path.

    A taken name gets a number. Only a file with the hash `replaceable` is written over.
    """
    draft = folder / f".gardener-{os.urandom(8).hex()}.part"
    digest = hashlib.sha256()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            for chunk in chunks:
                file.write(chunk)
                digest.update(chunk)
            file.flush()
            os.fsync(file.fileno())
        targets = (folder / name for name in numbered(filename))
        target = next(t for t in targets if _place(draft, t, digest.hexdigest(), replaceable))
    except OSError as error:
        raise SourceError(
            f"{filename} could not be written to {shown_path(folder)} ({error.strerror}). "
            "Check that this is a writable folder with free space."
        ) from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
    if target.name == filename:
        return Written(target)
    return Written(target).noting(f"A different {filename} is already there, and was kept.")


def _place(draft: Path, target: Path, sha256: str, replaceable: str | None) -> bool:
    """Make `target` hold the draft's bytes. False if a different file has that name."""
    if not os.path.lexists(target):
        return _create(draft, target)
    if target.is_symlink() or not target.is_file():
        return False
    if replaceable is None and target.stat().st_size != draft.stat().st_size:
        return False
    with target.open("rb") as file:
        existing = hashlib.file_digest(file, "sha256").hexdigest()
    if existing == replaceable:
        replace_file(draft, target)
    return existing in (sha256, replaceable)


def _create(draft: Path, target: Path) -> bool:
    """Give the draft a new name. False if that was taken meanwhile, which a rename would miss."""
    try:
        try:
            os.link(draft, target)
        except OSError:  # memory sticks and cloud folders have no hard links
            target.touch(exist_ok=False)
            replace_file(draft, target)
    except FileExistsError:
        return False
    return True
