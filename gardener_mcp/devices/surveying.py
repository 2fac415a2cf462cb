"""The first step of a round: learning which files are in the folder, and who wrote them."""

from gardener_mcp.base.paths import shorten
from gardener_mcp.devices.folder import envelope, listing
from gardener_mcp.devices.folder.envelope import Header, Manifest
from gardener_mcp.devices.visit import Visit
from gardener_mcp.errors import SourceError
from gardener_mcp.store.tables.sharing import FileState, Peer, SeenFile

_STATES = {envelope.NewerError: FileState.NEWER, envelope.OtherKeyError: FileState.OTHER_KEY}


def survey(visit: Visit, found: listing.Listing) -> None:
    """Authenticate and record each file that is new or has changed."""
    visit.in_the_cloud = found.in_the_cloud
    if gone := visit.files.keys() - found.signatures.keys():
        with visit.store.user.write():
            for path in gone:
                visit.drop_file(path)
    due = [item for item in sorted(found.signatures.items()) if _is_due(visit, *item)]
    for done, (path, signature) in enumerate(due):
        visit.progress("checking files", done, len(due))
        before = visit.files.get(path)
        _examine(visit, path, signature)
        if visit.files.get(path) != before:
            visit.check_time()
    if due:
        visit.progress("checking files", len(due), len(due))
    if {file.state for file in visit.files.values()} == {FileState.OTHER_KEY}:
        raise SourceError(
            f"All files in {shorten(visit.member.folder)} were sealed with another key. "
            f"{listing.NOTHING_LOST} To use that key, run `gardener-mcp devices leave`, "
            "and join again."
        )


def _is_due(visit: Visit, path: str, signature: str) -> bool:
    file = visit.files.get(path)
    if file is None or file.signature != signature or file.state == FileState.UNREADABLE:
        return True
    return not file.id and file.release != visit.release


def _examine(visit: Visit, path: str, signature: str) -> None:
    try:
        header, manifest, parcels = envelope.unseal(visit.member.folder / path, visit.key)
    except FileNotFoundError:
        visit.drop_file(path)
    except OSError as error:
        reason = f"cannot be read ({error.strerror})"
        visit.save_file(SeenFile(path, signature, FileState.UNREADABLE, reason))
    except envelope.UnopenedError as error:
        state = _STATES.get(type(error), FileState.DAMAGED)
        visit.save_file(SeenFile(path, signature, state, str(error), visit.release))
    else:
        file = SeenFile(path, signature, FileState.NEW, **header._asdict())
        with visit.store.user.write():
            visit.save_file(file._replace(marks=dict.fromkeys(item.cargo for item in parcels)))
            hear(visit, header, manifest)


def hear(visit: Visit, header: Header, manifest: Manifest) -> None:
    """Note what a file tells of its writer and of the others."""
    peer = visit.peers.get(header.device, Peer(header.device, manifest.name, manifest.joined))
    if header.serial > peer.serial:
        peer = peer._replace(name=manifest.name, joined=manifest.joined, has_left=manifest.left)
        peer = peer._replace(serial=header.serial, wrote=manifest.wrote)
        peer = peer._replace(heard=visit.context.stamp())
    visit.save_peer(peer._replace(last=max(peer.last, header.last)))
    for known in manifest.knows:
        other = visit.peers.get(known.id, Peer(known.id, known.name, known.joined))
        visit.save_peer(other._replace(last=max(other.last, known.last)))
