"""Giving all rows of one project to another."""

from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import ids


def move_project(store: Store, old: str, new: str | None) -> tuple[int, int]:
    """Move the rows, and return how many live entries that was: written, and observed."""
    moved = []
    counted = f"SELECT count(*) FROM everything WHERE project = ? AND id < {ids.COUNTED.stop}"
    for database, others in ((store.user, "revisions"), (store.observed, "threads")):
        with database.write() as connection:
            moved.append(connection.execute(counted, (old,)).get)
            for table in (others, "trash", "everything"):
                connection.execute(f"UPDATE {table} SET project = ? WHERE project = ?", (new, old))
    return moved[0], moved[1]
