"""The table `shared_rows`: where each part of a conversation stands towards the other devices.

A row's id gives its order only in this store. So a row that travels gets a place: the number of
its turn, and of an action after that turn. Its clock tells a later state from an earlier one.
Triggers note what changes. They exist only once the store has shared, so no other pays for them.
"""

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from enum import IntEnum
from typing import Any, NamedTuple

import apsw

from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import ids, tombstones
from gardener_mcp.store.tables.rows import to_json

Place = tuple[int, int]
START: Place = (0, 0)
"""Before all turns and actions. It is a heading's place."""


class State(IntEnum):
    WITHHELD = -1
    """It is excluded, and so not in the folder."""
    SENT = 0
    UNSENT = 1
    CHANGED = 2
    """It is unsent, and its clock, if it has one, is that of an earlier state."""


class Standing(NamedTuple):
    place: Place | None
    clock: int
    reach: str
    """Of a heading or a plan: the time of its conversation's last row, when it got its clock."""
    state: int


_CLOCK = "shared_clock"
_WITHHELD_BY = "shared_withheld_by"
_IS_PART = f"new.id >= {ids.TURNS.start}"
_STAYS = "new.id = old.id AND new.turn_before IS old.turn_before"
# A transcript that meets a row from elsewhere gives it another file and folder, which is no news.
_ON_UPDATE = f"""
WHEN {_IS_PART} AND NOT ({_STAYS} AND new.content = old.content
    AND json_remove(new.meta, '$.cwd') = json_remove(old.meta, '$.cwd'))
BEGIN
    UPDATE OR REPLACE shared_rows
    SET id = new.id, state = {State.CHANGED:d}, turn = iif({_STAYS}, turn) WHERE id = old.id;
END"""
_NOTE_NEW = f"""INSERT INTO shared_rows(id, state) VALUES ({{}}, {State.CHANGED:d})
    ON CONFLICT DO UPDATE SET state = excluded.state WHERE state = {State.WITHHELD:d}"""
_IS_TRACKING = "SELECT 1 FROM sqlite_schema WHERE name = 'share_new_row'"
_TRACK_NEW_ROWS = (
    f"CREATE TRIGGER IF NOT EXISTS share_new_row AFTER INSERT ON everything WHEN {_IS_PART} "
    f"BEGIN {_NOTE_NEW.format('new.id')}; END;"
)
_TRACK_CHANGES = "".join(
    f"CREATE TRIGGER IF NOT EXISTS share_change_in_{table} "
    f"AFTER UPDATE OF id, turn_before, content, meta ON {table} {_ON_UPDATE};"
    for table in ("everything", "trash")
)
# Of the action `s`: 0 if it comes before all turns, and NULL if it was erased.
_TURN_BEFORE = (
    "(SELECT ifnull(turn_before, 0) FROM everything WHERE id = s.id "
    "UNION ALL SELECT ifnull(turn_before, 0) FROM trash WHERE id = s.id)"
)


def is_tracking(store: Store) -> bool:
    return bool(store.observed.rows(_IS_TRACKING))


def note_new(connection: apsw.Connection, row_ids: Sequence[int]) -> None:
    """Note rows that were inserted with the triggers off."""
    if connection.execute(_IS_TRACKING).get:
        connection.executemany(_NOTE_NEW.format("?"), zip(row_ids))


def start(store: Store) -> None:
    """Count every row as unsent, and note changes from now on."""
    with store.observed.write() as connection:
        connection.execute(
            f"UPDATE shared_rows SET state = {State.UNSENT:d} WHERE state = {State.SENT:d}"
        )
        for table in ("everything", "trash"):
            connection.execute(
                f"INSERT OR IGNORE INTO shared_rows(id, state) SELECT id, {State.CHANGED:d} "
                f"FROM {table} WHERE id >= {ids.TURNS.start} ORDER BY id"
            )
        connection.execute(_TRACK_NEW_ROWS + _TRACK_CHANGES)


