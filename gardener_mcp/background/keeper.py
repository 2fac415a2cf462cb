"""Each server offers to host the worker, and steps in when that has died or stalled.

Stalls are counted in a server's own ticks, so that a machine's sleep or its clock is never one.
"""

import contextlib
import math
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from gardener_mcp.background import catching_up, office
from gardener_mcp.base.processes import kill_group, own_group
from gardener_mcp.context import Context
from gardener_mcp.errors import StoreError
from gardener_mcp.extract.result import READERS_VERSION
from gardener_mcp.sources import liveness
from gardener_mcp.store.tables import documents, sources

_TICK_SECONDS = 0.5
_TICKS_FOR_A_STALL = 30
"""How long a worker that counts as stalled has to come back."""
_TICKS_FOR_THE_HOST = 3
"""Other servers wait so much longer, as only the host can end a worker or tell how it died."""
_COMMAND = (sys.executable, "-P", "-m", "gardener_mcp.background.worker")


@contextlib.contextmanager
def keeping_fresh(context: Context) -> Iterator[None]:
    """While the block runs: upgrade an older store, then offer to host the worker.

    Indexing runs in a process of its own, so that it never holds this one's GIL.
    """
    stop = threading.Event()
    thread = threading.Thread(target=_offer, args=(context, stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        # First, since a client may kill this process at any moment now.
        _send_last_work(context)
        stop.set()
        thread.join(1)


def _send_last_work(context: Context) -> None:
    """Leave an errand behind. If this server is killed instead, its worker does the same."""
    with contextlib.suppress(OSError):
        if catching_up.is_sharing(context):
            from gardener_mcp.background import errands

            errands.run(context, 0, is_parting=True)


def _offer(context: Context, stop: threading.Event) -> None:
    with contextlib.suppress(StoreError, OSError):  # The tools report a broken store.
        context.store.upgrade()
    ticks = 0
    while not stop.wait(_TICK_SECONDS):
        with contextlib.suppress(StoreError, OSError):
            needed = _ticks_until_vacant(context.places.data_dir)
            ticks = 0 if needed == math.inf else ticks + 1
            if ticks > needed and _has_work(context):
                ticks = 0
                _host_worker(context, stop)


def _has_work(context: Context) -> bool:
    places = context.places
    return context.store.follows_sources and bool(
        sources.definitions(context.store)
        or places.shares
        or places.home.is_dir()
        or (places.data_dir / "semantic").is_dir()
        or documents.next_unread(context.store.user, READERS_VERSION)
    )


def _ticks_until_vacant(data_dir: Path) -> float:
    """For how many ticks in a row things must stay as they are before this server steps in."""
    record = liveness.read_record(data_dir)
    if record.worker is None:
        return 0 if record.age >= record.pause else math.inf
    silence = liveness.seconds_of_silence(data_dir, record)
    if silence is not None:
        return (
            _TICKS_FOR_A_STALL + _TICKS_FOR_THE_HOST
            if silence > liveness.STALL_SECONDS
            else math.inf
        )
    has_started = liveness.pulse_path(data_dir, record.worker).exists()
    return _TICKS_FOR_THE_HOST if has_started or record.age > liveness.STALL_SECONDS else math.inf


def _host_worker(context: Context, stop: threading.Event) -> None:
    data_dir = context.places.data_dir
    worker = office.appoint(data_dir)
    cause = None
    try:
        # The worker ends when its stdin closes, so it does not stay even after a killed server.
        with subprocess.Popen(
            [*_COMMAND, worker],
            env=os.environ | context.places.environment(),
            cwd=data_dir,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            **own_group(),
        ) as process:
            try:
                cause = _watch(data_dir, worker, process, stop)
            finally:
                kill_group(process.pid)
    except OSError as error:
        cause = f"The worker could not be started ({error.strerror})"
    if cause:
        office.note_death(data_dir, worker, cause)
    else:
        office.retire(data_dir, worker)


def _watch(
    data_dir: Path, worker: str, process: subprocess.Popen[bytes], stop: threading.Event
) -> str | None:
    """Wait until the worker dies or stalls, and say how. None if this server stops first."""
    silent_ticks = 0
    beat = None
    while not stop.wait(_TICK_SECONDS):
        if (status := process.poll()) is not None:
            return f"The worker ended with status {status}"
        before, beat = beat, liveness.last_beat(data_dir, worker)
        silent_ticks = silent_ticks + 1 if beat == before else 0
        if silent_ticks > liveness.STALL_SECONDS / _TICK_SECONDS + _TICKS_FOR_A_STALL:
            return "The worker stopped answering"
    return None
