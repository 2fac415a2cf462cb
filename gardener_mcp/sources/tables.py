"""Indexing the rows of a table in someone else's SQLite database, strictly read-only."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import apsw

from gardener_mcp.base import limits
from gardener_mcp.base.decoding import decode_text
from gardener_mcp.base.paths import signature_at
from gardener_mcp.entries.mirroring import Original, observed_note
from gardener_mcp.errors import GardenerError, InvalidInputError, RefusedError, StoreError
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import shown
from gardener_mcp.policy.secrets import mask_observed, mask_observed_json
from gardener_mcp.sources.foreign_db import open_read_only
from gardener_mcp.sources.sweep import Sweep, storable

_CREDENTIALS = re.compile(
    r"(^|[\W_])(credentials?|secrets?|passwords?|api_?keys?|(access|auth|oauth|refresh)_?tokens?)$"
    r"|^(tokens?|auth|logins|cookies|moz_cookies|keychain)$",
    re.IGNORECASE,
)
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def check_table(options: Mapping[str, Any]) -> None:
    """Raise if the options do not fit the database as it is now."""
    with open_read_only(options["db_path"]) as connection:
        _query(connection, options)


def _quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def _query(connection: apsw.Connection, options: Mapping[str, Any]) -> str:
    """The SELECT for id, name, tags and content, checked against the live schema."""
    table, wanted = options["table"], options.get("columns", {})
    listed = connection.execute(
        "SELECT name, type != 'view' AND NOT wr FROM pragma_table_list"
    ).fetchall()
    has_rowid = {str(name).lower(): bool(flag) for name, flag in listed}
    if table.lower() not in has_rowid:
        names = sorted(str(name) for name, _ in listed if not str(name).startswith("sqlite_"))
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
    others = [wanted.get("name"), wanted.get("tags"), *wanted["content"]]
    known = {name.lower() for name in columns}
    if has_rowid[table.lower()]:
        known.add("rowid")
    for column in filter(None, [wanted.get("id"), *others]):
        if column.lower() not in known:
            raise InvalidInputError(f"There is no column {shown(column)}. {there_are}")
        if _CREDENTIALS.search(column):
            raise RefusedError(
                f"{shown(column)} holds credentials and is never indexed. {there_are}"
            )
    keys = [str(name) for name, is_key in info if is_key]
    id_column = wanted.get("id") or (keys[0] if len(keys) == 1 else "rowid")
    if id_column.lower() not in known:
        raise InvalidInputError(f"Say which column identifies a row: columns.id=NAME. {there_are}")
    # As bytes, because one cell that is not UTF-8 would otherwise end the whole query.
    as_text = connection.pragma("encoding") != "UTF-8"
    cells = (_cell(column, as_text) for column in (id_column, *others))
    return f"SELECT {', '.join(cells)} FROM {_quoted(table)}"


def _cell(column: str | None, as_text: bool) -> str:
    if column is None:
        return "NULL"
    return _quoted(column) if as_text else f"CAST({_quoted(column)} AS BLOB)"


def index_table(sweep: Sweep) -> None:
    """Index the rows of a `sqlite_table` source, unless its database is as it was last time."""
    path = sweep.source.options["db_path"]
    files = {file: signature_at(file) for file in (path, f"{path}-wal")}
    sweep.looked_at.update(files)
    signature = repr(list(files.values()))
    if refusal := sweep.policy.refusal(path):
        sweep.fail(path, refusal)
    elif sweep.context.exclusions.current().meets_file(path):
        sweep.state.signature = None
    elif sweep.state.signature == signature:
        sweep.skipped = sweep.state.skipped
    else:
        try:
            # A table is read whole or raises, so a row that is not listed is gone.
            sweep.mirror(_originals(sweep), is_deleted=lambda _: True)
        except StoreError:
            raise
        except (GardenerError, OSError) as error:
            sweep.fail(path, error)
        else:
            sweep.state.signature = signature if sweep.complete else None


def _originals(sweep: Sweep) -> Iterator[Original]:
    source, options = sweep.source.id, sweep.source.options
    with open_read_only(options["db_path"]) as connection:
        for row in connection.execute(_query(connection, options)):
            row_id, *cells = row
            if row_id is None:
                sweep.skipped += 1
                continue
            key = _key(row_id)
            name = f"observed/{source}/" + storable(f"{options['table']}/{key}")
            signature = hashlib.sha256(repr((row, options)).encode()).hexdigest()[:16]
            read = partial(_read, sweep, name, key, cells)
            yield Original(name, signature, options["db_path"], read)


def _text(cell: object) -> str:
    if isinstance(cell, bytes):
        return decode_text(cell)
    return "" if cell is None else str(cell)


def _key(cell: object) -> str:
    """A row's id as text; binary ids, such as UUIDs, in hex."""
    text = cell.decode("utf-8", "surrogateescape") if isinstance(cell, bytes) else str(cell)
    return text if text.isprintable() else text.encode("utf-8", "surrogateescape").hex()


def _read(sweep: Sweep, name: str, key: str, cells: list[object]) -> Entry | None:
    """The observed note of a row; None if it is empty or too long."""
    options = sweep.source.options
    title, tags, *parts = map(_text, cells)
    content = mask_observed("\n\n".join(part for part in parts if part.strip()))
    if not (content.text or title) or len(content.text) > limits.CONTENT_CHARS:
        return None
    row_id = int(key) if _WHOLE_NUMBER.fullmatch(key) else key
    ref = {"path": options["db_path"], "table": options["table"], "row_id": row_id}
    meta, in_meta = mask_observed_json({"source_ref": ref} | ({"title": title} if title else {}))
    row_tags = mask_observed(tags)
    if families := content.families + in_meta + row_tags.families:
        sweep.found_secrets(options["db_path"], families)
    names = (tag.strip(" []\"'") for tag in row_tags.text.split(","))
    all_tags = [*sweep.tags, *filter(None, names)]
    return observed_note(sweep.context, sweep.source.id, name, content.text, meta, tags=all_tags)
