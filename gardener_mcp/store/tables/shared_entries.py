"""What a store that shares with other devices keeps about its written entries.

`unsent_entries` lists what the folder does not have yet. `purged_roots` has the first revisions of
purged entries; all that descends from them must stay gone. A link names its target, but a name can
be used again, so `link_roots` says which entry was meant.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from gardener_mcp.store.db import identity
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.tables.rows import to_json

REVISION, STANDING, PURGE = "revision", "standing", "purge"
"""The parts that travel. A standing is whether a revision is forgotten, and its reach as a pin."""
_SHARES = "shares_entries"
"""A property: 1 while the store shares, 0 once it has left, and unset if it never did."""
_AMONG = "IN (SELECT value FROM json_each(?))"
_ALL_PARTS = f"""
SELECT name, uid, '{REVISION}' FROM everything WHERE uid != ''
UNION ALL SELECT name, uid, '{REVISION}' FROM revisions WHERE uid != ''
UNION ALL SELECT name, uid, '{REVISION}' FROM trash WHERE uid != ''
UNION ALL SELECT name, uid, '{STANDING}' FROM forget_counts
UNION ALL SELECT '', uid, '{PURGE}' FROM purged_roots
"""


class Unsent(NamedTuple):
    id: int
    uid: str
    part: str


def start(database: Database) -> None:
    """Count all as unsent, and keep track from now on."""
    with database.write():
        database.set_property(_SHARES, 1)
        database.execute(f"INSERT OR REPLACE INTO unsent_entries(name, uid, part) {_ALL_PARTS}")


def note_all_unsent(database: Database, name: str) -> None:
    database.execute(
        f"INSERT OR IGNORE INTO unsent_entries(name, uid, part) SELECT * FROM ({_ALL_PARTS}) "
        "WHERE name = ?",
        (name,),
    )


def stop(database: Database) -> None:
    with database.write() as connection:
        if has_shared(database):
            database.set_property(_SHARES, 0)
        connection.execute("DELETE FROM unsent_entries")


def is_sharing(database: Database) -> bool:
    return bool(database.get_property(_SHARES))


def has_shared(database: Database) -> bool:
    return database.get_property(_SHARES) is not None


def note_unsent(database: Database, name: str, uid: str, part: str) -> None:
    """If the store shares, list a part as unsent. Its new id tells it from one on its way."""
    database.execute(
        "INSERT OR REPLACE INTO unsent_entries(name, uid, part) "
        "SELECT ?, ?, ? FROM properties WHERE key = ? AND value",
        (name, uid, part, _SHARES),
    )


def note_arrived(database: Database, name: str, uids: Collection[str], part: str) -> None:
    sql = f"DELETE FROM unsent_entries WHERE name = ? AND part = ? AND uid {_AMONG}"
    database.execute(sql, (name, part, to_json(list(uids))))


def note_sent(database: Database, ids: Collection[int]) -> None:
    database.execute(f"DELETE FROM unsent_entries WHERE id {_AMONG}", (to_json(list(ids)),))


def all_names(database: Database) -> list[str]:
    sql = f"SELECT DISTINCT name FROM ({_ALL_PARTS}) WHERE name != ''"
    return [name for (name,) in database.rows(sql)]


def names_unsent(database: Database) -> list[str]:
    sql = "SELECT name FROM unsent_entries WHERE name != '' GROUP BY name ORDER BY min(id)"
    return [name for (name,) in database.rows(sql)]


def unsent(database: Database, name: str) -> list[Unsent]:
    """The unsent parts of an entry. Purges have the empty name."""
    sql = "SELECT id, uid, part FROM unsent_entries WHERE name = ? ORDER BY id"
    return [Unsent(*row) for row in database.rows(sql, (name,))]


def note_purged(database: Database, roots: Iterable[str]) -> None:
    for root in roots:
        database.execute("INSERT OR IGNORE INTO purged_roots(uid) VALUES (?)", (root,))
        note_unsent(database, "", root, PURGE)


def purged_among(database: Database, uids: Collection[str]) -> set[str]:
    sql = f"SELECT uid FROM purged_roots WHERE uid {_AMONG}"
    return {uid for (uid,) in database.rows(sql, (to_json(list(uids)),))}


def count_purged(database: Database) -> int:
    return int(database.rows("SELECT ifnull(max(id), 0) FROM purged_roots")[0][0])


def unpurged(database: Database, uid: str) -> str:
    """The uid for a new root. One that repeats a purged root needs another, or it would die."""
    while purged_among(database, [uid]):
        uid = identity.of_repetition(uid)
    return uid


def note_links(database: Database, name: str, links: Mapping[str, Iterable[str]]) -> None:
    """Record the roots of the entries that this one's links mean, by their names."""
    for target, roots in links.items():
        for root in roots:
            sql = "INSERT OR IGNORE INTO link_roots VALUES (?, ?, ?)"
            database.execute(sql, (name, target, root))


def links_of(database: Database, name: str) -> dict[str, list[str]]:
    links = defaultdict(list)
    sql = "SELECT target, root FROM link_roots WHERE name = ?"
    for target, root in database.rows(sql, (name,)):
        links[target].append(root)
    return dict(links)


def purged_targets(database: Database, links: Mapping[str, Collection[str]]) -> set[str]:
    """The names among these links that stand for nothing but what was purged."""
    return {
        target
        for target, roots in links.items()
        if roots and purged_among(database, roots) == set(roots)
    }


def judge_links(database: Database) -> dict[tuple[str, str], bool]:
    """Whether each recorded link, by its entry and target, leads only to what was purged."""
    rows = database.rows(
        "SELECT name, target, min(root IN (SELECT uid FROM purged_roots)) FROM link_roots "
        "GROUP BY name, target"
    )
    return {(name, target): bool(is_dead) for name, target, is_dead in rows}


def drop_links(database: Database, links: Iterable[tuple[str, str]]) -> None:
    with database.write() as connection:
        connection.executemany("DELETE FROM link_roots WHERE name = ? AND target = ?", links)


def drop_erased(database: Database) -> None:
    """Drop what is kept about revisions that the store no longer has."""
    with database.write() as connection:
        connection.execute(
            "DELETE FROM unsent_entries "
            f"WHERE (name, uid) NOT IN (SELECT name, uid FROM ({_ALL_PARTS}));"
            f"DELETE FROM link_roots WHERE name NOT IN (SELECT name FROM ({_ALL_PARTS}))"
        )