def stop(store: Store) -> None:
    """Note no new rows. The others keep their places, which the other devices have too."""
    store.observed.execute("DROP TRIGGER IF EXISTS share_new_row")


def resume_rescued(connection: apsw.Connection) -> None:
    """Keep the standings that were copied from a damaged file true, until the next `start`."""
    delete_orphans(connection)
    connection.execute(
        "DELETE FROM shared_rows WHERE typeof(ifnull(turn, 0)) != 'integer' OR "
        "(typeof(action), typeof(clock), typeof(reach)) != ('integer', 'integer', 'text')"
    )
    # Which exclusions withheld a row is lost, so it is judged again.
    sql = "UPDATE shared_rows SET state = ? WHERE state NOT IN (?, ?)"
    connection.execute(sql, (State.CHANGED, State.SENT, State.UNSENT))
    if (clock := connection.execute("SELECT max(clock) FROM shared_rows").get) is not None:
        connection.execute("INSERT INTO properties VALUES (?, ?)", (_CLOCK, clock))
        connection.execute(_TRACK_CHANGES)


def next_clock(store: Store, now: datetime) -> int:
    """A clock above all that this store has seen.

    The time of day only helps a store that has lost its count to start above its earlier self.
    """
    with store.observed.write():
        clock = max((store.observed.get_property(_CLOCK) or 0) + 1, int(now.timestamp() * 1000))
        store.observed.set_property(_CLOCK, clock)
    return clock


def see_clock(store: Store, clock: int) -> None:
    if clock > (store.observed.get_property(_CLOCK) or 0):
        store.observed.set_property(_CLOCK, clock)


def save(connection: apsw.Connection, standings: Iterable[tuple[int, Standing]]) -> None:
    connection.executemany(
        "INSERT OR REPLACE INTO shared_rows VALUES (?, ?, ?, ?, ?, ?)",
        [(row_id, *(place or (None, 0)), *rest) for row_id, (place, *rest) in standings],
    )


STANDING = f"s.turn, s.action, ifnull(s.clock, 0), s.reach, ifnull(s.state, {State.CHANGED:d})"
"""The columns for `standing_of`, where the table is joined as `s`."""


def standing_of(turn: int | None, action: int, clock: int, reach: str, state: int) -> Standing:
    return Standing(None if turn is None else (turn, action), clock, reach or "", state)


def withhold(store: Store, row_ids: Sequence[int], mark: str) -> None:
    """Note that the exclusions with this mark keep these rows out of the folder."""
    sql = "UPDATE shared_rows SET state = ? WHERE id IN (SELECT value FROM json_each(?))"
    if row_ids:
        with store.observed.write():
            reconsider_withheld(store, mark)
            store.observed.execute(sql, (State.WITHHELD, to_json(row_ids)))


def reconsider_withheld(store: Store, mark: str) -> None:
    """Count as unsent what other exclusions withheld. A forgotten row has no other way back."""
    if (store.observed.get_property(_WITHHELD_BY) or "") != mark:
        with store.observed.write() as connection:
            sql = "UPDATE shared_rows SET state = ? WHERE state = ?"
            connection.execute(sql, (State.CHANGED, State.WITHHELD))
            store.observed.set_property(_WITHHELD_BY, mark)


def count_as_unsent(store: Store, digests: Collection[str]) -> None:
    """Have all rows of the conversations with these digests sent again, under their clocks."""
    sql = (
        f"UPDATE shared_rows SET state = {State.UNSENT:d} "
        f"WHERE id BETWEEN ? AND ? AND +state = {State.SENT:d}"
    )
    with store.observed.write() as connection:
        for key in store.observed.rows("SELECT source, session FROM conversations"):
            if tombstones.of_conversation(*key) in digests:
                connection.executemany(sql, Places(connection, *key).spans(*ids.PARTS))


