"""`exclude_projects`: the folders whose conversations stay out of the index."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from gardener_mcp.base.paths import is_inside
from gardener_mcp.context import Context
from gardener_mcp.store.tables import observed


class Exclusions:
    """The excluded folders, each as it was given and with its links resolved."""

    def __init__(self, folders: Iterable[Path]) -> None:
        forms = {form for path in folders for form in (str(path), os.path.realpath(path))}
        self.folders = sorted(forms)

    def covers(self, cwd: str | None, project: str | None) -> bool:
        """Whether a conversation's working folder or project lies in an excluded folder."""
        if not self.folders:
            return False
        places = [place for place in (cwd, project) if place]
        if cwd and os.path.isabs(cwd) and "\0" not in cwd:
            places.append(os.path.realpath(cwd))
        return any(is_inside(place, folder) for place in places for folder in self.folders)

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
    exclusions = Exclusions(context.config().exclude_projects)
    database = context.store.observed
    setting = ascii(exclusions.folders)
    if (database.get_property("excluded") or "[]") != setting:
        with database.write():
            observed.set_excluded_turns_aside(context.store, exclusions.covers)
            database.set_property("excluded", setting)
    return exclusions
