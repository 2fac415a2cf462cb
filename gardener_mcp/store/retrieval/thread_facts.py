"""What the table of threads alone tells of conversations, without reading a turn."""

from collections.abc import Iterable

from gardener_mcp.store.db.spellings import is_in_place
from gardener_mcp.store.folder import Store
from gardener_mcp.store.retrieval.conversations import Key
from gardener_mcp.store.tables.rows import to_json


def rows_in(store: Store, place: str) -> int:
    """How many turns and actions were ever stored for a `Selection.place`."""
    sql = f"SELECT total(length + actions) FROM threads WHERE {is_in_place(place)}"
    return int(store.observed.rows(sql, {"place": place})[0][0])


def keys_of(store: Store, threads: Iterable[int]) -> dict[int, Key]:
    """The conversation of each of these threads."""
    sql = "SELECT id, source, session FROM threads WHERE id IN (SELECT value FROM json_each(?))"
    rows = store.observed.rows(sql, (to_json(list(threads)),))
    return {thread: Key(source, session) for thread, source, session in rows}


def key_of_session(store: Store, session: str) -> Key | None:
    """The conversation that has exactly this id of its client."""
    sql = "SELECT source, session FROM conversations WHERE session = ? ORDER BY id DESC LIMIT 1"
    return next((Key(*row) for row in store.observed.rows(sql, (session,))), None)
