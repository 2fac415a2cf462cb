"""The exact bytes of absorbed files, stored once by their SHA-256 and always streamed."""

import contextlib
import hashlib
import os
import re
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from gardener_mcp.base.atomic import replace_file
from gardener_mcp.errors import StoreError
from gardener_mcp.store.db.failures import translated
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import written
from gardener_mcp.store.tables.rows import to_json

CHUNK_BYTES = 1 << 20
_STAGING = "staging"
_HASH = "[0-9a-f]{64}"
_ERASURES = "file_erasures"
# In the words of the indexes on attachments, so that no other entry is read.
_HELD = " UNION ALL ".join(
    f"SELECT name, json_extract(attachment, '$.sha256') AS hash FROM {table} "
    "WHERE attachment IS NOT NULL AND hash IS NOT NULL"
    for table in ("everything", "revisions", "trash")
)
_REFERENCED = f"SELECT DISTINCT hash FROM ({_HELD})"


class Blob(NamedTuple):
    sha256: str
    size: int
    external: bool
    """Whether its bytes are a file in `blobs/` rather than rows of `user.db`."""


class Staged(NamedTuple):
    """A private copy that cannot change any more, and is not yet part of the store."""

    path: Path
    sha256: str
    size: int


class DamagedBlobError(StoreError):
    def __init__(self, sha256: str, fault: str) -> None:
        super().__init__(
            f"The stored bytes of this file ({sha256[:12]}) are {fault}. "
            "Absorb the original again, or restore a backup."
        )


def chunks_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, CHUNK_BYTES), b"")


def folder(store: Store) -> Path:
    return store.data_dir / "blobs"


def external_path(store: Store, sha256: str) -> Path:
    """Where the bytes lie if they are not in `user.db`."""
    # The hash may come from an imported file, and must not lead out of the folder.
    if not re.fullmatch(_HASH, sha256):
        raise DamagedBlobError(sha256, "missing")
    return folder(store) / sha256


@contextlib.contextmanager
def stage(store: Store, chunks: Iterable[bytes]) -> Iterator[Staged]:
    """Copy bytes to the store's disk, without holding up writers. `keep` makes them stay."""
    store.user.open()
    store.presence.announce()
    path = store.data_dir / _STAGING / f"{store.presence.id}-{os.urandom(8).hex()}"
    digest, size = hashlib.sha256(), 0
    with translated(store.data_dir):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        _sweep_staging(store)
        path.touch(mode=0o600, exist_ok=False)
    try:
        # An error in reading `chunks` is the source's, and must not be blamed on the store.
        for chunk in chunks:
            with translated(store.data_dir), path.open("ab") as copy:
                size += copy.write(chunk)
            digest.update(chunk)
        yield Staged(path, digest.hexdigest(), size)
    finally:
        path.unlink(missing_ok=True)
        with contextlib.suppress(StoreError):  # A later sweep tries again.
            _settle_arrival(store, _arrival_mark(path, digest.hexdigest()))


def keep(store: Store, staged: Staged, inline_bytes: float) -> Blob:
    """Make staged bytes durable, or mend a damaged copy of them.

    Call it in the transaction that saves the entry, so that no purge comes in between.
    """
    with store.user.write() as connection, translated(store.data_dir):
        if (known := find(store, staged.sha256)) and is_intact(store, staged.sha256):
            return known
        blob = Blob(staged.sha256, staged.size, staged.size > inline_bytes)
        connection.execute("DELETE FROM blobs WHERE sha256 = ?", (blob.sha256,))
        connection.execute("INSERT INTO blobs VALUES (?, ?, ?)", blob)
        if blob.external:
            _arrival_mark(staged.path, blob.sha256).touch(mode=0o600)
            _move_durably(staged.path, external_path(store, blob.sha256))
        else:
            with staged.path.open("rb") as copy:
                connection.executemany(
                    "INSERT INTO blob_chunks VALUES (?, ?, ?)",
                    ((blob.sha256, *numbered) for numbered in enumerate(chunks_of(copy))),
                )
    return blob


def find(store: Store, sha256: str) -> Blob | None:
    rows = store.user.rows("SELECT size, external FROM blobs WHERE sha256 = ?", (sha256,))
    return Blob(sha256, rows[0][0], bool(rows[0][1])) if rows else None


def referenced(store: Store) -> list[str]:
    """The hashes that entries, revisions and the trash refer to."""
    return [sha256 for (sha256,) in store.user.rows(_REFERENCED)]


def expected(store: Store) -> list[str]:
    """Those of `referenced` whose bytes should be here, and not only on another device."""
    return [sha256 for sha256 in referenced(store) if device_with(store, sha256) is None]


def holders(store: Store, sha256: str) -> list[str]:
    """The names of the entries that hold these bytes, now or in their history."""
    sql = f"SELECT DISTINCT name FROM ({_HELD}) WHERE hash = ? ORDER BY name"
    return [name for (name,) in store.user.rows(sql, (sha256,))]


def projects_holding(store: Store, sha256: str) -> list[str | None]:
    """The projects of the entries that hold these bytes."""
    sql = " UNION ".join(
        f"SELECT project FROM {table} WHERE name IN (SELECT value FROM json_each(?1))"
        for table in ("everything", "trash")
    )
    return [project for (project,) in store.user.rows(sql, (to_json(holders(store, sha256)),))]


