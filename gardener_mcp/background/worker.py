"""The worker process: indexes sources, syncs the garden and embeds, until its stdin closes."""

import logging
import math
import os
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from gardener_mcp.base import garbage
from gardener_mcp.base.paths import signature_at
from gardener_mcp.base.processes import kill_group, take_stdin, wait_for_end
from gardener_mcp.base.watching import Pace, Watcher, folders_around
from gardener_mcp.context import Caller, Context, make_context
from gardener_mcp.errors import GardenerError
from gardener_mcp.files.watch import keep_in_sync
from gardener_mcp.search import semantic
from gardener_mcp.sources.refresh import is_behind, refresh_source
from gardener_mcp.store.tables import sources
from gardener_mcp.store.tables.sources import Definition
from gardener_mcp.store.upkeep import segments

_log = logging.getLogger("gardener_mcp")
# Sources take turns, so that one long first index does not keep the others stale.
_SLICE_SECONDS = 1.5
_MERGING_SECONDS = 0.5
_RETRY_SECONDS = 30
_PAUSE_SECONDS = 2
_PACE = Pace(busy=0.6, unwatched=2, idle=30)


@dataclass
class _LastPass:
    """What the worker remembers of its last pass over a source."""

    source: Definition
    looked_at: dict[str, str | None]
    due: float
    """When to read the source again even if nothing changed."""

    @property
    def is_due(self) -> bool:
        return self.due <= time.monotonic()

    def has_changed(self) -> bool:
        return any(signature_at(path) != seen for path, seen in self.looked_at.items())


class _SourceFollower:
    """Reads each source again when its files or the config change."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._config = str(context.places.config)
        self._watcher = Watcher(self._config, _PACE)
        self._passes: dict[str, _LastPass] = {}
        self._slices: dict[str, float] = {}
        self._should_look = True
        self._may_merge = False

    def step(self) -> None:
        """Read the stale sources for a slice each. Then wait for a change, unless work is left."""
        definitions = sources.definitions(self._context.store)
        self._passes = {
            source_id: last
            for source_id, last in self._passes.items()
            if definitions.get(source_id) == last.source
        }
        for source in definitions.values():
            if self._is_stale(source):
                self._should_look = True
                self._read(source)
        if any(last.is_due for last in self._passes.values()):
            self._should_look = True
            return
        if self._should_look:
            paths = {path for last in self._passes.values() for path in last.looked_at}
            # The config may lie in the data folder, where each of our own writes is an event.
            self._watcher.watch(folders_around(paths - {self._config}))
        self._should_look = self._watcher.wait()
        if self._may_merge and not self._should_look:
            self._merge()

    def _merge(self) -> None:
        """Use a quiet moment to merge segments of the index, which makes searches quicker."""
        self._may_merge = False
        deadline = time.monotonic() + _MERGING_SECONDS
        while segments.merge_some(self._context.store.observed):
            if time.monotonic() > deadline:
                self._may_merge = True
                return

    def _is_stale(self, source: Definition) -> bool:
        last = self._passes.get(source.id)
        if last is None or last.is_due:
            return True
        if self._should_look and last.has_changed():
            return True
        # Since our whole pass, another process may have made one that ran out of time.
        return last.due == math.inf and is_behind(self._context, source)

    def _read(self, source: Definition) -> None:
        looked_at = {self._config: signature_at(self._config)}
        last = _LastPass(source, looked_at, due=time.monotonic() + _RETRY_SECONDS)
        self._passes[source.id] = last
        seconds = self._slices.get(source.id, _SLICE_SECONDS)
        deadline = time.monotonic() + seconds
        result = refresh_source(self._context, source, deadline, looked_at=looked_at)
        self._may_merge = True
        if not result.complete and time.monotonic() > deadline:
            last.due = 0
            # A tree that takes longer to list than a slice lasts would never get read.
            has_begun_listing = looked_at.keys() != {self._config}
            if has_begun_listing and not result.indexed:
                self._slices[source.id] = seconds * 2
        elif result.complete and not result.errors:
            last.due = math.inf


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
            time.sleep(_PAUSE_SECONDS)
        time.sleep(pause)


def main() -> None:
    lifeline = take_stdin()
    garbage.collect_seldom()
    if sys.platform != "win32":
        os.nice(5)
    context = make_context(Caller(author="sync", is_owner=True))
    never = threading.Event()
    for step, pause in (
        (_SourceFollower(context).step, 0),
        (lambda: keep_in_sync(context, never), _PAUSE_SECONDS),
        (lambda: semantic.catch_up(context, never), _PAUSE_SECONDS),
    ):
        threading.Thread(target=_forever, args=(step, pause), daemon=True).start()
    wait_for_end(lifeline)
    # Every step commits atomically, so there is nothing to finish first.
    kill_group(os.getpid())
    os._exit(0)


if __name__ == "__main__":
    main()
