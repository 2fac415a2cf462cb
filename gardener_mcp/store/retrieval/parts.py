"""The parts of the store that a search reads, and the queries on their rows that need no words."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from gardener_mcp.models import ACTION_KINDS, CONVERSATION, KINDS
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.db.spellings import is_in_place, is_project
from gardener_mcp.store.retrieval.selection import Favoured, Selection
from gardener_mcp.store.tables import ids as id_ranges
from gardener_mcp.store.tables.rows import to_json
from gardener_mcp.store.tables.written import believable_time

Bindings = dict[str, Any]

_OPENING_CHARS = 600
_THREAD = id_ranges.thread_sql("f.rowid")
_LONGEST_READ = 200_000
"""A text of more bytes is ranked by the index alone: it has no opening and no exact strings."""
_IDS_BY_KIND = {"turn": id_ranges.TURNS, CONVERSATION: id_ranges.HEADINGS} | dict.fromkeys(
    ACTION_KINDS, id_ranges.ACTIONS
)


class Kind(StrEnum):
    """The kinds of rows. Their values are stored with the vectors."""

    WRITTEN = "written"
    OBSERVED_NOTES = "notes"
    CONVERSATIONS = "turns"
    """Turns, actions and headings."""
    SHIPPED = "shipped"


class Part(NamedTuple):
    """The selected rows of one kind, which all lie in one file."""

    kind: Kind
    database: Database
    selection: Selection
    now: str | None = None
    """The present time, if rows that a wrong clock dated after it must not count as the latest."""

    @property
    def is_in_threads(self) -> bool:
        """Whether its rows are parts of conversations."""
        return self.kind is Kind.CONVERSATIONS

    def narrowed(self, **tests: Any) -> "Part":
        """The part with these fields of its selection replaced."""
        return self._replace(selection=self.selection._replace(**tests))

    def unfiltered(self) -> "Part":
        """All rows of its kind, for a query that is spared the tests because others made them."""
        return self._replace(selection=Selection())

    def id_test(self, column: str) -> str:
        """SQL for whether the id in this column lies where the selected rows do."""
        if not self.is_in_threads:
            return id_ranges.range_sql(column, id_ranges.NOTES)
        ranges = [_IDS_BY_KIND[kind] for kind in self.selection.kinds or KINDS]
        start, stop = min(ids.start for ids in ranges), max(ids.stop for ids in ranges)
        return id_ranges.range_sql(column, range(start, stop))

    def index_test(self) -> tuple[str, Bindings]:
        """SQL for whether a row of `everything_fts f` is in this part, and its bindings."""
        selection, thread_test = self.selection, ""
        if self.is_in_threads:
            thread_test = _thread_test(selection)
            # Its thread settles all else about a turn.
            selection = Selection(
                tags=selection.tags,
                since=selection.since,
                before=selection.before,
                kinds=selection.kinds,
            )
        tests = [self.id_test("f.rowid")]
        if thread_test:
            tests.append(f"{_THREAD} IN (SELECT id FROM threads WHERE {thread_test})")
        if row_test := _row_test(selection):
            tests.append(f"(SELECT {row_test} FROM everything e WHERE e.id = f.rowid)")
        return " AND ".join(tests), _bindings(self.selection)

    def may_have_rows(self) -> bool:
        """A quick test that spares a search all further work on an empty part."""
        test = self.id_test("id")
        if self.is_in_threads and self.selection.tags:
            # Turns seldom have tags. The plus lets SQLite use the index of those that do.
            test = f"{self.id_test('+id')} AND {_row_test(Selection(tags=self.selection.tags))}"
        sql = f"SELECT 1 FROM everything e WHERE {test} LIMIT 1"
        return bool(self.database.rows(sql, _bindings(self.selection)))


class Facts(NamedTuple):
    """What ranking needs to know of a row, short of its whole text."""

    id: int
    type: str
    role: str | None
    kind: str | None
    """One of `models.KINDS`, for an action or a heading."""
    author: str
    source: str | None
    project: str | None
    pinned: int
    updated: str
    weight: Any
    opening: str
    """The start of its text."""
    literals: int
    """How many of the query's exact strings it holds."""


