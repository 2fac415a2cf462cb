"""A shelf's rows, sorted and paged."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gardener_mcp.entries.shelves import cell_text, contents, total_line
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import shown
from gardener_mcp.web.visit import Paging, Visit

PAGE_SIZE = 100


class Table(NamedTuple):
    columns: Mapping[str, str]
    rows: dict[str, list[str]]
    row_count: int
    totals: list[str]
    misfits: list[str]
    paging: Paging


def table_of(visit: Visit, shelf: Entry) -> Table:
    columns, rows, misfits = contents(visit.context, shelf)
    names, paging = list(rows), visit.paging(PAGE_SIZE)
    if column := visit.parameters.get("sort"):
        if column not in columns:
            raise InvalidInputError(
                f"The shelf has no column {shown(column)}. Sort by {', '.join(columns)}."
            )
        position = list(columns).index(column)
        is_descending = visit.choice("order", ("up", "down")) == "down"
        names = _sorted_by({name: row[position] for name, row in rows.items()}, is_descending)
    totals = [
        total_line(column, kind, [values[position] for values in rows.values()])
        for position, (column, kind) in enumerate(columns.items())
        if rows and kind in ("number", "boolean")
    ]
    page = {
        name: list(map(cell_text, columns.values(), rows[name]))
        for name in names[paging.start : paging.end]
    }
    return Table(columns, page, len(rows), totals, misfits, paging)


def _sorted_by(cells: dict[str, Any], is_descending: bool) -> list[str]:
    """The rows' names in the order of their cells, with empty cells last either way."""
    keys = {
        name: cell.casefold() if isinstance(cell, str) else cell
        for name, cell in cells.items()
        if cell is not None
    }
    empty = [name for name in cells if name not in keys]
    return sorted(keys, key=keys.__getitem__, reverse=is_descending) + empty
