"""A copy of a database that only this process sees, and that vanishes with it."""

import contextlib
import threading
from collections.abc import Iterator

import apsw

from gardener_mcp.store.db import copies, spellings
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.db.failures import translated


class PrivateCopy(Database):
    """It can be changed even where its original cannot. Threads take turns with it."""

    def __init__(self, original: Database) -> None:
        super().__init__(original.path.parent, original.layout)
        self._turn = threading.RLock()
        # SQLite keeps a database without a name in memory, or in a file that has none either.
        self._only = apsw.Connection("")
        spellings.teach(self._only)
        with original.connection() as connection:
            copies.copy_pages(connection, self._only)

    def open(self) -> None:
        pass

    @contextlib.contextmanager
    def connection(self) -> Iterator[apsw.Connection]:
        with self._turn, translated(self.path, os_errors=False):
            yield self._only
