"""Handing the parcels that have come to their cargoes, each once."""

from collections import defaultdict
from collections.abc import Iterable

from gardener_mcp.devices import overview, ranges
from gardener_mcp.devices.folder.envelope import Letter, Packed
from gardener_mcp.devices.visit import OutOfTimeError, Visit, tag_of
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.tables import sharing
from gardener_mcp.store.tables.sharing import FileState, SeenFile

# A database has it from its first parcel until its cargoes have finished, so a kill skips nothing.
_UNFINISHED = "devices_intake_unfinished"
_WAITS = "builds on something that has not come"
_HALTED = "is for a database that is damaged"


def take_in(visit: Visit, ignored_ids: set[str]) -> None:
    """Take in what is new, and then what was waiting for it."""
    usable = [file for file in visit.files.values() if file.id and file.id not in ignored_ids]
    due = _due(visit, usable)
    if not (due or _unfinished(visit)):
        return
    try:
        for done, file in enumerate(due):
            visit.progress("taking in", done, len(due))
            _take_file(visit, file)
            visit.check_time()
        visit.progress("taking in", len(due), len(due))
        _offer_again(visit, [file.path for file in usable])
    except OutOfTimeError:
        _finish(visit)
        raise
    _finish(visit)
    for database in _unfinished(visit):
        database.delete_property(_UNFINISHED)


def _unfinished(visit: Visit) -> list[Database]:
    return [each for each in visit.databases_of(visit.cargoes) if each.get_property(_UNFINISHED)]


def _finish(visit: Visit) -> None:
    unfinished = _unfinished(visit)
    for cargo in visit.cargoes.values():
        if cargo.database in unfinished:
            cargo.finish_intake()


def _in_order(files: Iterable[SeenFile]) -> list[SeenFile]:
    return sorted(files, key=lambda file: (file.first, file.device, -file.serial))


def _due(visit: Visit, files: list[SeenFile]) -> list[SeenFile]:
    """The files that are new, new to a database that was replaced, or new to this release."""
    tags = [tag_of(file) for file in files]
    databases = visit.databases_of({cargo for file in files for cargo in file.marks})
    receipts = {database: sharing.receipts_among(database, tags) for database in databases}

    def is_due(file: SeenFile) -> bool:
        is_judged_anew = file.state != FileState.DONE and file.release != visit.release
        needed_in = visit.databases_of(file.marks)
        return is_judged_anew or any(tag_of(file) not in receipts[db] for db in needed_in)

    return _in_order(filter(is_due, files))


def _offer_again(visit: Visit, paths: list[str]) -> None:
    """Go over the files that wait until a whole pass brings nothing."""
    has_moved = True
    while has_moved:
        has_moved = False
        files = (visit.files[path] for path in paths)
        for file in _in_order(file for file in files if file.state == FileState.WAITS):
            if _take_file(visit, file):
                has_moved = True
                visit.check_time()


def _take_file(visit: Visit, file: SeenFile) -> bool:
    """Offer a file's parcels, and record what came of it. Returns whether anything moved."""
    letter = visit.open(file)
    if letter is None:
        return False
    changes_before = visit.changes
    taken: dict[Database, list[int]] = defaultdict(list)
    try:
        holds = _offer_parcels(visit, letter, taken)
        has_moved = bool(taken) or visit.changes > changes_before
        _record(visit, file, holds)
        for database in visit.databases_of(file.marks):
            taken[database].append(tag_of(file))
    finally:
        for database, tags in taken.items():
            sharing.add_receipts(database, tags)
    visit.files_read += has_moved and file.state != FileState.WAITS
    return has_moved


def _offer_parcels(visit: Visit, letter: Letter, taken: dict[Database, list[int]]) -> list[str]:
    """Offer those without a receipt, adding to `taken`. Returns why some are held back."""
    device = letter.header.device
    sender = visit.names()[device]
    tags = [tag_of(parcel) for parcel in letter.parcels]
    received: set[int] = set()
    for database in visit.databases_of(parcel.cargo for parcel in letter.parcels):
        received |= sharing.receipts_among(database, tags)
    holds = []
    for tag, parcel in zip(tags, letter.parcels, strict=True):
        if tag in received:
            continue
        if hold := _offer(visit, parcel, device, sender):
            holds.append(hold)
        else:
            taken[visit.cargoes[parcel.cargo].database].append(tag)
            visit.check_time()
    return holds


def _offer(visit: Visit, parcel: Packed, device: str, sender: str) -> str | None:
    """Hand one parcel to its cargo. Returns why it is not wholly taken in, if so."""
    if parcel.cargo in visit.halted:
        return _HALTED
    cargo = visit.cargoes.get(parcel.cargo)
    if cargo is None:
        return f"holds a kind of data that this release does not know ({parcel.cargo})"
    if not cargo.database.get_property(_UNFINISHED):
        cargo.database.set_property(_UNFINISHED, 1)
    try:
        intake = cargo.take_in(parcel.content, sender)
    except InvalidInputError:
        # The error may quote the parcel, whose text must not outlast a purge.
        return f"holds data that this release cannot read ({parcel.cargo})"
    visit.changes += intake.changes
    for reason in intake.refused:
        sharing.add_refusal(visit.store, device, reason)
        visit.notices.append(overview.left_out(sender, reason))
    return _WAITS if intake.waits else None


def _record(visit: Visit, file: SeenFile, holds: list[str]) -> None:
    if holds:
        state = FileState.WAITS if _WAITS in holds else FileState.HELD
        reason = next((hold for hold in holds if hold not in (_WAITS, _HALTED)), "")
        visit.save_file(file._replace(state=state, reason=reason, release=visit.release))
        return
    peer = visit.peers[file.device]
    with visit.store.user.write():
        visit.save_file(file._replace(state=FileState.DONE, reason=""))
        visit.save_peer(peer._replace(taken=ranges.joined([*peer.taken, (file.first, file.last)])))
