"""Projects on the wire: a mark goes out in place of a path, and leads to this device's clone."""

import functools
import hashlib
import os
import re
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from gardener_mcp import clones, projects
from gardener_mcp.base import checkouts
from gardener_mcp.base.paths import comparable, is_local_folder
from gardener_mcp.context import Context
from gardener_mcp.exclusions.decision import Exclusions
from gardener_mcp.exclusions.whereabouts import at_present
from gardener_mcp.store.db.failures import DamagedError
from gardener_mcp.store.tables import project_marks, relocation, tombstones
from gardener_mcp.store.tables.project_marks import Clone

_PATH_CHARS = 4_096
_ONE_LINE = r"[^\x00-\x1f]"


class ProjectMark(BaseModel):
    """What other devices know a project by. It can be the key of a dict."""

    model_config = ConfigDict(frozen=True)

    id: Annotated[str, Field(pattern=r"^[0-9a-f]{8,64}$")]
    """Stands for one folder on one device, before and after it gets a commit or a remote."""
    remote: Annotated[str, Field(pattern=rf"^{_ONE_LINE}+$", max_length=1_000)] | None = None
    """Such as `github.com/acme/shop`."""
    root: Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")] | None = None
    """The first commit."""
    path: Annotated[str, Field(max_length=_PATH_CHARS)]
    """Where that device has it. It is only text, and is never looked at."""


