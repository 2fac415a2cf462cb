"""The earlier revisions of written entries.

A revision whose text is the start of the next one's stores only its length. So the text of a
current revision must never change in place.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import apsw

from gardener_mcp.models import Entry
from gardener_mcp.store.tables import task_notes
from gardener_mcp.store.tables.rows import COLUMNS, FIELDS, insert_row, to_entry

ORIGIN = "device, uid = ''"
"""SQL for the device that a row came from, and whether it is merged."""
_WHOLE_TEXT_AFTER = """
SELECT coalesce(
    (SELECT content FROM revisions WHERE name = ?1 AND revision > ?2 AND content NOT NULL
        ORDER BY revision LIMIT 1),
    (SELECT content FROM everything WHERE name = ?1),
    (SELECT content FROM trash WHERE name = ?1)
)
"""


def add(connection: apsw.Connection, row: Mapping[str, Any], next_content: str) -> None:
    """Keep a row that is being replaced by one with this content."""
    if next_content.startswith(row["content"]):
        row = {**row, "content": None, "length": len(row["content"])}
    insert_row(connection, "revisions", row)


def between(connection: apsw.Connection, name: str, first: int, last: int) -> list[Entry]:
    """The earlier revisions with numbers in this range, newest first."""
    text = connection.execute(_WHOLE_TEXT_AFTER, (name, last)).get
    found = []
    for length, device, is_merged, *values in connection.execute(
        f"SELECT length, {ORIGIN}, {COLUMNS} FROM revisions "
        "WHERE name = ? AND revision BETWEEN ? AND ? ORDER BY revision DESC",
        (name, first, last),
    ):
        row = dict(zip(FIELDS, values, strict=True))
        text = row["content"] if length is None else text[:length]
        found.append(with_origin(to_entry((row | {"content": text}).values()), device, is_merged))
    return task_notes.with_logs(connection, found)


def with_origin(entry: Entry, device: Any, is_merged: Any, conflict: str | None = None) -> Entry:
    if device or is_merged:
        return replace(entry, device=device, merged=bool(is_merged), conflict=conflict)
    return entry
