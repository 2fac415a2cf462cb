"""Read rows and JSON records from an agent's SQLite database."""

import json
from typing import Any

import apsw

from gardener_mcp.sources.transcripts.scan import Scan
from gardener_mcp.sources.transcripts.values import MAX_RECORD_BYTES, Record, parse


class AgentDatabase:
    """The queries that a reader may make. Bad values are counted as skipped by `scan`."""

    def __init__(self, connection: apsw.Connection, scan: Scan) -> None:
        self._connection = connection
        self._scan = scan

    def rows(self, query: str, *values: Any) -> list[Any]:
        """Fetch all rows at once, so that no lock is held while the indexer works."""
        return self._connection.execute(query, values).fetchall()

    def has_tables(self, *names: str) -> bool:
        present = self.rows("SELECT name FROM sqlite_schema WHERE type = 'table'")
        return {name for (name,) in present}.issuperset(names)

    def note_stray(self, record: object) -> None:
        """Count what should have been a message, but has a shape that the reader does not know."""
        self._scan.strays.add(json.dumps(record).encode())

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
