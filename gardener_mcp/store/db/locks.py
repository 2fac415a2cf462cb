"""Locks between processes that end with their holder.

They are SQLite's own file locks on empty files: alike on every system, and free to import.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import apsw

from gardener_mcp.errors import StoreError
from gardener_mcp.store.db.failures import translated

_PROCESS = "process-"


class Lock:
    """A named lock that one process, or one thread, of a data folder holds at a time."""

    def __init__(self, data_dir: Path, name: str) -> None:
        self.path = data_dir / "locks" / f"{name}.lock"
        self._wanted = self.path.with_suffix(".wanted")
        self._connection: apsw.Connection | None = None

    def acquire(self, seconds: float = 0) -> bool:
        """Take the lock if it comes free within this time, and say whether it did."""
        with translated(self.path):
            self.path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.parent.mkdir(mode=0o700, exist_ok=True)
            connection = apsw.Connection(str(self.path))
            try:
                connection.set_busy_timeout(int(seconds * 1000))
                connection.pragma("journal_mode", "off")
                connection.execute("BEGIN EXCLUSIVE")
            except apsw.BusyError:
                connection.close()
                return False
        self._connection = connection
        return True

    def release(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    @contextlib.contextmanager
    def holding(self, seconds: float = 60) -> Iterator[None]:
        if not self.acquire(seconds):
            raise StoreError(f"Another process still holds {self.path}. Try again when it is done.")
        try:
            yield
        finally:
            self.release()

    def is_held(self) -> bool:
        """Whether anyone holds it. It only reads, so two who ask do not mistake each other."""
        try:
            connection = apsw.Connection(str(self.path), flags=apsw.SQLITE_OPEN_READONLY)
        except apsw.CantOpenError:
            return False
        with contextlib.closing(connection):
            try:
                connection.pragma("schema_version")
            except apsw.BusyError:
                return True
        return False

    def note_wanted(self, is_wanted: bool) -> None:
        """Leave word that someone gave up waiting for it, or take that word away."""
        with contextlib.suppress(OSError):
            if is_wanted:
                self._wanted.touch(exist_ok=False)
            else:
                self._wanted.unlink()

    def wanted_since(self) -> float | None:
        """When someone first gave up waiting for it, in Unix seconds, if it is still held."""
        try:
            moment = self._wanted.stat().st_mtime
        except OSError:
            return None
        return moment if self.is_held() else None


class Presence:
    """Lets other processes see whether this one still runs."""

    def __init__(self, data_dir: Path) -> None:
        self.id = os.urandom(8).hex()
        self._data_dir = data_dir
        self._lock: Lock | None = None

    @property
    def is_announced(self) -> bool:
        return self._lock is not None

    def announce(self) -> None:
        """Hold this process's lock from now until it ends, and remove those of killed ones."""
        if self._lock is not None:
            return
        # One at a time, or a file that is made but not yet locked would pass for a dead one's.
        with Lock(self._data_dir, "processes").holding():
            any_lock = self._lock_of("*").path
            for path in any_lock.parent.glob(any_lock.name):
                self._clear_if_ended(path.stem.removeprefix(_PROCESS))
            lock = self._lock_of(self.id)
            if self._lock is None and lock.acquire(5):  # Another thread may have come first.
                self._lock = lock

    def is_alive(self, process_id: str) -> bool:
        return self._lock_of(process_id).is_held()

    def close(self) -> None:
        if self._lock is not None:
            self._lock.release()
            self._lock = None
            self._clear_if_ended(self.id)

    def _clear_if_ended(self, process_id: str) -> None:
        if not self.is_alive(process_id):
            with contextlib.suppress(OSError):
                self._lock_of(process_id).path.unlink()

    def _lock_of(self, process_id: str) -> Lock:
        return Lock(self._data_dir, _PROCESS + process_id)
