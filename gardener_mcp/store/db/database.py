"""One SQLite file: opened on first use, shared by threads, one transaction per operation."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import apsw

from gardener_mcp.errors import RefusedError, StoreError
from gardener_mcp.store.db import lifecycle
from gardener_mcp.store.db.failures import DamagedError, translated
from gardener_mcp.store.db.schema import Layout


class _Transaction(threading.local):
    connection: apsw.Connection | None = None
    writing = False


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


class Database:
    """`read()` and `write()` nest: an inner block joins the transaction of the outer one."""

    def __init__(
        self,
        folder: Path,
        layout: Layout,
        *,
        read_only: bool = False,
        before_open: Callable[[], None] | None = None,
        after_open: Callable[["Database"], None] | None = None,
    ) -> None:
        self.path = folder / layout.file_name
        self.layout = layout
        self._read_only = read_only
        self._before_open = before_open
        self._after_open = after_open
        self._idle: list[tuple[int, apsw.Connection]] = []
        """Each with the inode of the file that it has open."""
        self._current = _Transaction()
        self._opening = threading.RLock()
        self._opened = False
        self._preparing: int | None = None
        # Threads queue here, which is fairer than polling in SQLite's busy handler.
        self._writer = threading.Lock()

    def open(self) -> None:
        """Create or check the file. A failure is not remembered, so a mended file just works."""
        if self._opened:
            return
        with self._opening:
            if self._opened or self._preparing:
                return
            self._preparing = threading.get_ident()
            try:
                if self._before_open:
                    self._before_open()
                if not lifecycle.is_present(self.path, self.layout):
                    lifecycle.create(self.path, self.layout)
                with self.read():
                    pass
                if self._after_open:
                    self._after_open(self)
                self._opened = True
            finally:
                self._preparing = None

    @contextlib.contextmanager
    def connection(self) -> Iterator[apsw.Connection]:
        """A connection outside any transaction, for VACUUM, checkpoints and backups."""
        self.open()
        inode = self._inode()
        with translated(self.path, os_errors=False):
            connection = self._idle_connection(inode) or lifecycle.connect(self.path, self.layout)
            try:
                yield connection
            finally:
                self._idle.append((inode, connection))

    def _inode(self) -> int:
        try:
            return self.path.stat().st_ino
        except OSError as error:
            raise StoreError(
                f"{self.path} was moved or deleted while in use. Put it back, or restart."
            ) from error

    def _idle_connection(self, inode: int) -> apsw.Connection | None:
        """After a restore, an old connection would write to a file that nobody can open again."""
        with contextlib.suppress(IndexError):
            while True:
                opened, connection = self._idle.pop()
                if opened == inode:
                    return connection
                connection.close()
                lifecycle.is_present(self.path, self.layout)
        return None

    @contextlib.contextmanager
    def read(self) -> Iterator[apsw.Connection]:
        """A consistent snapshot."""
        with self._transaction(writing=False) as connection:
            yield connection

    @contextlib.contextmanager
    def write(self) -> Iterator[apsw.Connection]:
        """Commits at the end of the outermost block; a block that raises is rolled back."""
        if self._read_only and self._preparing != threading.get_ident():
            raise RefusedError("The store is open read-only here. Write through another door.")
        if self._current.connection is None:
            self.open()
            with self._writer, self._transaction(writing=True) as connection:
                yield connection
        elif self._current.writing:
            with translated(self.path, os_errors=False), _savepoint(self._current.connection):
                yield self._current.connection
        else:
            raise RuntimeError("A write cannot start inside a read of the same file.")

    @contextlib.contextmanager
    def _transaction(self, *, writing: bool) -> Iterator[apsw.Connection]:
        if self._current.connection is not None:
            with translated(self.path, os_errors=False):
                yield self._current.connection
            return
        with self.connection() as connection:
            connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            self._current.connection, self._current.writing = connection, writing
            try:
                yield connection
                connection.execute("COMMIT")
            finally:
                self._current.connection = None
                if connection.in_transaction:
                    connection.execute("ROLLBACK")

    def rows(self, sql: str, bindings: "apsw.Bindings" = ()) -> list[Any]:
        with self.read() as connection:
            try:
                return connection.execute(sql, bindings).fetchall()
            except UnicodeDecodeError as error:
                raise DamagedError(self.path, "a row's text is garbled") from error

    def execute(self, sql: str, bindings: "apsw.Bindings" = ()) -> list[Any]:
        with self.write() as connection:
            return connection.execute(sql, bindings).fetchall()

    def get_property(self, key: str) -> Any:
        rows = self.rows("SELECT value FROM properties WHERE key = ?", (key,))
        return rows[0][0] if rows else None

    def set_property(self, key: str, value: str | int) -> None:
        self.execute("INSERT OR REPLACE INTO properties VALUES (?, ?)", (key, value))

    def close(self) -> None:
        """Close idle connections. The next use opens the file again."""
        self._opened = False
        while self._idle:
            self._idle.pop()[1].close()
