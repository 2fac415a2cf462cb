"""Giving all rows of one project to another."""

from gardener_mcp.store.folder import Store


def move_project(store: Store, old: str, new: str | None) -> tuple[int, int]:
    """Move the rows, and return how many live entries that was: written, and observed."""
    moved = []
    for database, others in ((store.user, "revisions"), (store.observed, "threads")):
        with database.write() as connection:
            for table in (others, "trash", "everything"):
                connection.execute(f"UPDATE {table} SET project = ? WHERE project = ?", (new, old))
            moved.append(connection.changes())
    return moved[0], moved[1]
