"""Finding conversations, and reading parts of one without the cost of the whole."""

import contextlib
import itertools
import json
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gardener_mcp.models import USER_ROLES
from gardener_mcp.store.db.identity import conversation_name
from gardener_mcp.store.db.spellings import is_in_folder, is_project
from gardener_mcp.store.folder import Store
from gardener_mcp.store.retrieval.selection import Selection
from gardener_mcp.store.tables import ids, sightings
from gardener_mcp.store.tables.rows import to_json
from gardener_mcp.store.tables.sightings import Sighting

_SHORTEST_PREFIX = 8
_ROW = "id, turn_before, name, role, created, content, meta"
# In the words of the index `everything_notable`, which spares reading the ordinary rows.
_NOTABLE = (
    "meta != '{}' AND coalesce(json_extract(meta, '$.occasion'), json_extract(meta, '$.kind')) "
    "NOT IN ('command', 'error', 'edit')"
)
HAS_TURNS = (
    f"EXISTS (SELECT 1 FROM everything e WHERE e.id >= t.id << {ids.POSITION_BITS} "
    f"AND e.id < (t.id + 1) << {ids.POSITION_BITS})"
)
_MAY_HAVE_ENDING = (
    "NOT EXISTS (SELECT 1 FROM conversations c JOIN everything h ON h.name = c.name "
    "WHERE c.source = t.source AND c.session = t.session "
    "AND h.meta ->> 'ending' IN (SELECT value FROM json_each(:not_endings)))"
)
# All turns of a source have its tags, so the first one speaks for its thread.
HAS_TAGS = (
    "NOT EXISTS (SELECT 1 FROM json_each(:tags) wanted WHERE NOT EXISTS (SELECT 1 FROM json_each("
    f"(SELECT tags FROM everything e WHERE e.id >= t.id << {ids.POSITION_BITS} ORDER BY id LIMIT 1)"
    ") WHERE value = wanted.value COLLATE NOCASE))"
)


class Key(NamedTuple):
    """What tells a conversation from all others."""

    source: str
    session: str

    @property
    def name(self) -> str:
        return conversation_name(self.source, self.session)


class ThreadRow(NamedTuple):
    id: int
    author: str
    project: str | None
    cwd: str | None
    started: str
    ended: str


class Row(NamedTuple):
    """A turn or an action."""

    id: int
    turn_before: int | None
    name: str
    role: str
    time: str
    text: str
    meta: dict[str, Any]

    @property
    def order(self) -> tuple[int, int]:
        return ids.order(self.id, self.turn_before)

    def is_error_of(self, command: str) -> bool:
        """Whether it is an error of this command, of which it keeps only the start."""
        return self.meta.get("kind") == "error" and command.startswith(self.meta["command"])


def _as_row(columns: Sequence[Any]) -> Row:
    return Row._make((*columns[:-1], json.loads(columns[-1])))


def find_key(store: Store, reference: str) -> Key | None:
    """The conversation with this name, with an entry of this name, or with this session id."""
    of_entries = (
        "SELECT t.source, t.session FROM {} e "
        f"JOIN threads t ON t.id = {ids.thread_sql('e.id')} WHERE e.name = ?"
    )
    for sql in (
        "SELECT source, session FROM conversations WHERE name = ?",
        *map(of_entries.format, ("everything", "trash")),
        "SELECT source, session FROM conversations WHERE session = ? ORDER BY id DESC LIMIT 1",
    ):
        if rows := store.observed.rows(sql, (reference,)):
            return Key(*rows[0])
    sql = "SELECT source, session FROM conversations WHERE instr(session, ?) = 1 LIMIT 2"
    rows = store.observed.rows(sql, (reference,)) if len(reference) >= _SHORTEST_PREFIX else []
    return Key(*rows[0]) if len(rows) == 1 else None


