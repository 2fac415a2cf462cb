"""Starting processes cheaply, and keeping them away from the user's own files."""

import multiprocessing
import os

# A fork has the parent's imports and compiled patterns, which take most of a start. The parent
# must have no database open at that moment, since SQLite's locks do not pass to a child.
Process = multiprocessing.get_context("fork" if hasattr(os, "fork") else "spawn").Process

_PLACE_VARIABLES = ("GARDENER_", "XDG_", "CLAUDE_", "CODEX_", "GEMINI_")


def move_into(home, data_dir):
    """Give this process, and those that it starts, another home and data folder."""
    for name in [name for name in os.environ if name.startswith(_PLACE_VARIABLES)]:
        del os.environ[name]
    os.environ |= {"HOME": str(home), "USERPROFILE": str(home), "GARDENER_DATA": str(data_dir)}
