"""What became of a turn, an action or a conversation, in the form that devices can merge.

Tombstones say only what is gone now. A burial's fields never go down, so two are merged by taking
the larger of each.
"""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any, NamedTuple

from gardener_mcp.models import Forgotten
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import tombstones
from gardener_mcp.store.tables.rows import to_json


class Purged(IntEnum):
    NO = 0
    HERE = 1
    """On this device alone. The others are not told."""
    EVERYWHERE = 2


class Burial(NamedTuple):
    digest: str
    """That of its tombstone."""
    within: str | None = None
    """The digest of a forgotten part's conversation, which spares a search through all names."""
    flips: int = 0
    """How often it went to the trash or came back. While that is odd, it is forgotten."""
    at: str = ""
    by: str = ""
    purged: int = Purged.NO
    until: int = 0
    """Of a conversation: what was sent up to this clock is erased, but it may be read again."""

    @property
    def is_forgotten(self) -> bool:
        return self.flips % 2 == 1

    def merged(self, other: "Burial") -> "Burial":
        purged, until = max(self.purged, other.purged), max(self.until, other.until)
        if purged:
            return Burial(self.digest, purged=purged, until=until)
        flips, at, by = max((each.flips, each.at, each.by) for each in (self, other))
        within = max(self.within or "", other.within or "") or None
        return Burial(self.digest, within, flips, at, by, purged, until)


_COLUMNS = ", ".join(f'"{name}"' for name in Burial._fields)


def _select(store: Store, test: str, *bindings: Any) -> list[Burial]:
    rows = store.user.rows(f"SELECT {_COLUMNS} FROM burials WHERE {test}", bindings)
    return list(map(Burial._make, rows))


def of_digests(store: Store, digests: Iterable[str]) -> dict[str, Burial]:
    test = "digest IN (SELECT value FROM json_each(?))"
    return {burial.digest: burial for burial in _select(store, test, to_json(list(digests)))}


def exist(store: Store) -> bool:
    return bool(store.user.rows("SELECT 1 FROM burials LIMIT 1"))


def flip(store: Store, name: str, forgotten: Forgotten | None, within: str | None = None) -> None:
    """Record that a conversation or a part of one was forgotten here, or for None brought back."""
    digest = tombstones.of_name(name)
    with store.user.write():
        before = of_digests(store, [digest]).get(digest, Burial(digest))
        if before.is_forgotten != (forgotten is not None):
            at, by = (forgotten.at, forgotten.by) if forgotten else ("", "")
            record(store, [Burial(digest, within, before.flips + 1, at, by)])


def record(store: Store, made_here: Iterable[Burial]) -> None:
    """Add what was done on this device."""
    burials = {burial.digest: burial for burial in made_here}
    with store.user.write():
        known = of_digests(store, burials)
        for digest, burial in burials.items():
            merged = burial.merged(known.get(digest, burial))
            if merged != known.get(digest):
                _save(store, merged, is_unsent=merged.purged != Purged.HERE, is_due=False)


def take_in(store: Store, arriving: Iterable[Burial]) -> tuple[list[Burial], int]:
    """Merge burials from elsewhere, with their tombstones. Returns them, and how many were news."""
    results, news = [], 0
    with store.user.write() as connection:
        for burial in arriving:
            before = of_digests(store, [burial.digest]).get(burial.digest, Burial(burial.digest))
            merged = before.merged(burial)
            results.append(merged)
            if merged != before:
                news += 1
                erases_more = merged.purged > before.purged or merged.until > before.until
                _save(store, merged, is_unsent=False, is_due=erases_more)
                _follow_with_tombstone(store, merged)
            if merged == burial:
                connection.execute("UPDATE burials SET unsent = 0 WHERE digest = ?", burial[:1])
    return results, news


def _follow_with_tombstone(store: Store, burial: Burial) -> None:
    if burial.purged or burial.is_forgotten:
        tombstones.add(store, [burial.digest])
    elif burial.flips:
        tombstones.remove(store, [burial.digest])
    if burial.is_forgotten:
        sql = "INSERT OR REPLACE INTO forgettings VALUES (?, ?, ?)"
        store.user.execute(sql, (burial.digest, burial.at, burial.by))


def _save(store: Store, burial: Burial, *, is_unsent: bool, is_due: bool) -> None:
    changes = ", ".join(f'"{name}" = excluded."{name}"' for name in Burial._fields[1:])
    store.user.rows(
        f"INSERT INTO burials({_COLUMNS}, unsent, due) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) "
        f"ON CONFLICT DO UPDATE SET {changes}, "
        "unsent = max(unsent, excluded.unsent), due = max(due, excluded.due)",
        (*burial, is_unsent, is_due),
    )


def unexplained_tombstones(store: Store) -> set[str]:
    """Those that no burial accounts for: of notes, from an import, or from release 1.0.0."""
    sql = (
        "SELECT digest FROM tombstones EXCEPT SELECT digest FROM burials WHERE purged OR flips % 2"
    )
    return {digest for (digest,) in store.user.rows(sql)}


def count_all_as_unsent(store: Store) -> None:
    store.user.execute("UPDATE burials SET unsent = 1")


def unsent(store: Store, after: str, most: int) -> list[Burial]:
    """The next unsent ones, in the order of their digests."""
    test = f"unsent AND purged != {Purged.HERE:d} AND digest > ? ORDER BY digest LIMIT ?"
    return _select(store, test, after, most)


def mark_sent(store: Store, burials: list[Burial]) -> None:
    """Those that have changed since stay unsent."""
    with store.user.write() as connection:
        connection.executemany(
            "UPDATE burials SET unsent = 0 WHERE (digest, flips, purged, until) = (?, ?, ?, ?)",
            [(each.digest, each.flips, each.purged, each.until) for each in burials],
        )


def due(store: Store) -> list[Burial]:
    """The purges from elsewhere that have not been carried out here."""
    return _select(store, "due")


def mark_done(store: Store, burials: list[Burial]) -> None:
    with store.user.write() as connection:
        connection.executemany(
            "UPDATE burials SET due = 0 WHERE (digest, purged, until) = (?, ?, ?)",
            [(each.digest, each.purged, each.until) for each in burials],
        )


def erasing(store: Store) -> dict[str, Burial]:
    """The burials that erase something, by their digests."""
    return {burial.digest: burial for burial in _select(store, "purged OR until")}


def erasure_mark(store: Store) -> str:
    """A text that changes whenever a burial erases more."""
    sql = "SELECT count(*), total(purged), total(until) FROM burials WHERE purged OR until"
    return str(store.user.rows(sql)[0])
