"""One SQLite file: opened on first use, shared by threads, one transaction per operation."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import apsw

from gardener_mcp.errors import RefusedError, StoreError
from gardener_mcp.store.db import lifecycle
from gardener_mcp.store.db.failures import DamagedError, translated
from gardener_mcp.store.db.migration import Migrator, checked_version
from gardener_mcp.store.db.steps import Layout


class Guard(Protocol):
    """Has a say in each outermost transaction of a file."""

    def before_read(self) -> "Database | None":
        """The database to read in place of this one, if any."""

    def within_write(self, *, is_ending: bool) -> None:
        """Is called after a write has begun, and again before it commits."""


class _ThreadState(threading.local):
    connection: apsw.Connection | None = None
    """The connection of the transaction that this thread is in."""
    is_writing = False
    is_filling = False
    """Whether this thread is running `fill`, which may write even to a read-only file."""
    patience: float | None = None
    """How many seconds its writes wait for other writers, if not the usual time."""


class _Idle(NamedTuple):
    inode: int
    """Of the file that the connection has open."""
    connection: apsw.Connection


@contextlib.contextmanager
def _savepoint(connection: apsw.Connection) -> Iterator[None]:
    connection.execute("SAVEPOINT nested")
    try:
        yield
    except BaseException:
        # On a full disk SQLite has already rolled back everything, savepoints included.
        if connection.in_transaction:
            connection.execute("ROLLBACK TO nested; RELEASE nested")
        raise
    connection.execute("RELEASE nested")


def _begin_writing(connection: apsw.Connection, patience: float | None, busy_ms: int) -> None:
    if patience is None:
        connection.execute("BEGIN IMMEDIATE")
        return
    connection.set_busy_timeout(min(int(patience * 1000), busy_ms))
    try:
        connection.execute("BEGIN IMMEDIATE")
    finally:
        connection.set_busy_timeout(busy_ms)


class Database:
    """One of our files. `read()` and `write()` nest: an inner block joins the outer transaction.

    `check_folder` may refuse the folder before the file is made, and `fill` writes the rows that
    it must always have. `patience` is the most seconds that it waits for another process.
    """

    def __init__(
        self,
        folder: Path,
        layout: Layout,
        *,
        read_only: bool = False,
        migrator: Migrator | None = None,
        patience: float = lifecycle.BUSY_MS / 1000,
        check_folder: Callable[[], None] = lambda: None,
        fill: Callable[["Database"], None] = lambda _: None,
    ) -> None:
        self.path = folder / layout.file_name
        self.layout = layout
        self.guard: Guard | None = None
        self.has_changed = False
        """Whether this process has changed a row."""
        self._read_only = read_only
        self._migrator = migrator or Migrator()
        self._busy_ms = int(patience * 1000)
        self._check_folder = check_folder
        self._fill = fill
        self._is_open = False
        self._idle: list[_Idle] = []
        self._thread = _ThreadState()
        # Threads queue here, which is fairer than polling in SQLite's busy handler.
        self._writer = threading.Lock()

    def open(self) -> None:
        """Create, check or upgrade the file. A failure is not remembered, so a mended one works."""
        if self._is_open or self._thread.is_filling:
            return
        self._check_folder()
        if not lifecycle.is_present(self.path, self.layout):
            lifecycle.create(self.path, self.layout)
        self._idle.append(_Idle(self._inode(), self.connect()))
        self._thread.is_filling = True
        try:
            self._fill(self)
        finally:
            self._thread.is_filling = False
        self._is_open = True

    def connect(self) -> apsw.Connection:
        """A new connection to the existing file, which the caller closes."""
        with translated(self.path, os_errors=False):
            return lifecycle.connect(self.path, self.layout, self._migrator, self._busy_ms)

    @contextlib.contextmanager
    def connection(self) -> Iterator[apsw.Connection]:
        """Borrow a connection outside any transaction, for VACUUM, checkpoints and backups."""
        self.open()
        inode = self._inode()
        with translated(self.path, os_errors=False):
            connection = self._idle_connection(inode) or self.connect()
            try:
                yield connection
            finally:
                self._idle.append(_Idle(inode, connection))

    def _inode(self) -> int:
        try:
            return self.path.stat().st_ino
        except OSError as error:
            raise StoreError(
                f"{self.path} was moved or deleted while in use. Put it back, or restart."
            ) from error

    def _idle_connection(self, inode: int) -> apsw.Connection | None:
        """An idle connection to the file that is there now. A restore may have replaced it."""
        with contextlib.suppress(IndexError):  # Another thread may take the last one.
            while (idle := self._idle.pop()).inode != inode:
                idle.connection.close()
                lifecycle.is_present(self.path, self.layout)
            return idle.connection
        return None

    @property
    def is_in_transaction(self) -> bool:
        """Whether this thread is inside `read()` or `write()`."""
        return self._thread.connection is not None

    def read(self) -> contextlib.AbstractContextManager[apsw.Connection]:
        """A transaction that sees the file as it is at one moment."""
        return self._transaction(writing=False)

    @contextlib.contextmanager
    def waiting_at_most(self, seconds: float) -> Iterator[None]:
        """In this block, a write gives up after waiting so long for other writers."""
        before, self._thread.patience = self._thread.patience, seconds
        try:
            yield
        finally:
            self._thread.patience = before

    @contextlib.contextmanager
    def write(self) -> Iterator[apsw.Connection]:
        """A transaction that commits with the outermost block. A block that raises is undone."""
        if self._read_only and not self._thread.is_filling:
            raise RefusedError("The store is open read-only here. Write through another door.")
        if self._thread.connection is None:
            self.open()
            patience = self._thread.patience
            if not self._writer.acquire(timeout=-1 if patience is None else patience):
                raise StoreError(f"{self.path} is being written to. Try again.")
            try:
                with self._transaction(writing=True) as connection:
                    before = connection.total_changes()
                    yield connection
                    self.has_changed |= connection.total_changes() != before
            finally:
                self._writer.release()
        elif self._thread.is_writing:
            with translated(self.path, os_errors=False), _savepoint(self._thread.connection):
                yield self._thread.connection
        else:
            raise RuntimeError("A write cannot start inside a read of the same file.")

    @contextlib.contextmanager
    def _transaction(self, *, writing: bool) -> Iterator[apsw.Connection]:
        if self._thread.connection is not None:
            with translated(self.path, os_errors=False):
                yield self._thread.connection
            return
        stand_in = self.guard.before_read() if self.guard and not writing else None
        with (stand_in or self).connection() as connection:
            if writing:
                _begin_writing(connection, self._thread.patience, self._busy_ms)
            else:
                connection.execute("BEGIN")
            self._thread.connection, self._thread.is_writing = connection, writing
            try:
                # A newer release may have migrated the file since this connection was made.
                checked_version(connection, self.path, self.layout)
                if self.guard and writing:
                    self.guard.within_write(is_ending=False)
                yield connection
                if self.guard and writing:
                    self.guard.within_write(is_ending=True)
                connection.execute("COMMIT")
            finally:
                self._thread.connection = None
                if connection.in_transaction:
                    connection.execute("ROLLBACK")

    def rows(self, sql: str, bindings: "apsw.Bindings" = ()) -> list[Any]:
        """Run a query, and return all of its rows."""
        if (connection := self._thread.connection) is None:
            with self.read():
                return self.rows(sql, bindings)
        try:
            return connection.execute(sql, bindings).fetchall()
        except UnicodeDecodeError as error:
            raise DamagedError(self.path, "a row's text is garbled") from error
        except apsw.Error:
            # Only now, since entering such a block takes longer than most queries do.
            with translated(self.path):
                raise

    def execute(self, sql: str, bindings: "apsw.Bindings" = ()) -> list[Any]:
        """Run a statement that writes, and return the rows of its RETURNING clause."""
        with self.write() as connection:
            return connection.execute(sql, bindings).fetchall()

    def get_property(self, key: str) -> Any:
        rows = self.rows("SELECT value FROM properties WHERE key = ?", (key,))
        return rows[0][0] if rows else None

    def set_property(self, key: str, value: str | int) -> None:
        self.execute("INSERT OR REPLACE INTO properties VALUES (?, ?)", (key, value))

    def delete_property(self, key: str) -> None:
        self.execute("DELETE FROM properties WHERE key = ?", (key,))

    def close(self) -> None:
        """Close idle connections. The next use opens the file again."""
        self._is_open = False
        while self._idle:
            self._idle.pop().connection.close()
