"""Which rows a project has, and giving them all to another."""

from collections.abc import Callable, Collection

from gardener_mcp.store.db.spellings import is_in_folder, is_project
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import ids
from gardener_mcp.store.tables.observed import EXCLUSIONS_MARK
from gardener_mcp.store.tables.rows import to_json


def holding_rows(store: Store, projects: Collection[str]) -> set[str]:
    """Those of these projects, spelled just so, that have a written entry or a conversation."""
    if not projects:
        return set()
    found: set[str] = set()
    tables = ((store.user, "everything"), (store.user, "trash"), (store.observed, "threads"))
    for database, table in tables:
        sql = (
            "SELECT value FROM json_each(?) "
            f"WHERE EXISTS (SELECT 1 FROM {table} WHERE project = value)"
        )
        found.update(project for (project,) in database.rows(sql, (to_json(list(projects)),)))
    return found


def written_names(store: Store, is_wanted: Callable[[str], bool]) -> list[str]:
    """The names of the written entries, live or forgotten, in the projects that pass this test."""
    rows = "SELECT name, project FROM everything UNION ALL SELECT name, project FROM trash"
    in_use = store.user.rows(f"SELECT DISTINCT project FROM ({rows}) WHERE project IS NOT NULL")
    wanted = [project for (project,) in in_use if is_wanted(project)]
    sql = f"SELECT name FROM ({rows}) WHERE project IN (SELECT value FROM json_each(?))"
    return [name for (name,) in store.user.rows(sql, (to_json(wanted),))]


def move_project(
    store: Store, old: str, new: str | None, *, with_folders: bool = True
) -> tuple[int, int]:
    """Move the rows, and return how many live entries that was: written, and observed."""
    moved = []
    is_old = is_project(old, bound="?1")
    counted = f"SELECT count(*) FROM everything WHERE {is_old} AND id < {ids.COUNTED.stop}"
    # A conversation is carried on in its folder, so that moves along.
    move_folders = (
        "UPDATE threads SET cwd = ?2 || substr(cwd, length(project) + 1) "
        f"WHERE {is_old} AND {is_in_folder(old, '?1')}"
    )
    # Both are locked first, so that a busy one does not leave the project in two places.
    with store.observed.write() as observed, store.user.write() as user:
        if new and with_folders:
            observed.execute(move_folders, (old, new))
        for connection, others in ((user, "revisions"), (observed, "threads")):
            moved.append(connection.execute(counted, (old,)).get)
            for table in (others, "trash", "everything"):
                connection.execute(f"UPDATE {table} SET project = ?2 WHERE {is_old}", (old, new))
        # The rows may have entered an excluded folder, so the guard must judge them again.
        store.observed.delete_property(EXCLUSIONS_MARK)
    return moved[0], moved[1]
