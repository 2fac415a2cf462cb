"""Folders that hold nobody's notes: dependencies, caches, version control and trash."""

import re

from gardener_mcp.policy.never_index import is_forbidden_folder

# Not `build`, `vendor` or `Trash`: a person may well keep notes under such a name.
_CLUTTER = re.compile(
    r"site-packages|bower_components|__pypackages__|\.(tox|nox|npm|yarn|pnpm-store|terraform)"
    r"|\.(\w+[_.])?cache|\.(gradle|next|nuxt|ipynb_checkpoints|obsidian)|@eadir"
    r"|\.(hg|svn|bzr|jj|history|stversions)"
    r"|\.trash(es|-\d+)?|\$recycle\.bin|#recycle",
    re.IGNORECASE,
)


def is_passed_over(folder_name: str) -> bool:
    """Whether a walk stays out of a folder of this name, unless the owner names it outright."""
    return is_forbidden_folder(folder_name) or _CLUTTER.fullmatch(folder_name) is not None
