"""Writing turns and actions in bulk, together with the read positions that they came from."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

import apsw
import msgspec

from gardener_mcp.models import is_still_open
from gardener_mcp.store.folder import Store
from gardener_mcp.store.index import lexicon
from gardener_mcp.store.index.searchable import searchable_event
from gardener_mcp.store.tables import (
    conversations,
    ids,
    shared_rows,
    tallies,
    tombstones,
    transcript_files,
)
from gardener_mcp.store.tables.rows import indexed_text, to_json, without_triggers
from gardener_mcp.store.tables.threads import Numbering, Thread, last_turn_if_from_elsewhere
from gardener_mcp.store.tables.transcript_files import FileState, Rank

_CACHE_KB = 16_000
_STORED = " UNION ALL ".join(
    f"SELECT e.name, '{table}', e.id, e.file, f.gone, t.session, t.cwd, e.project, e.created, "
    "e.content, e.line, e.meta, e.tags, e.turn_before "
    f"FROM json_each(?1) j CROSS JOIN {table} e ON e.name = j.value "
    f"JOIN threads t ON t.id = {ids.thread_sql('e.id')} JOIN files f ON f.id = e.file "
    f"WHERE EXISTS (SELECT 1 FROM {table})"  # Asked once, and most often the trash is empty.
    for table in ("trash", "everything")
)


class EventRow(msgspec.Struct, gc=False):
    """A turn or an action as it is stored: masked, named, and placed in a project."""

    name: str
    role: str
    text: str
    session: str
    time: str
    cwd: str | None
    project: str | None
    line: int | None
    meta: Mapping[str, Any]
    provisional: bool = False


@dataclass
class FileBatch:
    """What was read of one transcript, with the state of that file after it."""

    file: FileState
    events: list[EventRow] = field(default_factory=list)
    headings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By session, the changes to its heading. None deletes a key."""
    rank: Rank = field(default_factory=Rank)
    may_be_late: bool = False
    """Whether the file is read for the first time, and newer ones may have been read before."""
    is_file_saved: bool = False
    """Whether `file` only names a row that is to stay as it is."""


def save_batch(
    store: Store, source: str, author: str, tags: Sequence[str], batches: Sequence[FileBatch]
) -> int:
    """Commit events and positions together; return how many turns were new or changed."""
    with store.observed.write() as connection:
        return write_batches(store, connection, source, author, tags, batches)


def write_batches(
    store: Store,
    connection: apsw.Connection,
    source: str,
    author: str,
    tags: Sequence[str],
    batches: Sequence[FileBatch],
) -> int:
    """`save_batch` in an open transaction, without the savepoint that would journal every page."""
    connection.pragma("cache_size", -_CACHE_KB)
    writer = _Writer(connection, source, author, to_json(tags), tombstones.load(store))
    for batch in batches:
        writer.add(batch)
    return writer.finish()


class CarriedRow(msgspec.Struct, gc=False):
    """An event whose place and file are settled, as that of another device is."""

    event: EventRow
    source: str
    author: str
    tags: str
    """As JSON."""
    file: int
    id: int = 0
    """Set when it is appended."""


def write_carried(
    connection: apsw.Connection, replacing: Sequence[CarriedRow], appending: Sequence[CarriedRow]
) -> None:
    """Replace stored events where they stand, and put new ones at their conversations' ends."""
    connection.pragma("cache_size", -_CACHE_KB)
    writers: dict[str, _Writer] = {}
    for rows, write in ((replacing, _Writer.replace_carried), (appending, _Writer.append_carried)):
        for row in rows:
            if row.source not in writers:
                writers[row.source] = _Writer(connection, row.source, row.author, row.tags, set())
            write(writers[row.source], row)
    for writer in writers.values():
        writer.finish()


class _New(msgspec.Struct, gc=False):
    id: int
    file: int
    author: str
    tags: str
    thread: Thread
    turn_before: int | None
    event: EventRow


@dataclass(slots=True)
class _Stored:
    table: str
    id: int
    file: int
    is_file_gone: bool
    session: str
    threads_cwd: str | None
    project: str | None
    time: str
    text: str
    line: int | None
    meta: str
    tags: str
    turn_before: int | None


@dataclass(slots=True)
class _Reading:
    """How far one reading of a file has come in one conversation."""

    file: int
    numbering: Numbering
    last_turn: int | None
    """The id of the last turn that it has met."""
    last_action: int | None
    end_elsewhere: int = 0
    """The id of the conversation's last turn, if that came from another device."""

    @property
    def is_behind(self) -> bool:
        """Whether another device has read further, so that what it sent is the later state."""
        return (self.last_turn or 0) < self.end_elsewhere


