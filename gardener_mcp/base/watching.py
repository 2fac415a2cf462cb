"""Waiting until files may have changed, at next to no cost while none does."""

import contextlib
import logging
import os
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import NamedTuple

from gardener_mcp.base.paths import PathLike, signature_at

_TICK_SECONDS = 1
_QUIET_MS = 200
_WATCH_AGAIN_SECONDS = 15

_log = logging.getLogger(__name__)


class Pace(NamedTuple):
    """How often to look, in seconds. The more a look costs, the longer these should be."""

    busy: float
    """While events keep coming."""
    unwatched: float
    """While the system refuses to watch, as at its limit on watches."""
    idle: float
    """With no event at all, because network disks send none."""


class Watcher:
    """Tells when it is worth looking at the files in some folders.

    It may say so needlessly. A change to the config file counts too, as that can change what is
    read. Events count only for paths that `matters` accepts.
    """

    def __init__(
        self,
        config: PathLike,
        pace: Pace,
        *,
        recursive: bool = False,
        matters: Callable[[str], bool] = lambda _: True,
        stop: threading.Event | None = None,
    ) -> None:
        self._config, self._config_signature = config, signature_at(config)
        self._pace = pace
        self._recursive = recursive
        self._matters = matters
        self._stop = stop or threading.Event()
        self._inodes: dict[str, int] = {}
        self._ticks = self._tick_on([])
        self._last_look = time.monotonic()

    def watch(self, folders: Iterable[str]) -> None:
        """Watch those of these folders that exist. Repeat it after each look, as they may move."""
        inodes = {}
        for folder in filter(os.path.isdir, folders):
            with contextlib.suppress(OSError):
                inodes[folder] = os.stat(folder).st_ino
        if inodes != self._inodes:
            self._ticks.close()
            self._inodes, self._ticks = inodes, self._tick_on(list(inodes))

    def wait(self) -> bool:
        """Wait for a change, or about a second, and say whether to look at the files."""
        has_event = next(self._ticks, False)
        config_before, self._config_signature = self._config_signature, signature_at(self._config)
        is_overdue = time.monotonic() - self._last_look > self._pace.idle
        if has_event or is_overdue or self._config_signature != config_before:
            self._last_look = time.monotonic()
            return True
        return False

    def close(self) -> None:
        self._ticks.close()

    def _tick_on(self, folders: list[str]) -> Generator[bool, None, None]:
        """Yield at each tick whether something may have changed, by events or else by polling."""
        while not self._stop.is_set():
            if not folders:
                self._stop.wait(_TICK_SECONDS)
                yield False
                continue
            has_worked = False
            try:
                for has_event in self._events(folders):
                    # What changed before the watch was in place sent no event.
                    yield has_event or not has_worked
                    has_worked = True
            except Exception as error:  # The limit on watches, or a name that is not UTF-8.
                _log.info("Watching files failed (%s), so they are polled.", error)
                yield True
                if not has_worked:
                    yield from self._polls()

    def _events(self, folders: list[str]) -> Iterator[bool]:
        """Yield at each tick whether an event came, until a watched folder goes or is replaced."""
        import watchfiles

        for events in watchfiles.watch(
            *folders,
            watch_filter=None,
            recursive=self._recursive,
            stop_event=self._stop,
            step=_QUIET_MS,
            debounce=int(self._pace.busy * 1000),
            rust_timeout=_TICK_SECONDS * 1000,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        ):
            # A watch dies with its folder, even if one of that name is back at once.
            came_or_went = {path for kind, path in events if kind != watchfiles.Change.modified}
            if not came_or_went.isdisjoint(folders):
                yield True
                return
            yield any(self._matters(path) for _, path in events)

    def _polls(self) -> Iterator[bool]:
        watch_again = time.monotonic() + _WATCH_AGAIN_SECONDS
        while time.monotonic() < watch_again and not self._stop.wait(self._pace.unwatched):
            yield True


def folders_around(paths: Iterable[str]) -> set[str]:
    """The folders in which a change to these paths shows, also for a path that is yet to come."""
    paths = set(paths)
    folders = {os.path.dirname(path) for path in paths}
    for path in paths - folders:
        if os.path.islink(path):
            folders.add(os.path.dirname(os.path.realpath(path)))
        if os.path.isdir(path):
            folders.add(path)
    return set(map(_nearest_folder, folders))


def _nearest_folder(path: str) -> str:
    while not os.path.isdir(path) and os.path.dirname(path) != path:
        path = os.path.dirname(path)
    return path
