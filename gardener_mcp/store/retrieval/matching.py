"""Full-text queries on one file. This is the only place that writes FTS5's query syntax."""

import weakref
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import apsw

from gardener_mcp.store.db.database import Database
from gardener_mcp.store.retrieval.selection import USER_ROLES, Favoured, Kind, Part
from gardener_mcp.store.tables.rows import to_json

_NEAR_TOKENS = 12
_MOST_READ = 500
_CACHE_KB = 32_000
_equipped: "weakref.WeakSet[apsw.Connection]" = weakref.WeakSet()


class Pattern(NamedTuple):
    """Tokens to find in a row, as a phrase unless `scattered`."""

    words: tuple[str, ...]
    prefix: bool = False
    scattered: bool = False


class Demand(NamedTuple):
    """A row must match one pattern of each group in `groups`, and none of `excluded`."""

    groups: Sequence[Sequence[Pattern]]
    excluded: Sequence[Pattern] = ()


Places = list[list[int]]
"""The token positions of a pattern in a row's title, body and extra text."""


class Occurrences(NamedTuple):
    id: int
    length: int
    places: dict[Pattern, Places]


def _expression(pattern: Pattern) -> str:
    words = [word.replace('"', '""') for word in pattern.words]
    if pattern.scattered:
        phrases = " ".join(f'"{word}"' for word in words)
        return f"NEAR({phrases}, {_NEAR_TOKENS})"
    return f'"{" ".join(words)}"' + "*" * pattern.prefix


def _any(patterns: Iterable[Pattern]) -> str:
    return f"({' OR '.join(map(_expression, patterns))})"


def _match(demand: Demand) -> str:
    wanted = " AND ".join(map(_any, demand.groups))
    return f"({wanted}) NOT {_any(demand.excluded)}" if demand.excluded else wanted


def counts(database: Database, patterns: Sequence[Pattern]) -> list[int]:
    """How many rows hold each pattern."""
    rows = database.rows(
        "SELECT (SELECT count(*) FROM everything_fts WHERE everything_fts MATCH j.value) "
        "FROM json_each(?) j ORDER BY j.key",
        (to_json([_expression(pattern) for pattern in patterns]),),
    )
    return [count for (count,) in rows]


def totals(database: Database) -> tuple[int, int]:
    """The number of rows, and of tokens in their bodies."""
    found = [(0, 0)]
    _visit(
        database, "LIMIT 1", {}, lambda row: found.append((row.row_count, row.column_total_size(1)))
    )
    return found[-1]


def best(part: Part, demand: Demand, favoured: Favoured, most: int) -> list[tuple[float, int]]:
    """Score and id of the rows that FTS5 itself ranks first. Its scores hold in one file only."""
    condition, bindings = part.condition()
    factor, more_bindings = favoured.factor(part)
    return part.database.rows(
        f"SELECT -bm25(everything_fts, 3, 1, 1) * {factor}, rowid FROM everything_fts f "
        f"WHERE everything_fts MATCH :match AND {condition} ORDER BY 1 DESC, 2 DESC LIMIT :most",
        bindings | more_bindings | {"match": _match(demand), "most": most},
    )


def matching_ids(
    part: Part, demand: Demand, among: Iterable[int] | None = None, most: int = -1
) -> list[int]:
    rest, bindings = _where(part, demand, among)
    sql = f"SELECT rowid FROM everything_fts f {rest} LIMIT :most"
    return [row_id for (row_id,) in part.database.rows(sql, bindings | {"most": most})]


def holds_text(part: Part, demand: Demand, text: str, asked_before: str) -> bool:
    """Whether a matching row, other than a user's later turn, holds exactly this text."""
    rest, bindings = _where(part, demand, None)
    test = "instr(e.content, :text)"
    if part.kind is Kind.TURNS:
        test += f" AND (e.updated < :asked OR e.role NOT IN {USER_ROLES})"
    return bool(
        part.database.rows(
            f"SELECT 1 FROM (SELECT rowid AS id FROM everything_fts f {rest} LIMIT {_MOST_READ}) m "
            f"CROSS JOIN everything e ON e.id = m.id WHERE {test} LIMIT 1",
            bindings | {"text": text, "asked": asked_before},
        )
    )


def occurrences(part: Part, demand: Demand, among: Iterable[int] | None) -> list[Occurrences]:
    """Where the patterns of the demand's first group stand in each matching row."""
    phrases, number = [], 0
    for pattern in demand.groups[0]:
        phrases.append((number, pattern))
        number += len(pattern.words) if pattern.scattered else 1
    found = []

    def collect(row: apsw.FTS5ExtensionApi) -> None:
        locate = row.phrase_locations
        places = {pattern: at for phrase, pattern in phrases if any(at := locate(phrase))}
        found.append(Occurrences(row.rowid, row.column_size(1), places))

    _visit(part.database, *_where(part, demand, among), collect)
    return found


def _where(part: Part, demand: Demand, among: Iterable[int] | None) -> tuple[str, dict[str, Any]]:
    condition, bindings = part.condition()
    if among is not None:
        # The plus makes this one pass; FTS5 would otherwise start the query anew for each id.
        condition = f"+f.rowid IN (SELECT value FROM json_each(:among)) AND {condition}"
        bindings["among"] = to_json(list(among))
    return f"WHERE everything_fts MATCH :match AND {condition}", bindings | {
        "match": _match(demand)
    }


def _call_visitor(row: apsw.FTS5ExtensionApi, *arguments: Any) -> None:
    arguments[0](row)


def _visit(database: Database, rest: str, bindings: dict[str, Any], visitor: Any) -> None:
    """Call `visitor` with FTS5's view of each row that the statement selects."""
    with database.read() as connection:
        if connection not in _equipped:
            connection.register_fts5_function("visit", _call_visitor)
            connection.pragma("cache_size", -_CACHE_KB)
            _equipped.add(connection)
        connection.execute(
            f"SELECT visit(everything_fts, :visitor) FROM everything_fts f {rest}",
            bindings | {"visitor": apsw.pyobject(visitor)},
        ).fetchall()
