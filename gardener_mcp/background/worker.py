"""The worker process: indexes sources, syncs the garden and embeds, until its stdin closes."""

import logging
import math
import os
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from gardener_mcp.background.changes import TICK_SECONDS, Changes
from gardener_mcp.base.processes import kill_group, take_stdin, wait_for_end
from gardener_mcp.context import Caller, Context, make_context
from gardener_mcp.errors import GardenerError
from gardener_mcp.files.watch import keep_in_sync
from gardener_mcp.search import semantic
from gardener_mcp.sources.globs import signature_at
from gardener_mcp.sources.refresh import is_behind, refresh_source
from gardener_mcp.store.tables import sources
from gardener_mcp.store.tables.sources import Definition

_log = logging.getLogger("gardener_mcp")
# Sources take turns, so that one long first index does not keep the others stale.
_SLICE_SECONDS = 1.5
_RETRY_SECONDS = 30


@dataclass
class _Watched:
    source: Definition
    looked_at: dict[str, str | None]
    due: float
    """When to read it again even if nothing changed."""

    def has_changed(self) -> bool:
        return any(signature_at(path) != seen for path, seen in self.looked_at.items())


class _SourceKeeper:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._changes = Changes()
        self._watched: dict[str, _Watched] = {}
        self._slices: dict[str, float] = {}

    def step(self) -> None:
        busy = any(item.due <= time.monotonic() for item in self._watched.values())
        look = busy or not self._watched or self._changes.wait()
        definitions = sources.definitions(self._context.store)
        self._watched = {
            source_id: item
            for source_id, item in self._watched.items()
            if definitions.get(source_id) == item.source
        }
        stale = [
            source
            for source in definitions.values()
            if (item := self._watched.get(source.id)) is None
            or item.due <= time.monotonic()
            or (look and item.has_changed())
            or (item.due == math.inf and is_behind(self._context, source))
        ]
        for source in stale:
            self._read(source)
        if stale and all(item.due > time.monotonic() for item in self._watched.values()):
            self._changes.watch(path for item in self._watched.values() for path in item.looked_at)
        if not definitions:
            time.sleep(TICK_SECONDS)

    def _read(self, source: Definition) -> None:
        config = str(self._context.places.config)
        watched = _Watched(
            source, {config: signature_at(config)}, time.monotonic() + _RETRY_SECONDS
        )
        self._watched[source.id] = watched
        seconds = self._slices.get(source.id, _SLICE_SECONDS)
        deadline = time.monotonic() + seconds
        result = refresh_source(self._context, source, deadline, looked_at=watched.looked_at)
        ran_out = not result.complete and time.monotonic() > deadline
        # A tree that takes longer to list than a slice lasts would never get read.
        stuck = ran_out and not result.indexed and len(watched.looked_at) > 1
        if stuck:
            self._slices[source.id] = seconds * 2
        if ran_out:
            watched.due = 0
        elif result.complete and not result.errors:
            watched.due = math.inf


def _forever(step: Callable[[], None], pause: float) -> None:
    """Repeat a step. A failure is logged once, not at every try."""
    last_failure = None
    while True:
        try:
            step()
            last_failure = None
        except Exception as error:
            if repr(error) != last_failure:
                is_bug = not isinstance(error, GardenerError)
                _log.warning("Background work failed: %s", error, exc_info=is_bug)
            last_failure = repr(error)
            time.sleep(2)
        time.sleep(pause)


def main() -> None:
    lifeline = take_stdin()
    if sys.platform != "win32":
        os.nice(5)
    context = make_context(Caller(author="sync", is_owner=True))
    never = threading.Event()
    for step, pause in (
        (_SourceKeeper(context).step, 0),
        (lambda: keep_in_sync(context, never), 2),
        (lambda: semantic.catch_up(context, never), 2),
    ):
        threading.Thread(target=_forever, args=(step, pause), daemon=True).start()
    wait_for_end(lifeline)
    # Every step commits atomically, so there is nothing to finish first.
    kill_group(os.getpid())
    os._exit(0)


if __name__ == "__main__":
    main()
