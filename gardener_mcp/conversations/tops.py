"""Showing paths from the top of their checkout, whichever system that was on."""

import os
import re
from collections.abc import Sequence

from gardener_mcp.base import checkouts
from gardener_mcp.base.paths import comparable, is_inside, is_windows_path, shorten
from gardener_mcp.conversations.values import Conversation
from gardener_mcp.models import Entry
from gardener_mcp.store.retrieval.conversations import Stored


class Tops:
    """The top folder of a conversation's checkout here, and on the devices where it ran."""

    def __init__(self, here: str | None, elsewhere: Sequence[str] = ()) -> None:
        self.here, self.elsewhere = here, elsewhere

    @classmethod
    def of(cls, conversation: Conversation, stored: Stored) -> "Tops":
        folder = conversation.folder_here
        return cls(folder and (checkouts.checkout_of(folder) or folder), stored.tops_elsewhere())

    @classmethod
    def of_hit(cls, hit: Entry) -> "Tops":
        there = hit.meta["source_ref"].get("checkout") if hit.device else None
        return cls(hit.project, [there] if there else [])

    def relative(self, path: str) -> str:
        """A path as it is shown: from the top of its checkout, if it lies there.

        Such a path has slashes on every system, as in git, so that it works in any agent's shell.
        """
        for top in self.elsewhere:
            if (way_down := below(path, top)) is not None:
                return way_down
        here = self.here
        if here and path != here and is_inside(path, here):
            return path[len(here.rstrip(os.sep)) + 1 :].replace(os.sep, "/")
        return shorten(path)

    def path_here(self, path: str) -> str:
        """The path that a file of another device's checkout has in this one."""
        for top in self.elsewhere if self.here else ():
            if (way_down := below(path, top)) is not None:
                return os.path.join(str(self.here), *way_down.split("/"))
        return path

    def cut_from(self, text: str) -> str:
        """A text without the long way to the checkout, in which its reader stands anyway."""
        text = self.cut_others_from(text)
        return _without(text, self.here, os.sep) if self.here else text

    def cut_others_from(self, text: str) -> str:
        """A text without the way to another device's checkout, which leads nowhere here."""
        for top in self.elsewhere:
            if is_windows_path(top):  # Its shells take either slash.
                text = _without(_without(text, top, "\\"), top.replace("\\", "/"), "/")
            else:
                text = _without(text, top, "/")
        return text


def below(path: str, top: str) -> str | None:
    """The way down from a top of any system to a path; None if it lies outside."""
    if not is_windows_path(top):
        start = top.rstrip("/") + "/"
        return path.removeprefix(start) if path.startswith(start) else None
    names = [name for name in re.split(r"[\\/]", path) if name]
    if not (is_windows_path(path) or path.startswith("/")):
        return "/".join(names)
    start, whole = comparable(top).rstrip("/") + "/", comparable(path)
    depth = whole.removeprefix(start).count("/") + 1
    return "/".join(names[-depth:]) if whole.startswith(start) else None


def _without(text: str, top: str, separator: str) -> str:
    if separator not in top.rstrip(separator):  # The root of a file system.
        return text
    for spelling in (top, f'"{top}"'):
        text = text.removeprefix(f"cd {spelling} && ")
    # Only where a path starts with it: with the top /app, src/app/page.tsx must stay whole.
    return re.sub(rf"(?<![\w./\\~)}}\]-]){re.escape(top + separator)}(?=[\w.])", "", text)
