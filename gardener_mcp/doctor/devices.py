"""Whether this device can share, and how the others stand."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from gardener_mcp.base.paths import ON_WINDOWS, shorten
from gardener_mcp.context import Context
from gardener_mcp.devices import membership, overview, status
from gardener_mcp.devices.folder import listing
from gardener_mcp.doctor.finding import Finding
from gardener_mcp.errors import ConfigError, SourceError

_NOT_THE_OWNERS = stat.S_IRWXG | stat.S_IRWXO


def check_devices(context: Context) -> Iterator[Finding]:
    """Nothing for a store that never shared, or left. It writes nothing to the shared folder."""
    data_dir = context.places.data_dir
    try:
        if (member := membership.current(data_dir)) is None:
            if notice := overview.lost_key(context):
                yield Finding("note", "Devices", notice)
            return
        yield from _key_file(context.places.key_file)
        membership.read_key(data_dir)
        listing.list_in_time(member.folder)
    except (ConfigError, SourceError) as error:
        said = str(error)
        yield Finding("fault", "Devices", said)
    else:
        said = ""
        yield _folder(member.folder, member.id)
    found = status.standing(context)
    for device in found.devices:
        text = f"{device.name}: {status.device_state(device, context.now())}"
        yield Finding("note" if device.missing else "ok", "Device", text)
    # Each has its next step in it. They are no faults, since most pass once a file has come.
    for line in (*found.problems, *found.notices, *status.next_steps(found)):
        if line != said:
            yield Finding("note", "Devices", line)


def _key_file(path: Path) -> Iterator[Finding]:
    """Windows has no such mode. There the file inherits the rights of the owner's profile."""
    if not ON_WINDOWS and path.stat().st_mode & _NOT_THE_OWNERS:
        text = f"The key file {shorten(path)} is open to other users."
        remedy = (
            f"Run `chmod 600 {shorten(path)}`. If someone may have read it, start afresh with a "
            "new key (docs/how-to/share-between-machines.md)."
        )
        yield Finding("fault", "Devices", text, remedy)


def _folder(folder: Path, device: str) -> Finding:
    own = folder / device if (folder / device).is_dir() else folder
    if os.access(own, os.W_OK | os.X_OK):
        return Finding("ok", "Devices", f"sharing through {shorten(folder)}")
    text = f"{shorten(own)} cannot be written to, so this device's work stays here."
    return Finding("fault", "Devices", text, "Mend its permissions. Nothing is lost meanwhile.")