def latest(
    store: Store,
    selection: Selection,
    most: int,
    now: str,
    *,
    client: str | None = None,
    folder: str | None = None,
    not_endings: Sequence[str] = (),
    is_wanted: Callable[[Key], bool] = lambda _: True,
) -> list[Key]:
    """The conversations that ended last. Narrowing leaves out those that belong to no project.

    With `folder`, only those that began in it or below it. One that is dated in the future comes
    last, or it would be the latest for years. Those whose client recorded one of `not_endings`
    are left out before `is_wanted` is asked.
    """
    tests = {
        "source IN (SELECT value FROM json_each(:sources))": selection.sources,
        is_project(selection.project): selection.narrowed,
        "id IN (SELECT value FROM json_each(:threads))": selection.threads,
        "ended >= :since": selection.since,
        "started < :before": selection.before,
        "(author = :client OR source = :client)": client,
        is_in_folder(folder): folder,
        "'observed' IN (SELECT value FROM json_each(:types))": selection.types,
        HAS_TAGS: selection.tags,
        _MAY_HAVE_ENDING: not_endings,
        HAS_TURNS: True,
    }
    bindings = selection._asdict() | {
        name: to_json(getattr(selection, name)) for name in ("sources", "threads", "types", "tags")
    }
    bindings |= {"client": client, "folder": folder, "now": now}
    bindings["not_endings"] = to_json(not_endings)
    where = " AND ".join(test for test, applies in tests.items() if applies)
    found: dict[Key, None] = {}
    with store.observed.read() as connection:
        for comparison in ("<=", ">"):  # The past, and then the future.
            rows: Any = connection.execute(
                f"SELECT source, session FROM threads t WHERE {where} "
                f"AND ended {comparison} date(:now, '+2 days') ORDER BY ended DESC, id DESC",
                bindings,
            )
            with contextlib.closing(rows):
                for row in rows:
                    if len(found) == most:
                        break
                    if is_wanted(key := Key(*row)):
                        found[key] = None
    return list(found)


def all_keys(store: Store) -> list[Key]:
    """The conversations that have a live turn."""
    sql = f"SELECT DISTINCT source, session FROM threads t WHERE {HAS_TURNS}"
    return [Key(*row) for row in store.observed.rows(sql)]


def count_live(store: Store) -> int:
    """How many conversations have a live turn."""
    # The index's tiny rows are far quicker to find, but some are missing while it is rebuilt.
    has_indexed_turns = HAS_TURNS.replace("FROM everything", "FROM everything_fts_docsize")
    keys = (
        f"SELECT DISTINCT source, session FROM threads t WHERE {has_indexed_turns} OR {HAS_TURNS}"
    )
    return int(store.observed.rows(f"SELECT count(*) FROM ({keys})")[0][0])


def keys_in_trash(store: Store) -> list[Key]:
    """The conversations that have a turn in the trash."""
    sql = (
        "SELECT DISTINCT source, session FROM threads WHERE id IN "
        f"(SELECT {ids.thread_sql('id')} FROM trash WHERE id BETWEEN ? AND ?)"
    )
    return [Key(*row) for row in store.observed.rows(sql, (ids.TURNS[0], ids.TURNS[-1]))]


