"""The terms in which a file's format is described: a layout, its steps and their jobs."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import Any, NamedTuple

import apsw


class Job(NamedTuple):
    """Work in Python that is committed piece by piece, and goes on after a kill."""

    title: str
    """What users read beside its progress."""
    pieces: str
    """SQL that counts the pieces, before any is done."""
    work: Callable[[apsw.Connection, Any], Iterator[str | int]]
    """Does the pieces after a cursor (None at first), and yields the new cursor after each.

    A commit may follow any yield, so no query may be left open across one.
    """


class Chore(StrEnum):
    """A job that a step can only ask for. It needs today's tables, so it runs after the last."""

    MASK_AGAIN = "mask_again"
    REBUILD_INDEX = "rebuild_index"
    REINDEX_NOTES_AND_SCRIPTS = "reindex_notes_and_scripts"
    """Quicker than a rebuild: of turns, it reads only those in one of `index.scripts`."""
    READ_SOURCES_AGAIN = "read_sources_again"
    SCRUB = "scrub"
    """Leave no trace of what was changed: not in free pages, the log, or the copy from before."""


class Step(NamedTuple):
    """From one format version to the next. `sql` commits together with the new number."""

    sql: str
    then: Job | None = None
    asks_for: tuple[Chore, ...] = ()


class Layout(NamedTuple):
    """One of our database files. Step N makes version N; never edit a released one."""

    file_name: str
    application_id: int
    synchronous: str
    steps: tuple[Step, ...]
    when_new: str = ""
    """SQL for a saving that only a new file gets, since an old one would take long to change."""
    page_size: int = 4096
    """Of a new file. An old one keeps its own."""

    @property
    def version(self) -> int:
        return len(self.steps)
