"""Who holds, or last held, each task: here, and as far as it is known on other devices."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from gardener_mcp.store.db.database import Database
from gardener_mcp.store.tables.rows import to_json


class Claim(NamedTuple):
    name: str
    holder: str
    process: str
    author: str
    since: str
    expires: str | None
    """None once it was released."""
    predecessor: str | None
    """The author of the claim before this holder's."""
    session: str | None = None
    """The client's id for the holder's conversation, where it tells us."""
    predecessor_session: str | None = None
    turn: int = 0
    """Rises whenever the task changes hands or is released, on whatever device."""
    predecessor_device: str | None = None
    device: str | None = None
    """Where the holder works, if not here. Such a claim has no holder or process."""


class Shared(NamedTuple):
    """A claim as all devices know it."""

    digest: str
    turn: int
    since: str
    author: str
    until: str | None
    """The end of the lease by the holder's clock; None once it was released."""
    has_stopped: bool
    """Whether the holder's process has ended."""
    session: str | None
    device: str | None = None
    lapses: str | None = None
    """The end of the lease by this device's clock. It does not travel."""


_OWN = ", ".join(Claim._fields[:-1])
_SHARED = ", ".join(Shared._fields)


def tenure(claim: Claim | Shared) -> tuple[int, str, str]:
    """Tells one holder's claim from the next, and orders them alike on all devices."""
    return claim.turn, claim.since, claim.author


def get(database: Database, name: str) -> Claim | None:
    rows = database.rows(f"SELECT {_OWN} FROM claims WHERE name = ?", (name,))
    return Claim(*rows[0]) if rows else None


def every(database: Database) -> list[Claim]:
    return [Claim(*row) for row in database.rows(f"SELECT {_OWN} FROM claims")]


def save(database: Database, claim: Claim) -> None:
    marks = ", ".join("?" * len(claim[:-1]))
    database.execute(f"INSERT OR REPLACE INTO claims({_OWN}) VALUES ({marks})", claim[:-1])


def renew(database: Database, holder: str, now: str, due_before: str, expires: str) -> None:
    """Extend a holder's running leases that are due. It looks first, as most calls find none."""
    due = "holder = ?1 AND expires > ?2 AND expires < ?3"
    if database.rows(f"SELECT 1 FROM claims WHERE {due}", (holder, now, due_before)):
        database.execute(
            f"UPDATE claims SET expires = ?4 WHERE {due}", (holder, now, due_before, expires)
        )


def is_doing(database: Database, name: str) -> bool:
    sql = "SELECT 1 FROM everything WHERE name = ? AND meta ->> 'status' = 'doing'"
    return bool(database.rows(sql, (name,)))


def get_shared(database: Database, digest: str) -> Shared | None:
    rows = database.rows(f"SELECT {_SHARED} FROM shared_claims WHERE digest = ?", (digest,))
    return Shared(*rows[0]) if rows else None


def all_shared(database: Database) -> dict[str, Shared]:
    return {row[0]: Shared(*row) for row in database.rows(f"SELECT {_SHARED} FROM shared_claims")}


def unsent(database: Database) -> list[Shared]:
    sql = f"SELECT {_SHARED} FROM shared_claims WHERE unsent"
    return list(map(Shared._make, database.rows(sql)))


def share(database: Database, claims: Iterable[Shared]) -> int:
    """Note claims that are in the devices' folder. Returns how many were news."""
    news = 0
    marks = ", ".join("?" * len(Shared._fields))
    with database.write() as connection:
        for claim in claims:
            known = get_shared(database, claim.digest)
            if known is None or _rank(claim) > _rank(known):
                connection.execute(f"REPLACE INTO shared_claims VALUES ({marks}, 0)", claim)
                news += 1
            elif _rank(claim) == _rank(known):
                sql = "UPDATE shared_claims SET unsent = 0 WHERE digest = ? AND unsent"
                connection.execute(sql, (claim.digest,))
    return news


def end_shared(database: Database, digest: str) -> None:
    """Release another device's claim, and tell all devices so."""
    database.execute(
        "UPDATE shared_claims SET turn = turn + 1, until = NULL, lapses = NULL, has_stopped = 0, "
        "unsent = 1 WHERE digest = ?",
        (digest,),
    )


def _rank(claim: Shared) -> tuple[int, str, str, str, bool]:
    return *tenure(claim), claim.until or "", claim.has_stopped


def mark_unsent(database: Database, digests: Collection[str] | None = None) -> None:
    """Count these shared claims as unsent, or all."""
    database.execute(
        "UPDATE shared_claims SET unsent = 1 "
        "WHERE ?1 IS NULL OR digest IN (SELECT value FROM json_each(?1))",
        (None if digests is None else to_json(list(digests)),),
    )


def forget_shared(database: Database) -> None:
    database.execute("DELETE FROM shared_claims")
