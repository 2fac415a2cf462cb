"""What each link and worktree stood for, and when. It is learned while they can be looked at."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from gardener_mcp.base import checkouts
from gardener_mcp.base.clock import epoch_stamp, now, to_stamp
from gardener_mcp.base.paths import comparable, is_local, is_unnamed_share
from gardener_mcp.policy.secrets import needs_masking

_MOST_STEPS = 5
"""A link may lead into a worktree, and what was learned at different times may form a circle."""


class Tenancy(NamedTuple):
    """From this time on, a path stands for this place: another path, a remote, or itself.

    It lasts until the path is used anew, since an agent may work on in a folder that is gone.
    """

    since: str
    """Empty if it is not known."""
    place: str


Timeline = tuple[Tenancy, ...]
Choice = Callable[[str, Timeline], Iterable[Tenancy]]
"""Picks the tenancies of a path that count for one question."""


class Whereabouts:
    """The timeline of each path that has stood for another. All paths are `comparable`."""

    def __init__(self) -> None:
        self.timelines: dict[str, Timeline] = {}
        self.unsaved: list[tuple[str, Tenancy]] = []
        self.version = 0
        """Rises with each change."""

    def replace(self, saved: dict[str, Timeline]) -> None:
        """Take the timelines as they are saved, and keep what was learned here besides."""
        for path, tenancy in list(self.unsaved):
            saved[path] = _with(saved.get(path, ()), tenancy)
        if saved != self.timelines:
            self.timelines = saved
            self.version += 1

    def add(self, path: str, since: str, place: str) -> None:
        if needs_masking(f"{path} {place}"):
            return
        path, tenancy = comparable(path), Tenancy(since, comparable(place))
        before = self.timelines.get(path, ())
        if (after := _with(before, tenancy)) != before:
            self.unsaved.append((path, tenancy))
            self.timelines[path] = after
            self.version += 1

    def knows(self, path: str) -> bool:
        return any(folder in self.timelines for folder in folders_on(comparable(path)))

    def look_at(self, path: str) -> None:
        """Learn what the links and worktrees on the way to this path stand for now."""
        if not is_local(path):
            return
        here, *names = Path(os.path.normpath(path)).parts
        for name in names:
            here = os.path.join(here, name)
            try:
                status = os.lstat(here)
            except (OSError, ValueError):
                return
            # A junction on Windows is no link by its mode, but has a tag.
            is_link = stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", False)
            if is_link and (target := os.path.realpath(here)) != here:
                self._sees(here, target)
                if not is_local(target):
                    return
                here = target
            self._sees(here, str(checkouts.main_checkout(Path(here))))

    def look_at_worktrees(self, shared: Path) -> None:
        """Learn the worktrees that a repository lists, which it does for deleted ones too."""
        main = str(checkouts.main_folder(shared))
        for worktree, made in checkouts.worktrees_of(shared):
            is_there = not is_unnamed_share(worktree, [shared]) and os.path.lexists(worktree)
            is_unseen = not self.knows(worktree) and not is_there
            self.add(worktree, "" if is_unseen else epoch_stamp(made), main)
            self.look_at(worktree)

    def _sees(self, path: str, place: str) -> None:
        timeline = self.timelines.get(comparable(path), ())
        latest = timeline[-1] if timeline else Tenancy("", comparable(path))
        if latest.place != comparable(place):
            born = birth_of(path) or ""
            # What is older than its forerunner was moved here, and nothing tells when.
            self.add(path, born if born > latest.since else to_stamp(now()), place)

    def places(self, path: str, choose: Choice) -> list[str]:
        """The path, and then each place that it leads to."""
        found = [comparable(path)]
        latest = found[:]
        for _ in range(_MOST_STEPS):
            latest = [new for old in latest for new in self._step(old, choose) if new not in found]
            found += latest
        return found

    def _step(self, path: str, choose: Choice) -> Iterator[str]:
        for folder in folders_on(path):
            if timeline := self.timelines.get(folder):
                yield from (place + path[len(folder) :] for _, place in choose(folder, timeline))

    def worktree_around(self, folder: str, project: str) -> str | None:
        """The top of this project's worktree that a folder lies in, or lay in before it went."""
        path, main = comparable(folder), comparable(project)
        for above in folders_on(path):
            if any(tenancy.place == main for tenancy in self.timelines.get(above, ())):
                return folder[: len(folder) - len(path.removeprefix(above))]
        return None

    def was_reused(self, path: str) -> bool:
        """Whether the path has stood for different places at different times."""
        folders = (folder for place in self.places(path, ever) for folder in folders_on(place))
        return any(len(self.timelines.get(folder, ())) > 1 for folder in folders)


def ever(_: str, timeline: Timeline) -> Timeline:
    return timeline


def at_present(_: str, timeline: Timeline) -> Timeline:
    return timeline[-1:]


def at(time: str, before_all: Choice) -> Choice:
    """Choose by the time. `before_all` decides where that is earlier than all that is known."""

    def choose(path: str, timeline: Timeline) -> Iterable[Tenancy]:
        begun = [tenancy for tenancy in timeline if tenancy.since <= time]
        return begun[-1:] or before_all(path, timeline)

    return choose


def as_written(time: str | None, file_modified: str) -> Choice:
    """For an event of a transcript. Its file's time stands in where its own tells nothing."""
    by_file = at(file_modified, lambda _, timeline: timeline[:1])
    return at(time, by_file) if time else by_file


def as_stored(time: str, project: str | None) -> Choice:
    """For a stored row. Where its time tells nothing, the project that it was given does."""

    def by_project(_: str, timeline: Timeline) -> Iterable[Tenancy]:
        return [tenancy for tenancy in timeline if _may_be_of(tenancy.place, project)][:1]

    return at(time, by_project)


def _may_be_of(place: str, project: str | None) -> bool:
    repository = checkouts.repository_around(place) if is_local(place) else None
    return repository == project or (project is not None and comparable(project) == place)


def folders_on(path: str) -> Iterator[str]:
    """Each folder on the way to a comparable path, from the top, and then the path."""
    end = 0
    while (end := path.find("/", end + 1)) > 0:
        yield path[:end]
    yield path


def birth_of(path: str) -> str | None:
    """A time by which the path had become what it is now; None if nothing is there."""
    marker = Path(path, ".git")
    try:
        if os.path.islink(path) or not marker.exists():
            return epoch_stamp(os.lstat(path).st_ctime)
        parts = [marker, *marker.iterdir()] if marker.is_dir() else [marker]
        return epoch_stamp(min(part.lstat().st_ctime for part in parts))
    except (OSError, ValueError):
        return None


def _with(timeline: Timeline, new: Tenancy) -> Timeline:
    """The timeline with one more tenancy, unless that only repeats the one before it."""
    kept: list[Tenancy] = []
    for tenancy in sorted((*timeline, new), key=lambda tenancy: tenancy.since):
        if tenancy not in kept and (not kept or kept[-1].place != tenancy.place):
            kept.append(tenancy)
    return tuple(kept)
