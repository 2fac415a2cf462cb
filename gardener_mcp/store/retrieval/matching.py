"""Full-text queries on one file: which rows hold some words, how many do, and where."""

import json
import operator
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import apsw

from gardener_mcp.store.db.database import Database
from gardener_mcp.store.retrieval.parts import Bindings, Part, favour_factor
from gardener_mcp.store.retrieval.patterns import Demand, Pattern
from gardener_mcp.store.retrieval.selection import Favoured
from gardener_mcp.store.tables.rows import to_json

_COLUMN_WEIGHTS = {"title": 3, "body": 1, "extra": 1}
"""What a word counts for in each column of the index, in FTS5's own score."""
_NO_LIMIT = -1
_CACHE_KB = 32_000

_Visitor = Callable[[apsw.FTS5ExtensionApi], None]
_ready_for_visits: "weakref.WeakSet[apsw.Connection]" = weakref.WeakSet()

Places = Sequence[list[int]]
"""Where a pattern stands in a row's title, body and extra text, counted in words."""


class Occurrences(NamedTuple):
    """The patterns that one row holds."""

    id: int
    length: int
    """The number of words in its body."""
    places: list[tuple[int, Places]]
    """Each with the pattern's index among those that were asked for."""


def counts(database: Database, patterns: Sequence[Pattern]) -> list[int]:
    """How many rows hold each pattern."""
    rows = database.rows(
        "SELECT (SELECT count(*) FROM everything_fts WHERE everything_fts MATCH j.value) "
        "FROM json_each(?) j ORDER BY j.key",
        (to_json([pattern.expression() for pattern in patterns]),),
    )
    return [count for (count,) in rows]


def row_count(database: Database) -> int:
    """The number of rows in a file's index. FTS5 tells it at any row, without counting."""
    found = []
    _visit(database, "LIMIT 1", {}, lambda row: found.append(row.row_count))
    return sum(found)


def best(
    part: Part, demand: Demand, favoured: Favoured, most: int = _NO_LIMIT
) -> list[tuple[int, float, float]]:
    """Id, FTS5's own score and the favoured one's factor of the rows that rank first by both.

    These scores hold in one file only. They cost a pass over every row of each pattern.
    """
    where, bindings = _where(part, demand)
    factor, factor_bindings = favour_factor(part, favoured)
    weights = ", ".join(str(_COLUMN_WEIGHTS[name]) for name in _columns(part.database))
    order = "" if most == _NO_LIMIT else "ORDER BY score * factor DESC, rowid DESC"
    return part.database.rows(
        f"SELECT rowid, -bm25(everything_fts, {weights}) AS score, {factor} AS factor "
        f"FROM everything_fts f {where} {order} LIMIT :most",
        bindings | factor_bindings | {"most": most},
    )


def matching_ids(
    part: Part, demand: Demand, among: Iterable[int] | None = None, most: int = _NO_LIMIT
) -> list[int]:
    """The ids of the rows that meet a demand, unranked."""
    where, bindings = _where(part, demand, among)
    # One array is several times quicker to fetch than a row for each id.
    matches = f"SELECT rowid AS id FROM everything_fts f {where} LIMIT :most"
    sql = f"SELECT json_group_array(id) FROM ({matches})"
    [(array,)] = part.database.rows(sql, bindings | {"most": most})
    return list(json.loads(array))


def occurrences(
    part: Part, demand: Demand, among: Iterable[int] | None = None
) -> list[Occurrences]:
    """Where the patterns of the demand's first group stand in each row that meets the demand."""
    # FTS5 numbers the phrases of a query, and each word of a scattered pattern is one.
    phrases, number = [], 0
    for index, pattern in enumerate(demand.groups[0]):
        phrases.append((index, number))
        number += len(pattern.words) if pattern.scattered else 1
    columns = _columns(part.database)
    body = columns.index("body")
    in_our_order = operator.itemgetter(columns.index("title"), body, columns.index("extra"))
    found: list[Occurrences] = []

    def collect(row: apsw.FTS5ExtensionApi) -> None:
        places_of = row.phrase_locations
        held = [
            (index, in_our_order(places))
            for index, number in phrases
            if any(places := places_of(number))
        ]
        found.append(Occurrences(row.rowid, row.column_size(body), held))

    _visit(part.database, *_where(part, demand, among), collect)
    return found


def _columns(database: Database) -> list[str]:
    """The names of the index's columns. Their order differs from file to file."""
    return [name for _, name, *_ in database.rows("PRAGMA table_info(everything_fts)")]


def _where(part: Part, demand: Demand, among: Iterable[int] | None = None) -> tuple[str, Bindings]:
    """The WHERE clause for the rows of `everything_fts f` that meet a demand, and its bindings."""
    test, bindings = part.index_test()
    bindings["match"] = demand.expression()
    if among is not None:
        # The plus makes this one pass; FTS5 would otherwise start the query anew for each id.
        test = f"+f.rowid IN (SELECT value FROM json_each(:among)) AND {test}"
        bindings["among"] = to_json(list(among))
    return f"WHERE everything_fts MATCH :match AND {test}", bindings


def _call_visitor(row: apsw.FTS5ExtensionApi, *arguments: Any) -> None:
    [visitor] = arguments
    visitor(row)


def _visit(database: Database, clauses: str, bindings: Bindings, visitor: _Visitor) -> None:
    """Call `visitor` with FTS5's view of each row that the clauses select."""
    with database.read() as connection:
        if connection not in _ready_for_visits:
            connection.register_fts5_function("visit", _call_visitor)
            connection.pragma("cache_size", -_CACHE_KB)
            _ready_for_visits.add(connection)
        connection.execute(
            f"SELECT visit(everything_fts, :visitor) FROM everything_fts f {clauses}",
            bindings | {"visitor": apsw.pyobject(visitor)},
        ).fetchall()
