"""Full-text queries on one file: which rows hold some words, how many do, and where."""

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

Places = list[list[int]]
"""Where a pattern stands in a row's title, body and extra text, counted in words."""


class Occurrences(NamedTuple):
    """The patterns that one row holds."""

    id: int
    length: int
    """The number of words in its body."""
    places: dict[Pattern, Places]


class Totals(NamedTuple):
    """The size of one file's index."""

    rows: int
    body_words: int


def counts(database: Database, patterns: Sequence[Pattern]) -> list[int]:
    """How many rows hold each pattern."""
    rows = database.rows(
        "SELECT (SELECT count(*) FROM everything_fts WHERE everything_fts MATCH j.value) "
        "FROM json_each(?) j ORDER BY j.key",
        (to_json([pattern.expression() for pattern in patterns]),),
    )
    return [count for (count,) in rows]


def totals(database: Database) -> Totals:
    """The size of a file's index. FTS5 tells it at any row, without counting."""
    found = Totals(0, 0)

    def read(row: apsw.FTS5ExtensionApi) -> None:
        nonlocal found
        found = Totals(row.row_count, row.column_total_size(body))

    with database.read() as connection:
        body = _columns(connection)["body"]
        _visit(connection, "LIMIT 1", {}, read)
    return found


def best(part: Part, demand: Demand, favoured: Favoured, most: int) -> list[tuple[float, int]]:
    """Score and id of the rows that FTS5 itself ranks first. Its scores hold in one file only."""
    where, bindings = _where(part, demand)
    factor, factor_bindings = favour_factor(part, favoured)
    with part.database.read() as connection:
        weights = ", ".join(str(_COLUMN_WEIGHTS[name]) for name in _columns(connection))
        return part.database.rows(
            f"SELECT -bm25(everything_fts, {weights}) * {factor}, rowid "
            f"FROM everything_fts f {where} ORDER BY 1 DESC, 2 DESC LIMIT :most",
            bindings | factor_bindings | {"most": most},
        )


def matching_ids(
    part: Part, demand: Demand, among: Iterable[int] | None = None, most: int = _NO_LIMIT
) -> list[int]:
    """The ids of the rows that meet a demand, unranked."""
    where, bindings = _where(part, demand, among)
    sql = f"SELECT rowid FROM everything_fts f {where} LIMIT :most"
    return [row_id for (row_id,) in part.database.rows(sql, bindings | {"most": most})]


def occurrences(
    part: Part, demand: Demand, among: Iterable[int] | None = None
) -> list[Occurrences]:
    """Where the patterns of the demand's first group stand in each row that meets the demand."""
    # FTS5 numbers the phrases of a query, and each word of a scattered pattern is one.
    phrases, number = [], 0
    for pattern in demand.groups[0]:
        phrases.append((number, pattern))
        number += len(pattern.words) if pattern.scattered else 1
    found: list[Occurrences] = []

    def collect(row: apsw.FTS5ExtensionApi) -> None:
        places_of = row.phrase_locations
        held = {}
        for number, pattern in phrases:
            places = places_of(number)
            if any(places):
                held[pattern] = [places[title], places[body], places[extra]]
        found.append(Occurrences(row.rowid, row.column_size(body), held))

    where, bindings = _where(part, demand, among)
    with part.database.read() as connection:
        columns = _columns(connection)
        title, body, extra = columns["title"], columns["body"], columns["extra"]
        _visit(connection, where, bindings, collect)
    return found


def _columns(connection: apsw.Connection) -> dict[str, int]:
    """The numbers of the index's columns, by name. Their order differs from file to file."""
    rows: Any = connection.execute("PRAGMA table_info(everything_fts)")
    return {name: number for number, name, *_ in rows}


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


def _visit(
    connection: apsw.Connection, clauses: str, bindings: Bindings, visitor: _Visitor
) -> None:
    """Call `visitor` with FTS5's view of each row that the clauses select."""
    if connection not in _ready_for_visits:
        connection.register_fts5_function("visit", _call_visitor)
        connection.pragma("cache_size", -_CACHE_KB)
        _ready_for_visits.add(connection)
    connection.execute(
        f"SELECT visit(everything_fts, :visitor) FROM everything_fts f {clauses}",
        bindings | {"visitor": apsw.pyobject(visitor)},
    ).fetchall()
