"""Scan an agent's SQLite database."""

import os
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import apsw

from gardener_mcp.sources.foreign_db import open_read_only
from gardener_mcp.sources.transcripts.reader import Reader
from gardener_mcp.sources.transcripts.scan import Scan, Turn
from gardener_mcp.sources.transcripts.values import MAX_RECORD_BYTES, Record, parse


class Database:
    """What a reader may do with a database."""

    def __init__(self, connection: apsw.Connection, scan: Scan) -> None:
        self._connection = connection
        self._scan = scan

    def rows(self, query: str, *values: Any) -> list[Any]:
        """All rows at once, so that no lock is held while the indexer works."""
        return self._connection.execute(query, values).fetchall()

    def has_tables(self, *names: str) -> bool:
        present = self.rows("SELECT name FROM sqlite_schema WHERE type = 'table'")
        return {name for (name,) in present}.issuperset(names)

    def record(self, table: str, column: str, rowid: int) -> Record:
        """The JSON object in a cell; empty for a null, and for a bad or oversized value."""
        query = (
            f"SELECT iif(octet_length({column}) > ?, x'', CAST({column} AS BLOB)) "
            f"FROM {table} WHERE rowid = ? AND {column} IS NOT NULL"
        )
        for (raw,) in self.rows(query, MAX_RECORD_BYTES, rowid):
            if isinstance(record := parse(raw), dict):
                return record
            self._scan.skipped += 1
        return {}


class DatabaseScan(Scan):
    """The position is the reader's state, which moves on only after a turn has been taken."""

    def __init__(
        self,
        path: str,
        format_class: type[Reader],
        options: Mapping[str, Any],
        position: Mapping[str, Any] | None,
    ) -> None:
        super().__init__()
        self._path = path
        status = os.stat(path)
        self._size, self._inode = status.st_size, status.st_ino
        self.restarted = position is not None and position.get("inode") != self._inode
        state = position["state"] if position and not self.restarted else {}
        self._reader = format_class(Path(path), options, state)

    def __iter__(self) -> Iterator[Turn]:
        return self._resources.enter_context(closing(self._turns()))

    def position(self) -> dict[str, Any]:
        return {"inode": self._inode, "state": self._reader.state.copy()}

    def _turns(self) -> Generator[Turn, None, None]:
        with open_read_only(self._path) as connection:
            yield from self._reader.database_turns(Database(connection, self))
        self.bytes_read = self._size
