"""What a device knows of the shared folder: the devices, the files, and what it has taken in."""

import json
from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from gardener_mcp.store.db.database import Database
from gardener_mcp.store.folder import Store

RETIRED_KEPT = 10_000
"""For how many files a device remembers that it wrote them. It takes older ones for its own."""


class Peer(NamedTuple):
    """A device that was heard, or that another has spoken of."""

    id: str
    name: str
    joined: str
    has_left: bool = False
    serial: int = 0
    """Of its latest file that has come."""
    wrote: str | None = None
    """When it wrote that file, by its own clock."""
    heard: str | None = None
    """When that file came, by ours."""
    last: int = 0
    taken: tuple[tuple[int, int], ...] = ()


class FileState(StrEnum):
    NEW = "new"
    DONE = "done"
    WAITS = "waits"
    """A parcel builds on something that has not come."""
    HELD = "held"
    """This release cannot read one of its parcels."""
    NEWER = "newer"
    OTHER_KEY = "other key"
    DAMAGED = "damaged"
    UNREADABLE = "unreadable"
    """The system would not give its bytes. That may pass without any change to the file."""


class SeenFile(NamedTuple):
    """A file in the folder. Only one that was authenticated has an id and what follows it."""

    path: str
    signature: str
    state: FileState
    reason: str = ""
    release: str = ""
    """The release that judged it so."""
    id: str = ""
    device: str = ""
    serial: int = 0
    first: int = 0
    last: int = 0
    marks: Mapping[str, str | None] = {}
    """For each cargo in it, the erasure mark at which it was last sifted."""
    holds_erased: bool = False


class OwnState(StrEnum):
    BEGUN = "begun"
    LIVE = "live"
    RETIRED = "retired"


class OwnFile(NamedTuple):
    """A file that this store wrote, or was about to."""

    device: str
    serial: int
    id: str
    first: int
    last: int
    size: int
    """Of its content, expanded."""
    state: OwnState = OwnState.BEGUN


def _replace(store: Store, table: str, row: tuple[Any, ...]) -> None:
    store.user.execute(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)


def peers(store: Store) -> dict[str, Peer]:
    found = {}
    for row in store.user.rows("SELECT * FROM devices"):
        taken = tuple((first, last) for first, last in json.loads(row[-1]))
        found[row[0]] = Peer(*row)._replace(has_left=bool(row[3]), taken=taken)
    return found


def save_peer(store: Store, peer: Peer) -> None:
    _replace(store, "devices", (*peer[:-1], json.dumps(peer.taken)))


def seen_files(store: Store) -> dict[str, SeenFile]:
    """By their paths inside the folder."""
    rows = (SeenFile(*row) for row in store.user.rows("SELECT * FROM device_files"))
    return {
        row.path: row._replace(state=FileState(row.state), marks=json.loads(str(row.marks)))
        for row in rows
    }


def save_seen(store: Store, file: SeenFile) -> None:
    _replace(store, "device_files", (*file[:-2], json.dumps(file.marks), file.holds_erased))


def drop_seen(store: Store, path: str) -> None:
    store.user.execute("DELETE FROM device_files WHERE path = ?", (path,))


def own_files(store: Store, device: str) -> list[OwnFile]:
    """Those that are not retired, in the order of their numbers."""
    rows = store.user.rows(
        "SELECT * FROM device_own_files INDEXED BY device_own_files_in_use "
        "WHERE device = ? AND state != 'retired' ORDER BY first",
        (device,),
    )
    return [OwnFile(*row)._replace(state=OwnState(row[-1])) for row in rows]


def save_own(store: Store, file: OwnFile) -> None:
    with store.user.write():
        _replace(store, "device_own_files", file)
        store.user.execute(
            "DELETE FROM device_own_files WHERE device = ? AND serial = ? AND state = 'retired'",
            (file.device, file.serial - RETIRED_KEPT),
        )


def last_serial(store: Store, device: str) -> int:
    sql = "SELECT ifnull(max(serial), 0) FROM device_own_files WHERE device = ?"
    return int(store.user.rows(sql, (device,))[0][0])


def last_number(store: Store, device: str) -> int:
    sql = "SELECT ifnull(max(last), 0) FROM device_own_files WHERE device = ?"
    return int(store.user.rows(sql, (device,))[0][0])


def wrote(store: Store, file: SeenFile) -> bool:
    """Whether this store wrote the file, and not a copy of it."""
    sql = "SELECT id FROM device_own_files WHERE device = ? AND serial = ?"
    if rows := store.user.rows(sql, (file.device, file.serial)):
        return bool(rows[0][0] == file.id)
    return file.serial <= last_serial(store, file.device) - RETIRED_KEPT


def is_own_id(store: Store, device: str, file_id: str) -> bool:
    sql = "SELECT 1 FROM device_own_files WHERE device = ? AND id = ?"
    return bool(store.user.rows(sql, (device, file_id)))


def receipts_among(database: Database, tags: Collection[int]) -> set[int]:
    sql = "SELECT tag FROM device_receipts WHERE tag IN (SELECT value FROM json_each(?))"
    return {tag for (tag,) in database.rows(sql, (json.dumps(list(tags)),))}


def add_receipts(database: Database, tags: Iterable[int]) -> None:
    sql = "INSERT OR IGNORE INTO device_receipts SELECT value FROM json_each(?)"
    database.execute(sql, (json.dumps(list(tags)),))


def clear_receipts(database: Database) -> None:
    database.execute("DELETE FROM device_receipts")


def add_debts(
    store: Store, cargo: str, exclusions: Collection[str], digests: Collection[str]
) -> None:
    store.user.execute(
        "INSERT OR IGNORE INTO device_debts "
        "SELECT ?, e.value, d.value FROM json_each(?) e, json_each(?) d",
        (cargo, json.dumps(list(exclusions)), json.dumps(list(digests))),
    )


def debt_causes(store: Store) -> list[tuple[str, str]]:
    """Each cargo that has debts, with each exclusion that they wait for."""
    return store.user.rows("SELECT DISTINCT cargo, exclusion FROM device_debts")


def debts(store: Store, cargo: str, exclusion: str) -> set[str]:
    sql = "SELECT digest FROM device_debts WHERE cargo = ? AND exclusion = ?"
    return {digest for (digest,) in store.user.rows(sql, (cargo, exclusion))}


def drop_debts(store: Store, cargo: str, exclusion: str) -> None:
    sql = "DELETE FROM device_debts WHERE cargo = ? AND exclusion = ?"
    store.user.execute(sql, (cargo, exclusion))


def add_refusal(store: Store, device: str, reason: str) -> None:
    _replace(store, "device_refusals", (device, reason))


def refusals(store: Store) -> list[tuple[str, str]]:
    """Each device from which something was left out, with each reason."""
    return store.user.rows("SELECT device, reason FROM device_refusals")


def forget_folder(store: Store) -> None:
    """Drop what was known of a folder. The list of own files stays, for a return to it."""
    store.user.execute("DELETE FROM devices; DELETE FROM device_files; DELETE FROM device_refusals")
