"""Indexing the rows of a table in someone else's SQLite database, strictly read-only."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

import apsw

from gardener_mcp.base import limits
from gardener_mcp.base.decoding import decode_text
from gardener_mcp.errors import GardenerError, InvalidInputError, RefusedError, StoreError
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import shown
from gardener_mcp.policy.secrets import mask, mask_json
from gardener_mcp.sources.foreign_db import open_read_only
from gardener_mcp.sources.globs import signature_at
from gardener_mcp.sources.sweep import Sweep, storable
from gardener_mcp.store.tables import observed
from gardener_mcp.store.tables.observed import Note

_CREDENTIALS = re.compile(
    r"(^|[\W_])(credentials?|secrets?|passwords?|api_?keys?|(access|auth|oauth|refresh)_?tokens?)$"
    r"|^(tokens?|auth|logins|cookies|moz_cookies|keychain)$",
    re.IGNORECASE,
)
_BATCH_CHARS = 4_000_000


def check_table(options: Mapping[str, Any]) -> None:
    with open_read_only(options["db_path"]) as connection:
        _query(connection, options)


def _quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def _query(connection: apsw.Connection, options: Mapping[str, Any]) -> str:
    """The SELECT for id, name, tags and content, checked against the live schema."""
    table, wanted = options["table"], options.get("columns", {})
    listed = connection.execute("SELECT name, type, wr FROM pragma_table_list").fetchall()
    has_rowid = {str(row[0]).lower(): row[1] != "view" and not row[2] for row in listed}
    if table.lower() not in has_rowid:
        names = sorted(str(row[0]) for row in listed if not str(row[0]).startswith("sqlite_"))
        raise InvalidInputError(
            f"{options['db_path']} has no table {shown(table)}. Its tables are {', '.join(names)}."
        )
    info = connection.execute("SELECT name, pk FROM pragma_table_xinfo(?)", (table,)).fetchall()
    columns = [str(name) for name, _ in info]
    there_are = f"The columns of {table} are {', '.join(columns)}."
    if _CREDENTIALS.search(table):
        raise RefusedError(
            f"{shown(table)} is a table of credentials and is never indexed. {there_are}"
        )
    if not wanted.get("content"):
        raise InvalidInputError(
            f"Say which column holds the text: columns.content=NAME. {there_are}"
        )
    chosen = [*(wanted.get(role) for role in ("id", "name", "tags")), *wanted["content"]]
    known = {name.lower() for name in columns} | ({"rowid"} if has_rowid[table.lower()] else set())
    for column in filter(None, chosen):
        if column.lower() not in known:
            raise InvalidInputError(f"There is no column {shown(column)}. {there_are}")
        if _CREDENTIALS.search(column):
            raise RefusedError(
                f"{shown(column)} holds credentials and is never indexed. {there_are}"
            )
    keys = [str(name) for name, is_key in info if is_key]
    chosen[0] = chosen[0] or (keys[0] if len(keys) == 1 else "rowid")
    if chosen[0].lower() not in known:
        raise InvalidInputError(f"Say which column identifies a row: columns.id=NAME. {there_are}")
    # As bytes, because one cell that is not UTF-8 would otherwise end the whole query.
    as_text = connection.pragma("encoding") != "UTF-8"
    cells = (_cell(column, as_text) for column in chosen)
    return f"SELECT {', '.join(cells)} FROM {_quoted(table)}"


def _cell(column: str | None, as_text: bool) -> str:
    if column is None:
        return "NULL"
    return _quoted(column) if as_text else f"CAST({_quoted(column)} AS BLOB)"


def index_table(sweep: Sweep) -> None:
    path = sweep.source.options["db_path"]
    marks = {item: signature_at(item) for item in (path, f"{path}-wal")}
    sweep.looked_at |= marks
    if refusal := sweep.policy.refusal(path):
        sweep.fail(path, refusal)
    elif sweep.state.signature == repr(list(marks.values())):
        sweep.skipped = sweep.state.skipped
    else:
        try:
            _mirror_rows(sweep)
        except StoreError:
            raise
        except (GardenerError, OSError) as error:
            sweep.fail(path, error)
        else:
            sweep.state.signature = repr(list(marks.values())) if sweep.complete else None


def _mirror_rows(sweep: Sweep) -> None:
    store = sweep.context.store
    known = observed.note_signatures(store, sweep.source.id)
    present: set[str] = set()
    batch: list[Note] = []
    pending = 0
    for row in _rows(sweep.source.options):
        name = f"observed/{sweep.source.id}/" + storable(
            f"{sweep.source.options['table']}/{_key(row[0])}"
        )
        if row[0] is None or name in present:
            sweep.skipped += 1
            continue
        present.add(name)
        mark = hashlib.sha256(repr((row, sweep.source.options)).encode()).hexdigest()[:16]
        if known.get(name) == mark:
            continue
        if sweep.must_stop():
            break
        if entry := _entry(sweep, name, row):
            batch.append(Note(entry, mark))
            pending += len(entry.content) + 2_000
        else:
            present.remove(name)
            sweep.skipped += 1
        if pending > _BATCH_CHARS:
            sweep.indexed += observed.save_notes(store, batch)
            batch, pending = [], 0
    sweep.indexed += observed.save_notes(store, batch)
    if sweep.complete:
        sweep.removed += observed.delete_notes(store, known.keys() - present)


def _rows(options: Mapping[str, Any]) -> Iterator[tuple[Any, ...]]:
    with open_read_only(options["db_path"]) as connection:
        yield from connection.execute(_query(connection, options))


def _text(cell: object) -> str:
    return "" if cell is None else decode_text(cell) if isinstance(cell, bytes) else str(cell)


def _key(cell: object) -> str:
    """A row's id as text; binary ids, such as UUIDs, in hex."""
    text = cell.decode("utf-8", "surrogateescape") if isinstance(cell, bytes) else str(cell)
    return text if text.isprintable() else text.encode("utf-8", "surrogateescape").hex()


def _entry(sweep: Sweep, name: str, row: tuple[Any, ...]) -> Entry | None:
    options = sweep.source.options
    title, tags, *parts = map(_text, row[1:])
    content = mask("\n\n".join(part for part in parts if part.strip()))
    if not (content.text or title) or len(content.text) > limits.CONTENT_CHARS:
        return None
    key = _key(row[0])
    row_id = int(key) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", key) else key
    ref = {"path": options["db_path"], "table": options["table"], "row_id": row_id}
    meta, in_meta = mask_json({"source_ref": ref} | ({"title": title} if title else {}))
    row_tags = mask(tags)
    if families := content.families + in_meta + row_tags.families:
        sweep.found_secrets(options["db_path"], families)
    names = (tag.strip(" []\"'") for tag in row_tags.text.split(","))
    now = sweep.context.stamp()
    return Entry(
        name=name,
        type="observed",
        content=content.text,
        tags=list(dict.fromkeys([*sweep.tags, *filter(None, names)]))[: limits.TAGS],
        meta=meta,
        author=sweep.source.id,
        source=sweep.source.id,
        created=now,
        updated=now,
    )
