"""Finding a source's files. `**` enters hidden folders, and wildcards ignore letter case."""

import fnmatch
import functools
import os
import re
import stat
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from gardener_mcp.base.paths import signature
from gardener_mcp.policy.never_index import is_forbidden_folder

_MAGIC = re.compile(r"[*?]|\[.+\]")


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
    files: dict[str, os.stat_result] = field(default_factory=dict)
    looked_at: dict[str, str | None] = field(default_factory=dict)
    """The signature of every path whose change could change what is found."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """Why each of these paths could not be looked at."""

    def add(self, pattern: str, within: Sequence[str] = ()) -> None:
        """Add the files that a glob matches, and those matching `within` in folders it matches."""
        base, parts = split_glob(pattern)
        last_part = parts[-1] if parts else None
        # A bare wildcard at the end stands for folders to look in, not for every file.
        stands_for_folders = bool(within) and last_part in ("*", "**")
        if not stands_for_folders:
            self._walk(base, parts, set())
        for inner in within:
            inner_parts = PurePath(inner).parts
            self._walk(base, (*parts, *inner_parts), set())
            if last_part == "*":
                self._walk(base, (*parts[:-1], inner_parts[-1]), set())

    def _walk(self, path: str, parts: tuple[str, ...], entered: set[tuple[int, int]]) -> None:
        """Add the files under `path` that match the remaining parts of a glob."""
        status = self._stat(path)
        if status is None:
            return
        if not parts:
            if stat.S_ISREG(status.st_mode):
                self.files[path] = status
        elif stat.S_ISDIR(status.st_mode) and not self.should_stop():
            if parts[0] == "**":
                self._descend(path, status, parts, entered)
            elif _MAGIC.search(parts[0]):
                matches = matcher(parts[0])
                for entry in self._entries(path, folders_only=len(parts) > 1):
                    if matches(entry.name) or entry.name == parts[0]:
                        self._walk(entry.path, parts[1:], entered)
            else:
                self._walk(os.path.join(path, parts[0]), parts[1:], entered)

    def _descend(
        self,
        path: str,
        status: os.stat_result,
        parts: tuple[str, ...],
        entered: set[tuple[int, int]],
    ) -> None:
        """Follow a `**`: match the rest of the glob here, and the whole of it in each subfolder."""
        identity = status.st_dev, status.st_ino
        if status.st_ino and identity in entered:
            return  # A link leads round in a circle, or to a folder already read.
        entered.add(identity)
        self._walk(path, parts[1:] or ("*",), set())
        # Real folders come before links to them, so that a file gets its real name.
        for entry in sorted(self._entries(path, folders_only=True), key=os.DirEntry.is_symlink):
            self._walk(entry.path, parts, entered)

    def _stat(self, path: str) -> os.stat_result | None:
        self.looked_at[path] = None
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            self.unreadable[path] = error.strerror or str(error)
            return None
        self.looked_at[path] = signature(status)
        return status

    def _entries(self, folder: str, *, folders_only: bool) -> Iterable[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as entries:
                # macOS leaves ._name files of binary metadata on other systems' disks.
                found = [entry for entry in entries if not entry.name.startswith("._")]
        except OSError as error:
            self.unreadable[folder] = error.strerror or str(error)
            return ()
        if folders_only:
            found = [e for e in found if _is_folder(e) and not is_forbidden_folder(e.name)]
        return sorted(found, key=lambda entry: entry.name)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False
