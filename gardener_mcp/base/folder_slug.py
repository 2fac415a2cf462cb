"""Recover a folder from a name in which all punctuation of its path became dashes."""

import os
import re

PUNCTUATION = re.compile(r"[^a-z0-9]+")


def find_folder(slug: str) -> str | None:
    """The existing folder that has this slug, found by walking down only where it fits."""
    rest = slug_of(slug)
    if os.name != "nt":
        return _descend("/", rest)
    drive, _, rest = rest.partition("-")
    return _descend(f"{drive.upper()}:\\", rest) if len(drive) == 1 else None


def slug_of(name: str) -> str:
    """A path or a name in small letters, with one dash for each run of all else."""
    return PUNCTUATION.sub("-", name.lower()).strip("-")


def _descend(folder: str, rest: str) -> str | None:
    """The folder below `folder` whose relative path has the slug `rest`."""
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return None
    for name in names:
        slug, child = slug_of(name), os.path.join(folder, name)
        if slug and slug == rest and os.path.isdir(child):
            return child
        if rest.startswith(f"{slug}-"):
            found = _descend(child, rest.removeprefix(f"{slug}-"))
            if found:
                return found
    return None