def ids_in_trash(store: Store, names: Sequence[str]) -> list[int]:
    sql = "SELECT id FROM trash WHERE name IN (SELECT value FROM json_each(?))"
    return [row_id for (row_id,) in store.observed.rows(sql, (to_json(names),))]


def mark_sent(store: Store, row_ids: Sequence[int], clock: int) -> None:
    """These rows are in the folder as they were at this clock."""
    store.observed.execute(
        f"UPDATE shared_rows SET state = {State.SENT:d} WHERE +state = {State.UNSENT:d} "
        "AND clock <= ? AND id IN (SELECT value FROM json_each(?))",
        (clock, to_json(row_ids)),
    )


def delete_orphans(connection: apsw.Connection) -> None:
    """Delete what is known of the rows of threads that are gone."""
    thread = ids.thread_sql("id")
    connection.execute(f"DELETE FROM shared_rows WHERE {thread} NOT IN (SELECT id FROM threads)")


def unsent_conversations(store: Store) -> list[tuple[str, str]]:
    """The source and session of each conversation with an unsent row, the latest first."""
    return store.observed.rows(
        "SELECT source, session FROM threads WHERE id IN "
        f"(SELECT {ids.thread_sql('id')} FROM shared_rows WHERE state > 0) "
        "GROUP BY 1, 2 ORDER BY max(ended) DESC"
    )