def facts(part: Part, ids: Iterable[int], literals: Sequence[str] = ()) -> list[Facts]:
    """The facts of those of these rows that are selected."""
    # SQLite loads a whole text even for its first characters, but not to tell its size.
    content = f"iif(octet_length(e.content) > {_LONGEST_READ}, '', e.content)"
    role_and_kind, text = "e.role, e.meta ->> 'kind'", content
    if not part.is_in_threads:
        role_and_kind, text = "NULL, NULL", f"e.name || ' ' || {content}"
    weight = "e.meta ->> 'weight'" if part.kind is Kind.WRITTEN else "NULL"
    by_binding = {f"literal_{n}": literal for n, literal in enumerate(literals)}
    literal_count = " + ".join(f"(instr(lower({text}), lower(:{name})) > 0)" for name in by_binding)
    rows = part.database.rows(
        f"SELECT e.id, e.type, {role_and_kind}, e.author, e.source, e.project, e.pinned, "
        f"{_time(part)}, {weight}, substr({content}, 1, {_OPENING_CHARS}), "
        f"{literal_count or 0} "
        "FROM json_each(:ids) j CROSS JOIN everything e ON e.id = j.value "
        f"WHERE {part.id_test('+e.id')} AND {_row_test(part.selection) or 1}",
        _bindings(part.selection) | by_binding | {"ids": to_json(list(ids)), "now": part.now},
    )
    return list(map(Facts._make, rows))


def named(part: Part, name: str) -> int | None:
    """The id of the selected row that has this name."""
    sql = f"SELECT id FROM everything WHERE name = ? AND {part.id_test('id')}"
    ids = [row_id for (row_id,) in part.database.rows(sql, (name,))]
    return ids[0] if ids and facts(part, ids) else None


def newest(part: Part, most: int) -> list[tuple[str, int]]:
    """Time and id of the latest rows."""
    is_in_threads = part.is_in_threads
    # The plus lets SQLite walk the index of times, not the range of all turns' ids.
    tests = [part.id_test("+e.id" if is_in_threads else "e.id")]
    if is_in_threads and (thread_test := _thread_test(part.selection)):
        tests.append(
            f"{id_ranges.thread_sql('e.id')} IN (SELECT id FROM threads WHERE {thread_test})"
        )
    if row_test := _row_test(part.selection):
        tests.append(row_test)
    # The index puts rows from the future first, so read as many more and then put them in place.
    rows = part.database.rows(
        f"SELECT {_time(part)}, id FROM everything e WHERE {' AND '.join(tests)} "
        "ORDER BY updated DESC, id DESC "
        "LIMIT :most + (SELECT count(*) FROM everything WHERE updated > :now)",
        _bindings(part.selection) | {"most": most, "now": part.now},
    )
    return sorted(rows, reverse=True)[:most]


def _time(part: Part) -> str:
    """SQL for the time by which a row of `everything e` is listed and ranked."""
    return believable_time("e", ":now") if part.now else "e.updated"


def shadowed_names(user: Database, shipped: Database) -> tuple[str, ...]:
    """The shipped entries that the owner has replaced."""
    names = to_json([name for (name,) in shipped.rows("SELECT name FROM everything")])
    sql = "SELECT name FROM json_each(?) j CROSS JOIN everything ON name = j.value"
    return tuple(name for (name,) in user.rows(sql, (names,)))


