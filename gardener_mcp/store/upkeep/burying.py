"""Between burials, which name nothing, and the rows of conversations that they are about."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime

from gardener_mcp.store.db.identity import conversation_name
from gardener_mcp.store.folder import Store
from gardener_mcp.store.retrieval.conversations import Key, Stored
from gardener_mcp.store.tables import burials, forgettings, ids, shared_rows, tombstones
from gardener_mcp.store.tables.burials import Burial, Purged
from gardener_mcp.store.tables.observed import ITS_THREAD
from gardener_mcp.store.tables.rows import to_json
from gardener_mcp.store.upkeep import carried


def explain_tombstones(store: Store) -> None:
    """Give a burial to each tombstone that has none.

    One whose row is in the trash was forgotten. Of the others nothing is known, not even that they
    are of conversations, so they hold on this device alone.
    """
    if not (digests := burials.unexplained_tombstones(store)):
        return
    sql = f"SELECT e.name, t.source, t.session FROM trash e LEFT JOIN {ITS_THREAD}"
    trashed = store.observed.rows(sql)
    parts = {name for name, source, _ in trashed if source}
    wholes = {conversation_name(*key) for key in {row[1:] for row in trashed if row[1]}}
    with store.user.write():
        for name, when in forgettings.of_names(store, list(parts | wholes)).items():
            burials.flip(store, name, when)
            digests.discard(tombstones.of_name(name))
        burials.record(store, (Burial(digest, purged=Purged.HERE) for digest in digests))


def purges_of(
    store: Store, names: Collection[str], spared: Collection[str], *, is_trash: bool
) -> Iterator[Burial]:
    """The burials for a purge of these observed entries, or conversations, which are still stored.

    Emptying the trash also takes rows that only this device's exclusions put there. Of those that
    came from elsewhere, the other devices are not told.
    """
    buried = tombstones.load(store)
    sql = " UNION ALL ".join(
        f"SELECT e.name, t.source, t.session, f.device FROM json_each(?1) j CROSS JOIN {table} e "
        f"ON e.name = j.value JOIN {ITS_THREAD} JOIN files f ON f.id = e.file"
        for table in ("everything", "trash")
    )
    listed = (to_json(list(names)),)
    for name, source, session, device in store.observed.rows(sql, listed):
        own, whole = tombstones.of_name(name), tombstones.of_conversation(source, session)
        if is_trash and whole in buried:
            yield Burial(whole, purged=Purged.EVERYWHERE)
        if name not in spared:
            is_only_excluded = is_trash and own not in buried and whole not in buried
            yield Burial(
                own, purged=Purged.HERE if device and is_only_excluded else Purged.EVERYWHERE
            )
    # A conversation need not have a heading to stand for it.
    wholes = "SELECT name FROM conversations WHERE name IN (SELECT value FROM json_each(?))"
    for (name,) in store.observed.rows(wholes, listed):
        if name not in spared:
            yield Burial(tombstones.of_name(name), purged=Purged.EVERYWHERE)


def names_of_conversations(store: Store, source: str) -> list[str]:
    sql = "SELECT name FROM conversations WHERE source = ?"
    return [name for (name,) in store.observed.rows(sql, (source,))]


def own_and_all_aside(store: Store, names: Collection[str]) -> list[str]:
    """The headings among these that were read here, and whose conversations have no live row."""
    sql = (
        f"SELECT e.name, t.source, t.session FROM trash e JOIN {ITS_THREAD} "
        f"JOIN files f ON f.id = e.file WHERE e.id >= {ids.HEADINGS.start} AND f.device IS NULL"
    )
    live = "SELECT 1 FROM everything WHERE id BETWEEN ? AND ? LIMIT 1"
    with store.observed.read() as connection:
        return [
            name
            for name, *key in store.observed.rows(sql)
            if name in names
            and not any(shared_rows.Places(connection, *key).select(live, *ids.PARTS))
        ]


def erase_elsewhere(store: Store, conversations: Iterable[str], now: datetime) -> None:
    """Have the other devices erase all that was sent of these, without barring them for ever."""
    if shared_rows.is_tracking(store):
        clock = shared_rows.next_clock(store, now)
        digests = map(tombstones.of_name, conversations)
        burials.record(store, (Burial(digest, until=clock) for digest in digests))


def names_of(store: Store, wanted: Collection[Burial]) -> dict[str, str]:
    """By digest, the name of each of these conversations and parts that is stored."""
    keys = _conversations(store)
    found = {each.digest: keys[each.digest].name for each in wanted if each.digest in keys}
    missing = {each.digest for each in wanted} - found.keys()

    def look_among(names: Iterable[str]) -> None:
        digests = ((tombstones.of_name(name), name) for name in names)
        found.update(pair for pair in digests if pair[0] in missing)
        missing.difference_update(found)

    for within in {each.within or "" for each in wanted if each.digest in missing} & keys.keys():
        stored = Stored(store, keys[within])
        look_among([*stored.names("everything"), *stored.names("trash")])
    with store.observed.read() as connection:
        for table in ("everything", "trash") if missing else ():
            sql = f"SELECT name FROM {table} WHERE +id >= {ids.TURNS.start}"
            look_among(str(name) for (name,) in connection.execute(sql))
    return found


def erased_by(store: Store, due: Collection[Burial]) -> list[str]:
    """The names of the turns, actions and headings that these burials erase."""
    with store.observed.read() as connection:
        names = list(names_of(store, [burial for burial in due if burial.purged]).values())
        keys = _conversations(store)
        for burial in (burial for burial in due if burial.digest in keys):
            spans = shared_rows.Places(connection, *keys[burial.digest]).spans(*ids.PARTS)
            names += (
                row.event.name
                for row in carried.between(store, spans)
                if burial.purged or row.standing.clock <= burial.until
            )
    return list(dict.fromkeys(names))


def _conversations(store: Store) -> dict[str, Key]:
    """All conversations, by their digests."""
    rows = store.observed.rows("SELECT name, source, session FROM conversations")
    return {tombstones.of_name(name): Key(*key) for name, *key in rows}