class Places:
    """The places of one conversation's rows. Use it within one transaction."""

    def __init__(self, connection: apsw.Connection, source: str, session: str) -> None:
        self._connection = connection
        threads: list[Any] = connection.execute(
            "SELECT id, ended FROM threads INDEXED BY threads_by_session "
            "WHERE source = ? AND session = ? ORDER BY id",
            (source, session),
        ).fetchall()
        self.threads: list[int] = [thread for thread, _ in threads]
        self.reach: str = max((ended for _, ended in threads), default="")
        """The time of its last row."""

    def spans(self, *kinds: range) -> list[tuple[int, int]]:
        """The first and last id of these kinds in each thread."""
        ranges = (ids.in_thread(kind, thread) for kind in kinds for thread in self.threads)
        return [(span[0], span[-1]) for span in ranges]

    def select(self, sql: str, *kinds: range) -> Iterator[Any]:
        """The rows of a query that takes a first and a last id, for each span."""
        for span in self.spans(*kinds):
            yield from self._connection.execute(sql, span).fetchall()

    def last(self) -> Place:
        """The highest place that is given."""
        return max(self._before(kind, kind.stop) for kind in (ids.TURNS, ids.ACTIONS))

    def is_complete(self) -> bool:
        """Whether every turn and action has a place."""
        return not (self._first_without(ids.TURNS) or self._first_without(ids.ACTIONS))

    def can_complete(self) -> bool:
        """Whether the places that `complete` gives by the ids are sure to be the order shown here.

        A new action may follow an earlier turn than the action before it does, or the first of two
        turns with one place. Both happen when two transcripts go on with one conversation.
        """
        first = self._first_without(ids.ACTIONS)
        if first is None:
            return True
        before = self._last_before(ids.ACTIONS, first, "id", f"{_TURN_BEFORE} NOT NULL")
        actions = self._from(ids.ACTIONS, before or first, _TURN_BEFORE)
        followed = [turn_id for _, turn_id in actions if turn_id is not None]
        if not followed:
            return True
        turns = [turn for _, turn in self._from(ids.TURNS, followed[0], "turn") if turn]
        return followed == sorted(followed) and len(set(turns)) == len(turns)

    def complete(self) -> None:
        """Give each row a place. Those after one that is put in the middle get new ones."""
        has_shifted = False
        if first := self._first_without(ids.TURNS):
            has_shifted = self._place_turns(first)
        if first := ids.ACTIONS.start if has_shifted else self._first_without(ids.ACTIONS):
            self._place_actions(first)
        sql = "UPDATE shared_rows SET turn = 0 WHERE id BETWEEN ? AND ? AND turn IS NULL"
        self._connection.executemany(sql, self.spans(ids.HEADINGS))

    def unsent(self) -> list[int]:
        """The ids of the unsent rows in the order of their places, and last the heading's."""
        sql = "SELECT turn, action, id FROM shared_rows WHERE state > 0 AND id BETWEEN ? AND ?"
        rows = [*sorted(self.select(sql, ids.TURNS, ids.ACTIONS)), *self.select(sql, ids.HEADINGS)]
        return [row_id for *_, row_id in rows]

    def _first_without(self, kind: range) -> int | None:
        sql = (
            "SELECT id FROM shared_rows INDEXED BY unsent_rows "
            "WHERE state > 0 AND id BETWEEN ? AND ? AND turn IS NULL ORDER BY id LIMIT 1"
        )
        return next((row_id for (row_id,) in self.select(sql, kind)), None)

    def _before(self, kind: range, row_id: int) -> Place:
        """The place of the last row of this kind that has one, and a lower id."""
        return self._last_before(kind, row_id, "turn, action", "turn NOT NULL") or START

    def _last_before(self, kind: range, row_id: int, columns: str, test: str, *values: int) -> Any:
        """These columns of the last row of this kind that has a lower id and passes a test."""
        sql = (
            f"SELECT {columns} FROM shared_rows s WHERE id BETWEEN ? AND ? AND {test} "
            "ORDER BY id DESC LIMIT 1"
        )
        for first, last in reversed(self.spans(kind)):
            if found := self._connection.execute(sql, (first, min(last, row_id - 1), *values)).get:
                return found
        return None

    def _turn_of_action_before(self, turn_id: int) -> int:
        """The turn in the place of the last action before this turn. It may be purged, or late."""
        test = f"turn NOT NULL AND {_TURN_BEFORE} < ?"
        return self._last_before(ids.ACTIONS, ids.ACTIONS.stop, "turn", test, turn_id) or 0

    def _from(self, kind: range, start: int, columns: str) -> Iterator[Any]:
        sql = f"SELECT id, {columns} FROM shared_rows s WHERE id BETWEEN ? AND ? ORDER BY id"
        spans = ((max(first, start), last) for first, last in self.spans(kind))
        return itertools.chain(*(self._connection.execute(sql, span).fetchall() for span in spans))

    def _place_turns(self, first: int) -> bool:
        """Returns whether a turn had to give up its place."""
        previous, _ = self._before(ids.TURNS, first)
        placed, has_shifted, is_after_old = [], False, True
        for row_id, turn in self._from(ids.TURNS, first, "turn"):
            if turn is not None and turn > previous:
                previous, is_after_old = turn, True
                continue
            if is_after_old:
                previous, is_after_old = max(previous, self._turn_of_action_before(row_id)), False
            previous += 1
            placed.append((previous, 0, row_id))
            has_shifted = has_shifted or turn is not None
        self._save(placed)
        return has_shifted

    def _place_actions(self, first: int) -> None:
        its_turn = f"(SELECT turn FROM shared_rows WHERE id = {_TURN_BEFORE})"
        previous = self._before(ids.ACTIONS, first)
        placed = []
        for row_id, turn, action, turn_id, after in self._from(
            ids.ACTIONS, first, f"turn, action, {_TURN_BEFORE}, {its_turn}"
        ):
            if turn_id and after is None:  # Its turn was purged before it had a place.
                after, _ = self._before(ids.TURNS, turn_id)
            place = max((after or 0, 1), (previous[0], previous[1] + 1))
            if turn == place[0] and action >= place[1]:
                place = turn, action
            else:
                placed.append((*place, row_id))
            previous = place
        self._save(placed)

    def _save(self, placed: list[tuple[int, int, int]]) -> None:
        self._connection.executemany(
            f"UPDATE shared_rows SET turn = ?, action = ?, state = {State.CHANGED:d} WHERE id = ?",
            placed,
        )
