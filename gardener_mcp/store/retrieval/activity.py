"""Who did what, and when: counts over time, and the heads of revisions."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from gardener_mcp.store.db.database import Database
from gardener_mcp.store.folder import Store
from gardener_mcp.store.retrieval.conversations import HAS_TURNS
from gardener_mcp.store.tables import ids, tallies
from gardener_mcp.store.tables.rows import to_json

Counts = dict[str, Counter[int]]
"""By author, then by the number of the period."""
_WRITES = " UNION ALL ".join(
    f"SELECT name, revision, author, updated FROM {table} WHERE updated >= ?2 AND updated < ?3"
    for table in ("everything", "revisions", "trash")
)


def turns_per_period(store: Store, bounds: Sequence[str]) -> Counts:
    """Count the turns between each two stamps."""
    counts: Counts = defaultdict(Counter)
    with store.observed.read():
        for period, span in enumerate(pairwise(bounds)):
            for author, turns in tallies.turns_by_author(store.observed, *span):
                counts[author][period] = turns
    return counts


def writes_per_period(database: Database, bounds: Sequence[str]) -> Counts:
    """Count the revisions written between each two stamps: current, replaced or forgotten."""
    counts: Counts = defaultdict(Counter)
    sql = (
        "WITH bounds AS MATERIALIZED (SELECT value FROM json_each(?1)) "
        "SELECT author, (SELECT count(*) - 1 FROM bounds WHERE value <= updated), count(*) "
        f"FROM ({_WRITES}) GROUP BY 1, 2"
    )
    for author, period, number in database.rows(sql, (to_json(bounds), bounds[0], bounds[-1])):
        counts[author][period] = number
    return counts


class Spell(NamedTuple):
    """What some authors did to one conversation or one written entry, within some time."""

    time: str
    """Of the last turn or write."""
    number: int
    """Of the turns or writes."""
    name: str
    """Of the first turn, or of the written entry."""
    revision: int | None = None
    """The last one that they wrote."""


def spells_of_turns(store: Store, authors: Sequence[str], since: str, before: str) -> list[Spell]:
    """For each conversation, the turns that `turns_per_period` counts for these authors."""
    spells = (
        "SELECT max(e.updated) AS time, count(*) AS turns, min(e.id) AS first "
        "FROM everything e INDEXED BY everything_by_time "
        f"CROSS JOIN threads t ON t.id = {ids.thread_sql('e.id')} "
        f"WHERE e.updated >= ?2 AND e.updated < ?3 AND {ids.range_sql('+e.id', ids.TURNS)} "
        "AND e.author IN (SELECT value FROM json_each(?1)) GROUP BY t.source, t.session"
    )
    sql = f"SELECT time, turns, name FROM ({spells}) CROSS JOIN everything ON id = first"
    return [Spell(*row) for row in store.observed.rows(sql, (to_json(authors), since, before))]


def spells_of_writes(
    database: Database, authors: Sequence[str], since: str, before: str
) -> list[Spell]:
    """For each entry, the revisions that `writes_per_period` counts for these authors."""
    sql = (
        f"SELECT max(updated), count(*), name, max(revision) FROM ({_WRITES}) "
        "WHERE author IN (SELECT value FROM json_each(?1)) GROUP BY name"
    )
    return [Spell(*row) for row in database.rows(sql, (to_json(authors), since, before))]


def last_turn_times(store: Store, now: str) -> list[tuple[str | None, str]]:
    """Each project that has a live turn, with when its latest conversation ended.

    One that is dated in the future counts only if the project has no other.
    """
    latest = (
        f"(SELECT ended FROM threads t WHERE t.project IS p.project AND {HAS_TURNS} "
        "AND {} ORDER BY ended DESC LIMIT 1)"
    )
    past = latest.format("ended <= date(?, '+2 days')")
    sql = (
        f"SELECT project, ifnull({past}, {latest.format(1)}) "
        "FROM (SELECT DISTINCT project FROM threads) p"
    )
    return [(project, time) for project, time in store.observed.rows(sql, (now,)) if time]


def revision_heads(database: Database, name: str) -> list[tuple[int, str, str]]:
    """The number, author and time of every revision, newest first, without loading its text."""
    heads = " UNION ALL ".join(
        f"SELECT revision, author, updated FROM {table} WHERE name = ?1"
        for table in ("everything", "revisions", "trash")
    )
    return database.rows(f"{heads} ORDER BY 1 DESC", (name,))