def device_with(store: Store, sha256: str) -> str | None:
    """The device that absorbed these bytes, if they have never been here. That is no damage."""
    if find(store, sha256):
        return None
    for name in holders(store, sha256):
        trashed = written.in_trash(store.user, name)
        latest = trashed.entry if trashed else written.get(store.user, name)
        for entry in [*reversed(written.revisions(store.user, name)), latest]:
            if entry and entry.device and entry.attachment and entry.attachment.sha256 == sha256:
                return entry.device
    return None


def erasures(store: Store) -> int:
    """A number that rises whenever stored bytes are erased."""
    return int(store.user.get_property(_ERASURES) or 0)


def sharers(store: Store, names: Collection[str]) -> list[str]:
    """The other entries that hold any of these entries' bytes."""
    sql = (
        f"WITH held AS ({_HELD}), given AS (SELECT value FROM json_each(?)) "
        "SELECT DISTINCT name FROM held WHERE name NOT IN given "
        "AND hash IN (SELECT hash FROM held WHERE name IN given) ORDER BY name"
    )
    return [name for (name,) in store.user.rows(sql, (to_json(list(names)),))]


def read(store: Store, sha256: str) -> Iterator[bytes]:
    """The bytes in chunks. Raises after the last one if they are not the right ones."""
    blob = find(store, sha256)
    if blob is None:
        raise DamagedBlobError(sha256, "missing")
    digest = hashlib.sha256()
    for chunk in _read_file(store, sha256) if blob.external else _read_rows(store, sha256):
        digest.update(chunk)
        yield chunk
    if digest.hexdigest() != sha256:
        raise DamagedBlobError(sha256, "damaged")


def is_intact(store: Store, sha256: str) -> bool:
    """Whether the bytes are all there, and have this hash."""
    try:
        for _ in read(store, sha256):
            pass
    except DamagedBlobError:
        return False
    return True


def delete_unreferenced(store: Store) -> int:
    """Erase the bytes that nothing refers to, and return how many files' worth.

    Call it outside any transaction: a rollback could not bring a deleted file back. Files go
    before the commit, so that after a kill their rows still say what is left to erase.
    """
    with store.user.write(), translated(store.data_dir):
        deleted = store.user.execute(
            f"DELETE FROM blobs WHERE sha256 NOT IN ({_REFERENCED}) RETURNING sha256"
        )
        for (sha256,) in deleted:
            external_path(store, sha256).unlink(missing_ok=True)
        store.user.execute(f"DELETE FROM arrived_pieces WHERE sha256 NOT IN ({_REFERENCED})")
        if deleted:
            store.user.set_property(_ERASURES, erasures(store) + 1)
        _sweep_staging(store)
    return len(deleted)


def strays(store: Store) -> list[str]:
    """The files in `blobs/` that have no row. Each may be an only copy, if `user.db` was lost."""
    files = folder(store).glob("[0-9a-f]" * 64)
    return sorted(path.name for path in files if find(store, path.name) is None)


def _read_rows(store: Store, sha256: str) -> Iterator[bytes]:
    # One query a chunk, so that a slow consumer holds no transaction open.
    sql = "SELECT bytes FROM blob_chunks WHERE sha256 = ? AND position = ?"
    position = 0
    while rows := store.user.rows(sql, (sha256, position)):
        yield rows[0][0]
        position += 1


def _read_file(store: Store, sha256: str) -> Iterator[bytes]:
    try:
        with external_path(store, sha256).open("rb") as file:
            yield from chunks_of(file)
    except OSError as error:
        raise DamagedBlobError(sha256, f"not readable in blobs/ ({error.strerror})") from error


def _move_durably(source: Path, target: Path) -> None:
    target.parent.mkdir(mode=0o700, exist_ok=True)
    _flush(source, os.O_RDWR)
    replace_file(source, target)
    if os.name == "posix":
        for parent in (target.parent, target.parent.parent):
            _flush(parent, os.O_RDONLY)


def _flush(path: Path, flags: int) -> None:
    # On macOS the commit that follows empties the drive's own cache as well.
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _arrival_mark(staged: Path, sha256: str) -> Path:
    """The mark of a file on its way in. It tells a row never committed from one lost later."""
    return staged.with_suffix(f".{sha256}")


def _settle_arrival(store: Store, mark: Path) -> None:
    """Remove the mark, and the file too if its row was never committed."""
    if mark.exists():
        with store.user.write(), translated(store.data_dir):
            if find(store, mark.suffix[1:]) is None:
                external_path(store, mark.suffix[1:]).unlink(missing_ok=True)
            mark.unlink(missing_ok=True)


def _sweep_staging(store: Store) -> None:
    """Remove the copies of processes that were killed."""
    for path in (store.data_dir / _STAGING).glob("*-*"):
        process = path.name.partition("-")[0]
        if process != store.presence.id and not store.presence.is_alive(process):
            if re.fullmatch(rf"\.{_HASH}", path.suffix):
                _settle_arrival(store, path)
            path.unlink(missing_ok=True)
