"""The files that a conversation changed, and the conversations that changed a file.

A file is known by its *home path*: the one that it has in its project's main checkout on this
device, whichever worktree, clone or device it was edited in. Outside a project that is its own.
"""

import functools
import ntpath
import os
import posixpath
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from gardener_mcp import clones, projects
from gardener_mcp.base import checkouts
from gardener_mcp.base.paths import is_local, is_local_folder, is_windows_path, path_key, shorten
from gardener_mcp.context import Context
from gardener_mcp.conversations.tops import below
from gardener_mcp.entries.reading import require_conversation
from gardener_mcp.exclusions.ledger import Ledger
from gardener_mcp.exclusions.whereabouts import at_present
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import check_text
from gardener_mcp.store.retrieval import edits
from gardener_mcp.store.retrieval.edits import Edit

_PATH_CHARS = 4_096


@dataclass(frozen=True)
class File:
    path: str
    """Its home path."""
    label: str
    """From the top of the checkout, if it lies in the project that the agent worked in."""


@dataclass(frozen=True)
class Changes:
    """What one conversation did to one file."""

    file: File
    change: str
    """made, changed or deleted. One that it made and then changed counts as made."""
    last_edit: str
    """The name of that action."""
    edits: int = 1


def of_conversation(context: Context, reference: str, most: int = sys.maxsize) -> list[Changes]:
    """The files of a conversation's last `most` edits, each once, the latest first."""
    with context.store.observed.read():
        latest = edits.latest_of(context.store, require_conversation(context, reference), most)
    locator = Locator(context)
    found: dict[str | None, Changes] = {}
    for edit, name, change in latest:
        file = locator.file_of(edit)
        key = path_key(file.path)
        if later := found.get(key):
            overall = "made" if (change, later.change) == ("made", "changed") else later.change
            found[key] = replace(later, change=overall, edits=later.edits + 1)
        else:
            found[key] = Changes(file, change, name)
    return list(found.values())


def threads_that_changed(context: Context, path: object, project: str | None) -> set[int]:
    """The threads of the conversations that edited a file. A relative path starts at `project`."""
    given = os.path.expanduser(check_text(path, "file", _PATH_CHARS))
    locator = Locator(context)
    meant = locator.file_of(Edit(given, project, project, None, None)).path
    wanted = {path_key(given), path_key(meant)}
    return {
        thread
        for edit, thread in edits.threads_by_edit(context.store, given)
        if path_key(locator.file_of(edit).path) in wanted
    }


class Locator:
    """Tells which file an edit means. It keeps what it saw on disk, so make one for each answer."""

    def __init__(self, context: Context) -> None:
        ledger = Ledger(context.places.data_dir)
        ledger.load()  # The context's own lacks the worktrees that the worker has met since.
        self._whereabouts = ledger.whereabouts
        self._homes = clones.homes(context.store)
        self.file_of = functools.cache(self._file_of)
        self._home_of_folder = functools.cache(self._look_for_home)

    def file_of_action(self, edit: Entry) -> File:
        top = edit.meta["source_ref"].get("checkout")
        return self.file_of(
            Edit(edit.content, edit.meta.get("cwd"), edit.project, edit.device, top)
        )

    def _file_of(self, edit: Edit) -> File:
        path, project = _joined(edit.cwd or "", edit.path), edit.project
        if not edit.device:
            folder, name = (ntpath if is_windows_path(path) else posixpath).split(path)
            path = _joined(self._home_of_folder(folder, project), name)
        elif project and edit.top and _is_absolute(edit.path):
            # A relative one needs no more, since `cwd` is already a folder of this device's clone.
            way_down = below(path, edit.top)
            path = _joined(project, way_down) if way_down else path
        return File(path, (project and below(path, project)) or shorten(path))

    def _look_for_home(self, folder: str, project: str | None) -> str:
        """The like of one of this device's folders in the main checkout of its repository."""
        if project and (worktree := self._whereabouts.worktree_around(folder, project)):
            return _joined(project, below(folder, worktree) or "")
        if not is_local_folder(folder):  # It may have been in a link, or in any worktree.
            _, *places = self._whereabouts.places(folder, at_present)
            folder = next(filter(_is_absolute, reversed(places)), folder)
        if not is_local(folder) or (project and _is_in_gone_project(folder, project)):
            return folder
        folder = os.path.realpath(folder)
        existing = next(filter(os.path.isdir, map(str, (folder, *Path(folder).parents))), folder)
        top, repository = checkouts.checkout_of(existing), projects.repository_of(existing)
        if not (top and repository):
            return folder
        return _joined(
            self._homes.get(path_key(repository)) or repository, below(folder, top) or ""
        )


def _is_in_gone_project(folder: str, project: str) -> bool:
    """Whether a folder lies in a project that is gone, and must not count to one around that."""
    return below(f"{folder}/", project) is not None and not is_local_folder(project)


def _is_absolute(path: str) -> bool:
    return path.startswith("/") or is_windows_path(path)


def _joined(folder: str, path: str) -> str:
    """A path of any system, taken from a folder unless it is absolute."""
    whole = path if _is_absolute(path) or not folder else f"{folder.rstrip('/')}/{path}"
    if is_windows_path(whole):
        return ntpath.normpath(whole)
    return posixpath.normpath(whole if _is_absolute(path) else whole.replace("\\", "/"))