class Projects:
    """Translates between marks and this device's projects. None stands for global, both ways.

    It keeps its answers, so make a new one for each parcel or round. `mark_of`, `project_for` and
    `folder_for` may write to either database the first time that they meet a project: ask them
    before a transaction begins. After that they touch nothing.
    """

    def __init__(self, context: Context) -> None:
        self._context, self._store = context, context.store
        self._marks: dict[str, ProjectMark] = {}
        self._projects: dict[ProjectMark, str | None] = {}
        self._has_looked_around = False

    def mark_of(self, project: str | None) -> ProjectMark | None:
        """The mark to send for a project here. Work from elsewhere keeps the one it came with."""
        if project and project not in self._marks:
            clone = self._clone_of(project)
            remote = clone.remote and clone.remote.removeprefix(checkouts.REMOTE)
            path = clone.path[:_PATH_CHARS]  # An import may have brought any text.
            mark = ProjectMark(id=clone.id, remote=remote, root=clone.root, path=path)
            self._marks[project] = mark
        return self._marks[project] if project else None

    def project_for(self, mark: ProjectMark | None) -> str | None:
        """The project here for a mark: a clone's path, or a label. Ask `keeps_out` first."""
        if mark and mark not in self._projects:
            self._projects[mark] = self._recorded(_as_clone(mark)).project
        return self._projects[mark] if mark else None

    def top_of(self, project: str | None, folder: str) -> str:
        """The top of a working folder's checkout, also of one that is gone by now."""
        if top := checkouts.checkout_of(folder):
            return top
        if not project:
            return folder
        if worktree := self._exclusions.whereabouts.worktree_around(folder, project):
            return worktree
        return project if comparable(folder).startswith(comparable(project) + "/") else folder

    def folder_within(self, project: str | None, folder: str | None) -> str:
        """What to send for a working folder: its way down from the top of its checkout, or ""."""
        if not (project and folder):
            return ""
        top = self.top_of(project, folder)
        if comparable(folder).startswith(comparable(top) + "/"):
            return "/".join(_names(folder)[len(_names(top)) :])
        return ""

    def folder_for(self, mark: ProjectMark | None, within: str) -> str | None:
        """The working folder here for what `folder_within` gave. It never leaves the project."""
        project = self.project_for(mark)
        names = [name for name in _names(within) if name.strip(". ") and ":" not in name]
        separator = "/" if clones.is_label(project) else os.sep
        return project and projects.storable(separator.join([project, *names]))

    def is_excluded(self, project: str | None) -> bool:
        """Whether a project here must not leave this device."""
        if not (project and self._exclusions.folders):
            return False
        return self._exclusions.covers(project) or project in self._with_an_excluded_clone

    def keeps_out(self, mark: ProjectMark | None) -> bool:
        """Whether a mark is of a project that is excluded here, be it arriving or sent earlier."""
        if not (mark and self._exclusions.folders):
            return False
        known = next((each for each in self._known_at_first if each.id == mark.id), None)
        if known and self.is_excluded(known.project):
            return True
        is_own = known and not clones.is_label(known.seen_as)
        return self._excluded_place(known if known and is_own else _as_clone(mark)) is not None

    def exclusions_mark(self) -> str:
        """Changes whenever `is_excluded` or `keeps_out` may say yes to more.

        Ask it outside transactions: it also sets aside work whose excluded clone has now been seen.
        """
        if not self._exclusions.folders:
            return ""
        self._hide_waiting_work()
        barred = sorted(each.id for each in self._known_at_first if self.is_excluded(each.project))
        return hashlib.sha256(ascii([self._exclusions.mark, barred]).encode()).hexdigest()

    def excluded_digests(self) -> set[str]:
        """The hashes of the names of the written entries that must not leave this device."""
        if not self._exclusions.folders:
            return set()
        return set(map(tombstones.of_name, relocation.written_names(self._store, self.is_excluded)))

    @functools.cached_property
    def _exclusions(self) -> Exclusions:
        return self._context.exclusions.surveyed()

    @functools.cached_property
    def _known_at_first(self) -> list[Clone]:
        return project_marks.load(self._store)

    @functools.cached_property
    def _with_an_excluded_clone(self) -> set[str | None]:
        current = (each for each in self._known_at_first if not each.is_moved)
        return {each.project for each in current if self._excluded_place(each)}

    def _excluded_place(self, clone: Clone) -> str | None:
        """The excluded folder or remote that a clone stands for, if any."""
        if not clones.is_label(clone.seen_as):
            return clone.seen_as if self._exclusions.covers(clone.seen_as) else None
        if place := next(filter(self._exclusions.covers, (clone.remote, clone.path)), None):
            return place
        for shared in self._context.exclusions.repositories() if clone.root else ():
            is_told_by_remote = clone.remote and checkouts.remote_of(shared)
            if not is_told_by_remote and checkouts.first_commit(shared) == clone.root:
                return str(checkouts.main_folder(shared))
        return None

    def _hide_waiting_work(self) -> None:
        """Tell the exclusions which labels stand for an excluded place, as a link may."""
        for clone in self._known_at_first:
            label = clone.project
            is_shown = clones.is_label(label) and not self._exclusions.covers(label)
            if label and is_shown and (place := self._excluded_place(clone)):
                self._exclusions.whereabouts.add(label, "", place)
                with self._store.observed.write():
                    pass  # Each write applies the exclusions, and saves what they have learned.

    def _clone_of(self, project: str) -> Clone:
        """The clone that speaks for a project: its own folder, unless only another is known."""
        known = project_marks.load(self._store)
        members = [clone for clone in known if clone.project == project]
        if not (clones.is_label(project) and members):
            own = self._keep(self._look_at(project, known))
            if own.remote or own.root or not members:
                return own
        # Where the owner has joined two plain folders, both devices then use one mark.
        return max(
            members, key=lambda clone: (bool(clone.remote), bool(clone.root), clone.is_moved)
        )

    def _look_at(self, project: str, known: list[Clone]) -> Clone:
        clone = clones.look_at(project, known, with_root=True)
        if clone.remote or is_local_folder(project):
            return clone
        # Of a folder that is gone, a transcript or an import may have told the remote.
        places = self._exclusions.whereabouts.places(project, at_present)
        remotes = (place for place in places if place.startswith(checkouts.REMOTE))
        return clone._replace(remote=next(remotes, None))

    def _recorded(self, heard: Clone) -> Clone:
        """Record a clone that another device speaks of. A late, poorer mark takes nothing away."""
        known = {clone.id: clone for clone in project_marks.load(self._store)}
        if before := known.get(heard.id):
            heard = before._replace(
                remote=before.remote or heard.remote, root=before.root or heard.root
            )
        if not is_local_folder(heard.project or ""):
            self._look_around()
            known = {clone.id: clone for clone in project_marks.load(self._store)}
            heard = heard._replace(project=known.get(heard.id, heard).project)
        return self._keep(heard)

    def _keep(self, clone: Clone) -> Clone:
        """Record a clone, even while `observed.db` is damaged. A later call gathers its work."""
        try:
            return clones.record(self._store, clone)
        except DamagedError as error:
            kept = [each for each in project_marks.load(self._store) if each.id == clone.id]
            if error.path != self._store.observed.path or not kept:
                raise
            return kept[0]

    def _look_around(self) -> None:
        """Learn the marks of the projects here, any of which may be the clone that is wanted."""
        if not self._has_looked_around:
            self._has_looked_around = True
            for project in sorted(projects.all_known(self._context).values()):
                if checkouts.git_folder_of_project(project) and not self.is_excluded(project):
                    self.mark_of(project)


def _as_clone(mark: ProjectMark) -> Clone:
    path = projects.storable(mark.path)
    name = " ".join((_names(path) or ["project"])[-1].split())
    remote = mark.remote and checkouts.REMOTE + projects.storable(mark.remote)
    label = clones.label_for(mark.id, remote, mark.root, name)
    return Clone(mark.id, remote, mark.root, name, path, label, label)


def _names(path: str) -> list[str]:
    """The names on a path of any system."""
    return [name for name in re.split(r"[\\/\x00-\x1f]", path) if name]
