"""Bringing a file from an older format to this release's, in commits that survive a kill.

A step's SQL, the new version number and the list of jobs that are left commit together. From then
on older releases refuse the file, and this one uses it only once the list is gone.
"""

import contextlib
import json
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import apsw

from gardener_mcp.base.atomic import replace_file
from gardener_mcp.base.upgrading import Upgrading
from gardener_mcp.errors import StoreError
from gardener_mcp.store.db import copies
from gardener_mcp.store.db.failures import DamagedError, UpgradingError, translated
from gardener_mcp.store.db.locks import Lock
from gardener_mcp.store.db.steps import Chore, Job, Layout

_SECONDS_PER_COMMIT = 0.25
_STEP_JOB = "step"
_JOBS_LEFT = """
CREATE TABLE IF NOT EXISTS jobs_left(
    job TEXT PRIMARY KEY, cursor, done INTEGER NOT NULL DEFAULT 0, total INTEGER
)
"""


def checked_version(connection: apsw.Connection, path: Path, layout: Layout) -> int:
    """The file's format version. Raises if it is newer than this release's."""
    version: int = connection.pragma("user_version")
    if version > layout.version:
        raise StoreError(
            f"{path} has format version {version}, newer than this gardener-mcp reads "
            f"({layout.version}), and was left as it is. Upgrade gardener-mcp if you have not, "
            "and restart this program or the agent that started it."
        )
    return version


def ask_for(connection: apsw.Connection, *jobs: str) -> None:
    """Put jobs on the list of a migration that is under way, each to be done from its start."""
    sql = "INSERT OR REPLACE INTO jobs_left(job) VALUES (?)"
    connection.executemany(sql, [(job,) for job in jobs])


def build(connection: apsw.Connection, layout: Layout) -> None:
    """Give an empty database its tables, by the steps that an old file takes."""
    with connection:
        connection.pragma("application_id", layout.application_id)
        connection.pragma("user_version", layout.version)
        for step in layout.steps:
            connection.execute(step.sql).fetchall()
            if step.then:
                list(step.then.work(connection, None))
        connection.execute(layout.when_new)


class Migrator(NamedTuple):
    """Upgrades files as this process may, with the jobs that steps can ask for."""

    how: Upgrading = Upgrading()
    chores: Mapping[Chore, Job] = MappingProxyType({})

    def upgrade(self, connection: apsw.Connection, path: Path, layout: Layout) -> None:
        """Return once the file has this release's format. An older one is copied and migrated."""
        lock = Lock(path.parent, f"upgrade-{path.name}")
        while not _is_current(connection, path, layout):
            if self.how.is_allowed and lock.acquire(0.2):
                try:
                    _Migration(connection, path, layout, self.chores, self.how.progress).run()
                finally:
                    lock.release()
            elif self.how.is_allowed and time.monotonic() < self.how.wait_until:
                self.how.progress(f"Waiting for the upgrade of {path.name} to finish", 0, 0)
            else:
                raise UpgradingError(path)


def _is_current(connection: apsw.Connection, path: Path, layout: Layout) -> bool:
    is_latest = checked_version(connection, path, layout) == layout.version
    return is_latest and not _has_jobs_left(connection)


def _has_jobs_left(connection: apsw.Connection) -> bool:
    return bool(connection.execute("SELECT 1 FROM sqlite_schema WHERE name = 'jobs_left'").get)


class _Migration(NamedTuple):
    connection: apsw.Connection
    path: Path
    layout: Layout
    chores: Mapping[Chore, Job]
    progress: Callable[[str, int, int], None]

    def run(self) -> None:
        """Go on from wherever the last attempt stopped."""
        if _is_current(self.connection, self.path, self.layout):
            return
        version = checked_version(self.connection, self.path, self.layout)
        if _has_jobs_left(self.connection):
            self._finish_job(_STEP_JOB, self.layout.steps[version - 1].then)
        else:
            self._keep_copy(version)
        for number, step in enumerate(self.layout.steps[version:], version + 1):
            with self._transaction() as connection:
                connection.execute(step.sql).fetchall()
                connection.execute(_JOBS_LEFT)
                ask_for(connection, _STEP_JOB, *step.asks_for)
                connection.pragma("user_version", number)
            self._finish_job(_STEP_JOB, step.then)
        for chore in filter(self._left_of, Chore):
            if chore is Chore.SCRUB:
                self._scrub()
            else:
                self._finish_job(chore, self.chores[chore])
        with self._transaction() as connection:
            connection.execute("DROP TABLE jobs_left")

    def _keep_copy(self, version: int) -> None:
        copy = self.path.with_name(f"{self.path.name}.v{version}.bak")
        draft = copy.with_name(f"{copy.name}-part")
        label = f"Upgrading {self.path.name}: keeping a copy as {copy.name}"
        with translated(draft):
            copies.remove(draft)
            try:
                copies.copy_to(self.connection, draft, lambda *at: self.progress(label, *at))
                replace_file(draft, copy)
            finally:
                copies.remove(draft)

    def _scrub(self) -> None:
        """Rewrite the file, and delete its copies. It is no `Job`: that runs in a transaction."""
        name = self.path.name
        self.progress(
            f"Upgrading {name}: it held secrets, which are masked now. Erasing their traces, "
            "and the copy from before, which holds them too",
            0,
            0,
        )
        self.connection.execute("VACUUM")
        self.connection.wal_checkpoint("main", apsw.SQLITE_CHECKPOINT_TRUNCATE)
        # Last, when every row has been read once more and the new file is safely on disk.
        with translated(self.path):
            for copy in self.path.parent.glob(f"{name}.v*.bak"):
                copies.remove(copy)

    def _left_of(self, name: str) -> tuple[Any, int, int | None] | None:
        """A job's cursor, and how many pieces of how many are done. None if it is not listed."""
        sql = "SELECT cursor, done, total FROM jobs_left WHERE job = ?"
        left: tuple[Any, int, int | None] | None = self.connection.execute(sql, (name,)).get
        return left

    def _finish_job(self, name: str, job: Job | None) -> None:
        """Do what is left of a job, if it is on the list."""
        left = self._left_of(name)
        if job is None or left is None:
            return
        cursor, done, total = left
        total = total or self.connection.execute(job.pieces).get
        cursors = job.work(self.connection, cursor)
        while True:
            self.progress(f"Upgrading {self.path.name}: {job.title}", done, total)
            with self._transaction() as connection:
                reached, has_ended = _for_a_moment(cursors)
                if has_ended:  # What a job does after its last piece cannot be done twice.
                    connection.execute("DELETE FROM jobs_left WHERE job = ?", (name,))
                    return
                done += len(reached)
                connection.execute(
                    "UPDATE jobs_left SET cursor = ?, done = ?, total = ? WHERE job = ?",
                    (reached[-1], done, total, name),
                )

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[apsw.Connection]:
        self.connection.execute("BEGIN IMMEDIATE")
        try:
            yield self.connection
            self.connection.execute("COMMIT")
        except (UnicodeDecodeError, json.JSONDecodeError) as error:
            raise DamagedError(self.path, "a row's text is garbled") from error
        finally:
            if self.connection.in_transaction:
                self.connection.execute("ROLLBACK")


def _for_a_moment(cursors: Iterator[str | int]) -> tuple[list[str | int], bool]:
    """Do as many pieces as belong in one commit. Returns their cursors, and if the job ended."""
    end = time.monotonic() + _SECONDS_PER_COMMIT
    reached = []
    for cursor in cursors:
        reached.append(cursor)
        if time.monotonic() >= end:
            return reached, False
    return reached, True
