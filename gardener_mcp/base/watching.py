"""Waiting until files may have changed, at next to no cost while none does."""

import contextlib
import logging
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import NamedTuple

from gardener_mcp.base.paths import PathLike, is_inside, signature_at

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
        self.changed: set[str] | None = set()
        """The paths that the last wait heard of; None if anything may have changed."""
        self.has_events = False
        """Whether the system is watching the folders, so that they need not be polled."""

    def watch(self, folders: Iterable[str]) -> None:
        """Watch those of these folders that exist. Repeat it after each look, as they may move."""
        inodes = {}
        for folder in filter(os.path.isdir, folders):
            with contextlib.suppress(OSError):
                inodes[folder] = os.stat(folder).st_ino
        if inodes != self._inodes:
            self._ticks.close()
            self.has_events = False
            self._inodes, self._ticks = inodes, self._tick_on(list(inodes))

    def wait(self) -> bool:
        """Wait for a change, or about a second, and say whether to look at the files."""
        self.changed = next(self._ticks, set())
        config_before, self._config_signature = self._config_signature, signature_at(self._config)
        is_overdue = time.monotonic() - self._last_look > self._pace.idle
        if is_overdue or self._config_signature != config_before:
            self.changed = None
        should_look = self.changed != set()
        if should_look:
            self._last_look = time.monotonic()
        return should_look

    def close(self) -> None:
        self._ticks.close()

    def _tick_on(self, folders: list[str]) -> Generator[set[str] | None, None, None]:
        """Yield at each tick the paths that changed, or None if there is no telling which."""
        while not self._stop.is_set():
            if not folders:
                self._stop.wait(_TICK_SECONDS)
                yield set()
                continue
            has_worked = False
            try:
                for paths in self._events(folders):
                    self.has_events = True
                    # What changed before the watch was in place sent no event.
                    yield paths if has_worked else None
                    has_worked = True
            except Exception as error:  # The limit on watches, or a name that is not UTF-8.
                _log.info("Watching files failed (%s), so they are polled.", error)
                self.has_events = False
                yield None
                if not has_worked:
                    yield from self._polls()

    def _events(self, folders: list[str]) -> Iterator[set[str] | None]:
        """Yield at each tick the paths with events, until a watched folder goes or is replaced."""
        import watchfiles

        for events in watchfiles.watch(
            *folders,
            watch_filter=None,
            recursive=self._recursive,
            stop_event=self._stop,
            step=_QUIET_MS,
            debounce=int(self._pace.busy * 1000),
            rust_timeout=int(_TICK_SECONDS * 1000),
            yield_on_timeout=True,
            ignore_permission_denied=True,
        ):
            # A watch dies with its folder, even if one of that name is back at once.
            came_or_went = {path for kind, path in events if kind != watchfiles.Change.modified}
            if not came_or_went.isdisjoint(folders):
                yield None
                return
            # Some systems also report the folder of a file that changed.
            yield {
                path
                for _, path in events
                if self._matters(path) and (path in came_or_went or not os.path.isdir(path))
            }

    def _polls(self) -> Iterator[None]:
        watch_again = time.monotonic() + _WATCH_AGAIN_SECONDS
        while time.monotonic() < watch_again and not self._stop.wait(self._pace.unwatched):
            yield None


class Surroundings:
    """The folders to watch for some paths, and the way back from an event to our name for it.

    Systems differ in whether they report a path as it was given, or with its links resolved.
    """

    def __init__(self, paths: Iterable[str] = ()) -> None:
        paths = set(paths)
        self.folders = folders_around(paths)
        self._names: defaultdict[str, set[str]] = defaultdict(set)
        for path in self.folders.union(filter(os.path.islink, paths)):
            self._names[os.path.realpath(path)].add(path)

    def suffice_for(self, path: str) -> bool:
        """Whether a change to this further path shows in these folders too."""
        return (path if os.path.isdir(path) else os.path.dirname(path)) in self.folders

    def names_for(self, reported: str) -> set[str]:
        """Our names for a path that an event reports. There are none if it lies elsewhere."""
        folder, name = os.path.split(reported)
        folder = os.path.realpath(folder)
        beside = {os.path.join(ours, name) for ours in self._names.get(folder, ())}
        return beside.union(self._names.get(os.path.join(folder, name), ()))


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


def outermost(folders: Iterable[str]) -> set[str]:
    """Those of these folders that lie in no other one."""
    tops: list[str] = []
    for folder in sorted(folders, key=len):
        if not any(is_inside(folder, top) for top in tops):
            tops.append(folder)
    return set(tops)


def _nearest_folder(path: str) -> str:
    while not os.path.isdir(path) and os.path.dirname(path) != path:
        path = os.path.dirname(path)
    return path
