"""Shelves: entries with the same typed fields, side by side in a table."""

import contextlib
import csv
import difflib
import io
import math
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from decimal import Decimal
from typing import Any

from gardener_mcp.context import Context
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import check_choice, check_object, shown
from gardener_mcp.policy.secrets import mask
from gardener_mcp.store.tables import shelves as tables

MOST_COLUMNS = 100
COLUMN_CHARS = 64
_RESERVED = ("shelf", "entry", tables.KEY_COLUMN)
_EXAMPLE = '{"columns": {"vendor": "text", "amount": "number", "day": "date", "paid": "boolean"}}'
# A spreadsheet set to another separator starts a cell after a semicolon, tab or line end too.
_FORMULA_START = re.compile(
    r"""(?:^|(?<=[;\t\r\n]))(?=[ "\xa0\u3000]*+[-=+@＝＋－＠])|^(?=[\s\0])"""
)


def on_write(
    context: Context, entry: Entry, previous: Entry | None, *, restoring: bool = False
) -> None:
    """Bring the tables in line with a write, inside its transaction; raise to refuse it.

    An undo or an import is `restoring`. It is not refused: what no longer fits gets no row.
    """
    with _refusing(not restoring):
        _register(context, entry, previous, restoring)
    with _refusing(not restoring):
        _shelve(context, entry, previous)


def render_table(context: Context, shelf: Entry) -> str:
    """The totals, then the rows as a Markdown table. Totals lead, as long tables are paged."""
    columns, rows, misfits = contents(context, shelf)
    lines = [
        *summary(columns, rows, misfits),
        "",
        _table_line(["entry", *(f"{column} ({kind})" for column, kind in columns.items())]),
        _table_line(["---"] * (len(columns) + 1)),
    ]
    for name, values in rows.items():
        lines.append(_table_line([name, *map(cell_text, columns.values(), values)]))
    return "\n".join(lines)


def summary(
    columns: Mapping[str, str], rows: Mapping[str, list[Any]], misfits: list[str]
) -> list[str]:
    """Lines that give the number of rows, the totals, and what is left out."""
    lines = [f"{len(rows)} {'row' if len(rows) == 1 else 'rows'}."]
    for position, (column, kind) in enumerate(columns.items()):
        if rows and kind in ("number", "boolean"):
            lines.append(total_line(column, kind, [values[position] for values in rows.values()]))
    if misfits:
        lines.append(f"Left out, as their fields do not fit: {', '.join(misfits)}. Put them again.")
    return lines


def render_csv(context: Context, shelf: Entry) -> str:
    """The shelf as CSV. Text that a spreadsheet could take for a formula gets an apostrophe."""
    columns, rows, _ = contents(context, shelf)
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(map(_inert, ["entry", *columns]))
    for name, values in rows.items():
        cells = zip(columns.values(), map(cell_text, columns.values(), values), strict=True)
        safe = [_inert(cell) if kind == "text" else cell for kind, cell in cells]
        writer.writerow([_inert(name), *safe])
    return output.getvalue()


def _refusing(strict: bool) -> contextlib.AbstractContextManager[None]:
    """A block in which invalid input raises only if `strict`."""
    return contextlib.nullcontext() if strict else contextlib.suppress(InvalidInputError)


def _register(context: Context, entry: Entry, previous: Entry | None, restoring: bool) -> None:
    """Make, change or drop the table of an entry that is or was a shelf."""
    database = context.store.user
    if entry.type != "shelf":
        tables.drop(database, entry.name)
        return
    columns = _checked_columns(entry.meta.get("columns"))
    current = tables.get(database, entry.name) if previous else None
    if current and list(current.columns.items()) == list(columns.items()):
        return
    table = tables.create(database, entry.name, columns)
    for name, meta in tables.members(database, entry.name).items():
        with _refusing(not restoring):
            tables.save_row(database, table, name, _checked_values(columns, name, meta))


def _shelve(context: Context, entry: Entry, previous: Entry | None) -> None:
    """Move an entry's row off the shelf that it was on, and onto the one that it names."""
    database = context.store.user
    before = previous.meta if previous else {}
    shelf, left = entry.meta.get("shelf"), before.get("shelf")
    if isinstance(left, str) and (table := tables.get(database, left)):
        tables.delete_row(database, table, entry.name)
    if isinstance(shelf, str) and (table := tables.get(database, shelf)):
        _refuse_misspelling(table.columns, entry.meta, entry.meta.keys() - before.keys())
        values = _checked_values(table.columns, entry.name, entry.meta)
        tables.save_row(database, table, entry.name, values)
    elif shelf not in (None, left):
        known = ", ".join(tables.names(database)[:20]) or "none yet"
        raise InvalidInputError(
            f"meta.shelf is {shown(shelf)}, which is no shelf (shelves: {known}). "
            f"First put an entry of that name with type shelf and meta {_EXAMPLE}."
        )


