"""Merging rows from other devices into their conversations, whatever the order in which they come.

Of two states of a row, every device keeps the one of higher `_rank`. Rows that belong at the end of
their conversation are appended. If one belongs elsewhere, the conversation is written again.
"""

import json
import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import apsw

from gardener_mcp.models import is_still_open
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import (
    conversations,
    ids,
    observed,
    shared_rows,
    threads,
    tombstones,
    transcript_files,
    turns,
)
from gardener_mcp.store.tables.rows import delete_row, indexed_text
from gardener_mcp.store.tables.shared_rows import START, Place, Places, State
from gardener_mcp.store.upkeep import carried
from gardener_mcp.store.upkeep.carried import Carried, Origin

_AFTER_ALL = (math.inf, 0)
_AFTER_ALL_TIMES = "~"
"""Two rows may have one place, and no other place lies between them."""


class Arrival(NamedTuple):
    """What one parcel holds of one conversation."""

    source: str
    session: str
    reach: str
    """The time of its last row at the sender."""
    rows: list[Carried]


class Merged(NamedTuple):
    changes: int
    """How many rows were new or changed."""
    grown: set[tuple[str, str]]
    """The source and session of each conversation that now reaches further."""


def merge(store: Store, connection: apsw.Connection, arrivals: Sequence[Arrival]) -> Merged:
    """Store admitted rows in the open transaction. A savepoint would journal every page."""
    merger = _Merger(store, connection)
    for arrival in arrivals:
        merger.add(arrival)
    merger.finish()
    return Merged(merger.changes, merger.grown)


def give_places(store: Store, connection: apsw.Connection, source: str, session: str) -> Places:
    """Give a conversation's new rows places by which the other devices show what this one does."""
    places = Places(connection, source, session)
    if not places.can_complete():
        merger = _Merger(store, connection)
        merger.arrange(places, [], [])
        merger.finish()
        places = Places(connection, source, session)
    places.complete()
    return places


class _Merger:
    def __init__(self, store: Store, connection: apsw.Connection) -> None:
        self._store, self._connection = store, connection
        self._files: dict[Origin, int] = {}
        self._to_append: list[Carried] = []
        self._to_replace: list[Carried] = []
        self._headings: list[Carried] = []
        self._settled: list[Carried] = []
        """The rows whose standing is to be saved."""
        self._names: set[str] = set()
        self.changes = 0
        self.grown: set[tuple[str, str]] = set()

    def add(self, arrival: Arrival) -> None:
        names = [row.event.name for row in arrival.rows]
        if not self._names.isdisjoint(names):  # A fork's copy, which must meet its original.
            self.finish()
        self._names.update(names)
        stored = carried.by_names(self._store, names)
        if any(row.event.session != arrival.session for row in stored.values()):
            self.finish()
            stored = carried.by_names(self._store, names)
        places = Places(self._connection, arrival.source, arrival.session)
        is_behind = bool(stored) and (
            arrival.reach > places.reach
            or bool(threads.last_turn_if_from_elsewhere(self._connection, places.threads))
        )
        new: list[Carried] = []
        taken: list[Carried] = []
        is_any_moved = False
        for row in arrival.rows:
            here = stored.get(row.event.name)
            if here is None:
                row.file = self._file_of(row.origin)
                new.append(row)
            elif _wins(row, here, is_behind):
                is_any_moved |= not row.is_heading and row.standing.place != here.standing.place
                self._succeed(row, here)
                (taken if row.id else new).append(row)
        self.changes += len(new)
        if new and arrival.reach > places.reach:
            self.grown.add((arrival.source, arrival.session))
        self._settled += [*new, *taken]
        self._headings += [row for row in new if row.is_heading]
        new = sorted((row for row in new if not row.is_heading), key=_order)
        goes_on = not new or (_order(new[0])[0] > places.last() and places.is_complete())
        if goes_on and not is_any_moved:
            self._to_append += new
        else:
            self.arrange(places, new, taken)

    def finish(self) -> None:
        """Write all that was added so far."""
        turns.write_carried(
            self._connection,
            [_for_writing(row) for row in self._to_replace],
            appended := [_for_writing(row) for row in self._to_append],
        )
        for row, written in zip(self._to_append, appended, strict=True):
            row.id = written.id
        for row in self._headings:
            self._save_heading(row)
        shared_rows.save(self._connection, ((row.id, row.standing) for row in self._settled))
        self._move_to_trash([*self._to_append, *self._headings])
        self._to_append, self._to_replace, self._headings, self._settled = [], [], [], []

    def _file_of(self, origin: Origin) -> int:
        if origin not in self._files:
            self._files[origin] = transcript_files.from_elsewhere(
                self._connection, origin.source, str(origin.device), origin.path, origin.top
            )
        return self._files[origin]

    def _succeed(self, row: Carried, here: Carried) -> None:
        """Let a row take the place of its stored state. One that was read here stays ours."""
        row.is_in_trash, row.turn_before = here.is_in_trash, here.turn_before
        if here.origin.device is None:
            row.origin, row.file, row.event.line = here.origin, here.file, here.event.line
        else:
            row.file = self._file_of(row.origin)
        if row.event.session != here.event.session:
            self._delete(here)
            return
        row.id = here.id
        row.event.time, row.event.cwd = here.event.time, here.event.cwd
        row.event.project = here.event.project
        is_changed = not _has_same_content(row, here)
        self.changes += is_changed
        if is_changed or row.file != here.file:
            (self._headings if row.is_heading else self._to_replace).append(row)

    def _delete(self, row: Carried) -> None:
        delete_row(self._connection, row.event.name)
        self._connection.execute(
            "DELETE FROM trash WHERE id = ?; DELETE FROM shared_rows WHERE id = ?", (row.id, row.id)
        )

    def arrange(self, places: Places, new: list[Carried], taken: list[Carried]) -> None:
        """Find the order of a whole conversation, and write it again unless it only grows."""
        spans = places.spans(*ids.PARTS)
        later_states = {row.id: row for row in taken}
        stored = [later_states.get(row.id, row) for row in carried.between(self._store, spans)]
        present = _as_stored([row for row in stored if not row.is_heading])
        keyed = [*_with_order(present), *((_order(row), row) for row in new)]
        wanted = [row for _, row in sorted(keyed, key=lambda pair: pair[0])]
        actions = [row.id for row in present if row.id in ids.ACTIONS]
        only_grows = all(row is other for row, other in zip(present, wanted, strict=False))
        if only_grows and actions == sorted(actions):
            self._to_append += wanted[len(present) :]
            return
        self._take_out(places, stored)
        taken_out = {row.id for row in stored}
        self._to_replace = [row for row in self._to_replace if row.id not in taken_out]
        self._to_append += wanted
        self._headings += [row for row in stored if row.is_heading]
        self._settled += stored

    def _take_out(self, places: Places, rows: list[Carried]) -> None:
        live = sorted(row.id for row in rows if not row.is_in_trash)
        self._connection.executemany(
            "INSERT INTO everything_fts(everything_fts, rowid, title, body, extra) "
            "VALUES ('delete', ?, ?, ?, ?)",
            [indexed_text(self._connection, row_id) for row_id in live],
        )
        for table in ("everything", "trash", "shared_rows"):
            sql = f"DELETE FROM {table} WHERE id BETWEEN ? AND ?"
            self._connection.executemany(sql, places.spans(*ids.PARTS))
        sql = "DELETE FROM threads WHERE id = ?"
        self._connection.executemany(sql, [(thread,) for thread in places.threads])

    def _save_heading(self, row: Carried) -> None:
        event, origin = row.event, row.origin
        # It may come before all turns, and needs a thread to be numbered by.
        numbering = threads.Numbering(self._connection, origin.source, event.session, origin.author)
        numbering.begin(event.cwd, event.project, event.time)
        self._connection.execute("DELETE FROM trash WHERE name = ?", (event.name,))
        row.id = conversations.save_heading(
            self._connection, origin.source, event.session, row.file, event.text, event.meta
        )

    def _move_to_trash(self, written: list[Carried]) -> None:
        buried = tombstones.load(self._store)
        names = [
            row.event.name for row in written if row.is_in_trash or (buried and _is_in(row, buried))
        ]
        if names:
            observed.move_to_trash(self._store, *names)


