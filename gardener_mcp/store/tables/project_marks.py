"""What each project is known by on other devices, and where its work is kept here."""

from collections.abc import Iterable
from typing import NamedTuple

from gardener_mcp.store.db.spellings import is_project
from gardener_mcp.store.folder import Store


class Clone(NamedTuple):
    """One folder on one device. Only the first five fields travel."""

    id: str
    remote: str | None
    root: str | None
    """The first commit."""
    name: str
    path: str
    """Where its own device has it."""
    seen_as: str
    """The folder, if it is here, and else its label."""
    project: str | None
    """Where its work is kept here."""
    stamp: str | None = None
    """Of git's files, when `root` was last looked for."""
    is_moved: bool = False
    """Whether `project` is settled, as by `move-project`, whatever clone is seen later."""


_COLUMNS = ", ".join(Clone._fields)


def load(store: Store) -> list[Clone]:
    """All of them, oldest first. A store that never shared has none."""
    rows = store.user.rows(f"SELECT {_COLUMNS} FROM project_marks ORDER BY rowid")
    return list(map(Clone._make, rows))


def save(store: Store, clones: Iterable[Clone]) -> None:
    marks = ", ".join("?" * len(Clone._fields))
    changes = ", ".join(f"{name} = excluded.{name}" for name in Clone._fields[1:])
    with store.user.write() as connection:
        connection.executemany(
            f"INSERT INTO project_marks({_COLUMNS}) VALUES ({marks}) "
            f"ON CONFLICT(id) DO UPDATE SET {changes}",
            clones,
        )


def follow_move(store: Store, old: str, new: str | None) -> None:
    """Let what arrives for a project go where the owner has moved it."""
    store.user.execute(
        f"UPDATE project_marks SET project = ?2, is_moved = 1 WHERE {is_project(old, bound='?1')}",
        (old, new),
    )