def _checked_columns(given: object) -> dict[str, str]:
    if not given:
        raise InvalidInputError(f"A shelf needs meta.columns. Give meta such as {_EXAMPLE}.")
    columns = check_object(given, "meta.columns")
    if not 0 < len(columns) <= MOST_COLUMNS:
        raise InvalidInputError(f"A shelf has 1 to {MOST_COLUMNS} columns, not {len(columns)}.")
    taken = set(_RESERVED)
    for name in columns:
        if not (name.strip() and name.isprintable() and len(name) <= COLUMN_CHARS):
            raise InvalidInputError(
                f"{shown(name)} cannot name a column. Use 1 to {COLUMN_CHARS} printable characters."
            )
        if name.casefold() in taken:
            raise InvalidInputError(
                f"The column name {shown(name)} is reserved or used twice. Choose another."
            )
        taken.add(name.casefold())
    return {
        name: check_choice(kind, f"The type of the column {shown(name)}", tables.SQL_TYPES)
        for name, kind in columns.items()
    }


def _refuse_misspelling(
    columns: Mapping[str, str], meta: Mapping[str, Any], new_keys: Iterable[str]
) -> None:
    """Raise for a new field that just misses a column, and would be left out of the totals."""
    empty = {column.casefold(): column for column in columns if column not in meta}
    for key in set(new_keys) - {"shelf", *columns}:
        for close in difflib.get_close_matches(key.casefold().strip(), empty, 1, cutoff=0.85):
            raise InvalidInputError(
                f"The shelf has no column {shown(key)}. Did you mean {shown(empty[close])}?"
            )


def _checked_values(columns: Mapping[str, str], name: str, meta: Mapping[str, Any]) -> list[Any]:
    values = []
    for column, kind in columns.items():
        value = meta.get(column)
        read, expected = _READERS[kind]
        try:
            values.append(None if value in (None, "") else read(value))
        except ValueError:
            raise InvalidInputError(
                f"{shown(name)} has {shown(value)} as {shown(column)}, but that column takes "
                f"{expected}. Nothing was written; correct the value or the column's type."
            ) from None
    return values


def _read_text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError
    return str(value)


def _read_number(value: object) -> int | float:
    text = _read_text(value).strip()
    if not re.fullmatch(r"[-+]?\d+(\.\d+)?([eE][-+]?\d+)?", text):
        raise ValueError
    number = int(text) if text.lstrip("+-").isdigit() else float(text)
    if abs(number) >= 2**63 or not math.isfinite(number):
        raise ValueError
    return number


def _read_date(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError
    return date.fromisoformat(value.strip()).isoformat()


def _read_boolean(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "false"):
        raise ValueError
    return word == "true"


_READERS: dict[str, tuple[Callable[[object], Any], str]] = {
    "text": (_read_text, "text"),
    "number": (_read_number, "a number such as 1234.5, without unit or thousands separator"),
    "date": (_read_date, "an ISO date such as 2027-01-15"),
    "boolean": (_read_boolean, "true or false"),
}


def contents(
    context: Context, shelf: Entry
) -> tuple[Mapping[str, str], dict[str, list[Any]], list[str]]:
    """The columns, the rows, and the entries that name the shelf but have no row."""
    database = context.store.user
    with database.read():
        table = tables.get(database, shelf.name)
        rows = tables.rows(database, table) if table else {}
        misfits = [name for name in tables.members(database, shelf.name) if name not in rows]
    return table.columns if table else {}, rows, misfits


def total_line(column: str, kind: str, values: list[Any]) -> str:
    # Decimal, so that 0.1 and 0.2 make 0.3.
    total = sum((Decimal(str(value)) for value in values if value is not None), Decimal())
    line = f"Total {column}: {total.normalize():f}{' true' if kind == 'boolean' else ''}"
    empty = values.count(None)
    return f"{line} ({empty} without a value)" if empty else line


def cell_text(kind: str, value: Any) -> str:
    if value is None:
        return ""
    if kind == "boolean":
        return "true" if value else "false"
    return f"{Decimal(str(value)):f}" if kind == "number" else mask(value).text


def _table_line(cells: Iterable[str]) -> str:
    escaped = (re.sub(r"[\\|]", r"\\\g<0>", " ".join(cell.split())) for cell in cells)
    return f"| {' | '.join(escaped)} |"


def _inert(text: str) -> str:
    return _FORMULA_START.sub("'", text)
