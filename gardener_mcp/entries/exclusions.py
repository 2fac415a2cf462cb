"""What the owner keeps out of the index: the conversations of some folders, or all actions."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from gardener_mcp.base.paths import is_inside, is_local
from gardener_mcp.config import Config
from gardener_mcp.context import Context
from gardener_mcp.describe import is_action
from gardener_mcp.models import Entry
from gardener_mcp.store.tables import observed


class Exclusions:
    """The excluded folders, each as it was given and with its links resolved."""

    def __init__(self, folders: Iterable[Path], *, actions: bool = False) -> None:
        self.actions = actions
        """Whether all actions are kept out."""
        forms = {form for path in folders for form in (str(path), os.path.realpath(path))}
        self.folders = sorted(forms)

    @classmethod
    def of(cls, config: Config) -> Self:
        return cls(config.exclude_projects, actions=not config.conversations_actions)

    @property
    def setting(self) -> str:
        """A text that changes whenever they do."""
        return ascii([*self.folders, "actions"] if self.actions else self.folders)

    def covers(self, cwd: str | None, project: str | None, is_action: bool = False) -> bool:
        """Whether a turn or an action from this working folder and project stays out."""
        if is_action and self.actions:
            return True
        if not self.folders:
            return False
        places = [place for place in (cwd, project) if place]
        if cwd and is_local(cwd):
            places.append(os.path.realpath(cwd))
        return any(is_inside(place, folder) for place in places for folder in self.folders)

    def covers_part(self, part: Entry) -> bool:
        """Whether this turn, action or heading stays out."""
        return self.covers(part.meta.get("cwd"), part.project, is_action(part))

    def covers_memory(self, path: str) -> bool:
        """Whether a file is Claude Code's memory of an excluded project.

        That lies in a folder named after the project's path, in hyphens.
        """
        slugs = [re.sub(r"[^A-Za-z0-9]", "-", folder) + "-" for folder in self.folders]
        return any(f"{part}-".startswith(slug) for slug in slugs for part in path.split(os.sep))


def apply_exclusions(context: Context) -> Exclusions:
    """Move the turns of newly excluded folders to the trash, and restore those let in again.

    Raises while the config is broken, because nobody knows what the owner meant to exclude.
    """
    exclusions = Exclusions.of(context.config())
    database = context.store.observed
    if (database.get_property("excluded") or "[]") != exclusions.setting:
        with database.write():
            observed.set_excluded_aside(context.store, exclusions.covers)
            database.set_property("excluded", exclusions.setting)
    return exclusions
