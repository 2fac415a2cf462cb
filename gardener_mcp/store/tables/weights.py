"""The steps of fading and the anchors of weights, which are kept while devices share a store."""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from gardener_mcp.models import MEMORY_TYPES
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.tables.rows import to_json

_SHARES = "shares_weights"
_ROWS = (
    "(SELECT name, type, meta, pinned, 0 FROM everything "
    "UNION ALL SELECT name, type, meta, pinned, 1 FROM trash)"
)
_IS_MEMORY = f"type IN {tuple(MEMORY_TYPES)}"


class Day(NamedTuple):
    """How many steps memories faded on one day, and when the last was taken."""

    day: str
    steps: int
    time: str


class Anchor(NamedTuple):
    """The weight that a memory had after so many steps of a day."""

    digest: str
    edition: int
    """Rises when the weight is set, not just raised. Only the highest edition counts."""
    day: str
    step: int
    weight: float


class Memory(NamedTuple):
    name: str
    type: str
    meta: dict[str, Any]
    is_pinned: bool
    is_forgotten: bool


def is_shared(database: Database) -> bool:
    return bool(database.get_property(_SHARES))


def start(database: Database) -> None:
    """Count everything as unsent. A copied store has anchors already, and keeps them."""
    with database.write() as connection:
        connection.execute("UPDATE anchors SET unsent = 1; UPDATE fading_days SET unsent = 1")
        if not is_shared(database):
            connection.execute(
                f"INSERT INTO unweighed SELECT name, 1 FROM {_ROWS} WHERE {_IS_MEMORY}"
            )
            database.set_property(_SHARES, 1)


def stop(database: Database) -> None:
    with database.write() as connection:
        connection.execute("DELETE FROM anchors; DELETE FROM fading_days; DELETE FROM unweighed")
        database.delete_property(_SHARES)


def days(database: Database, *, only_unsent: bool = False) -> list[Day]:
    sql = "SELECT day, steps, time FROM fading_days WHERE unsent >= ? ORDER BY day"
    return list(map(Day._make, database.rows(sql, (only_unsent,))))


def add_day(database: Database, day: Day, *, unsent: bool) -> bool:
    """Keep the greater count of a day's steps. Returns whether this one was."""
    with database.write() as connection:
        known = connection.execute("SELECT steps FROM fading_days WHERE day = ?", (day.day,)).get
        if day.steps >= (known or 0):
            connection.execute("REPLACE INTO fading_days VALUES (?, ?, ?, ?)", (*day, unsent))
    return day.steps > (known or 0)


def anchors_of(database: Database, digest: str) -> list[Anchor]:
    sql = "SELECT digest, edition, day, step, weight FROM anchors WHERE digest = ?"
    return list(map(Anchor._make, database.rows(sql, (digest,))))


def add_anchor(database: Database, anchor: Anchor, *, unsent: bool) -> bool:
    """Keep the anchors that no other outdoes, being as late and as heavy. True if this is new."""
    with database.write() as connection:
        known = anchors_of(database, anchor.digest)
        if any(_outdoes(other, anchor) for other in known):
            if not unsent:
                mark_sent(database, [], [anchor])
            return False
        connection.executemany(
            "DELETE FROM anchors WHERE digest = ? AND day = ? AND step = ?",
            [(other.digest, other.day, other.step) for other in known if _outdoes(anchor, other)],
        )
        connection.execute("INSERT INTO anchors VALUES (?, ?, ?, ?, ?, ?)", (*anchor, unsent))
    return True


def _outdoes(one: Anchor, other: Anchor) -> bool:
    if one.edition != other.edition:
        return one.edition > other.edition
    return (one.day, one.step) >= (other.day, other.step) and one.weight >= other.weight


def unsent_anchors(database: Database) -> list[Anchor]:
    sql = "SELECT digest, edition, day, step, weight FROM anchors WHERE unsent"
    return list(map(Anchor._make, database.rows(sql)))


def mark_sent(database: Database, sent_days: Iterable[Day], anchors: Iterable[Anchor]) -> None:
    """A row that has changed since it was read stays unsent."""
    with database.write() as connection:
        connection.executemany(
            "UPDATE fading_days SET unsent = 0 WHERE (day, steps, time) = (?, ?, ?)", sent_days
        )
        connection.executemany(
            "UPDATE anchors SET unsent = 0 "
            "WHERE unsent AND (digest, edition, day, step, weight) = (?, ?, ?, ?, ?)",
            anchors,
        )


def mark_unsent(database: Database, digests: Collection[str]) -> None:
    sql = "UPDATE anchors SET unsent = 1 WHERE digest IN (SELECT value FROM json_each(?))"
    database.execute(sql, (to_json(list(digests)),))


def memory_names(database: Database) -> list[str]:
    return [name for (name,) in database.rows(f"SELECT name FROM {_ROWS} WHERE {_IS_MEMORY}")]


def memories(database: Database, names: Collection[str]) -> list[Memory]:
    """Those of these entries that are memories, live or forgotten."""
    sql = f"SELECT * FROM {_ROWS} WHERE name IN (SELECT value FROM json_each(?)) AND +{_IS_MEMORY}"
    rows = database.rows(sql, (to_json(list(names)),))
    return [Memory(name, type, json.loads(meta), *flags) for name, type, meta, *flags in rows]


def patch(database: Database, patches: Mapping[str, Mapping[str, Any]]) -> None:
    """Change the meta of memories by name, live or forgotten, without a new revision."""
    with database.write() as connection:
        for table in ("everything", "trash"):
            connection.executemany(
                f"UPDATE {table} SET meta = json_patch(meta, ?) WHERE name = ?",
                [(to_json(change), name) for name, change in patches.items()],
            )


def unweighed(database: Database) -> dict[str, bool]:
    """The memories to look at, and for each whether its weight dates from before the sharing."""
    return dict(database.rows("SELECT name, is_unshared FROM unweighed"))


def mark_unweighed(database: Database, names: Iterable[str]) -> None:
    with database.write() as connection:
        sql = "INSERT OR IGNORE INTO unweighed(name) VALUES (?)"
        connection.executemany(sql, [(name,) for name in names])


def mark_weighed(database: Database, names: Collection[str]) -> None:
    sql = "DELETE FROM unweighed WHERE name IN (SELECT value FROM json_each(?))"
    database.execute(sql, (to_json(list(names)),))
