"""Reading the rows of a damaged table that SQLite can still reach, by ranges of ids."""

from collections.abc import Iterator, Sequence
from typing import Any

import apsw

UNREADABLE = (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, UnicodeDecodeError)
_ROWS_PER_QUERY = 200
# Ids have wide gaps, so the search for the end of a bad stretch takes ever longer strides.
_STRIDE = 1 / 16

Row = tuple[Any, ...]


def column_names(connection: apsw.Connection, table: str) -> list[str]:
    """A table's columns. None are found if the file has lost the page that describes it."""
    rows, _ = _read(connection, "SELECT name FROM pragma_table_info(?)", table)
    return [name for (name,) in rows]


def readable_rows(
    damaged: apsw.Connection, table: str, columns: Sequence[str], ids: range
) -> Iterator[Row]:
    """The rows with these ids that can be reached over whole pages. `columns` starts with id."""
    select = f"SELECT {', '.join(columns)} FROM {table} NOT INDEXED WHERE id BETWEEN ? AND ?"
    forwards = f"{select} ORDER BY id LIMIT {_ROWS_PER_QUERY}"
    backwards = f"{select} ORDER BY id DESC"
    start = first_unread = ids.start
    while start < ids.stop:
        rows, has_failed = _read(damaged, forwards, start, ids.stop - 1)
        if has_failed and not rows:
            start += 1 + int((start - first_unread) * _STRIDE)
            continue
        # The last stride may have passed over good rows, which can be reached from this side.
        yield from _read(damaged, backwards, first_unread, start - 1)[0]
        yield from rows
        if not rows:
            return
        start = first_unread = max(rows[-1][0], start) + 1


def _read(connection: apsw.Connection, sql: str, *bindings: str | int) -> tuple[list[Row], bool]:
    """A query's rows up to the first that cannot be read, and whether there was such a one."""
    rows = []
    try:
        for row in connection.execute(sql, bindings):
            rows.append(row)
    except UNREADABLE:
        return rows, True
    return rows, False
