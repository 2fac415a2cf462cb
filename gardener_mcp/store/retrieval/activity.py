"""Who did what, and when: counts over time, conversations, and the heads of revisions."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from gardener_mcp.store.db.database import Database
from gardener_mcp.store.folder import Store
from gardener_mcp.store.retrieval.selection import Selection
from gardener_mcp.store.tables.observed import FIRST_TURN_ID, POSITION_BITS
from gardener_mcp.store.tables.rows import to_json

Counts = dict[str, Counter[int]]
"""By author, then by the number of the period."""


class Thread(NamedTuple):
    id: int
    source: str
    session: str
    project: str | None
    author: str
    started: str
    ended: str
    length: int
    """Its live turns. The table's own column also counts forgotten and excluded ones."""


class RevisionHead(NamedTuple):
    revision: int
    author: str
    updated: str


_THREAD = ", ".join(Thread._fields[:-1])
_IN_THREAD = f"id >= ?1 << {POSITION_BITS} AND id < (?1 + 1) << {POSITION_BITS}"
_HAS_TURNS = (
    f"EXISTS (SELECT 1 FROM everything e WHERE e.id >= t.id << {POSITION_BITS} "
    f"AND e.id < (t.id + 1) << {POSITION_BITS})"
)


def turns_per_period(store: Store, bounds: Sequence[str]) -> Counts:
    """The turns between each two stamps. This reads the time index only, never a turn's row."""
    counts: Counts = defaultdict(Counter)
    sql = (
        "SELECT author, sum(turns) FROM "
        f"(SELECT id >> {POSITION_BITS} AS thread, count(*) AS turns "
        "FROM everything INDEXED BY everything_by_time WHERE updated >= ? AND updated < ? "
        "GROUP BY 1) CROSS JOIN threads ON threads.id = thread GROUP BY author"
    )
    with store.observed.read():
        for period, span in enumerate(pairwise(bounds)):
            for author, turns in store.observed.rows(sql, span):
                counts[author][period] = turns
    return counts


def writes_per_period(database: Database, bounds: Sequence[str]) -> Counts:
    """The revisions written between each two stamps, whether current, replaced or forgotten."""
    counts: Counts = defaultdict(Counter)
    writes = " UNION ALL ".join(
        f"SELECT author, updated FROM {table} WHERE updated >= ?2 AND updated < ?3"
        for table in ("everything", "revisions", "trash")
    )
    sql = (
        "WITH bounds AS MATERIALIZED (SELECT value FROM json_each(?1)) "
        "SELECT author, (SELECT count(*) - 1 FROM bounds WHERE value <= updated), count(*) "
        f"FROM ({writes}) GROUP BY 1, 2"
    )
    for author, period, number in database.rows(sql, (to_json(bounds), bounds[0], bounds[-1])):
        counts[author][period] = number
    return counts


def _threads(store: Store, rest: str, *bindings: str | int | None) -> list[Thread]:
    sql = f"SELECT {_THREAD} FROM threads t WHERE {_HAS_TURNS} AND {rest}"
    count = f"SELECT count(*) FROM everything WHERE {_IN_THREAD}"
    return [
        Thread._make((*row, store.observed.rows(count, row[:1])[0][0]))
        for row in store.observed.rows(sql, bindings)
    ]


def recent_threads(store: Store, selection: Selection, most: int, skip: int) -> list[Thread]:
    """Narrowed to a project, this leaves out the conversations that belong to none."""
    return _threads(
        store,
        "(?1 = '[]' OR source IN (SELECT value FROM json_each(?1))) AND (NOT ?2 OR project IS ?3) "
        "ORDER BY ended DESC, id DESC LIMIT ?4 OFFSET ?5",
        *(to_json(selection.sources), selection.narrowed, selection.project, most, skip),
    )


def threads_of_session(store: Store, source: str, session: str) -> list[Thread]:
    """A conversation has several threads if it moved between projects, or is very long."""
    return _threads(store, "source = ? AND session = ? ORDER BY started, id", source, session)


def count_threads(store: Store) -> int:
    return int(store.observed.rows(f"SELECT count(*) FROM threads t WHERE {_HAS_TURNS}")[0][0])


def projects_with_turns(store: Store) -> set[str]:
    """Not those whose every turn is forgotten or excluded."""
    sql = f"SELECT DISTINCT project FROM threads t WHERE project IS NOT NULL AND {_HAS_TURNS}"
    return {project for (project,) in store.observed.rows(sql)}


def locate_turn(store: Store, name: str) -> tuple[Thread, int] | None:
    """A turn's thread and its id."""
    sql = "SELECT id FROM everything WHERE name = ? AND id >= ?"
    for (turn_id,) in store.observed.rows(sql, (name, FIRST_TURN_ID)):
        for thread in _threads(store, "id = ?", turn_id >> POSITION_BITS):
            return thread, turn_id
    return None


def turn_ids(store: Store, thread: Thread) -> list[int]:
    """In order. Forgotten turns leave gaps."""
    sql = f"SELECT id FROM everything WHERE {_IN_THREAD} ORDER BY id"
    return [turn_id for (turn_id,) in store.observed.rows(sql, (thread.id,))]


def opening_turn_id(store: Store, thread: Thread) -> int:
    """The user's first turn, or the very first if the user is not among the first few."""
    first = f"SELECT id, role FROM everything WHERE {_IN_THREAD} ORDER BY id LIMIT 5"
    sql = f"SELECT id FROM ({first}) ORDER BY role != 'user', id LIMIT 1"
    return int(store.observed.rows(sql, (thread.id,))[0][0])


def revision_heads(database: Database, name: str) -> list[RevisionHead]:
    """Every revision, newest first, without the cost of loading its text."""
    heads = " UNION ALL ".join(
        f"SELECT revision, author, updated FROM {table} WHERE name = ?1"
        for table in ("everything", "revisions", "trash")
    )
    return [RevisionHead(*row) for row in database.rows(f"{heads} ORDER BY 1 DESC", (name,))]
