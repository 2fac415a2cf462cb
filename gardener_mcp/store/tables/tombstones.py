"""Tombstones keep observed entries gone. Each is a hash, as a purged name must leave no trace."""

import hashlib
from collections.abc import Iterable

from gardener_mcp.models import Entry
from gardener_mcp.store.db.identity import conversation_name
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables.rows import to_json


def of_name(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()


def of_entry(name: str, entry: Entry | None) -> list[str]:
    """An entry's own tombstones. A file's name can change, so its path has one too."""
    ref = entry.meta.get("source_ref", {}) if entry and "role" not in entry.meta else {}
    if entry and ref and "table" not in ref:
        return [of_name(name), of_name(f"{entry.source} {ref.get('path')}")]
    return [of_name(name)]


def of_conversation(source: str, session: str) -> str:
    return of_name(conversation_name(source, session))


def barring(entry: Entry) -> list[str]:
    """The tombstones of which any one keeps this entry out: its own, and its conversation's."""
    own = of_entry(entry.name, entry)
    if "role" not in entry.meta:
        return own
    return [*own, of_conversation(str(entry.source), entry.meta["session"])]


def load(store: Store) -> set[str]:
    """All tombstones. Hold the write lock on `observed.db`, so that no `forget` slips by."""
    return {digest for (digest,) in store.user.rows("SELECT digest FROM tombstones")}


def any_exists(store: Store, digests: Iterable[str]) -> bool:
    sql = "SELECT 1 FROM tombstones WHERE digest IN (SELECT value FROM json_each(?))"
    return bool(store.user.rows(sql, (to_json(list(digests)),)))


def add(store: Store, digests: Iterable[str]) -> None:
    sql = "INSERT OR IGNORE INTO tombstones SELECT value FROM json_each(?)"
    store.user.execute(sql, (to_json(list(digests)),))


def remove(store: Store, digests: Iterable[str]) -> None:
    sql = "DELETE FROM tombstones WHERE digest IN (SELECT value FROM json_each(?))"
    store.user.execute(sql, (to_json(list(digests)),))