def favour_factor(part: Part, favoured: Favoured) -> tuple[str, Bindings]:
    """SQL for a number to multiply the score of a row of `everything_fts f` by, and bindings."""
    is_in_threads = part.is_in_threads
    bindings: Bindings = {}
    rewards = []
    if favoured.project:
        bindings["favoured_project"] = favoured.project
        is_favoured = is_project(favoured.project, bound=":favoured_project")
        rewards.append((favoured.for_project, is_favoured))
    if favoured.spans:
        first, last = ("started", "ended") if is_in_threads else ("updated", "updated")
        overlaps = []
        for n, span in enumerate(favoured.spans):
            bindings |= {f"since_{n}": span.since, f"before_{n}": span.before}
            overlaps.append(f"{last} >= :since_{n} AND {first} < :before_{n}")
        rewards.append((favoured.for_time, " OR ".join(overlaps)))
    if favoured.sources and is_in_threads:
        bindings["favoured_sources"] = to_json(favoured.sources)
        rewards.append((favoured.for_source, f"source IN {_listed('favoured_sources')}"))
    factors = []
    if part.kind is Kind.WRITTEN and favoured.for_pin != 1:
        is_pinned = (
            "f.rowid IN (SELECT id FROM everything INDEXED BY everything_pinned WHERE pinned)"
        )
        factors.append(f"iif({is_pinned}, {favoured.for_pin}, 1)")
    for factor, test in rewards:
        if is_in_threads:
            passes = f"{_THREAD} IN (SELECT id FROM threads WHERE {test})"
        else:
            passes = f"SELECT {test} FROM everything WHERE id = f.rowid"
        factors.append(f"iif(({passes}), {factor}, 1)")
    return " * ".join(factors) or "1", bindings


def _bindings(selection: Selection) -> Bindings:
    """A binding for each test that is set; a list is bound as JSON."""
    return {
        name: to_json(value) if isinstance(value, tuple) else value
        for name, value in zip(selection._fields, selection, strict=True)
        if value != ()
    }


def _row_test(selection: Selection) -> str:
    """SQL for whether a row of `everything e` is selected; empty if all are."""
    has_every_tag = (
        "e.tags != '[]' AND NOT EXISTS (SELECT 1 FROM json_each(:tags) wanted WHERE NOT EXISTS "
        "(SELECT 1 FROM json_each(e.tags) WHERE value = wanted.value COLLATE NOCASE))"
    )
    is_in_project = is_project(selection.project, "e.project")
    # The range of its id already tells a turn from the rest.
    needs_kind_test = set(selection.kinds) not in (set(), {"turn"}, set(KINDS))
    return _all_that_apply(
        (selection.types, f"e.type IN {_listed('types')}"),
        (selection.sources, f"e.source IN {_listed('sources')}"),
        (selection.narrowed, f"(e.project IS NULL OR {is_in_project})"),
        (selection.least_reach, "(e.project IS NOT NULL OR e.pin_reach >= :least_reach)"),
        (selection.since, "e.updated >= :since"),
        (selection.before, "e.updated < :before"),
        (selection.faded is not None, "(e.meta ->> 'faded' IS 1) = :faded"),
        (selection.hidden_names, f"e.name NOT IN {_listed('hidden_names')}"),
        (selection.hidden_ids, f"e.id NOT IN {_listed('hidden_ids')}"),
        (selection.tags, has_every_tag),
        (needs_kind_test, f"coalesce(e.meta ->> 'kind', 'turn') IN {_listed('kinds')}"),
    )


def _thread_test(selection: Selection) -> str:
    """SQL for whether a row of `threads` is selected. It rules out most turns unread."""
    test = _all_that_apply(
        (selection.sources, f"source IN {_listed('sources')}"),
        (selection.narrowed, f"(project IS NULL OR {is_project(selection.project)})"),
        (selection.place, is_in_place(selection.place)),
        (selection.since, "ended >= :since"),
        (selection.before, "started < :before"),
        (selection.threads, f"id IN {_listed('threads')}"),
        (selection.hidden_threads, f"id NOT IN {_listed('hidden_threads')}"),
    )
    if not selection.latest_share:
        return test
    selected = f"FROM threads WHERE {test or 1}"
    most = f"SELECT CAST(count(*) * :latest_share AS INTEGER) + 1 {selected}"
    return f"id IN (SELECT id {selected} ORDER BY ended DESC, id DESC LIMIT ({most}))"


def _all_that_apply(*tests: tuple[object, str]) -> str:
    return " AND ".join(test for applies, test in tests if applies)


def _listed(binding: str) -> str:
    return f"(SELECT value FROM json_each(:{binding}))"
