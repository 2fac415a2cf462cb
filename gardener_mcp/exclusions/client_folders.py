"""Which project a memory file or a transcript belongs to, by the client's folder that it is in."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from gardener_mcp.base.checkouts import small_text
from gardener_mcp.base.folder_slug import find_folder, slug_of
from gardener_mcp.base.paths import is_local

_OF_A_PROJECT = re.compile(
    r"(.*[\\/](projects|tmp)[\\/]([^\\/]+))[\\/]"
    r"(?:(memory|chats|agent-transcripts)[\\/]|[^\\/]+\.jsonl$)"
)
_WORKING_FOLDER = re.compile(r'"cwd": ?("(?:[^"\\]|\\.)*")')
_LONGEST_SLUG = 200
"""Claude Code cuts a longer name here, and adds a hash."""
_MOST_TRANSCRIPTS = 3


def subjects(path: str, suspects: Iterable[str]) -> list[str]:
    """The folders that a file may be about. In doubt, the suspects that its name fits."""
    found = _OF_A_PROJECT.match(path)
    if not found:
        return []
    own_folder, parent, name, kind = found.groups()
    here = Path(own_folder) if is_local(own_folder) else None
    if parent == "tmp":
        return _of_gemini(here, name, suspects) if kind else []
    return _by_slug(here, name, suspects, slug_of if kind == "agent-transcripts" else _claudes_slug)


def _claudes_slug(path: str) -> str:
    """Unlike Cursor, Claude Code has a hyphen for each other character, as JavaScript counts."""
    wide_twice = re.sub("[\U00010000-\U0010ffff]", "--", path)
    return re.sub("[^A-Za-z0-9]", "-", wide_twice)[:_LONGEST_SLUG].lower()


def _by_slug(
    here: Path | None, name: str, suspects: Iterable[str], to_slug: Callable[[str], str]
) -> list[str]:
    """The name is a path in hyphens, so `secret-santa` may as well be `secret/santa`."""
    slug, slugs = to_slug(name), {folder: to_slug(folder) for folder in suspects}
    same = [folder for folder, its in slugs.items() if its == slug]
    above = [folder for folder, its in slugs.items() if slug.startswith(f"{its}-")]
    if not above:
        return same
    recorded = [cwd for cwd in _working_folders(here) if to_slug(cwd) == slug]
    return same + (recorded or list(filter(None, [find_folder(name)])) or above)


def _working_folders(here: Path | None) -> Iterable[str]:
    """Where the transcripts beside the memory begin."""
    transcripts = sorted(here.glob("*.jsonl")) if here else []
    return filter(None, map(first_working_folder, transcripts[:_MOST_TRANSCRIPTS]))


def first_working_folder(transcript: Path) -> str | None:
    """Where a transcript begins, if its first lines tell."""
    if found := _WORKING_FOLDER.search(small_text(transcript)):
        with contextlib.suppress(ValueError):
            return str(json.loads(found[1]))
    return None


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
