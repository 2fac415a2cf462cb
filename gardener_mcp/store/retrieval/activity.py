"""Who did what, and when: counts over time, and the heads of revisions."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from gardener_mcp.store.db.database import Database
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import tallies
from gardener_mcp.store.tables.rows import to_json

Counts = dict[str, Counter[int]]
"""By author, then by the number of the period."""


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


def revision_heads(database: Database, name: str) -> list[tuple[int, str, str]]:
    """The number, author and time of every revision, newest first, without loading its text."""
    heads = " UNION ALL ".join(
        f"SELECT revision, author, updated FROM {table} WHERE name = ?1"
        for table in ("everything", "revisions", "trash")
    )
    return database.rows(f"{heads} ORDER BY 1 DESC", (name,))
