"""The rows that a search may return and those that it prefers, as plain values."""

from collections.abc import Sequence
from typing import NamedTuple


class Selection(NamedTuple):
    """The tests that a row must pass. A field at its default tests nothing."""

    types: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    narrowed: bool = False
    """Whether only `project` and global entries count."""
    project: str | None = None
    tags: tuple[str, ...] = ()
    since: str | None = None
    before: str | None = None
    faded: bool | None = None
    kinds: tuple[str, ...] = ()
    """Only parts of conversations, and only these of `models.KINDS`."""
    threads: tuple[int, ...] = ()
    """Only the rows of these threads."""
    hidden_names: tuple[str, ...] = ()
    hidden_ids: tuple[int, ...] = ()
    hidden_threads: tuple[int, ...] = ()
    place: str | None = None
    """Only the threads of this project, or those of no project that began in this very folder."""
    least_reach: int = 0
    """Of the global written entries, only those whose text has this `pins.Reach`."""
    latest_share: float | None = None
    """Only this share of the selected threads, those that ended last."""


class TimeSpan(NamedTuple):
    """Two stamps. The span includes the first, but not the second."""

    since: str
    before: str


class Favoured(NamedTuple):
    """What ranking will reward, so that such rows are among its candidates."""

    project: str | None = None
    spans: Sequence[TimeSpan] = ()
    sources: Sequence[str] = ()
    # The factors on the score of a row that has one of these, or a pin.
    for_project: float = 1
    for_time: float = 1
    for_source: float = 1
    for_pin: float = 1
