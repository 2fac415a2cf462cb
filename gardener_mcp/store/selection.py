"""The rows that a search may return, as a value and as SQL."""

from dataclasses import dataclass
from typing import Any

from gardener_mcp.store.database import Database
from gardener_mcp.store.rows import to_json


@dataclass(frozen=True, kw_only=True)
class Selection:
    types: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    narrowed: bool = False
    """Whether only `project` and global entries count."""
    project: str | None = None
    tags: tuple[str, ...] = ()
    since: str | None = None
    before: str | None = None
    faded: bool | None = None
    hidden_names: tuple[str, ...] = ()

    def condition(self) -> tuple[str, dict[str, Any]]:
        """A test on `everything e`, empty where all rows pass, and its bindings."""
        tests = {
            "e.type IN (SELECT value FROM json_each(:types))": self.types,
            "e.source IN (SELECT value FROM json_each(:sources))": self.sources,
            "(e.project IS NULL OR e.project = :project)": self.narrowed,
            "e.updated >= :since": self.since,
            "e.updated < :before": self.before,
            "(e.meta ->> 'faded' IS 1) = :faded": self.faded is not None,
            "e.name NOT IN (SELECT value FROM json_each(:hidden))": self.hidden_names,
            "e.tags != '[]' AND NOT EXISTS (SELECT 1 FROM json_each(:tags) wanted WHERE NOT EXISTS "
            "(SELECT 1 FROM json_each(e.tags) WHERE value = wanted.value COLLATE NOCASE))": self.tags,
        }
        return " AND ".join(test for test, applies in tests.items() if applies), {
            "types": to_json(self.types),
            "sources": to_json(self.sources),
            "project": self.project,
            "since": self.since,
            "before": self.before,
            "faded": self.faded,
            "hidden": to_json(self.hidden_names),
            "tags": to_json(self.tags),
        }


def newest(database: Database, selection: Selection, most: int) -> list[tuple[str, int]]:
    """Time and id of the latest rows."""
    condition, bindings = selection.condition()
    return database.rows(
        f"SELECT updated, id FROM everything e WHERE {condition or 1} "
        "ORDER BY updated DESC, id DESC LIMIT :most",
        bindings | {"most": most},
    )


def shadowed_names(user: Database, shipped: Database) -> tuple[str, ...]:
    """The shipped entries that the owner has replaced."""
    names = to_json([name for (name,) in shipped.rows("SELECT name FROM everything")])
    sql = "SELECT name FROM json_each(?) j CROSS JOIN everything ON name = j.value"
    return tuple(name for (name,) in user.rows(sql, (names,)))
