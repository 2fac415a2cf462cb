"""The rows that a search may return, as values and as SQL."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from gardener_mcp.store.db.database import Database
from gardener_mcp.store.tables.observed import FIRST_TURN_ID, POSITION_BITS
from gardener_mcp.store.tables.rows import to_json

USER_ROLES = ("user", "human")
_OPENING_CHARS = 600
_THREAD = f"f.rowid >> {POSITION_BITS}"


def _listed(binding: str) -> str:
    return f"(SELECT value FROM json_each(:{binding}))"


class Selection(NamedTuple):
    types: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    narrowed: bool = False
    """Whether only `project` and global entries count."""
    project: str | None = None
    tags: tuple[str, ...] = ()
    since: str | None = None
    before: str | None = None
    faded: bool | None = None
    hidden_names: tuple[str, ...] = ()
    hidden_ids: tuple[int, ...] = ()
    hidden_threads: tuple[int, ...] = ()
    latest_share: float | None = None
    """Only this share of the selected conversations, those that ended last."""

    def bindings(self) -> dict[str, Any]:
        values = self._asdict().items()
        return {key: to_json(value) if isinstance(value, tuple) else value for key, value in values}

    def row_test(self) -> str:
        """SQL on `everything e`."""
        tagged = (
            "e.tags != '[]' AND NOT EXISTS (SELECT 1 FROM json_each(:tags) wanted WHERE NOT EXISTS "
            "(SELECT 1 FROM json_each(e.tags) WHERE value = wanted.value COLLATE NOCASE))"
        )
        return _all(
            (self.types, f"e.type IN {_listed('types')}"),
            (self.sources, f"e.source IN {_listed('sources')}"),
            (self.narrowed, "(e.project IS NULL OR e.project = :project)"),
            (self.since, "e.updated >= :since"),
            (self.before, "e.updated < :before"),
            (self.faded is not None, "(e.meta ->> 'faded' IS 1) = :faded"),
            (self.hidden_names, f"e.name NOT IN {_listed('hidden_names')}"),
            (self.hidden_ids, f"e.id NOT IN {_listed('hidden_ids')}"),
            (self.tags, tagged),
        )

    def thread_test(self) -> str:
        """SQL on `threads`, which rules out most turns without reading their rows."""
        if self.latest_share:
            selected = f"FROM threads WHERE {self._replace(latest_share=None).thread_test() or 1}"
            size = f"SELECT CAST(count(*) * :latest_share AS INTEGER) + 1 {selected}"
            return f"id IN (SELECT id {selected} ORDER BY ended DESC, id DESC LIMIT ({size}))"
        return _all(
            (self.sources, f"source IN {_listed('sources')}"),
            (self.narrowed, "(project IS NULL OR project = :project)"),
            (self.since, "ended >= :since"),
            (self.before, "started < :before"),
            (self.hidden_threads, f"id NOT IN {_listed('hidden_threads')}"),
        )


def _all(*tests: tuple[object, str]) -> str:
    return " AND ".join(test for applies, test in tests if applies)


class Kind(StrEnum):
    WRITTEN = "written"
    NOTES = "notes"
    TURNS = "turns"
    SHIPPED = "shipped"


class Part(NamedTuple):
    """The selected rows of one kind, which all lie in one file."""

    kind: Kind
    database: Database
    selection: Selection

    def id_test(self, column: str) -> str:
        return f"{column} {'>=' if self.kind is Kind.TURNS else '<'} {FIRST_TURN_ID}"

    def condition(self) -> tuple[str, dict[str, Any]]:
        """SQL on `everything_fts f`, and its bindings."""
        rows, threads = self.selection, ""
        if self.kind is Kind.TURNS:
            threads = rows.thread_test()
            rows = Selection(tags=rows.tags, since=rows.since, before=rows.before)
        test = rows.row_test()
        return _all(
            (True, self.id_test("f.rowid")),
            (threads, f"{_THREAD} IN (SELECT id FROM threads WHERE {threads})"),
            (test, f"(SELECT {test} FROM everything e WHERE e.id = f.rowid)"),
        ), self.selection.bindings()

    def has_rows(self) -> bool:
        """False spares a search all further work here. Turns seldom have tags."""
        test = self.id_test("id")
        if self.kind is Kind.TURNS and self.selection.tags:
            test = f"{self.id_test('+id')} AND {Selection(tags=self.selection.tags).row_test()}"
        sql = f"SELECT 1 FROM everything e WHERE {test} LIMIT 1"
        return bool(self.database.rows(sql, self.selection.bindings()))


class Favoured(NamedTuple):
    """What ranking will reward, so that such rows are among its candidates."""

    project: str | None = None
    spans: Sequence[tuple[str, str]] = ()
    sources: Sequence[str] = ()

    def factor(self, part: Part) -> tuple[str, dict[str, Any]]:
        """SQL for a number to multiply the score of a row of `everything_fts f` by."""
        is_turn = part.kind is Kind.TURNS
        first, last = ("started", "ended") if is_turn else ("updated", "updated")
        in_spans = " OR ".join(
            f"{last} >= :from_{n} AND {first} < :to_{n}" for n in range(len(self.spans))
        )
        rewards = [
            (self.project, 0.25, "project IS :favoured_project"),
            (self.spans, 1.0, in_spans),
            (self.sources and is_turn, 0.7, f"source IN {_listed('favoured_sources')}"),
            (part.kind is Kind.WRITTEN, 0.25, "pinned"),
        ]
        row = f"{_THREAD} IN (SELECT id FROM threads WHERE {{}})"
        if not is_turn:
            row = "SELECT {} FROM everything WHERE id = f.rowid"
        factors = [f"(1 + {gain} * ({row.format(test)}))" for used, gain, test in rewards if used]
        bindings = {"favoured_project": self.project, "favoured_sources": to_json(self.sources)}
        for n, (start, end) in enumerate(self.spans):
            bindings |= {f"from_{n}": start, f"to_{n}": end}
        return " * ".join(factors) or "1", bindings


class Facts(NamedTuple):
    """What ranking needs to know of a row, short of its whole text."""

    id: int
    name: str
    type: str
    role: str | None
    author: str
    source: str | None
    project: str | None
    pinned: int
    updated: str
    weight: Any
    faded: Any
    opening: str
    literals: int
    """How many of the query's exact strings it holds."""


