"""The worker process: indexes, syncs, tends kept files, embeds and shares until stdin closes."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable
from functools import partial

from gardener_mcp.background import office
from gardener_mcp.background.following import SourceFollower
from gardener_mcp.background.vitals import Job, Vitals
from gardener_mcp.base import garbage
from gardener_mcp.base.processes import kill_group, lead_group, take_stdin, wait_for_end
from gardener_mcp.context import Caller, Context, make_context
from gardener_mcp.files.kept import watching
from gardener_mcp.files.rereading import reread
from gardener_mcp.files.watch import keep_in_sync
from gardener_mcp.search import semantic
from gardener_mcp.sources import liveness

_PAUSE_SECONDS = 2
_REREADING_PAUSE_SECONDS = 60
_READING_PATIENCE_SECONDS = 30
_SHARING_PATIENCE_SECONDS = 40
_PATIENCE_SECONDS = 300
"""For the jobs that may spend minutes on one document, or on loading a model."""


def _forever(job: Job, step: Callable[[], object], pause: float) -> None:
    while True:
        time.sleep(pause if job.attempt(job.name, step) else _PAUSE_SECONDS)


def _share(context: Context, job: Job) -> None:
    """Share for as long as the store does. One that does not loads none of that code."""
    while True:
        if context.places.shares:
            from gardener_mcp.background.sharing import Sharer

            with contextlib.closing(Sharer(context, job)) as sharer:
                while context.places.shares:
                    if not job.attempt(job.name, sharer.step):
                        time.sleep(_PAUSE_SECONDS)
            job.failures.clear()
        job.show_life()
        time.sleep(_PAUSE_SECONDS)


def _start(target: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=target, args=arguments, daemon=True).start()


def main(worker: str) -> None:
    lead_group()
    lifeline = take_stdin()
    garbage.collect_seldom()
    if sys.platform != "win32":
        os.nice(5)
    context = make_context(Caller(author="sync", is_owner=True))
    vitals = Vitals(context.places.data_dir, worker)
    reading = Job("Following the sources", _READING_PATIENCE_SECONDS)
    syncing = Job("Syncing the garden", _PATIENCE_SECONDS)
    tending = Job("Tending the kept files", _PATIENCE_SECONDS)
    embedding = Job("Embedding", _PATIENCE_SECONDS)
    rereading = Job("Reading documents again", _PATIENCE_SECONDS)
    sharing = Job("Sharing", _SHARING_PATIENCE_SECONDS)
    follower = SourceFollower(context, reading, vitals.note_reading)
    _start(_forever, reading, follower.step, 0)
    _start(_forever, syncing, partial(keep_in_sync, context, syncing), _PAUSE_SECONDS)
    _start(_forever, tending, watching.Tender(context, tending).step, watching.PAUSE_SECONDS)
    _start(_forever, embedding, partial(semantic.catch_up, context, embedding), _PAUSE_SECONDS)
    _start(_forever, rereading, partial(reread, context, rereading), _REREADING_PAUSE_SECONDS)
    _start(_share, context, sharing)
    orphaned = threading.Event()

    def wait_for_server() -> None:
        wait_for_end(lifeline)
        orphaned.set()

    _start(wait_for_server)
    jobs = (reading, syncing, tending, embedding, rereading)
    while vitals.beat(jobs, follower.vouchers, sharing):
        if orphaned.wait(liveness.BEAT_SECONDS):
            vitals.close()
            with contextlib.suppress(OSError):
                office.retire(context.places.data_dir, worker)
            if context.places.shares:
                from gardener_mcp.background.errand import send_last_work

                send_last_work(context)
            break
    # Every step commits atomically, so the jobs need not finish first.
    kill_group(os.getpid())
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
