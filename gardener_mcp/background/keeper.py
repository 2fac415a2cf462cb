"""Each server offers to host the worker. One holds the lock; if it dies, another takes over."""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Iterator

from gardener_mcp.base.processes import kill_group, own_group
from gardener_mcp.context import Context
from gardener_mcp.errors import StoreError
from gardener_mcp.store.db import schema
from gardener_mcp.store.tables import sources

_TICK_SECONDS = 0.5
# A server of an older format may still run. Its worker cannot write, and must not keep ours out.
_LOCK = f"keeper-{schema.USER.version}-{schema.OBSERVED.version}"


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
        stop.set()
        thread.join(1)


def _offer(context: Context, stop: threading.Event) -> None:
    with contextlib.suppress(StoreError, OSError):  # The tools report a broken store.
        context.store.upgrade()
    while not stop.wait(_TICK_SECONDS):
        with contextlib.suppress(StoreError, OSError):
            if _has_work(context) and (lock := context.store.lock(_LOCK)).acquire():
                try:
                    _host_worker(context, stop)
                finally:
                    lock.release()


def _has_work(context: Context) -> bool:
    places = context.places
    return context.store.follows_sources and bool(
        sources.definitions(context.store)
        or places.home.is_dir()
        or (places.data_dir / "semantic").is_dir()
    )


def _host_worker(context: Context, stop: threading.Event) -> None:
    # The worker ends when its stdin closes, so it cannot outlive even a killed server.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "gardener_mcp.background.worker"],
        env=os.environ | context.places.environment(),
        cwd=context.places.data_dir,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        **own_group(),
    ) as worker:
        while worker.poll() is None and not stop.wait(_TICK_SECONDS):
            pass
        kill_group(worker.pid)
