"""Starting an errand, and waiting a little for it. `errand.py` is the process."""

import contextlib
import os
import sys
import threading
import time

from gardener_mcp.base.paths import shorten
from gardener_mcp.context import Context
from gardener_mcp.devices import arrivals, membership
from gardener_mcp.devices.folder import listing
from gardener_mcp.errors import SourceError
from gardener_mcp.sources import liveness

_WAIT_SECONDS = 4
"""Clients give the hook at a session's start twice as long."""
_LISTING_SECONDS = 1
_LOOK_SECONDS = 0.1
_COMMAND = (sys.executable, "-P", "-m", "gardener_mcp.background.errand")
_MORE_WAITS = (
    "More work from other devices has come than is taken in yet. Try again shortly, or run "
    "`gardener-mcp devices sync`."
)
_NOT_SENT = (
    "This device's latest work is stored, but not yet sent to the others. "
    "`gardener-mcp devices sync` tries again, and says what is wrong."
)


def run(context: Context, seconds: float, *, is_parting: bool = False) -> bool:
    """Start an errand that may outlive this process. False if it fails within these seconds."""
    import subprocess

    from gardener_mcp.base.processes import own_group

    process = subprocess.Popen(
        [*_COMMAND, *(["--parting"] if is_parting else [])],
        env=os.environ | context.places.environment(),
        cwd=context.places.data_dir,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        **own_group(),
    )
    reaper = threading.Thread(target=process.wait, daemon=True)
    reaper.start()
    reaper.join(seconds)
    return not process.returncode


def take_in(context: Context, *, waits: bool) -> str | None:
    """Have new files taken in, if there are any. Returns a notice if the store may be behind."""
    if (member := membership.current(context.places.data_dir)) is None:
        return None
    try:
        found = listing.list_in_time(member.folder, _LISTING_SECONDS)
        if waits and arrivals.untaken(context, found):
            _wait_for_a_round(context, found)
            # Its sender may have folded a file away meanwhile.
            there = listing.list_in_time(member.folder, _LISTING_SECONDS).signatures.items()
            found = found._replace(signatures=dict(found.signatures.items() & there))
    except SourceError:
        return (
            f"Other devices' latest work may be missing: {shorten(member.folder)} cannot be "
            "reached. `gardener-mcp status` has the next step."
        )
    return _MORE_WAITS if arrivals.untaken(context, found) else None


def _wait_for_a_round(context: Context, found: listing.Listing) -> None:
    trouble = liveness.sharing_liveness(context.places.data_dir)
    if trouble and trouble.state != "failing":
        return  # The worker's round will not end soon.
    deadline = time.monotonic() + _WAIT_SECONDS
    lock = context.store.lock(membership.LOCK)
    while lock.is_held():  # That round may be taking in these very files.
        if time.monotonic() > deadline:
            return
        time.sleep(_LOOK_SECONDS)
    if arrivals.untaken(context, found):
        run(context, deadline - time.monotonic())


def send(context: Context) -> str | None:
    """Have what is unsent put into the folder. Returns a notice if that fails."""
    data_dir = context.places.data_dir
    member = membership.latest(data_dir)
    if member is None or liveness.worker_liveness(data_dir).state == "running":
        return None
    with contextlib.suppress(SourceError):
        listing.list_in_time(member.folder, _LISTING_SECONDS)
        if run(context, _WAIT_SECONDS):
            return None
    return _NOT_SENT
