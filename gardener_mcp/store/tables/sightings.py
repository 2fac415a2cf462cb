"""What another device has said of a conversation as a whole, and when that was heard here."""

from typing import NamedTuple

from gardener_mcp.store.folder import Store

_PROMPT_SECONDS = 120
"""A parcel that seems to have taken no longer than this came promptly."""
_APART_SECONDS = range(3, 600)
"""Parcels that come closer together are a backlog, and those further apart tell nothing."""


class Sighting(NamedTuple):
    """Times are Unix seconds by this device's clock."""

    head: str = ""
    """The commit that its checkout was at."""
    branch: str = ""
    head_at: str = ""
    """The time of its last row then."""
    arrived: float = 0
    """When new rows last came."""
    lag: float = 0
    """How long those seemed to take: their way, and how far the sender's clock is behind."""
    active: float = 0
    """When it was last known to be going on."""

    def at_commit(self, head: str, branch: str, head_at: str) -> "Sighting":
        head_at, head, branch = max((head_at, head, branch), (self.head_at, self.head, self.branch))
        return self._replace(head=head, branch=branch, head_at=head_at)

    def grown(self, now: float, sent: float, last_row: float) -> "Sighting":
        """After new rows have come. `sent` and `last_row` are by the sender's clock.

        A parcel that was a day on its way looks like one from a clock that is a day behind. Only
        in the second case does another come later with the same lag.
        """
        lag, pause = now - sent, now - self.arrived
        is_steady = abs(lag - self.lag) < _PROMPT_SECONDS and int(pause) in _APART_SECONDS
        active = now - abs(sent - last_row) if lag < _PROMPT_SECONDS or is_steady else self.active
        if 0 <= pause < _APART_SECONDS.start:
            return self._replace(active=active)
        return self._replace(arrived=now, lag=lag, active=active)


_COLUMNS = ", ".join(Sighting._fields)


def get(store: Store, source: str, session: str) -> Sighting:
    sql = f"SELECT {_COLUMNS} FROM conversations WHERE source = ? AND session = ?"
    return next(map(Sighting._make, store.observed.rows(sql, (source, session))), Sighting())


def save(store: Store, source: str, session: str, sighting: Sighting) -> None:
    """Call it in a write of `observed.db`."""
    marks = ", ".join("?" * len(sighting))
    sql = f"UPDATE conversations SET ({_COLUMNS}) = ({marks}) WHERE source = ? AND session = ?"
    store.observed.rows(sql, (*sighting, source, session))
