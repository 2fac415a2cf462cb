"""Source definitions, in `user.db`, and how each one's index stands, in `observed.db`."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables.rows import to_json


class Definition(NamedTuple):
    """A source as it was added: what it reads, and on whose authority."""

    id: str
    kind: str
    options: dict[str, Any]
    author: str
    by_agent: bool
    approved: bool = False
    removed: bool = False

    @property
    def confined(self) -> bool:
        """Whether it may read only inside `read_roots`."""
        return self.by_agent and not self.approved


@dataclass
class State:
    """How far a source has been read, and what went wrong."""

    refreshed: str | None = None
    behind: bool = False
    behind_since: str | None = None
    """When the first of the incomplete passes in a row ended. None if no pass has told."""
    files_left: int = 0
    bytes_left: int = 0
    """What the last pass found changed and left unread. Zero also where it could not tell."""
    listed_to: list[list[int | str]] = field(default_factory=list)
    """Where a listing that ran out of time is to go on."""
    errors: list[str] = field(default_factory=list)
    skipped: int = 0
    cloud_alerts: int = 0
    signature: str | None = None
    """Of a table's database, when it was last read whole."""
    roots: list[str] = field(default_factory=list)
    """Folders that have been there, so that their absence is an error and not a deletion."""
    missed: list[str] = field(default_factory=list)
    lost_folder: str | None = None
    """These two are what the last scouting of a client's folder found."""


def definitions(store: Store, *, with_removed: bool = False) -> dict[str, Definition]:
    rows = store.user.rows(
        "SELECT * FROM sources WHERE ? OR NOT removed ORDER BY id", (with_removed,)
    )
    return {
        row[0]: Definition(row[0], row[1], json.loads(row[2]), row[3], *map(bool, row[4:]))
        for row in rows
    }


def save_definition(store: Store, definition: Definition) -> None:
    store.user.execute(
        "INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?, ?, ?)",
        (*definition[:2], to_json(definition.options), *definition[3:]),
    )


def state(store: Store, source: str) -> State:
    rows = store.observed.rows("SELECT state FROM source_states WHERE source = ?", (source,))
    return State(**json.loads(rows[0][0])) if rows else State()


def save_state(store: Store, source: str, new_state: State) -> None:
    # ASCII JSON, because a file name may hold bytes that are not UTF-8.
    store.observed.execute(
        "INSERT OR REPLACE INTO source_states VALUES (?, ?)",
        (source, json.dumps(asdict(new_state))),
    )


def mark_unread(store: Store, source: str) -> None:
    """Have a source compared with its notes again, even if its files are as they were."""
    store.observed.execute(
        "UPDATE source_states SET state = "
        "json_set(state, '$.signature', NULL, '$.behind', json('true')) WHERE source = ?",
        (source,),
    )


def clear_state(store: Store, source: str) -> None:
    store.observed.execute("DELETE FROM source_states WHERE source = ?", (source,))
