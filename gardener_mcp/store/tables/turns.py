"""Writing transcript turns in bulk, together with the read positions that they came from."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import apsw

from gardener_mcp.store.folder import Store
from gardener_mcp.store.index import lexicon
from gardener_mcp.store.index.searchable import searchable_turn
from gardener_mcp.store.tables import conversations
from gardener_mcp.store.tables.observed import POSITION_BITS, name_digest, tombstones
from gardener_mcp.store.tables.rows import index_row, to_json, unindex_row

_THREAD_LENGTH = 1 << POSITION_BITS
_CACHE_KB = 16_000
_MARK_GONE = "UPDATE files SET gone = 1, position = NULL WHERE id = ?"


class TurnRow(NamedTuple):
    """A turn as it is stored: masked, named, and placed in a project."""

    name: str
    role: str
    text: str
    session: str
    time: str
    cwd: str | None
    project: str | None
    line: int | None
    meta: str
    provisional: bool


@dataclass
class FileState:
    """How far a transcript has been read."""

    path: str
    id: int | None = None
    signature: str | None = None
    """None until the file has been read to its end."""
    reading: str | None = None
    """Names the reader and options that `position` belongs to."""
    turns: int = 0
    skipped: int = 0
    position: dict[str, Any] | None = None
    supersedes: int | None = None
    """The row of this file before it was rewritten."""


@dataclass
class FileBatch:
    """Turns from one transcript, with the state of that file after them."""

    file: FileState
    turns: list[TurnRow] = field(default_factory=list)


def known_files(store: Store, source: str) -> dict[str, tuple[int, str | None, str | None]]:
    """Id, signature and reading of each present file, by path."""
    sql = "SELECT path, id, signature, reading FROM files WHERE source = ? AND NOT gone"
    return {row[0]: row[1:] for row in store.observed.rows(sql, (source,))}


def file_state(store: Store, file_id: int) -> FileState:
    sql = "SELECT path, id, signature, reading, turns, skipped, position FROM files WHERE id = ?"
    row = store.observed.rows(sql, (file_id,))[0]
    file = FileState(*row[:6])
    file.position = json.loads(row[6] or "null")
    return file


def mark_gone(store: Store, file_ids: Iterable[int]) -> None:
    with store.observed.write() as connection:
        connection.executemany(_MARK_GONE, [(file_id,) for file_id in file_ids])


def move_file(store: Store, file_id: int, path: str) -> None:
    store.observed.execute("UPDATE files SET path = ? WHERE id = ?", (path, file_id))


def file_totals(store: Store, source: str) -> tuple[int, int, list[str]]:
    """Present files, the lines skipped in them, and the files that gave no turns."""
    present = "FROM files WHERE source = ? AND NOT gone"
    with store.observed.read():
        [(files, skipped)] = store.observed.rows(
            f"SELECT count(*), total(skipped) {present}", (source,)
        )
        empty = store.observed.rows(
            f"SELECT path {present} AND turns = 0 AND signature IS NOT NULL ORDER BY path",
            (source,),
        )
    return files, int(skipped), [path for (path,) in empty]


def save_batch(
    store: Store, source: str, author: str, tags: Sequence[str], batches: Sequence[FileBatch]
) -> int:
    """Commit turns and positions together; return how many turns were new or changed."""
    with store.observed.write() as connection:
        connection.pragma("cache_size", -_CACHE_KB)
        writer = _Writer(connection, source, author, to_json(tags), tombstones(store))
        for batch in batches:
            writer.add(batch)
        return writer.finish()


@dataclass
class _Thread:
    id: int
    length: int
    started: str
    ended: str
    cwd: str | None


def _meta(turn: TurnRow, threads_cwd: str | None) -> str:
    """A turn's meta as JSON. It names its folder only where that is not its thread's."""
    if turn.cwd in (threads_cwd, None):
        return turn.meta
    return to_json(json.loads(turn.meta) | {"cwd": turn.cwd})


class _Writer:
    """Gives new turns their ids and inserts them together, and updates those seen before."""

    def __init__(
        self, connection: apsw.Connection, source: str, author: str, tags: str, buried: set[str]
    ) -> None:
        self._connection = connection
        self._source, self._author, self._tags, self._buried = source, author, tags, buried
        self._threads: dict[tuple[str, str | None], _Thread] = {}
        self._new: dict[str, tuple[int, int, TurnRow]] = {}
        self._threads_cwd: dict[int, str | None] = {}
        self._changed = 0

    def add(self, batch: FileBatch) -> None:
        file_id = self._save_file(batch.file)
        names = to_json([turn.name for turn in batch.turns])
        stored = {
            name
            for (name,) in self._connection.execute(
                "SELECT name FROM json_each(?) j CROSS JOIN everything ON name = j.value", (names,)
            )
        }
        for turn in batch.turns:
            if turn.name in stored:
                self._update(turn, file_id)
            elif turn.name in self._new:
                turn_id, _, first = self._new[turn.name]
                if not turn.provisional and turn.session == first.session:
                    later = turn._replace(time=first.time, cwd=first.cwd, project=first.project)
                    self._new[turn.name] = turn_id, file_id, later
            elif not self._buried or name_digest(turn.name) not in self._buried:
                self._new[turn.name] = self._next_id(turn), file_id, turn

    def finish(self) -> int:
        # FTS5 starts a new segment whenever an id goes down.
        rows = [
            (turn_id, file_id, turn, searchable_turn(turn.text))
            for turn_id, file_id, turn in sorted(self._new.values())
        ]
        self._connection.executemany(
            "INSERT INTO everything(id, file, role, line, name, type, tags, meta, project, author, "
            "source, created, updated, content, search_title, search_body, search_extra) "
            "VALUES (?, ?, ?, ?, ?, 'observed', ?, ?, ?, ?, ?, ?11, ?11, ?, ?, ?, ?)",
            (
                (
                    *(turn_id, file_id, turn.role, turn.line, turn.name, self._tags),
                    _meta(turn, self._threads_cwd[turn_id >> POSITION_BITS]),
                    *(turn.project, self._author, self._source, turn.time, turn.text, *text),
                )
                for turn_id, file_id, turn, text in rows
            ),
        )
        for thread in self._threads.values():
            self._save_thread(thread)
        indexed = [
            (turn_id, text.title, turn.text if text.body is None else text.body, text.extra)
            for turn_id, _, turn, text in rows
        ]
        lexicon.learn(self._connection, (body for _, _, body, _ in indexed))
        self._connection.executemany(
            "INSERT INTO everything_fts(rowid, title, body, extra) VALUES (?, ?, ?, ?)", indexed
        )
        return len(rows) + self._changed

    def _save_file(self, file: FileState) -> int:
        values = (file.signature, file.reading, file.turns, file.skipped, json.dumps(file.position))
        if file.id is None:
            self._connection.execute(_MARK_GONE, (file.supersedes,))
            self._connection.execute(
                "INSERT INTO files(signature, reading, turns, skipped, position, source, path) "
                "VALUES (?, ?, ?, ?, ?, ?, ?)",
                (*values, self._source, file.path),
            )
            file.id = self._connection.last_insert_rowid()
        else:
            self._connection.execute(
                "UPDATE files SET signature = ?, reading = ?, turns = ?, skipped = ?, position = ? "
                "WHERE id = ?",
                (*values, file.id),
            )
        return file.id

    def _next_id(self, turn: TurnRow) -> int:
        """The id at the end of the turn's thread, which is started if need be."""
        key = turn.session, turn.project
        thread = self._threads.get(key) or self._stored_thread(turn)
        if thread is None or thread.length == _THREAD_LENGTH:
            if thread:
                self._save_thread(thread)
            conversations.register(self._connection, self._source, turn.session)
            self._connection.execute(
                "INSERT INTO threads(source, session, project, cwd, author, length, started, ended)"
                " VALUES (?1, ?2, ?3, ?4, ?5, 0, ?6, ?6)",
                (self._source, *key, turn.cwd, self._author, turn.time),
            )
            thread = _Thread(
                self._connection.last_insert_rowid(), 0, turn.time, turn.time, turn.cwd
            )
        self._threads[key] = thread
        self._threads_cwd[thread.id] = thread.cwd
        thread.length += 1
        thread.started = min(thread.started, turn.time)
        thread.ended = max(thread.ended, turn.time)
        return thread.id << POSITION_BITS | thread.length - 1

    def _stored_thread(self, turn: TurnRow) -> _Thread | None:
        row = self._connection.execute(
            "SELECT id, length, started, ended, cwd FROM threads INDEXED BY threads_by_session "
            "WHERE source = ? AND session = ? AND project IS ? ORDER BY id DESC LIMIT 1",
            (self._source, turn.session, turn.project),
        ).get
        return _Thread(*row) if row else None

    def _save_thread(self, thread: _Thread) -> None:
        self._connection.execute(
            "UPDATE threads SET length = ?, started = ?, ended = ? WHERE id = ?",
            (thread.length, thread.started, thread.ended, thread.id),
        )

    def _update(self, turn: TurnRow, file_id: int) -> None:
        """Follow a turn that was seen again to its new place, and take a fuller or edited text."""
        turn_id, text, session, cwd, gone, *place = self._connection.execute(
            "SELECT e.id, e.content, t.session, t.cwd, f.gone, e.file, e.line, e.meta, e.tags "
            f"FROM everything e JOIN threads t ON t.id = e.id >> {POSITION_BITS} "
            "JOIN files f ON f.id = e.file WHERE e.name = ?",
            (turn.name,),
        ).get
        is_copy = place[0] != file_id and (turn.provisional or turn.session != session)
        if is_copy and not gone:
            return
        new_place = [file_id, turn.line, _meta(turn, cwd), self._tags]
        if place != new_place:
            self._connection.execute(
                "UPDATE everything SET file = ?, line = ?, meta = ?, tags = ? WHERE id = ?",
                (*new_place, turn_id),
            )
        if turn.text != text and not turn.provisional:
            unindex_row(self._connection, turn_id)
            self._connection.execute(
                "UPDATE everything SET content = ?, search_title = ?, search_body = ?, "
                "search_extra = ?, revision = revision + 1 WHERE id = ?",
                (turn.text, *searchable_turn(turn.text), turn_id),
            )
            index_row(self._connection, turn_id)
            self._changed += 1
