"""Who did what, and when: counts over time, threads, and the heads of revisions."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from gardener_mcp.store.db.database import Database
from gardener_mcp.store.folder import Store
from gardener_mcp.store.retrieval.selection import Selection
from gardener_mcp.store.tables.ids import POSITION_BITS, TURNS
from gardener_mcp.store.tables.rows import to_json

Counts = dict[str, Counter[int]]
"""By author, then by the number of the period."""


class ThreadRow(NamedTuple):
    id: int
    source: str
    session: str
    project: str | None
    author: str
    started: str
    ended: str
    length: int
    """Its live turns. The table's own column also counts forgotten and excluded ones."""


_THREAD = ", ".join(ThreadRow._fields[:-1])
_IN_THREAD = f"id >= ?1 << {POSITION_BITS} AND id < (?1 + 1) << {POSITION_BITS}"
_HAS_TURNS = (
    f"EXISTS (SELECT 1 FROM everything e WHERE e.id >= t.id << {POSITION_BITS} "
    f"AND e.id < (t.id + 1) << {POSITION_BITS})"
)


def turns_per_period(store: Store, bounds: Sequence[str]) -> Counts:
    """Count the turns between each two stamps, from the time index alone."""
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
    """Count the revisions written between each two stamps: current, replaced or forgotten."""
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


def _threads(store: Store, rest: str, *bindings: str | int | None) -> list[ThreadRow]:
    sql = f"SELECT {_THREAD} FROM threads t WHERE {_HAS_TURNS} AND {rest}"
    count = f"SELECT count(*) FROM everything WHERE {_IN_THREAD}"
    threads = []
    for thread_id, *columns in store.observed.rows(sql, bindings):
        [(length,)] = store.observed.rows(count, (thread_id,))
        threads.append(ThreadRow._make((thread_id, *columns, length)))
    return threads


def recent_threads(store: Store, selection: Selection, most: int, skip: int) -> list[ThreadRow]:
    """The threads that ended last. Narrowing to a project leaves out those that belong to none."""
    return _threads(
        store,
        "(?1 = '[]' OR source IN (SELECT value FROM json_each(?1))) AND (NOT ?2 OR project IS ?3) "
        "ORDER BY ended DESC, id DESC LIMIT ?4 OFFSET ?5",
        *(to_json(selection.sources), selection.narrowed, selection.project, most, skip),
    )


def sibling_threads(store: Store, thread: ThreadRow, most: int) -> list[ThreadRow]:
    """The other threads of a conversation that moved between projects, or is very long."""
    rest = "source = ? AND session = ? AND id != ? ORDER BY started, id LIMIT ?"
    return _threads(store, rest, thread.source, thread.session, thread.id, most)


def projects_with_turns(store: Store) -> set[str]:
    """The projects that have a turn which is neither forgotten nor excluded."""
    sql = f"SELECT DISTINCT project FROM threads t WHERE project IS NOT NULL AND {_HAS_TURNS}"
    return {project for (project,) in store.observed.rows(sql)}


def locate_turn(store: Store, name: str) -> tuple[ThreadRow, int] | None:
    """A turn's thread, and its number among that thread's live turns, counted from 1."""
    sql = "SELECT id FROM everything WHERE name = ? AND id BETWEEN ? AND ?"
    count = f"SELECT count(*) FROM everything WHERE id BETWEEN ? << {POSITION_BITS} AND ?"
    for (turn_id,) in store.observed.rows(sql, (name, TURNS[0], TURNS[-1])):
        for thread in _threads(store, "id = ?", turn_id >> POSITION_BITS):
            [(number,)] = store.observed.rows(count, (thread.id, turn_id))
            return thread, number
    return None


def turn_ids(store: Store, thread: ThreadRow, most: int, skip: int) -> list[int]:
    """The ids of a thread's live turns, in order."""
    sql = f"SELECT id FROM everything WHERE {_IN_THREAD} ORDER BY id LIMIT ?2 OFFSET ?3"
    return [turn_id for (turn_id,) in store.observed.rows(sql, (thread.id, most, skip))]


def opening_turn_id(store: Store, thread: ThreadRow) -> int:
    """The user's first turn, or the very first if the user is not among the first few."""
    first = f"SELECT id, role FROM everything WHERE {_IN_THREAD} ORDER BY id LIMIT 5"
    sql = f"SELECT id FROM ({first}) ORDER BY role != 'user', id LIMIT 1"
    return int(store.observed.rows(sql, (thread.id,))[0][0])


def revision_heads(database: Database, name: str) -> list[tuple[int, str, str]]:
    """The number, author and time of every revision, newest first, without loading its text."""
    heads = " UNION ALL ".join(
        f"SELECT revision, author, updated FROM {table} WHERE name = ?1"
        for table in ("everything", "revisions", "trash")
    )
    return database.rows(f"{heads} ORDER BY 1 DESC", (name,))
