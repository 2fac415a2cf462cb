"""A shelf's rows, sorted and paged."""

from collections.abc import Mapping
from typing import NamedTuple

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
        keys = {
            name: value.casefold() if isinstance(value, str) else value
            for name in names
            if (value := rows[name][position]) is not None
        }
        is_descending = visit.choice("order", ("up", "down")) == "down"
        without_value = [name for name in names if name not in keys]
        names = sorted(keys, key=keys.__getitem__, reverse=is_descending) + without_value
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