class Stored:
    """One conversation. Each query reads from one end, and stops once it has enough."""

    def __init__(self, store: Store, key: Key) -> None:
        self._store, self._database, self.key = store, store.observed, key
        rows = self._database.rows(
            f"SELECT {', '.join(ThreadRow._fields)} FROM threads INDEXED BY threads_by_session "
            "WHERE source = ? AND session = ? ORDER BY id",
            key,
        )
        self.threads = [ThreadRow(*row) for row in rows]

    @property
    def ended(self) -> str:
        return max(thread.ended for thread in self.threads)

    def heading(self) -> tuple[str, dict[str, Any]]:
        """The client's title, and what else its transcript says of the whole."""
        sql = "SELECT content, meta FROM everything WHERE name = ?"
        for title, meta in self._database.rows(sql, (self.key.name,)):
            return title, json.loads(meta)
        return "", {}

    def count(self, kind: range) -> int:
        """How many live turns, or actions, it has."""
        # The index keeps a tiny row for each entry, which is far quicker to count than the entries.
        sql = "SELECT count(*) FROM everything_fts_docsize WHERE id BETWEEN ? AND ?"
        return sum(self._database.rows(sql, span)[0][0] for span in self._spans(kind))

    def turn_ids(self) -> list[int]:
        """The ids of its live turns, in their order."""
        # Thousands of numbers are read far sooner from one text than from a row each.
        sql = "SELECT json_group_array(id) FROM everything_fts_docsize WHERE id BETWEEN ? AND ?"
        texts = (self._database.rows(sql, span)[0][0] for span in self._spans(ids.TURNS))
        return sorted(itertools.chain.from_iterable(map(json.loads, texts)))

    def actions_between(self, turn: int | None, next_turn: int) -> list[Row]:
        """The actions after one turn, or else from the start, until another, in their order."""
        sql = f"SELECT {_ROW} FROM everything WHERE role = 'action' AND turn_before BETWEEN ? AND ?"
        spans = [(max(a, turn or 0), min(b, next_turn - 1)) for a, b in self._spans(ids.TURNS)]
        rows = [_as_row(row) for span in spans for row in self._database.rows(sql, span)]
        if turn is None:
            source = "everything WHERE role = 'action' AND turn_before IS NULL"
            rows += self._rows(self._spans(ids.ACTIONS), source, "ASC", sys.maxsize)
        return sorted(rows, key=lambda row: row.order)

    def requests(
        self, turns: range, most: int, not_occasions: Sequence[str], *, backwards: bool = False
    ) -> list[Row]:
        """The first of the user's turns with such ids, or the last, without some occasions."""
        spans = [(max(a, turns.start), min(b, turns.stop - 1)) for a, b in self._spans(ids.TURNS)]
        source = (
            f"everything WHERE role IN {USER_ROLES} "
            "AND ifnull(meta ->> 'occasion', '') NOT IN (SELECT value FROM json_each(?))"
        )
        if backwards:
            return self._rows(spans[::-1], source, "DESC", most, to_json(not_occasions))[::-1]
        return self._rows(spans, source, "ASC", most, to_json(not_occasions))

    def last_row(self) -> Row | None:
        """Its last turn, or else its last action. None if all are forgotten or excluded."""
        rows = self.last(ids.TURNS, 1) or self.last(ids.ACTIONS, 1)
        return rows[0] if rows else None

    def device_of(self, row: Row) -> str | None:
        """The device whose transcript holds a row; None for this one."""
        sql = "SELECT f.device FROM everything e JOIN files f ON f.id = e.file WHERE e.id = ?"
        return next((device for (device,) in self._database.rows(sql, (row.id,))), None)

    def tops_elsewhere(self) -> list[str]:
        """The top folders of its last project's checkout on other devices, as its ends show."""
        sql = (
            "SELECT f.top FROM everything e JOIN files f ON f.id = e.file "
            "WHERE e.id BETWEEN ? AND ? ORDER BY e.id {} LIMIT 1"
        )
        last = self.last_row()
        project = self.thread_of(last).project if last else None
        spans = [
            ids.in_thread(ids.TURNS, each.id) for each in self.threads if each.project == project
        ]
        ends = [(span, order) for span in (*spans[-1:], *spans[:1]) for order in ("DESC", "ASC")]
        found = (
            self._database.rows(sql.format(order), (span[0], span[-1]))
            for span, order in dict.fromkeys(ends)
        )
        return list(dict.fromkeys(top for rows in found for (top,) in rows if top))

    def sighting(self) -> Sighting:
        return sightings.get(self._store, *self.key)

    def thread_of(self, row: Row) -> ThreadRow:
        return next(thread for thread in self.threads if thread.id == ids.thread_of(row.id))

    def first(self, kind: range, most: int, *, by_user: bool = False) -> list[Row]:
        """The first turns or actions, in their order."""
        test = f"role IN {USER_ROLES}" if by_user else "1"
        return self._rows(self._spans(kind), f"everything WHERE {test}", "ASC", most)

    def last(self, kind: range, most: int, *, by_user: bool | None = None) -> list[Row]:
        """The last turns or actions, in their order."""
        test = {None: "1", True: f"role IN {USER_ROLES}", False: f"role NOT IN {USER_ROLES}"}
        return self._last(kind, f"everything WHERE {test[by_user]}", most)

    def last_actions(self, action_kind: str, most: int) -> list[Row]:
        """The last commands, errors or edits, in their order."""
        source = f"everything WHERE meta ->> 'kind' = '{action_kind}'"
        return self._last(ids.ACTIONS, source, most)

    def last_notable(self, kind: range, most: int) -> list[Row]:
        """The last plans and summaries, or the last turns that have an occasion."""
        return self._last(kind, f"everything INDEXED BY everything_notable WHERE {_NOTABLE}", most)

    def position_of(self, name: str) -> float:
        """A turn's id. An action stands halfway between the turn before it and the next."""
        sql = "SELECT iif(id < ?, id, ifnull(turn_before, 0) + 0.5) FROM everything WHERE name = ?"
        return float(self._database.rows(sql, (ids.TURNS.stop, name))[0][0])

    def around(self, position: float, before: int, after: int) -> tuple[list[Row], list[Row]]:
        """The turns before a position and after it, each in their order."""
        spans = self._spans(ids.TURNS)
        earlier = [(first, min(last, math.ceil(position) - 1)) for first, last in reversed(spans)]
        later = [(max(first, math.floor(position) + 1), last) for first, last in spans]
        source = "everything WHERE 1"
        return (
            self._rows(earlier, source, "DESC", before)[::-1],
            self._rows(later, source, "ASC", after),
        )

    def actions_after(self, name: str, most: int) -> list[Row]:
        """The actions that follow the one of this name."""
        [(action,)] = self._database.rows("SELECT id FROM everything WHERE name = ?", (name,))
        later = [(max(first, action + 1), last) for first, last in self._spans(ids.ACTIONS)]
        return self._rows(later, "everything WHERE 1", "ASC", most)

    def row(self, name: str) -> Row | None:
        """Its turn or action of this name."""
        found = self._database.rows("SELECT id, id FROM everything WHERE name = ?", (name,))
        return next(iter(self._rows(found, "everything WHERE 1", "ASC", 1)), None)

    def actions_before(self, action: Row, most: int) -> list[Row]:
        """The actions that precede one, the nearest first."""
        spans = reversed(self._spans(ids.ACTIONS))
        earlier = [(first, min(last, action.id - 1)) for first, last in spans]
        return self._rows(earlier, "everything WHERE 1", "DESC", most)

    def successes_after(self, action: Row, word: str, most: int) -> list[Row]:
        """The commands after an action that hold a word and went well."""
        later = [(max(first, action.id + 1), last) for first, last in self._spans(ids.ACTIONS)]
        source = (
            "everything WHERE instr(content, ?) AND meta ->> 'exit_status' IS NOT NULL "
            "AND meta ->> 'outcome' IS NULL"
        )
        return self._rows(later, source, "ASC", most, word)

    def names(self, table: str) -> list[str]:
        """The names of all of its rows in `everything`, or in `trash`."""
        spans = [
            span for kind in (ids.TURNS, ids.ACTIONS, ids.HEADINGS) for span in self._spans(kind)
        ]
        sql = f"SELECT name FROM {table} WHERE id BETWEEN ? AND ? ORDER BY id"
        return [name for span in spans for (name,) in self._database.rows(sql, span)]

    def _last(self, kind: range, source: str, most: int) -> list[Row]:
        return self._rows(self._spans(kind)[::-1], source, "DESC", most)[::-1]

    def _spans(self, kind: range) -> list[tuple[int, int]]:
        ranges = (ids.in_thread(kind, thread.id) for thread in self.threads)
        return [(span[0], span[-1]) for span in ranges]

    def _rows(
        self, spans: Sequence[tuple[int, int]], source: str, direction: str, most: int, *values: Any
    ) -> list[Row]:
        sql = f"SELECT {_ROW} FROM {source} AND id BETWEEN ? AND ? ORDER BY id {direction} LIMIT ?"
        found: list[Row] = []
        for span in spans:
            if len(found) == most:
                break
            rows = self._database.rows(sql, (*values, *span, most - len(found)))
            found += map(_as_row, rows)
        return found
