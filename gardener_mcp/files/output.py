"""Writing a file for the user: whole or not at all, and never over a different one."""

import contextlib
import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from gardener_mcp.base.atomic import patiently, replace_file
from gardener_mcp.errors import SourceError
from gardener_mcp.files.names import numbered
from gardener_mcp.files.originals import shown_path
from gardener_mcp.files.report import Written


def write_output(folder: Path, filename: str, chunks: Iterable[bytes]) -> Written:
    """Write a file into a folder, and return its path. A taken name gets a number."""
    with drafting(folder, filename, chunks) as (draft, digest):
        targets = (folder / name for name in numbered(filename))
        target = next(t for t in targets if _place(draft, t, digest))
    if target.name == filename:
        return Written(target)
    return Written(target).noting(f"A different {filename} is already there, and was kept.")


@contextlib.contextmanager
def drafting(folder: Path, filename: str, chunks: Iterable[bytes]) -> Iterator[tuple[Path, str]]:
    """A hidden file with these bytes, and their hash, for a block that gives it its name."""
    draft = folder / f".gardener-{os.urandom(8).hex()}.part"
    try:
        with explaining_failure(folder, filename):
            folder.mkdir(parents=True, exist_ok=True)
            yield draft, write_draft(draft, chunks)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


@contextlib.contextmanager
def explaining_failure(folder: Path, filename: str) -> Iterator[None]:
    """Turn the system's refusal to write a file into an error that says what to check."""
    try:
        yield
    except OSError as error:
        raise SourceError(
            f"{filename} could not be written to {shown_path(folder)} ({error.strerror}). "
            "Check that this is a writable folder with free space."
        ) from error


def write_draft(draft: Path, chunks: Iterable[bytes]) -> str:
    """Write a new file through to the disk, and return its hash."""
    digest = hashlib.sha256()
    with draft.open("xb") as file:
        for chunk in chunks:
            file.write(chunk)
            digest.update(chunk)
        file.flush()
        os.fsync(file.fileno())
    return digest.hexdigest()


def digest_of(path: Path) -> str | None:
    """A file's hash; None if there is no such file."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None


def _place(draft: Path, target: Path, sha256: str) -> bool:
    """Make `target` hold the draft's bytes. False if a different file has that name."""
    if not os.path.lexists(target):
        return create_from(draft, target)
    if target.is_symlink() or not target.is_file():
        return False
    if target.stat().st_size != draft.stat().st_size:
        return False
    existing = digest_of(target)
    if existing is None:
        return create_from(draft, target)
    return existing == sha256


def create_from(draft: Path, target: Path) -> bool:
    """Give the draft a new name, beside or in place of its own. False if that is taken by now."""
    try:
        _name_unless_taken(draft, target)
    except FileExistsError:
        return False
    return True


def _name_unless_taken(draft: Path, target: Path) -> None:
    if sys.platform == "win32":
        # Only there a rename spares a taken name. A link to a read-only file could not be deleted.
        patiently(lambda: os.rename(draft, target))  # noqa: TID251
    else:
        try:
            os.link(draft, target)
        except OSError:  # memory sticks and cloud folders have no hard links
            target.touch(exist_ok=False)
            replace_file(draft, target)
