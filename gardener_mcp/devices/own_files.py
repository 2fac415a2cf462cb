"""This device's files: writing one safely, and knowing them from a copy's."""

import secrets
from collections.abc import Mapping, Sequence

from gardener_mcp.base.paths import shorten
from gardener_mcp.devices import ranges, surveying
from gardener_mcp.devices.folder import envelope, listing
from gardener_mcp.devices.folder.envelope import Header, Known, Letter, Manifest, Packed
from gardener_mcp.devices.visit import Visit, tag_of
from gardener_mcp.store.tables import sharing
from gardener_mcp.store.tables.sharing import FileState, OwnFile, OwnState, SeenFile

FULL_BYTES = 8_000_000
"""A file takes no more parcels past this size, expanded. That bounds a round's memory."""
_BYTES_TO_LIST_A_PARCEL = 64
_BYTES_OF_A_MANIFEST = 512
_SPOILT = (FileState.DAMAGED, FileState.OTHER_KEY)


def size_of(parcel: Packed) -> int:
    return len(parcel.content) + _BYTES_TO_LIST_A_PARCEL


def live(visit: Visit) -> list[OwnFile]:
    """In the order of their numbers."""
    files = sharing.own_files(visit.store, visit.member.id)
    return [file for file in files if file.state == OwnState.LIVE]


def under_our_id(visit: Visit) -> dict[str, SeenFile]:
    """The sound files in the folder that name this device as their writer, by their ids."""
    return {file.id: file for file in visit.files.values() if file.device == visit.member.id}


def retired_ids(visit: Visit) -> set[str]:
    """Those of our files in the folder that others have replaced."""
    return under_our_id(visit).keys() - {file.id for file in live(visit)}


def has_twin(visit: Visit) -> bool:
    """Whether a file that this store did not write bears our id, or others have heard of one."""
    if visit.me.last > sharing.last_number(visit.store, visit.member.id):
        return True
    in_use = {file.id for file in sharing.own_files(visit.store, visit.member.id)}
    others = (file for file in under_our_id(visit).values() if file.id not in in_use)
    return any(not sharing.wrote(visit.store, file) for file in others)


def settle_after_kill(visit: Visit) -> None:
    """Finish the record of a file that was being written, or strike it if there is no file."""
    for file in sharing.own_files(visit.store, visit.member.id):
        if file.state != OwnState.BEGUN:
            continue
        listing.remove_draft(visit.member.folder, visit.member.id)
        if file.id in under_our_id(visit):
            _put_in_use(visit, file)
        else:
            retire(visit, [file])


def lost(visit: Visit) -> list[OwnFile]:
    """Our files that have vanished from the folder, or are damaged there."""
    there = under_our_id(visit).keys() | visit.in_the_cloud
    unreadable = {path for path, file in visit.files.items() if file.state == FileState.UNREADABLE}
    absent = (file for file in live(visit) if file.id not in there)
    return [file for file in absent if listing.path_for(_header(file)) not in unreadable]


def retire(visit: Visit, files: Sequence[OwnFile]) -> None:
    with visit.store.user.write():
        for file in files:
            sharing.save_own(visit.store, file._replace(state=OwnState.RETIRED))


def remove_retired(visit: Visit) -> None:
    """Delete our files that others replace, with their conflict copies and cut remains."""
    in_use = {file.id for file in live(visit)}
    for path, file in list(visit.files.items()):
        is_replaced = file.device == visit.member.id and file.id not in in_use
        is_remains = file.state in _SPOILT and _is_named_as_ours(visit, path)
        if is_replaced or is_remains:
            try:
                (visit.member.folder / path).unlink(missing_ok=True)
            except PermissionError as error:  # On Windows, the carrier may have it open.
                visit.problems.append(
                    f"{shorten(error.filename)} is replaced, but cannot be deleted "
                    f"({error.strerror}). The next round tries again."
                )
            else:
                visit.drop_file(path)


def _is_named_as_ours(visit: Visit, path: str) -> bool:
    file_id = listing.id_in(path)
    return file_id is not None and sharing.is_own_id(visit.store, visit.member.id, file_id)


def write(
    visit: Visit,
    parcels: Sequence[Packed],
    marks: Mapping[str, str | None],
    *,
    covering: ranges.Range | None = None,
    is_leaving: bool = False,
) -> SeenFile:
    """Write a file under the next number, or one that replaces those with the numbers given.

    `marks` has the erasure marks of the time at which the parcels were made or sifted.
    """
    store, device = visit.store, visit.member.id
    first, last = covering or (visit.me.last + 1,) * 2
    serial = max(sharing.last_serial(store, device) + 1, last)
    size = _BYTES_OF_A_MANIFEST + sum(map(size_of, parcels))
    own = OwnFile(device, serial, secrets.token_hex(16), first, last, size)
    header, manifest = _header(own), _manifest(visit, is_leaving)
    sealed = envelope.seal(Letter(header, manifest, parcels), visit.key)
    # The record comes first, or after a kill the file would pass for a copy's.
    sharing.save_own(store, own)
    path = listing.put_file(visit.member.folder, header, sealed)
    signature = listing.signature(visit.member.folder / path)
    marks = {parcel.cargo: marks.get(parcel.cargo) for parcel in parcels}
    file = SeenFile(path, signature, FileState.DONE, marks=marks, **header._asdict())
    with store.user.write():
        _put_in_use(visit, own)
        visit.save_file(file)
        surveying.hear(visit, header, manifest)
    return file


def give_receipts(visit: Visit, file: SeenFile, parcels: Sequence[Packed]) -> None:
    """Note that the store has what our file holds. Without that, a round takes the file in."""
    for database in visit.databases_of(file.marks):
        own = (item for item in parcels if visit.databases_of([item.cargo]) == [database])
        tags = [tag_of(parcel) for parcel in own]
        sharing.add_receipts(database, [*tags, tag_of(file)])


def _put_in_use(visit: Visit, new: OwnFile) -> None:
    with visit.store.user.write():
        retire(visit, [old for old in live(visit) if new.first <= old.first <= new.last])
        sharing.save_own(visit.store, new._replace(state=OwnState.LIVE))


def _header(file: OwnFile) -> Header:
    return Header(file.device, file.id, file.serial, file.first, file.last)


def _manifest(visit: Visit, is_leaving: bool) -> Manifest:
    member = visit.member
    knows = [
        Known(id=peer.id, name=peer.name, joined=peer.joined, last=peer.last)
        for peer in visit.peers.values()
        if peer.id != member.id
    ]
    now = visit.context.stamp()
    return Manifest(name=member.name, joined=member.joined, wrote=now, left=is_leaving, knows=knows)
