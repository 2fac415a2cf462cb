"""Giving all rows of one project to another."""

from gardener_mcp.store.db.spellings import is_in_folder, is_project
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import ids


def holds_rows(store: Store, project: str) -> bool:
    """Whether any written entry or conversation lies under a project, spelled just so."""
    in_threads = "SELECT 1 FROM threads WHERE project = ? LIMIT 1"
    in_entries = (
        "SELECT 1 FROM everything WHERE project = ?1 "
        "UNION ALL SELECT 1 FROM trash WHERE project = ?1 LIMIT 1"
    )
    return bool(
        store.user.rows(in_entries, (project,)) or store.observed.rows(in_threads, (project,))
    )


def move_project(store: Store, old: str, new: str | None) -> tuple[int, int]:
    """Move the rows, and return how many live entries that was: written, and observed."""
    moved = []
    is_old = is_project(old, bound="?1")
    counted = f"SELECT count(*) FROM everything WHERE {is_old} AND id < {ids.COUNTED.stop}"
    # A conversation is carried on in its folder, so that moves along.
    move_folders = (
        "UPDATE threads SET cwd = ?2 || substr(cwd, length(project) + 1) "
        f"WHERE {is_old} AND {is_in_folder(old, '?1')}"
    )
    for database, others in ((store.user, "revisions"), (store.observed, "threads")):
        with database.write() as connection:
            moved.append(connection.execute(counted, (old,)).get)
            if new and database is store.observed:
                connection.execute(move_folders, (old, new))
            for table in (others, "trash", "everything"):
                connection.execute(f"UPDATE {table} SET project = ?2 WHERE {is_old}", (old, new))
    return moved[0], moved[1]
