"""The edits of files, by the file's name or by their conversation."""

from typing import Any, NamedTuple

from gardener_mcp.store.db.format_2 import IS_EDIT, file_name_sql
from gardener_mcp.store.folder import Store
from gardener_mcp.store.retrieval.conversations import Stored
from gardener_mcp.store.tables import ids
from gardener_mcp.store.tables.observed import CWD, ITS_THREAD


class Edit(NamedTuple):
    """A path as a client wrote it, with all that tells which file it means."""

    path: str
    cwd: str | None
    project: str | None
    device: str | None
    top: str | None
    """The top of the checkout on that other device."""


_EDIT = f"e.content, {CWD}, t.project, f.device, f.top"
_JOINS = f"CROSS JOIN {ITS_THREAD} LEFT JOIN files f ON f.id = e.file"


def threads_by_edit(store: Store, path: str) -> list[tuple[Edit, int]]:
    """The edits of all files named like this one, each with every thread of its conversation."""
    sql = (
        f"SELECT DISTINCT {_EDIT}, o.id FROM everything e {_JOINS} "
        "CROSS JOIN threads o INDEXED BY threads_by_session "
        "ON o.source = t.source AND o.session = t.session "
        f"WHERE {IS_EDIT} AND {file_name_sql('content')} = {file_name_sql('?1')}"
    )
    return [(Edit(*edit), thread) for *edit, thread in store.observed.rows(sql, (path,))]


def latest_of(store: Store, stored: Stored, most: int) -> list[tuple[Edit, str, str]]:
    """A conversation's edits, the latest first, each with its entry's name and its change."""
    sql = (
        f"SELECT {_EDIT}, e.name, ifnull(e.meta ->> 'change', 'changed') FROM everything e "
        f"{_JOINS} WHERE e.id BETWEEN ? AND ? AND {IS_EDIT} ORDER BY e.id DESC LIMIT ?"
    )
    rows: list[Any] = []
    for thread in reversed(stored.threads):
        span = ids.in_thread(ids.ACTIONS, thread.id)
        rows += store.observed.rows(sql, (span[0], span[-1], most - len(rows)))
    return [(Edit(*edit), name, change) for *edit, name, change in rows]
