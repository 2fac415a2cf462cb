"""A table as an XLSX file, in which text stays text and numbers and dates are real ones."""

import io
from collections.abc import Sequence
from datetime import UTC, date, datetime
from typing import Any

import xlsxwriter

from gardener_mcp.errors import InvalidInputError

Value = str | int | float | bool | date | None

_CREATED = datetime(2000, 1, 1, tzinfo=UTC)
"""Not the clock's time, so that the same table gives the same bytes."""
_EXACT_DIGITS = 15
_FIRST_DAY = date(1900, 3, 1)
"""Spreadsheets lack earlier days, or count them differently."""
_MOST_ROWS = 1_048_576
_CELL_CHARS = 32_767
_WIDEST_COLUMN = 60
_FILTER_BUTTON_CHARS = 4


def workbook_of(title: str, rows: Sequence[Sequence[Value]]) -> bytes:
    """One sheet, whose first row is its header. The first cell of each row is the row's name."""
    _check_size(rows)
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as book:
        book.set_properties({"title": title, "created": _CREATED})
        sheet = book.add_worksheet()
        header = book.add_format({"num_format": "@", "bold": True, "bottom": 1})
        text = book.add_format({"num_format": "@", "valign": "top", "text_wrap": True})
        day = book.add_format({"num_format": "yyyy-mm-dd", "valign": "top"})
        # In the general format, a long whole number is shown as 1.23E+11.
        whole = book.add_format({"num_format": "0", "valign": "top"})
        general = book.add_format({"valign": "top"})
        for row, values in enumerate(rows):
            for column, value in enumerate(values):
                if isinstance(value, str) or _would_change(value):
                    _write_text(sheet, row, column, str(value), text if row else header)
                elif value is not None:
                    style = {date: day, int: whole}.get(type(value), general)
                    sheet.write(row, column, value, style)
        for column, values in enumerate(zip(*rows, strict=True)):
            width = max(len(str(value)) for value in values) + _FILTER_BUTTON_CHARS
            sheet.set_column(column, column, min(width, _WIDEST_COLUMN))
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, len(rows) - 1, len(rows[0]) - 1)
        sheet.repeat_rows(0)
    return output.getvalue()


def _check_size(rows: Sequence[Sequence[Value]]) -> None:
    advice = "Give the shelf a meta.filename that ends in .csv."
    if len(rows) > _MOST_ROWS:
        raise InvalidInputError(f"An XLSX file holds at most {_MOST_ROWS:,} rows. {advice}")
    for row in rows:
        if any(isinstance(value, str) and len(value) > _CELL_CHARS for value in row):
            raise InvalidInputError(
                f"{row[0]} has a text of over {_CELL_CHARS:,} characters, which is more than a "
                f"cell of an XLSX file holds. {advice}"
            )


def _would_change(value: Value) -> bool:
    """Whether a spreadsheet would round this whole number, or miscount this day."""
    if isinstance(value, date):
        return value < _FIRST_DAY
    return isinstance(value, int) and abs(value) >= 10**_EXACT_DIGITS


def _write_text(sheet: Any, row: int, column: int, text: str, style: object) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own XML. In pieces, it is escaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
    else:
        sheet.write_string(row, column, text, style)
