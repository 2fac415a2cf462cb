"""Stored files on their way between devices, in pieces of one chunk each."""

from collections.abc import Iterator

from gardener_mcp.store.db.failures import translated
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import blobs
from gardener_mcp.store.tables.blobs import CHUNK_BYTES, Blob


def count_for(size: int) -> int:
    """How many pieces a file has. An empty one has one."""
    return max(-(-size // CHUNK_BYTES), 1)


def unsent(store: Store, most_bytes: int) -> list[Blob]:
    """The files up to this size of which the folder lacks a piece."""
    sent = "(SELECT count(*) FROM sent_pieces s WHERE s.sha256 = b.sha256)"
    rows = store.user.rows(
        "SELECT sha256, size, external FROM blobs b "
        f"WHERE size <= ? AND {sent} * {CHUNK_BYTES} < max(size, 1)",
        (most_bytes,),
    )
    return list(map(Blob._make, rows))


def unsent_of(store: Store, blob: Blob) -> Iterator[tuple[int, bytes]]:
    """A file's unsent pieces with their positions. No file or transaction stays open."""
    rows = store.user.rows("SELECT position FROM sent_pieces WHERE sha256 = ?", (blob.sha256,))
    for position in sorted(set(range(count_for(blob.size))) - {sent for (sent,) in rows}):
        with store.user.read():
            if blobs.find(store, blob.sha256) is None:
                return  # It was purged meanwhile.
            piece = _read(store, blob, position)
        yield position, piece


def _read(store: Store, blob: Blob, position: int) -> bytes:
    if not blob.external:
        sql = "SELECT bytes FROM blob_chunks WHERE sha256 = ? AND position = ?"
        return b"".join(chunk for (chunk,) in store.user.rows(sql, (blob.sha256, position)))
    with translated(store.data_dir), blobs.external_path(store, blob.sha256).open("rb") as file:
        file.seek(position * CHUNK_BYTES)
        return file.read(CHUNK_BYTES)


def mark_sent(store: Store, sha256: str, positions: range) -> None:
    with store.user.write() as connection:
        connection.executemany(
            "INSERT OR IGNORE INTO sent_pieces SELECT sha256, ?2 FROM blobs WHERE sha256 = ?1",
            [(sha256, position) for position in positions],
        )


def mark_unsent(store: Store, sha256: str | None = None) -> None:
    """Count one file as unsent, or all."""
    store.user.execute("DELETE FROM sent_pieces WHERE ?1 IS NULL OR sha256 = ?1", (sha256,))


def add_arrived(store: Store, sha256: str, position: int, piece: bytes) -> int:
    """Keep a piece until its file is whole. Returns how many of its pieces are here."""
    with store.user.write() as connection:
        connection.execute(
            "REPLACE INTO arrived_pieces VALUES (?, ?, ?)", (sha256, position, piece)
        )
        sql = "SELECT count(*) FROM arrived_pieces WHERE sha256 = ?"
        return int(connection.execute(sql, (sha256,)).get)


def arrived(store: Store, sha256: str) -> Iterator[bytes]:
    sql = "SELECT bytes FROM arrived_pieces WHERE sha256 = ? AND position = ?"
    position = 0
    while rows := store.user.rows(sql, (sha256, position)):
        yield rows[0][0]
        position += 1


def drop_arrived(store: Store, sha256: str | None = None) -> None:
    """Delete the pieces of one file that is not whole, or of all."""
    store.user.execute("DELETE FROM arrived_pieces WHERE ?1 IS NULL OR sha256 = ?1", (sha256,))
