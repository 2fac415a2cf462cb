"""Saving transcripts in any order, with the result that reading the oldest first would have.

A turn that a fork copied belongs to the older file's conversation, and a conversation over several
files runs from the oldest to the newest. So when an older file comes late, the conversations that
it touches are taken out and written again in their turn, all in one transaction.
"""

import json
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import apsw
import msgspec

from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import ids, transcript_files, turns
from gardener_mcp.store.tables.rows import indexed_text
from gardener_mcp.store.tables.transcript_files import FileState, Rank
from gardener_mcp.store.tables.turns import EventRow, FileBatch

_SESSIONS_WITH_NAMES = (
    "SELECT DISTINCT t.session FROM json_each(?) j CROSS JOIN everything e ON e.name = j.value "
    f"JOIN threads t ON t.id = {ids.thread_sql('e.id')}"
)
_THREADS = "SELECT id FROM threads INDEXED BY threads_by_session WHERE source = ? AND session = ?"
_ROWS = (
    "SELECT e.id, e.file, e.turn_before, e.name, e.role, e.content, e.created, "
    "coalesce(e.meta ->> 'cwd', t.cwd), e.project, e.line, json_remove(e.meta, '$.cwd') "
    f"FROM everything e JOIN threads t ON t.id = {ids.thread_sql('e.id')} "
    "WHERE e.id BETWEEN ? AND ?"
)


class _Row(NamedTuple):
    id: int
    file: int
    turn_before: int | None
    event: EventRow


def save_in_order(
    store: Store, source: str, author: str, tags: Sequence[str], batches: Sequence[FileBatch]
) -> int:
    """Commit events and positions together; return how many turns were new or changed."""
    with store.observed.write() as connection:
        taken = [
            batch
            for session, rank in _touched_late(connection, batches).items()
            for batch in _take_out(connection, source, session, rank)
        ]
        ordered = sorted([*taken, *batches], key=attrgetter("rank"))
        saved = turns.write_batches(store, connection, source, author, tags, ordered)
        if taken:
            connection.execute(
                "DELETE FROM conversations WHERE source = ?1 "
                "AND session NOT IN (SELECT session FROM threads WHERE source = ?1)",
                (source,),
            )
    return saved - sum("kind" not in event.meta for batch in taken for event in batch.events)


def _touched_late(connection: apsw.Connection, batches: Sequence[FileBatch]) -> dict[str, Rank]:
    """The sessions that late files write to or share turns with, each with the oldest's rank."""
    touched: dict[str, Rank] = {}
    for batch in filter(attrgetter("may_be_late"), batches):
        names = msgspec.json.encode([event.name for event in batch.events]).decode()
        sharing: Any = connection.execute(_SESSIONS_WITH_NAMES, (names,)).fetchall()
        own = {*batch.headings, *(event.session for event in batch.events)}
        for session in sorted(own.union(*sharing)):
            touched[session] = min(batch.rank, touched.get(session, batch.rank))
    return touched


def _take_out(
    connection: apsw.Connection, source: str, session: str, late: Rank
) -> list[FileBatch]:
    """Delete a conversation that has rows of files newer than `late`, and return it as batches.

    One with rows in the trash, or with rows that have outlived their file, stays as it is.
    """
    threads: Any = connection.execute(_THREADS, (source, session)).fetchall()
    kinds = ids.TURNS, ids.ACTIONS, ids.HEADINGS
    spans = [ids.in_thread(kind, thread) for kind in kinds for (thread,) in threads]
    bounds = sorted((span[0], span[-1]) for span in spans)

    def select(sql: str) -> list[Any]:
        return [row for bound in bounds for row in connection.execute(sql, bound)]

    files = {file for (file,) in select("SELECT file FROM everything WHERE id BETWEEN ? AND ?")}
    ranks = transcript_files.ranks(connection, files)
    if ranks.keys() != files or all(rank <= late for rank in ranks.values()):
        return []
    if select("SELECT 1 FROM trash WHERE id BETWEEN ? AND ? LIMIT 1"):
        return []
    rows = [_as_row(session, *columns) for columns in select(_ROWS)]
    connection.executemany(
        "INSERT INTO everything_fts(everything_fts, rowid, title, body, extra) "
        "VALUES ('delete', ?, ?, ?, ?)",
        [indexed_text(connection, row.id) for row in rows],
    )
    connection.executemany("DELETE FROM everything WHERE id BETWEEN ? AND ?", bounds)
    connection.executemany("DELETE FROM threads WHERE id = ?", threads)
    return _as_batches(rows, ranks)


def _as_row(session: str, row_id: int, file: int, turn_before: int | None, *rest: Any) -> _Row:
    name, role, text, time, cwd, project, line, meta = rest
    event = EventRow(name, role, text, session, time, cwd, project, line, json.loads(meta))
    return _Row(row_id, file, turn_before, event)


def _as_batches(rows: list[_Row], ranks: dict[int, Rank]) -> list[FileBatch]:
    """A batch for each stretch of one file's events, and one for the heading."""

    def batch_of(file: int) -> FileBatch:
        return FileBatch(FileState(ranks[file].path, file), rank=ranks[file], is_file_saved=True)

    batches: list[FileBatch] = []
    for _, row in sorted(_placed(rows), key=lambda placed: (placed[0], placed[1].id)):
        if not batches or batches[-1].file.id != row.file:
            batches.append(batch_of(row.file))
        batches[-1].events.append(row.event)
    # No stretch may rank above one that follows it, or sorting would change their order.
    for index in reversed(range(len(batches) - 1)):
        batches[index].rank = min(batches[index].rank, batches[index + 1].rank)
    for row in rows:
        if row.id in ids.HEADINGS:
            meta = row.event.meta
            no_reason = {"reason": None} if "ending" in meta else {}
            batches.append(batch_of(row.file))
            batches[-1].headings[row.event.session] = {**no_reason, **meta, "title": row.event.text}
    return batches


def _placed(rows: list[_Row]) -> Iterator[tuple[int, _Row]]:
    """Each turn with its own id, and each action with that of the turn which it follows."""
    followed = 0
    for row in rows:
        if row.id in ids.TURNS:
            yield row.id, row
        elif row.id in ids.ACTIONS:
            followed = max(followed, row.turn_before or 0)
            yield followed, row
