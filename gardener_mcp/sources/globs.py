"""Finding a source's files. `**` enters hidden folders, and wildcards ignore letter case."""

import contextlib
import fnmatch
import functools
import os
import re
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path, PurePath

from gardener_mcp.base.paths import is_inside, signature
from gardener_mcp.policy.clutter import is_passed_over

_MAGIC = re.compile(r"[*?]|\[.+\]")
_FEWEST_FOLDERS = 20
"""How many folders a search enters however little time it has, so that the next gets further."""

_Entry = os.DirEntry[str] | Path
_Entered = set[tuple[int, int]]
_Step = list[int | str]
Trail = list[_Step]
"""The way to a folder, as the sort keys of those on it. A search goes through trails in order."""
_BEFORE_SUBFOLDERS: _Step = [-1]


@functools.cache
def matcher(pattern: str) -> Callable[[str], object]:
    """A function that tells whether a name matches the pattern, in any letter case."""
    return re.compile(fnmatch.translate(pattern), re.IGNORECASE).match


def split_glob(pattern: str) -> tuple[str, tuple[str, ...]]:
    """The literal start of an absolute glob, and the rest. What exists is literal."""
    base, *parts = PurePath(pattern).parts
    for index, part in enumerate(parts):
        if _MAGIC.search(part) and not os.path.lexists(os.path.join(base, part)):
            return base, tuple(parts[index:])
        base = os.path.join(base, part)
    return base, ()


@dataclass
class GlobSearch:
    """The regular files that globs match, and what the search met on its way."""

    should_stop: Callable[[], bool] = lambda: False
    looked_at: dict[str, str | None] = field(default_factory=dict)
    """The signature of every path whose change could change what is found."""
    only: "Subtrees | None" = None
    """Where to look, if not everywhere."""
    newest_first: bool = False
    """Whether folders are entered by their time of change, and not by name."""
    resume_at: Trail = field(default_factory=list)
    """Where an earlier search of the same globs stopped. What lies before is passed over."""
    stopped_at: Trail | None = None
    files: dict[str, os.stat_result] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)
    """Why each of these paths could not be looked at."""
    _walks: int = 0
    _new_folders: int = 0

    def add(self, pattern: str, within: Sequence[str] = ()) -> None:
        """Add the files that a glob matches, and those matching `within` in folders it matches."""
        base, parts = split_glob(pattern)
        last_part = parts[-1] if parts else None
        # A bare wildcard at the end stands for folders to look in, not for every file.
        stands_for_folders = bool(within) and last_part in ("*", "**")
        if not stands_for_folders:
            self._start(base, parts)
        for inner in within:
            inner_parts = PurePath(inner).parts
            self._start(base, (*parts, *inner_parts))
            if last_part == "*":
                self._start(base, (*parts[:-1], inner_parts[-1]))

    def _start(self, base: str, parts: tuple[str, ...]) -> None:
        self._walks += 1
        self._walk(base, parts, set(), [[self._walks]])

    def _walk(self, path: str, parts: tuple[str, ...], entered: _Entered, trail: Trail) -> None:
        """Add the files under `path` that match the remaining parts of a glob."""
        is_done = trail < self.resume_at[: len(trail)]
        if self.stopped_at or is_done or (self.only and not self.only.touches(path)):
            return
        status = self._stat(path)
        if status is None:
            return
        if not parts:
            if stat.S_ISREG(status.st_mode):
                self.files[path] = status
        elif stat.S_ISDIR(status.st_mode) and not self._stops_at(trail):
            if parts[0] == "**":
                self._descend(path, status, parts, entered, trail)
            elif not _MAGIC.search(parts[0]):
                self._walk(os.path.join(path, parts[0]), parts[1:], entered, trail)
            else:
                matches = matcher(parts[0])
                found = [e for e in self._entries(path) if matches(e.name) or e.name == parts[0]]
                if len(parts) > 1:
                    for step, folder in self._folders(found):
                        self._walk(folder, parts[1:], entered, [*trail, step])
                else:
                    for entry in found:
                        self._walk(os.fspath(entry), (), entered, trail)

    def _stops_at(self, trail: Trail) -> bool:
        self._new_folders += trail > self.resume_at
        if self.should_stop() and self._new_folders > _FEWEST_FOLDERS:
            self.stopped_at = trail
        return self.stopped_at is not None

    def _descend(
        self,
        path: str,
        status: os.stat_result,
        parts: tuple[str, ...],
        entered: _Entered,
        trail: Trail,
    ) -> None:
        """Follow a `**`: match the rest of the glob here, and the whole of it in each subfolder."""
        identity = status.st_dev, status.st_ino
        if status.st_ino and identity in entered:
            return  # A link leads round in a circle, or to a folder already read.
        entered.add(identity)
        self._walk(path, parts[1:] or ("*",), set(), [*trail, _BEFORE_SUBFOLDERS])
        for step, folder in self._folders(self._entries(path)):
            self._walk(folder, parts, entered, [*trail, step])

    def _stat(self, path: str) -> os.stat_result | None:
        status = None
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            self.unreadable[path] = error.strerror or str(error)
        # A folder that is only passed through is not listed, so a change to it stays unseen.
        if not self.only or self.only.holds(path):
            self.looked_at[path] = None if status is None else signature(status)
        return status

    def _entries(self, folder: str) -> list[_Entry]:
        found: list[_Entry]
        if self.only and not self.only.holds(folder):
            found = [Path(folder, name) for name in self.only.names_in(folder)]
        else:
            try:
                with os.scandir(folder) as entries:
                    found = list(entries)
            except OSError as error:
                self.unreadable[folder] = error.strerror or str(error)
                return []
        # macOS leaves ._name files of binary metadata on other systems' disks.
        return sorted((e for e in found if not e.name.startswith("._")), key=attrgetter("name"))

    def _folders(self, entries: Iterable[_Entry]) -> list[tuple[_Step, str]]:
        """The folders that a wildcard may enter, in their order."""
        folders: list[tuple[_Step, str]] = []
        for entry in entries:
            with contextlib.suppress(OSError):
                if entry.is_dir() and not is_passed_over(entry.name):
                    age = -entry.stat().st_mtime_ns if self.newest_first else 0
                    # Real folders come before links to them, so that a file gets its real name.
                    folders.append(([entry.is_symlink(), age, entry.name], os.fspath(entry)))
        return sorted(folders)


class Subtrees:
    """Some paths with all that lies under them. Letter case is ignored, as some disks do."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = frozenset(paths)
        self._tops = [path.casefold() for path in self.paths]
        self._names: defaultdict[str, set[str]] = defaultdict(set)
        for path in self.paths:
            folder, name = os.path.split(path)
            while name:
                self._names[folder.casefold()].add(name)
                folder, name = os.path.split(folder)

    def holds(self, path: str) -> bool:
        return any(is_inside(path.casefold(), top) for top in self._tops)

    def touches(self, path: str) -> bool:
        """Whether a path is in one of them, or on the way there."""
        return path.casefold() in self._names or self.holds(path)

    def names_in(self, folder: str) -> set[str]:
        """The names in a folder that lead to one of them."""
        return self._names[folder.casefold()]
