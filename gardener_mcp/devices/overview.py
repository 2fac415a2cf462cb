"""Who takes part, and what needs attention, from what the last round recorded.

It opens no file of the shared folder, writes nothing, and loads neither cryptography nor pydantic.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta

from gardener_mcp.base import clock
from gardener_mcp.base.paths import shorten
from gardener_mcp.context import Context
from gardener_mcp.describe import count
from gardener_mcp.devices import arrivals, membership, names, ranges
from gardener_mcp.devices.folder import listing
from gardener_mcp.devices.membership import Membership
from gardener_mcp.errors import ConfigError, SourceError
from gardener_mcp.results import Device, Devices, SetAside
from gardener_mcp.store.tables import sharing
from gardener_mcp.store.tables.sharing import FileState, Peer, SeenFile

_MOST_NAMED = 3
_NOTABLE_DELAY = timedelta(hours=1)
_UPGRADE = "Upgrade gardener-mcp here, and it will be read."
_NEXT_STEPS = {
    FileState.NEWER: _UPGRADE,
    FileState.HELD: _UPGRADE,
    FileState.WAITS: _UPGRADE,
    FileState.OTHER_KEY: "If a device ran `init` here, have it leave and join; then delete these.",
    FileState.UNREADABLE: "Check its permissions, and have your sync program keep it on this disk.",
    FileState.DAMAGED: (
        "Your sync program may still be carrying it. If not, delete it: its device makes it anew."
    ),
}


def overview(context: Context) -> Devices:
    """For a store that does not share, this costs one look at the disk, and `folder` is None."""
    store = context.store
    try:
        if (member := membership.current(store.data_dir)) is None:
            return Devices()
        membership.read_key(store.data_dir)
    except ConfigError as error:
        return Devices(problems=(str(error),))
    with store.user.read():
        peers, files = sharing.peers(store), sharing.seen_files(store)
        refusals = sharing.refusals(store)
    found, untaken = [], 0
    try:
        untaken = arrivals.untaken(context, listing.list_in_time(member.folder))
    except SourceError as error:
        found.append(str(error))
        # Nobody can mend or delete a file in a folder that is away or empty.
        files = {path: file._replace(reason="") for path, file in files.items()}
    found += problems(member, peers, files)
    return Devices(
        folder=str(member.folder),
        devices=_devices(member, peers, files),
        set_aside=tuple(SetAside(path=f.path, reason=f.reason) for f in _set_aside(files)),
        untaken=untaken,
        problems=tuple(found),
        notices=tuple(left_out(peers[sender].name, reason) for sender, reason in refusals),
    )


def lost_key(context: Context) -> str | None:
    """For a store that does not share: what to say if it did, and never left."""
    if not (context.store.exists and sharing.peers(context.store)):
        return None
    return (
        "This store once shared, but has no key, as after a restore from a backup. Run "
        "`gardener-mcp devices join FOLDER`, and it takes part as a new device."
    )


def how_to_start(context: Context) -> str:
    """What to tell the owner of a store that does not share."""
    return lost_key(context) or (
        "This device does not share. Run `gardener-mcp devices init FOLDER` on your first device, "
        "and `gardener-mcp devices join FOLDER` on the others."
    )


def left_out(sender: str, reason: str) -> str:
    return f"Left out of what {sender} sent: {reason}"


def came_late(device: Device) -> bool:
    """Whether its latest file was long on its way, or its clock is wrong."""
    if device.is_this or not (device.last_heard and device.last_wrote):
        return False
    delay = clock.from_stamp(device.last_heard) - clock.from_stamp(device.last_wrote)
    return abs(delay) > _NOTABLE_DELAY


def _devices(
    member: Membership, peers: Mapping[str, Peer], files: Mapping[str, SeenFile]
) -> tuple[Device, ...]:
    me = peers.get(member.id, Peer(member.id, member.name, member.joined))
    everyone = list({**peers, me.id: me._replace(name=member.name, has_left=False)}.values())
    shown = names.apart(everyone)
    devices = [_device(peer, shown[peer.id], peer.id == me.id, files) for peer in everyone]
    return tuple(sorted(devices, key=lambda item: (not item.is_this, item.has_left, item.name)))


def _device(peer: Peer, name: str, is_this: bool, files: Mapping[str, SeenFile]) -> Device:
    own = {file.id: file for file in files.values() if file.device == peer.id}.values()
    present = [(file.first, file.last) for file in own]
    return Device(
        name=name,
        id=peer.id,
        is_this=is_this,
        has_left=peer.has_left,
        last_heard=peer.heard,
        last_wrote=peer.wrote,
        missing=() if is_this else ranges.gaps([*peer.taken, *present], peer.last),
        waiting=0 if is_this else sum(file.state != FileState.DONE for file in own),
        uncleansed=sum(file.holds_erased for file in own),
    )


def _set_aside(files: Mapping[str, SeenFile]) -> list[SeenFile]:
    return [file for _, file in sorted(files.items()) if file.reason]


def problems(
    member: Membership, peers: Mapping[str, Peer], files: Mapping[str, SeenFile]
) -> list[str]:
    """What needs attention, each with its next step."""
    devices = _devices(member, peers, files)
    found = [line for device in devices for line in _of_device(device, files)]
    alike = defaultdict(list)
    for file in _set_aside(files):
        alike[file.reason, _NEXT_STEPS[file.state]].append(shorten(member.folder / file.path))
    for (reason, next_step), paths in alike.items():
        others = f" So it is with {count(len(paths) - 1, 'more file')}." if paths[1:] else ""
        found.append(f"Set aside: {paths[0]} {reason}. {next_step}{others}")
    return found


def _of_device(device: Device, files: Mapping[str, SeenFile]) -> Iterator[str]:
    name = device.name
    if device.missing:
        yield (
            f"Missing from {name}: {_numbers(device.missing)}. That holds up no other file. If "
            f"this stays, check your sync program, and run `gardener-mcp devices sync` on {name}."
        )
    if any(file.device == device.id and file.state == FileState.WAITS for file in files.values()):
        yield (
            f"Some of {name}'s work builds on something that has not come yet. It is taken in "
            "as soon as that has."
        )
    if device.uncleansed:
        yield (
            f"What was purged is still in {count(device.uncleansed, 'file')} of "
            f"{name}. It goes when {name} learns of the purge. If it never will, start afresh in a "
            "new folder."
        )


def _numbers(missing: Sequence[ranges.Range]) -> str:
    spans = [f"{first}" if first == last else f"{first} to {last}" for first, last in missing]
    noun = "file" if len(missing) == 1 and missing[0][0] == missing[0][1] else "files"
    more = " and more" if len(spans) > _MOST_NAMED else ""
    return f"{noun} {', '.join(spans[:_MOST_NAMED])}{more}"
