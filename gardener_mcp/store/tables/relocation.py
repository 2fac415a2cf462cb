"""Giving all rows of one project to another."""

import os

from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import ids

# A conversation is carried on in its folder, so that moves along.
_MOVE_FOLDERS = (
    "UPDATE threads SET cwd = ?2 || substr(cwd, length(?1) + 1) "
    "WHERE project = ?1 AND instr(cwd || ?3, ?1 || ?3) = 1"
)


def move_project(store: Store, old: str, new: str | None) -> tuple[int, int]:
    """Move the rows, and return how many live entries that was: written, and observed."""
    moved = []
    counted = f"SELECT count(*) FROM everything WHERE project = ? AND id < {ids.COUNTED.stop}"
    for database, others in ((store.user, "revisions"), (store.observed, "threads")):
        with database.write() as connection:
            moved.append(connection.execute(counted, (old,)).get)
            if new and database is store.observed:
                connection.execute(_MOVE_FOLDERS, (old, new, os.sep))
            for table in (others, "trash", "everything"):
                connection.execute(f"UPDATE {table} SET project = ? WHERE project = ?", (new, old))
    return moved[0], moved[1]
