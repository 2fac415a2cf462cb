"""`exclusions.json`: what was learned of paths, and the exclusions that were last applied.

It is a file of its own, so that it outlives `observed.db` and is read without any lock.
"""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gardener_mcp.base import checkouts
from gardener_mcp.base.paths import comparable, is_inside, is_unnamed_share
from gardener_mcp.errors import StoreError
from gardener_mcp.exclusions.whereabouts import Tenancy, Whereabouts
from gardener_mcp.store.db.failures import translated

FILE_NAME = "exclusions.json"
_FIRST_DEPTH = 4
_MOST_FOLDERS = 2_000


class Settings(NamedTuple):
    """What the config keeps out."""

    folders: tuple[str, ...] = ()
    actions: bool = False
    config: str = ""
    """The file that says so, if anything is kept out."""


class Survey(NamedTuple):
    """What was seen of one excluded folder."""

    places: frozenset[str] = frozenset()
    """Where it led, and the remotes of its repositories."""
    repositories: frozenset[str] = frozenset()
    """The git folders in and around it, which list their worktrees."""

    def joined(self, other: "Survey") -> "Survey":
        return Survey(self.places | other.places, self.repositories | other.repositories)


class Ledger:
    """The file's content, with what this process has learned since."""

    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir / FILE_NAME
        self.whereabouts = Whereabouts()
        self.surveys: dict[str, Survey] = {}
        self.applied = Settings()
        self._saved_surveys: dict[str, Survey] = {}

    def load(self) -> None:
        """Take in what other processes have saved."""
        try:
            saved = json.loads(self.path.read_bytes())
            applied = Settings(tuple(saved["folders"]), saved["actions"], saved.get("config", ""))
            surveys = {
                folder: Survey(*map(frozenset, parts)) for folder, parts in saved["surveys"].items()
            }
            timelines = {
                path: tuple(map(Tenancy._make, timeline))
                for path, timeline in saved["paths"].items()
            }
        except (FileNotFoundError, NotADirectoryError):
            applied, surveys, timelines = Settings(), {}, {}
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            raise StoreError(
                f"{self.path} cannot be read ({error}), so conversations and indexed notes are "
                "withheld. Restore it from a backup, or delete it: worktrees and links that are "
                "gone may then no longer count as excluded."
            ) from error
        self.surveys = surveys | {
            folder: mine.joined(surveys.get(folder, mine)) if folder in applied.folders else mine
            for folder, mine in list(self.surveys.items())
            if mine != self._saved_surveys.get(folder)
        }
        self.applied, self._saved_surveys = applied, surveys
        self.whereabouts.replace(timelines)

    def has_news(self, settings: Settings) -> bool:
        is_as_saved = (settings, self.surveys) == (self.applied, self._saved_surveys)
        return bool(self.whereabouts.unsaved) or not is_as_saved

    def save(self, settings: Settings) -> None:
        """Write the file. Hold the write lock of `observed.db` from `load` until here."""
        from gardener_mcp.base.atomic import write_atomically

        surveys, news = dict(self.surveys), len(self.whereabouts.unsaved)
        content = settings._asdict() | {
            "surveys": {folder: list(map(sorted, survey)) for folder, survey in surveys.items()},
            "paths": dict(self.whereabouts.timelines),
        }
        with translated(self.path):
            write_atomically(self.path, json.dumps(content, indent=1).encode())
        del self.whereabouts.unsaved[:news]
        self.applied, self._saved_surveys = settings, surveys

    def survey(self, folder: str) -> None:
        """Learn where an excluded folder leads, and its repositories' remotes and worktrees."""
        if not os.path.isabs(folder):  # A Windows path, on another system.
            return
        is_new = folder not in self.applied.folders
        known = self.surveys.get(folder, Survey())
        if is_new and os.path.exists(folder):
            known = Survey()  # While it was let in, it may have become another project.
        real = os.path.realpath(folder)
        found = _repositories(Path(real), _FIRST_DEPTH if is_new else 1)
        repositories = known.repositories.union(map(str, found))
        places = {comparable(real)}
        for shared in map(Path, repositories):
            if is_unnamed_share(shared, [real]):  # A `.git` file may point anywhere.
                continue
            self.whereabouts.look_at_worktrees(shared)
            is_whole = is_inside(checkouts.main_folder(shared), real)
            if is_whole and (remote := checkouts.remote_of(shared)):
                places.add(remote)
        self.surveys[folder] = Survey(known.places | places, repositories)


def _repositories(folder: Path, depth: int) -> Iterator[Path]:
    """The git folders of the repository around a folder, and of those not far below it."""
    if around := checkouts.checkout_of(str(folder)):
        yield from filter(None, [checkouts.shared_folder(Path(around))])
    level = [folder]
    for _ in range(depth):
        level = [child for parent in level for child in _subfolders(parent)][:_MOST_FOLDERS]
        shared = {child: checkouts.shared_folder(child) for child in level}
        yield from filter(None, shared.values())
        level = [child for child in level if not shared[child]]


def _subfolders(folder: Path) -> Iterator[Path]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                yield Path(entry.path)
