"""Counts of the live notes and turns, so that nobody needs to read them all to count them.

Triggers keep the counts. Only the indexer, which inserts with the triggers off, adds its own.
"""

from collections import Counter
from collections.abc import Iterable

import apsw

from gardener_mcp.store.db.database import Database

_QUARTER_MINUTES = 15


def quarter_of(stamp: str) -> str:
    """The start of a stamp's quarter of an hour, such as 2026-03-04T12:15."""
    hour, minute = stamp[:14], int(stamp[14:16])
    return f"{hour}{minute - minute % _QUARTER_MINUTES:02}"


def add_turns(connection: apsw.Connection, source: str, turns: Iterable[tuple[str, str]]) -> None:
    """Count new turns, each given as its time and its author."""
    counts = Counter((quarter_of(time), author) for time, author in turns)
    connection.executemany(
        "INSERT INTO tallies VALUES (1, ?, ?, ?, ?4) "
        "ON CONFLICT DO UPDATE SET entries = entries + ?4",
        [(quarter, source, author, number) for (quarter, author), number in counts.items()],
    )


def total(database: Database, source: str | None) -> int:
    """How many notes and turns one source has, or all of them."""
    sql = "SELECT ifnull(sum(entries), 0) FROM tallies" + (" WHERE source = ?" if source else "")
    return int(database.rows(sql, (source,) if source else ())[0][0])


def turns_by_author(database: Database, since: str, before: str) -> list[tuple[str, int]]:
    """How many turns each author has between two stamps, which must start quarters of an hour."""
    return database.rows(
        "SELECT author, sum(entries) FROM tallies "
        "WHERE is_turn = 1 AND quarter >= ? AND quarter < ? GROUP BY author",
        (quarter_of(since), quarter_of(before)),
    )
