"""Guards for the places that data is read from and written to."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from gardener_mcp.base.atomic import replace_file
from gardener_mcp.base.paths import shorten
from gardener_mcp.context import Context
from gardener_mcp.errors import (
    ConflictError,
    InvalidInputError,
    NotFoundError,
    SourceError,
    StoreError,
)
from gardener_mcp.files.garden import OUTPUT
from gardener_mcp.policy.never_index import is_within
from gardener_mcp.store.db import lifecycle, schema
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import blobs


def require_within(folder: Path, path: Path) -> Path:
    """Return the path if it is a regular file that no link takes out of the folder."""
    if not is_within(str(path), [str(folder)]):
        raise SourceError(f"{path.name} is a link that leads out of the folder, and was not read.")
    if not path.is_file():
        raise SourceError(f"{path.name} is missing, or is no regular file.")
    return path


def chunks_within(folder: Path, path: Path) -> Iterator[bytes]:
    with require_within(folder, path).open("rb") as file:
        yield from blobs.chunks_of(file)


def is_data_folder(folder: Path) -> bool:
    try:
        return lifecycle.is_present(folder / schema.USER.file_name, schema.USER)
    except StoreError:
        return False


def require_store(store: Store) -> None:
    """Raise if there is no store. A mistyped folder must not pass for an empty one."""
    if not store.user.path.exists():
        raise NotFoundError(f"There is no store in {shorten(store.data_dir)}. Check --data-dir.")


def require_place_for_copy(context: Context, target: Path) -> None:
    """Refuse a place in a data folder or the garden, where a copy would outlive a purge."""
    parents = Path(os.path.realpath(target)).parents
    if is_within(str(target), [str(context.places.data_dir)]) or any(map(is_data_folder, parents)):
        raise InvalidInputError(f"{shorten(target)} is in a data folder. Choose a place outside.")
    home = context.places.home
    if is_within(str(target), [str(home)]) and not is_within(str(target), [str(home / OUTPUT)]):
        raise InvalidInputError(
            f"{shorten(target)} is in the garden, where sync would index or absorb it. "
            "Choose a place outside."
        )


@contextlib.contextmanager
def write_errors(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"{shorten(target)} could not be written ({error.strerror}), and nothing was left "
            "there. Choose a writable place with free space."
        ) from error


@contextlib.contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yields a private draft inside a new or empty folder, whose contents move up at the end."""
    with write_errors(folder):
        is_new = not os.path.lexists(folder)
        if not is_new and (not folder.is_dir() or any(folder.iterdir())):
            raise ConflictError(
                f"{shorten(folder)} is already there and is no empty folder, so nothing was "
                "written. Name a new folder."
            )
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = folder / ".unfinished"
        draft.mkdir(mode=0o700)
        try:
            with contextlib.suppress(OSError):  # Memory sticks have no permissions.
                folder.chmod(0o700)
            yield draft
            for path in sorted(draft.iterdir()):
                replace_file(path, folder / path.name)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            if is_new and not any(folder.iterdir()):
                folder.rmdir()


def write_new(path: Path, chunks: Iterable[bytes], *, durable: bool = True) -> None:
    """Write a private file, never over another. `durable` waits until it is on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.writelines(chunks)
        if durable:
            file.flush()
            os.fsync(file.fileno())