def _is_in(row: Carried, buried: Collection[str]) -> bool:
    whole = tombstones.of_conversation(row.origin.source, row.event.session)
    return whole in buried or tombstones.of_name(row.event.name) in buried


def _for_writing(row: Carried) -> turns.CarriedRow:
    return turns.CarriedRow(row.event, *row.origin[:3], row.file)


def _wins(row: Carried, here: Carried, is_behind: bool) -> bool:
    """Whether an arriving state is to replace the stored one.

    A change that is not sent yet has no rank. It gives way to the same change, and to a device
    that has more of the conversation. Otherwise it will be sent with a higher clock.
    """
    rank, rank_here = _rank(row), _rank(here)
    if here.standing.state != State.CHANGED or rank[0] != rank_here[0]:
        return rank >= rank_here
    is_news = (row.standing.reach, row.standing.clock) > (here.standing.reach, here.standing.clock)
    is_fork = row.event.session != here.event.session
    return is_news and (is_behind or is_fork or _has_same_content(row, here))


def _rank(row: Carried) -> tuple[Any, ...]:
    """How far a row has come counts before its clock, since an old copy may be sent later."""
    event, standing = row.event, row.standing
    progress = not is_still_open(event.meta), standing.reach, standing.clock
    content = event.session, event.text, json.dumps(event.meta, sort_keys=True)
    return *progress, standing.place or START, *content, row.origin.device or ""


def _has_same_content(row: Carried, other: Carried) -> bool:
    return (row.event.text, row.event.meta) == (other.event.text, other.event.meta)


def _order(row: Carried) -> tuple[Place, str, str]:
    """Two devices that go on with one conversation give out the same places."""
    return row.standing.place or START, row.event.time, row.event.name


def _as_stored(rows: list[Carried]) -> list[Carried]:
    """Turns and actions in the order in which this device shows them."""
    return sorted(rows, key=lambda row: ids.order(row.id, row.turn_before))


def _with_order(present: list[Carried]) -> Iterator[tuple[tuple[Any, ...], Carried]]:
    """A row without a place follows the place before it, and new turns of ours stay last."""
    last_placed = max((n for n, row in enumerate(present) if row.standing.place), default=-1)
    order: tuple[Any, ...] = (START,)
    for number, row in enumerate(present):
        if row.standing.place:
            order = _order(row)
        elif number > last_placed and row.id in ids.TURNS:
            order = _AFTER_ALL, _AFTER_ALL_TIMES
        else:
            order = order[0], _AFTER_ALL_TIMES
        yield order, row
