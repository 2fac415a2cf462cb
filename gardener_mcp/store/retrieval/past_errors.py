"""The errors of a project's conversations, and the memories, that hold some words."""

from collections.abc import Collection
from typing import NamedTuple

from gardener_mcp.models import Entry
from gardener_mcp.store.db.spellings import is_project
from gardener_mcp.store.folder import Store
from gardener_mcp.store.index import tokenizing
from gardener_mcp.store.retrieval.conversations import Key
from gardener_mcp.store.retrieval.patterns import Demand, Pattern
from gardener_mcp.store.tables import ids, written


class PastError(NamedTuple):
    name: str
    text: str
    command: str
    """Only its start."""
    time: str
    author: str
    device: str | None
    top: str | None
    """Of the checkout on that device."""
    conversation: Key


def errors_with(
    store: Store, words: Collection[str], place: str, other_than: str | None, most: int
) -> list[PastError]:
    """The latest errors that hold all the words, in conversations other than this session.

    `place` is a project, or the folder in which conversations outside any project began.
    """
    thread = ids.thread_sql("f.rowid")
    is_there = is_project(place, "coalesce(t.project, t.cwd)", ":place")
    rows = store.observed.rows(
        "SELECT e.name, e.content, e.meta ->> 'command', e.created, t.author, "
        "file.device, file.top, t.source, t.session "
        f"FROM everything_fts f CROSS JOIN threads t ON t.id = {thread} "
        "CROSS JOIN everything e ON e.id = f.rowid LEFT JOIN files file ON file.id = e.file "
        f"WHERE everything_fts MATCH :match AND {ids.range_sql('f.rowid', ids.ACTIONS)} "
        f"AND {is_there} AND t.session IS NOT :session "
        "AND e.meta ->> 'kind' = 'error' ORDER BY e.created DESC, e.id DESC LIMIT :most",
        {
            "match": Demand([[pattern] for pattern in _patterns(words)]).expression(),
            "place": place,
            "session": other_than,
            "most": most,
        },
    )
    return [PastError._make((*columns, Key(source, session))) for *columns, source, session in rows]


def memories_with(
    store: Store, words: Collection[str], project: str | None, most: int
) -> list[Entry]:
    """The lessons and memos, of this project or global, that match some of the words best."""
    with store.user.read():
        rows = store.user.rows(
            "SELECT e.id FROM everything_fts f CROSS JOIN everything e ON e.id = f.rowid "
            "WHERE everything_fts MATCH ? AND e.type IN ('lesson', 'memory') "
            f"AND ({is_project(project, 'e.project', '?')} OR e.project IS NULL) "
            "ORDER BY rank LIMIT ?",
            (Demand([_patterns(words)]).expression(), project, most),
        )
        entries = written.by_ids(store.user, (row_id for (row_id,) in rows))
    return [entries[row_id] for (row_id,) in rows]


def _patterns(words: Collection[str]) -> list[Pattern]:
    return [Pattern((tokenizing.prepared(word),)) for word in sorted(words)]
