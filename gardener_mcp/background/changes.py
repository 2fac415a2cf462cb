"""Waiting until a file that matters may have changed, at next to no cost while none does."""

import contextlib
import os
import time
from collections.abc import Generator, Iterable
from typing import Any

import watchfiles

TICK_SECONDS = 1.0
# Network disks send no events, so look now and then even without one.
_LOOK_ANYWAY_SECONDS = 30
_MODIFIED = watchfiles.Change.modified


class Changes:
    def __init__(self) -> None:
        self._folders: frozenset[str] = frozenset()
        self._events: Generator[Any, None, None] | None = None
        self._newly_armed = False
        self._last_look = time.monotonic()

    def watch(self, paths: Iterable[str]) -> None:
        """Watch the folder of each path, or the nearest one that exists."""
        paths = set(paths)
        candidates = {os.path.dirname(path) for path in paths}
        for path in paths - candidates:
            if os.path.islink(path):
                candidates.add(os.path.dirname(os.path.realpath(path)))
            if os.path.isdir(path):
                candidates.add(path)
        folders = frozenset(map(_nearest_folder, candidates))
        if folders != self._folders:
            self._arm(folders)

    def _arm(self, folders: frozenset[str]) -> None:
        if self._events:
            self._events.close()
        self._folders, self._newly_armed = folders, True
        self._events = None
        if folders:
            self._events = watchfiles.watch(
                *folders,
                watch_filter=None,
                recursive=False,
                step=200,
                debounce=600,
                rust_timeout=int(TICK_SECONDS * 1000),
                yield_on_timeout=True,
                ignore_permission_denied=True,
            )

    def wait(self) -> bool:
        """Wait for about a tick, and say whether it is worth looking at the files."""
        happened = None
        if self._events:
            # Out of watches, or a folder vanished: polling takes over.
            with contextlib.suppress(OSError, RuntimeError, ValueError, StopIteration):
                events = next(self._events)
                happened = bool(events)
                # A watch dies with its folder, even if one of that name is back at once.
                if any(path in self._folders and kind != _MODIFIED for kind, path in events):
                    self._arm(frozenset(map(_nearest_folder, self._folders)))
                    return True
        if happened is None:
            self._events = None
            time.sleep(2 * TICK_SECONDS if self._folders else TICK_SECONDS)
        overdue = time.monotonic() - self._last_look > _LOOK_ANYWAY_SECONDS
        # A change between the last read and the start of watching sent no event.
        worth_it = happened is not False or self._newly_armed or overdue
        self._newly_armed = False
        if worth_it:
            self._last_look = time.monotonic()
        return worth_it


def _nearest_folder(path: str) -> str:
    while not os.path.isdir(path) and os.path.dirname(path) != path:
        path = os.path.dirname(path)
    return path
