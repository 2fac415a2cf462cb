"""The one decision on what stays out: of turns, actions and files, on their way in or out."""

import functools
import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from gardener_mcp.base.paths import comparable, is_local, is_windows_path
from gardener_mcp.exclusions.ledger import Settings
from gardener_mcp.exclusions.whereabouts import (
    Choice,
    Whereabouts,
    as_stored,
    as_written,
    at_present,
    birth_of,
    ever,
    folders_on,
)
from gardener_mcp.models import CONVERSATION

_BEFORE_A_PATH = r"""^|(?<=[\s"'`=:(\[<>|;&,@])"""
_HOME = r"(?:~|\$HOME|\$\{HOME\}|%USERPROFILE%)(?=[\\/])"
_LONGEST_MENTION = 400
_CLIENTS_FOLDER = re.compile(r".*[\\/](?:projects|tmp)[\\/][^\\/]+[\\/]")


class _Derived(NamedTuple):
    mark: str
    paths: list[str]
    names: str
    """A pattern for the last name of any of the paths, and what follows it in a path."""


class Exclusions:
    """What one state of the config keeps out, given all that is known of links and worktrees."""

    def __init__(
        self,
        settings: Settings,
        places: Iterable[str] = (),
        whereabouts: Whereabouts | None = None,
    ) -> None:
        self.settings = settings
        self.folders, self.actions = settings.folders, settings.actions
        self.whereabouts = whereabouts or Whereabouts()
        self._places = {*map(comparable, self.folders), *places}
        self._caseless = {_folded(place) for place in self._places if _ignores_case(place)}
        self._above = {_folded(path) for place in self._places for path in folders_on(place)}
        self._derived = functools.lru_cache(1)(self._derive)

    @property
    def setting(self) -> str:
        """A text that changes whenever the config's exclusions do."""
        return ascii([*self.folders, "actions"] if self.actions else list(self.folders))

    @property
    def mark(self) -> str:
        """A text that changes whenever a verdict may. It is empty while nothing is excluded."""
        return self._derived(self.whereabouts.version).mark

    @property
    def paths(self) -> list[str]:
        """The excluded places, and the links and worktrees that ever led to or above one."""
        return self._derived(self.whereabouts.version).paths

    def _derive(self, _version: int) -> _Derived:
        if not self.folders:
            return _Derived("actions" if self.actions else "", [], "")
        timelines = self.whereabouts.timelines
        leading = {path: timelines[path] for path in list(timelines) if self._leads_here(path)}
        grounds = ascii([self.actions, sorted(self._places), sorted(leading.items())])
        paths = sorted({*self._places, *leading})
        names = "|".join({re.escape(path.rpartition("/")[2]) for path in paths})
        pattern = rf"(?i)(?:{names})(?:[\\/][^\s\"'`:;)]*|(?![\w-]|\.\w))"
        return _Derived(hashlib.sha256(grounds.encode()).hexdigest(), paths, pattern)

    def _leads_here(self, path: str) -> bool:
        places = self.whereabouts.places(path, ever)
        return any(self._holds(place) or _folded(place) in self._above for place in places)

    def _holds(self, path: str) -> bool:
        """Whether a comparable path lies in an excluded place, by its text."""
        if "/" in self._places or not self._places.isdisjoint(folders_on(path)):
            return True
        return bool(self._caseless) and not self._caseless.isdisjoint(folders_on(_folded(path)))

    def covers(self, path: str | None, when: Choice = at_present) -> bool:
        """Whether a path is, or at that time stood for, a place in an excluded folder."""
        if not (path and self.folders):
            return False
        return any(map(self._holds, self.whereabouts.places(path, when)))

    def covers_stored(self, cwd: str | None, project: str | None, time: str) -> bool:
        """Whether a turn or an action that was given this folder and project stays out."""
        when = as_stored(time, project)
        return self.covers(cwd, when) or self.covers(project, when)

    def covers_action(self, texts: Iterable[object], cwd: str | None, time: str) -> bool:
        """Whether an action in a folder that is not excluded stays out all the same.

        One that names an excluded path does, since its error may quote the file.
        """
        if self.actions or not self.folders:
            return self.actions
        mentions = (
            path for text in texts if isinstance(text, str) for path in self._mentions(text, cwd)
        )
        return any(self.covers(path, as_written(time, time)) for path in mentions)

    def _mentions(self, text: str, cwd: str | None) -> Iterable[str]:
        """What may be a path to an excluded place. It may hold spaces, so each start is tried."""
        text = text.replace("\\ ", " ")
        for found in re.finditer(self._derived(self.whereabouts.version).names, text):
            earliest = max(found.start() - _LONGEST_MENTION, 0)
            for start in re.compile(_BEFORE_A_PATH).finditer(text, earliest, found.start()):
                path = text[start.end() : found.end()]
                if home := re.match(_HOME, path):
                    yield os.path.expanduser("~") + path[home.end() :]
                elif path.startswith("/") or is_windows_path(path):
                    yield path
                elif cwd:
                    yield f"{cwd}/{path}"

    def covers_file(self, path: str, when: Choice = at_present) -> bool:
        """Whether a file lies in an excluded folder, or in a client's folder for one."""
        if not self.folders:
            return False
        from gardener_mcp.exclusions.client_folders import subjects

        # A client keeps that folder for whatever project has the path, so it may hold them all.
        is_about_one = any(self.covers(folder, ever) for folder in subjects(path, self.paths))
        return is_about_one or self.covers(path, when)

    def conceals(self, path: str) -> bool:
        """Whether a file is excluded, or lies anywhere in a client's folder for such a project.

        It is not missed when it cannot be read, and its path would give the project away.
        """
        found = _CLIENTS_FOLDER.match(path)
        memory = os.path.join(found[0], "memory", "") if found else path
        return self.covers_file(path) or self.covers_file(memory)

    def meets_file(self, path: str) -> bool:
        """As `covers_file`, after a look at where the path leads now."""
        self.whereabouts.look_at(path)
        return self.covers_file(path)

    def still_covers_file(self, path: str) -> bool:
        """For each file at every pass: it looks again only where a link or worktree is to blame."""
        if not self.covers_file(path):
            return False
        return not self.whereabouts.knows(path) or self.meets_file(path)

    def hears(self, folder: str, place: str, time: str) -> None:
        """Take a transcript's word that its folder was a checkout of a repository or a remote.

        It counts only where the folder can no longer speak for itself.
        """
        known = self.whereabouts
        born = birth_of(folder) if is_local(folder) else None
        if born is None and not known.knows(folder):
            known.add(folder, "", place)
            return
        is_no_longer_that = time and (born is None or born > time)
        is_unknown = not self.covers(folder, as_written(time, time))
        if is_no_longer_that and is_unknown and self.covers(place):
            known.add(folder, time, place)


def may_tell_of_all(kind: object) -> bool:
    """Whether a part of this kind speaks of its whole conversation, whatever folder it is in."""
    return kind in (CONVERSATION, "summary")


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


def _ignores_case(path: str) -> bool:
    """Whether the file system takes other letter cases for this path, or for what is left of it."""
    if not is_local(path):
        return False
    for folder in reversed(list(folders_on(path))):
        parent, name = os.path.split(folder)
        if name != name.swapcase() and os.path.exists(folder):
            other = os.path.join(parent, name.swapcase())
            return os.path.exists(other) and os.path.samefile(folder, other)
    return False
