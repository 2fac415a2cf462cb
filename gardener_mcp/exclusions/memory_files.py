"""Which folder an agent's memory file is about. Clients keep those outside the project."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from gardener_mcp.base.checkouts import small_text
from gardener_mcp.base.folder_slug import find_folder, slug_of
from gardener_mcp.base.paths import is_local

_MEMORY = re.compile(r"(.*[\\/](projects|tmp)[\\/]([^\\/]+))[\\/]memory[\\/]")
_WORKING_FOLDER = re.compile(r'"cwd": ?("(?:[^"\\]|\\.)*")')
_LONGEST_SLUG = 200
"""Claude Code cuts a longer name here, and adds a hash."""
_MOST_TRANSCRIPTS = 3


def subjects(path: str, suspects: Iterable[str]) -> list[str]:
    """The folders that a file may be the memory of. In doubt, the suspects that its name fits."""
    found = _MEMORY.match(path)
    if not found:
        return []
    own_folder, parent, name = found.groups()
    here = Path(own_folder) if is_local(own_folder) else None
    return (_of_claude if parent == "projects" else _of_gemini)(here, name, suspects)


def _of_claude(here: Path | None, name: str, suspects: Iterable[str]) -> list[str]:
    """Its name is the path in hyphens, so `secret-santa` may as well be `secret/santa`."""
    slug = slug_of(name[:_LONGEST_SLUG])
    slugs = {folder: slug_of(folder[:_LONGEST_SLUG]) for folder in suspects}
    same = [folder for folder, its in slugs.items() if its == slug]
    above = [folder for folder, its in slugs.items() if slug.startswith(f"{its}-")]
    if not above:
        return same
    recorded = [cwd for cwd in _working_folders(here) if slug_of(cwd[:_LONGEST_SLUG]) == slug]
    return same + (recorded or list(filter(None, [find_folder(name)])) or above)


def _working_folders(here: Path | None) -> Iterable[str]:
    """Where the transcripts beside the memory begin."""
    transcripts = sorted(here.glob("*.jsonl")) if here else []
    for transcript in transcripts[:_MOST_TRANSCRIPTS]:
        if found := _WORKING_FOLDER.search(small_text(transcript)):
            with contextlib.suppress(ValueError):
                yield json.loads(found[1])


def _of_gemini(here: Path | None, name: str, suspects: Iterable[str]) -> list[str]:
    """Its name is the folder's own, with a number if that was taken, or once a hash of the path."""
    if here and (root := small_text(here / ".project_root")):
        return [root]
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
        registry = json.loads(small_text(here.parent.parent / "projects.json") if here else "")
        if listed := [folder for folder, its in registry["projects"].items() if its == name]:
            return listed
    names = {slug_of(name), re.sub(r"-\d+$", "", slug_of(name))}
    return [
        folder
        for folder in suspects
        if slug_of(os.path.basename(folder)) in names
        or hashlib.sha256(os.fsencode(folder)).hexdigest() == name
    ]
