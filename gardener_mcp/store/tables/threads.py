"""Threads: the stretches of a conversation that lie in one project, and the ids in them."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import apsw

from gardener_mcp.base.paths import is_inside, is_local_folder
from gardener_mcp.store.tables import conversations, ids


@dataclass(slots=True)
class Thread:
    id: int
    project: str | None
    cwd: str | None
    started: str
    ended: str
    turns: int = 0
    """How many ids of turns it has given out."""
    actions: int = 0


@dataclass(slots=True)
class _Stretch:
    """The thread that takes one kind of event from one folder, and the ids that it has left."""

    cwd: str | None
    project: str | None
    thread: Thread
    next_id: int
    stop: int


def last_turn_if_from_elsewhere(connection: apsw.Connection, threads: Sequence[int]) -> int | None:
    """The id of the last live turn in a conversation's threads, unless it was read here."""
    sql = (
        "SELECT e.id, f.device FROM everything e JOIN files f ON f.id = e.file "
        "WHERE e.id BETWEEN ? AND ? ORDER BY e.id DESC LIMIT 1"
    )
    for thread in reversed(threads):
        span = ids.in_thread(ids.TURNS, thread)
        if last := connection.execute(sql, (span[0], span[-1])).get:
            return int(last[0]) if last[1] else None
    return None


class Numbering:
    """Gives a conversation's turns, and its actions, ids that rise in their order."""

    def __init__(self, connection: apsw.Connection, source: str, session: str, author: str) -> None:
        self._connection = connection
        self._source, self._session, self._author = source, session, author
        rows: Any = connection.execute(
            "SELECT id, project, cwd, started, ended, length, actions FROM threads "
            "INDEXED BY threads_by_session WHERE source = ? AND session = ? ORDER BY id",
            (source, session),
        )
        self.threads = [Thread(*row) for row in rows]
        self._projects = {thread.cwd: thread.project for thread in self.threads if thread.cwd}
        self._changed: dict[int, Thread] = {}
        self._turns: _Stretch | None = None
        self._actions: _Stretch | None = None

    def learn_project(self, cwd: str | None, project: str | None) -> None:
        """Remember a stored turn's project, which its folder may no longer tell."""
        if cwd:
            self._projects[cwd] = project
            self._turns = self._actions = None

    def next_id(
        self, kind: range, cwd: str | None, project: str | None, time: str
    ) -> tuple[int, Thread]:
        """The id after all others of this kind, and its thread."""
        stretch = self._actions if kind is ids.ACTIONS else self._turns
        if (
            stretch is None
            or stretch.next_id == stretch.stop
            or stretch.cwd != cwd
            or stretch.project != project
        ):
            stretch = self._start_stretch(kind, cwd, project, time)
        row_id, thread = stretch.next_id, stretch.thread
        stretch.next_id += 1
        if kind is ids.ACTIONS:
            self._actions = stretch
            thread.actions += 1
        else:
            self._turns = stretch
            thread.turns += 1
        if time > thread.ended:
            thread.ended = time
        elif time < thread.started:
            thread.started = time
        return row_id, thread

    def begin(self, cwd: str | None, project: str | None, time: str) -> None:
        """Start the conversation's first thread, unless it has one."""
        if not self.threads:
            self._start_thread(cwd, project, time)

    def last_id_from(self, kind: range, file_id: int | None) -> int | None:
        """The last id of this kind, live or in the trash, that this reading of a file has met.

        Without a file, it is the last of all.
        """
        met = "WHERE id BETWEEN ?1 AND ?2 AND file = ifnull(?3, file)"
        sql = (
            f"SELECT max(last) FROM (SELECT max(id) AS last FROM everything {met} "
            f"UNION ALL SELECT max(id) FROM trash {met})"
        )
        for thread in reversed(self.threads):
            span = ids.in_thread(kind, thread.id)
            if last := self._connection.execute(sql, (span[0], span[-1], file_id)).get:
                return int(last)
        return None

    def last_turn_from(self, file_id: int | None) -> int | None:
        """The id of the turn that the next action of this file, or of any, is to follow.

        That turn may be purged, and then only the last action still has its id.
        """
        sql = " UNION ALL ".join(
            f"SELECT turn_before FROM {table} WHERE id = ?1" for table in ("everything", "trash")
        )
        last_action = self.last_id_from(ids.ACTIONS, file_id)
        followed = last_action and self._connection.execute(sql, (last_action,)).get
        return max(self.last_id_from(ids.TURNS, file_id) or 0, followed or 0) or None

    def follow_turns(self, new_ids: Mapping[int, int]) -> None:
        """Keep each action after its turn, once these turns have moved to new ids."""
        for thread, table in itertools.product(self.threads, ("everything", "trash")):
            span = ids.in_thread(ids.ACTIONS, thread.id)
            sql = f"SELECT id, turn_before FROM {table} WHERE id BETWEEN ? AND ?"
            rows: list[Any] = self._connection.execute(sql, (span[0], span[-1])).fetchall()
            self._connection.executemany(
                f"UPDATE {table} SET turn_before = ? WHERE id = ?",
                [(new_ids[turn], action) for action, turn in rows if turn in new_ids],
            )

    def save(self) -> None:
        for thread in self._changed.values():
            self._connection.execute(
                "UPDATE threads SET length = ?, actions = ?, started = ?, ended = ? WHERE id = ?",
                (thread.turns, thread.actions, thread.started, thread.ended, thread.id),
            )

    def _start_stretch(
        self, kind: range, cwd: str | None, project: str | None, time: str
    ) -> _Stretch:
        settled = self._project_of(cwd, project)
        thread = self._open_thread(kind, settled) or self._start_thread(cwd, settled, time)
        self._changed[thread.id] = thread
        used = thread.actions if kind is ids.ACTIONS else thread.turns
        span = ids.in_thread(kind, thread.id)
        return _Stretch(cwd, project, thread, span[used], span.stop)

    def _project_of(self, cwd: str | None, project: str | None) -> str | None:
        """A folder's project. One that is gone would stand for itself, so the threads know best."""
        if cwd is None or project != cwd:
            return project
        if cwd not in self._projects:
            known = (thread.project for thread in self.threads if thread.project)
            is_gone = not is_local_folder(cwd)
            around = (other for other in known if is_gone and is_inside(cwd, other))
            self._projects[cwd] = next(around, project)
        return self._projects[cwd]

    def _open_thread(self, kind: range, project: str | None) -> Thread | None:
        """The first thread of this project with room, but none before the last that is in use."""
        found = None
        for thread in reversed(self.threads):
            length = thread.actions if kind is ids.ACTIONS else thread.turns
            if thread.project == project and length < ids.THREAD_LENGTH:
                found = thread
            if length:
                break
        return found

    def _start_thread(self, cwd: str | None, project: str | None, time: str) -> Thread:
        conversations.register(self._connection, self._source, self._session)
        self._connection.execute(
            "INSERT INTO threads(source, session, project, cwd, author, length, started, ended) "
            "VALUES (?1, ?2, ?3, ?4, ?5, 0, ?6, ?6)",
            (self._source, self._session, project, cwd, self._author, time),
        )
        thread_id = self._connection.last_insert_rowid()
        self.threads.append(Thread(thread_id, project, cwd, time, time))
        return self.threads[-1]