def facts(part: Part, ids: Iterable[int], literals: Sequence[str] = ()) -> list[Facts]:
    """The facts of those of these rows that are selected."""
    is_turn = part.kind is Kind.TURNS
    memory = (
        "e.meta ->> 'weight', e.meta ->> 'faded'" if part.kind is Kind.WRITTEN else "NULL, NULL"
    )
    text = "lower(e.content)" if is_turn else "lower(e.name || ' ' || e.content)"
    exact = " + ".join(f"(instr({text}, lower(:literal_{n})) > 0)" for n in range(len(literals)))
    rows = part.database.rows(
        f"SELECT e.id, e.name, e.type, {'e.role' if is_turn else 'NULL'}, e.author, e.source, "
        f"e.project, e.pinned, e.updated, {memory}, substr(e.content, 1, {_OPENING_CHARS}), "
        f"{exact or 0} FROM json_each(:ids) j CROSS JOIN everything e ON e.id = j.value "
        f"WHERE {part.selection.row_test() or 1}",
        part.selection.bindings()
        | {f"literal_{n}": literal for n, literal in enumerate(literals)}
        | {"ids": to_json(list(ids))},
    )
    return list(map(Facts._make, rows))


def named(part: Part, name: str) -> list[int]:
    sql = f"SELECT id FROM everything WHERE name = ? AND {part.id_test('id')}"
    return [row_id for (row_id,) in part.database.rows(sql, (name,))]


def newest(part: Part, most: int) -> list[tuple[str, int]]:
    """Time and id of the latest rows."""
    selection = part.selection
    tests = [part.id_test("+e.id" if part.kind is Kind.TURNS else "e.id"), selection.row_test()]
    if part.kind is Kind.TURNS and (threads := selection.thread_test()):
        tests.insert(1, f"e.id >> {POSITION_BITS} IN (SELECT id FROM threads WHERE {threads})")
    return part.database.rows(
        f"SELECT updated, id FROM everything e WHERE {' AND '.join(filter(None, tests))} "
        "ORDER BY updated DESC, id DESC LIMIT :most",
        selection.bindings() | {"most": most},
    )


def shadowed_names(user: Database, shipped: Database) -> tuple[str, ...]:
    """The shipped entries that the owner has replaced."""
    names = to_json([name for (name,) in shipped.rows("SELECT name FROM everything")])
    sql = "SELECT name FROM json_each(?) j CROSS JOIN everything ON name = j.value"
    return tuple(name for (name,) in user.rows(sql, (names,)))
