"""Who holds, or last held, each task."""

from typing import NamedTuple

from gardener_mcp.store.db.database import Database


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


def get(database: Database, name: str) -> Claim | None:
    rows = database.rows("SELECT * FROM claims WHERE name = ?", (name,))
    return Claim(*rows[0]) if rows else None


def save(database: Database, claim: Claim) -> None:
    database.execute("INSERT OR REPLACE INTO claims VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", claim)


def release(database: Database, name: str) -> None:
    """End the lease, but remember who held it."""
    database.execute("UPDATE claims SET expires = NULL WHERE name = ?", (name,))


def renew(database: Database, holder: str, now: str, due_before: str, expires: str) -> None:
    """Extend a holder's running leases that are due. It looks first, as most calls find none."""
    due = "holder = ?1 AND expires > ?2 AND expires < ?3"
    if database.rows(f"SELECT 1 FROM claims WHERE {due}", (holder, now, due_before)):
        database.execute(
            f"UPDATE claims SET expires = ?4 WHERE {due}", (holder, now, due_before, expires)
        )