class _Writer:
    """Numbers new events and inserts them together, and updates those that are stored."""

    def __init__(
        self, connection: apsw.Connection, source: str, author: str, tags: str, buried: set[str]
    ) -> None:
        self._connection = connection
        self._source, self._author, self._tags, self._buried = source, author, tags, buried
        self._numberings: dict[str, Numbering] = {}
        self._readings: dict[tuple[int, str], _Reading | None] = {}
        self._new: dict[str, _New] = {}
        self._stored: dict[str, _Stored] = {}
        self._headings: list[tuple[int, str, dict[str, Any]]] = []
        # FTS5 starts a new segment whenever an id goes down, so the index is changed at the end.
        self._to_unindex: list[tuple[Any, ...]] = []
        self._to_index: set[int] = set()
        self._changed_turns = 0
        self._moved_turns: defaultdict[Numbering, dict[int, int]] = defaultdict(dict)

    def add(self, batch: FileBatch) -> None:
        saved_id = batch.file.id if batch.is_file_saved else None
        file_id = saved_id or transcript_files.save(self._connection, self._source, batch.file)
        names = msgspec.json.encode([event.name for event in batch.events]).decode()
        rows: list[Any] = self._connection.execute(_STORED, (names,)).fetchall()
        self._stored = {name: _Stored(*columns) for name, *columns in rows}
        readings = {
            session: self._reading(file_id, session)
            for session in {event.session for event in batch.events}
        }
        for event in batch.events:
            reading = readings[event.session]
            if reading is None:
                continue
            if event.name in self._new:
                self._replace_new(event, reading)
            elif event.name in self._stored:
                self._update(event, self._stored[event.name], reading)
            elif not self._buried or tombstones.of_name(event.name) not in self._buried:
                self._append(event, reading, self._author, self._tags)
        self._headings += [(file_id, *item) for item in batch.headings.items()]

    def append_carried(self, row: CarriedRow) -> None:
        session = row.event.session
        if (reading := self._readings.get((0, session))) is None:
            numbering = self._numbering(session, row.author)
            reading = _Reading(0, numbering, numbering.last_turn_from(None), None)
            self._readings[0, session] = reading
        reading.file = row.file
        row.id = self._append(row.event, reading, row.author, row.tags)

    def replace_carried(self, row: CarriedRow) -> None:
        event = row.event
        before = _Stored(*self._connection.execute(_STORED, (to_json([event.name]),)).get[1:])
        meta = _meta_json(event, before.threads_cwd)
        now = replace(before, file=row.file, line=event.line, text=event.text, meta=meta)
        self._rewrite(event, before, now)

    def finish(self) -> int:
        for numbering in self._numberings.values():
            numbering.save()
        indexed = self._insert_new() if self._new else []
        for numbering, new_ids in self._moved_turns.items():
            numbering.follow_turns(new_ids)
        indexed += [indexed_text(self._connection, row_id) for row_id in self._to_index]
        indexed.sort()
        self._connection.executemany(
            "INSERT INTO everything_fts(everything_fts, rowid, title, body, extra) "
            "VALUES ('delete', ?, ?, ?, ?)",
            sorted(self._to_unindex),
        )
        lexicon.learn(self._connection, [body for _, _, body, _ in indexed])
        self._connection.executemany(
            "INSERT INTO everything_fts(rowid, title, body, extra) VALUES (?, ?, ?, ?)", indexed
        )
        for file_id, session, changes in self._headings:
            if (reading := self._reading(file_id, session)) and not reading.is_behind:
                conversations.change_heading(
                    self._connection, self._source, session, file_id, changes
                )
        return self._changed_turns

    def _reading(self, file_id: int, session: str) -> _Reading | None:
        """None for a conversation that was forgotten or purged."""
        key = file_id, session
        if key not in self._readings:
            digest = tombstones.of_conversation(self._source, session)
            if digest in self._buried:
                transcript_files.note_passed_over(self._connection, file_id, digest)
                self._readings[key] = None
            else:
                self._readings[key] = self._resumed(file_id, session)
        return self._readings[key]

    def _numbering(self, session: str, author: str) -> Numbering:
        if session not in self._numberings:
            self._numberings[session] = Numbering(self._connection, self._source, session, author)
        return self._numberings[session]

    def _resumed(self, file_id: int, session: str) -> _Reading:
        numbering = self._numbering(session, self._author)
        last_turn = numbering.last_turn_from(file_id)
        last_action = numbering.last_id_from(ids.ACTIONS, file_id)
        threads = [thread.id for thread in numbering.threads]
        end_elsewhere = last_turn_if_from_elsewhere(self._connection, threads) or 0
        return _Reading(file_id, numbering, last_turn, last_action, end_elsewhere)

    def _append(self, event: EventRow, reading: _Reading, author: str, tags: str) -> int:
        kind = ids.ACTIONS if "kind" in event.meta else ids.TURNS
        row_id, thread = reading.numbering.next_id(kind, event.cwd, event.project, event.time)
        if kind is ids.ACTIONS:
            reading.last_action, turn_before = row_id, reading.last_turn
        else:
            reading.last_turn, turn_before = row_id, None
            self._changed_turns += 1
        self._new[event.name] = _New(row_id, reading.file, author, tags, thread, turn_before, event)
        return row_id

    def _replace_new(self, event: EventRow, reading: _Reading) -> None:
        """Do for an event that is not inserted yet what `_update` does for a stored one."""
        new = self._new[event.name]
        if event.provisional or event.session != new.event.session:
            return
        event.time, event.cwd = new.event.time, new.event.cwd
        if new.file != reading.file:
            new.id, thread = self._meet(new.id, event, new.thread.project, event.time, reading)
            new.thread = thread or new.thread
            new.turn_before = reading.last_turn if new.id in ids.ACTIONS else None
        new.file, new.event = reading.file, event

    def _update(self, event: EventRow, stored: _Stored, reading: _Reading) -> None:
        """Follow a stored event to its new place, and take its later state."""
        is_met_first = stored.file != reading.file
        is_forks_copy = event.session != stored.session
        if is_met_first and (event.provisional or is_forks_copy) and not stored.is_file_gone:
            return
        before = replace(stored)
        if is_met_first and not is_forks_copy:
            stored.id, thread = self._meet(stored.id, event, stored.project, stored.time, reading)
            stored.threads_cwd = thread.cwd if thread else stored.threads_cwd
            stored.turn_before = reading.last_turn if stored.id in ids.ACTIONS else None
        stored.file, stored.is_file_gone = reading.file, False
        stored.line, stored.tags = event.line, self._tags
        is_outdated = reading.is_behind and not is_still_open(json.loads(stored.meta))
        if not (event.provisional or is_outdated):
            stored.text, stored.meta = event.text, _meta_json(event, stored.threads_cwd)
        if stored != before:
            self._rewrite(event, before, stored)

    def _meet(
        self, row_id: int, event: EventRow, project: str | None, time: str, reading: _Reading
    ) -> tuple[int, Thread | None]:
        """The id for an event that another reading brought, with its thread if that id is new.

        It moves to the end if it belongs after one that has a higher id. That is so for all that
        follow a turn which an earlier reading of the file missed.
        """
        kind = ids.ACTIONS if row_id in ids.ACTIONS else ids.TURNS
        reading.numbering.learn_project(event.cwd, project)
        last = reading.last_action if kind is ids.ACTIONS else reading.last_turn
        new_id, thread = row_id, None
        if row_id < (last or 0):
            new_id, thread = reading.numbering.next_id(kind, event.cwd, project, time)
            if kind is ids.TURNS:
                self._moved_turns[reading.numbering][row_id] = new_id
        if kind is ids.ACTIONS:
            reading.last_action = new_id
        else:
            reading.last_turn = new_id
        return new_id, thread

    def _rewrite(self, event: EventRow, before: _Stored, now: _Stored) -> None:
        is_edited = now.text != before.text
        is_live = now.table == "everything"
        needs_indexing = is_live and (is_edited or now.id != before.id or now.meta != before.meta)
        if needs_indexing:
            if before.id not in self._to_index:
                self._to_unindex.append(indexed_text(self._connection, before.id))
            self._to_index.discard(before.id)
            self._to_index.add(now.id)
        self._connection.execute(
            f"UPDATE {now.table} SET id = ?, file = ?, line = ?, tags = ?, turn_before = ?, "
            "meta = ?, content = ?, revision = revision + ? WHERE id = ?",
            (
                *(now.id, now.file, now.line, now.tags, now.turn_before),
                *(now.meta, now.text, is_edited, before.id),
            ),
        )
        if needs_indexing:
            self._connection.execute(
                "UPDATE everything SET search_title = ?, search_body = ?, search_extra = ? "
                "WHERE id = ?",
                (*searchable_event(now.text, json.loads(now.meta)), now.id),
            )
        if is_edited and is_live and now.id in ids.TURNS:
            self._changed_turns += 1

    def _insert_new(self) -> list[tuple[Any, ...]]:
        """Insert the new rows, and return what the index is to see of each."""
        rows, indexed, new_turns = [], [], []
        for new in sorted(self._new.values(), key=attrgetter("id")):
            event, thread = new.event, new.thread
            title, body, extra = searchable_event(event.text, event.meta)
            rows.append(
                (
                    new.id,
                    new.file,
                    event.role,
                    event.line,
                    new.turn_before,
                    event.name,
                    new.tags,
                    _meta_json(event, thread.cwd),
                    thread.project,
                    new.author,
                    self._source,
                    event.time,
                    event.text,
                    body,
                    extra,
                )
            )
            if new.id in ids.TURNS:
                new_turns.append((event.time, new.author))
            indexed.append((new.id, title, event.text if body is None else body, extra))
        with without_triggers(self._connection):
            self._connection.executemany(
                "INSERT INTO everything(id, file, role, line, turn_before, name, type, tags, meta, "
                "project, author, source, created, updated, content, search_body, search_extra) "
                "VALUES (?, ?, ?, ?, ?, ?, 'observed', ?, ?, ?, ?, ?, ?12, ?12, ?, ?, ?)",
                rows,
            )
        shared_rows.note_new(self._connection, [row[0] for row in indexed])
        tallies.add_turns(self._connection, self._source, new_turns)
        return indexed


def _meta_json(event: EventRow, threads_cwd: str | None) -> str:
    """An event's meta as it is stored. It names its folder only where that is not its thread's."""
    meta = event.meta if event.cwd in (threads_cwd, None) else {**event.meta, "cwd": event.cwd}
    return msgspec.json.encode(meta).decode() if meta else "{}"
