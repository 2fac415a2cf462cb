"""Entries as rows of `everything`, kept in step with the search index of the same file."""

import contextlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

import apsw

from gardener_mcp.models import Attachment, Entry
from gardener_mcp.policy.secrets import mask, mask_json
from gardener_mcp.store.index import lexicon
from gardener_mcp.store.index.searchable import searchable_entry

FIELDS = (
    "name",
    "type",
    "tags",
    "meta",
    "pinned",
    "project",
    "author",
    "by_agent",
    "source",
    "revision",
    "created",
    "updated",
    "attachment",
    "content",
)
COLUMNS = ", ".join(FIELDS)

to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def to_columns(entry: Entry, meta: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """An entry's values as they are stored, with this meta in place of its own."""
    return {name: getattr(entry, name) for name in FIELDS} | {
        "tags": to_json(entry.tags),
        "meta": to_json(entry.meta if meta is None else meta),
        "attachment": entry.attachment and to_json(asdict(entry.attachment)),
    }


def to_entry(
    row: Iterable[Any], more_meta: dict[str, Any] | None = None, *, raw_content: bool = False
) -> Entry:
    """The entry in a row of `COLUMNS`. It is masked again, so that a new rule covers old text.

    With `raw_content`, masking the content is left to the caller.
    """
    values = dict(zip(FIELDS, row, strict=True))
    if not raw_content:
        values["content"] = mask(values["content"]).text
    tags, meta = values["tags"], values["meta"]
    values["tags"] = () if tags == "[]" else mask_json(json.loads(tags))[0]
    values["meta"] = ({} if meta == "{}" else mask_json(json.loads(meta))[0]) | (more_meta or {})
    values["pinned"] = bool(values["pinned"])
    values["by_agent"] = bool(values["by_agent"])
    if values["attachment"]:
        values["attachment"] = Attachment(**json.loads(values["attachment"]))
    return Entry(**values)


@contextlib.contextmanager
def without_triggers(connection: apsw.Connection) -> Iterator[None]:
    """For inserting many rows. The caller must then do the triggers' work, for all at once.

    With a trigger, SQLite copies each page that an INSERT touches to a temporary file.
    """
    connection.config(apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 0)
    try:
        yield
    finally:
        connection.config(apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 1)


def insert_row(connection: apsw.Connection, table: str, columns: Mapping[str, Any]) -> None:
    marks = ", ".join(f":{name}" for name in columns)
    connection.execute(f"INSERT INTO {table}({', '.join(columns)}) VALUES ({marks})", columns)


def save_row(connection: apsw.Connection, entry: Entry, columns: Mapping[str, Any]) -> int:
    """Store these columns under the entry's name, and index it. An update keeps the row's id."""
    row_id = find_id(connection, entry.name)
    text = searchable_entry(entry)
    values = {
        **columns,
        "search_title": text.title,
        "search_body": text.body,
        "search_extra": text.extra,
    }
    if row_id is None:
        insert_row(connection, "everything", values)
        row_id = connection.last_insert_rowid()
    else:
        unindex_row(connection, row_id)
        values["id"] = row_id
        changes = ", ".join(f"{name} = :{name}" for name in values if name != "id")
        connection.execute(f"UPDATE everything SET {changes} WHERE id = :id", values)
    index_rows(connection, [row_id])
    return row_id


def delete_row(connection: apsw.Connection, name: str) -> bool:
    """Delete an entry's row and its words in the index. False if there was none."""
    row_id = find_id(connection, name)
    if row_id is not None:
        unindex_row(connection, row_id)
        connection.execute("DELETE FROM everything WHERE id = ?", (row_id,))
    return row_id is not None


def find_id(connection: apsw.Connection, name: str) -> int | None:
    row_id: int | None = connection.execute("SELECT id FROM everything WHERE name = ?", (name,)).get
    return row_id


def index_rows(connection: apsw.Connection, row_ids: Iterable[int]) -> None:
    texts = [indexed_text(connection, row_id) for row_id in row_ids]
    connection.executemany(
        "INSERT INTO everything_fts(rowid, title, body, extra) VALUES (?, ?, ?, ?)", texts
    )
    lexicon.learn(connection, (column for text in texts for column in text[1:]))


def unindex_row(connection: apsw.Connection, row_id: int) -> None:
    connection.execute(
        "INSERT INTO everything_fts(everything_fts, rowid, title, body, extra) "
        "VALUES ('delete', ?, ?, ?, ?)",
        indexed_text(connection, row_id),
    )


def indexed_text(connection: apsw.Connection, row_id: int) -> tuple[Any, ...]:
    """A row's id, and its title, body and extra text as the index sees them."""
    # Fetched first: INSERT ... SELECT makes FTS5 write a new segment for every row.
    sql = "SELECT id, title, body, extra FROM searchable WHERE id = ?"
    return tuple(connection.execute(sql, (row_id,)).get)
