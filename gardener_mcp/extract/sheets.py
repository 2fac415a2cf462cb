"""Text from spreadsheets: the cells as they are shown, and through calamine as they are stored."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from python_calamine import CalamineError, CalamineWorkbook, PasswordError

from gardener_mcp.extract.cells import join_cells
from gardener_mcp.extract.completing import Body
from gardener_mcp.extract.result import ENCRYPTED, UnreadableError

_SPELLED_OUT_BELOW = 1e18
# A workbook does not say which separators its author sees, and the layout uses the English ones.
# But where the euro sign follows the amount, the decimal separator is a comma.
_EURO_AMOUNT = re.compile(r"(?:^|(?<=\| ))-?\d[\d,]*\.\d\d €(?= \||$)")
_SWAPPED_SEPARATORS = str.maketrans(",.", ".,")
_MARGIN_STYLE = re.compile(r'&(?:"[^"]*"|K[0-9A-F+-]{6}|\d+|[BIUESXY])')
_MARGIN_FIELD = re.compile("&([A-Z&])")

Rows = list[list[object]]


def read_sheets(stream: BinaryIO, body: Body) -> Iterator[str]:
    """The lines of `body`, then what the stored cells add to them."""
    if not body.lines:
        for name, rows in _sheets(stream):
            yield f"\n## {name}"
            yield from filter(None, map(_row_text, rows))
        return
    sheets: dict[str, Rows] = {}
    with suppress(CalamineError):  # The body is whole without it.
        sheets = {name: list(rows) for name, rows in _sheets(stream)}
    typed = {c for rows in sheets.values() for row in rows for c in row if isinstance(c, str)}

    def as_shown(amount: re.Match[str]) -> str:
        return amount[0] if amount[0] in typed else amount[0].translate(_SWAPPED_SEPARATORS)

    if len(sheets) == 1:  # The layout names sheets only if there are several.
        yield f"## {next(iter(sheets))}"
    yield from (_EURO_AMOUNT.sub(as_shown, line) for line in body.lines)
    for name, stored in sheets.items():
        if rest := list(_unshown(stored, body)):
            yield from (f"\n## {name} (unformatted)", *rest)
        elif len(sheets) > 1 and body.lacks(name):
            yield f"\n## {name}"


def margin_text(codes: str) -> str:
    """A sheet's header or footer without its codes for fonts, places and page numbers."""
    unstyled = _MARGIN_STYLE.sub("", codes)
    return _MARGIN_FIELD.sub(lambda field: "&" if field[1] == "&" else " ", unstyled)


def _sheets(stream: BinaryIO) -> Iterator[tuple[str, Iterator[list[object]]]]:
    """Each sheet's name and rows."""
    stream.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(stream)
    except PasswordError as error:
        raise UnreadableError(ENCRYPTED) from error
    for name in workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        yield name, map(list, sheet.iter_rows() if sheet.height else ())


def _unshown(rows: Rows, body: Body) -> Iterator[str]:
    """The rows with hidden text, then the values that a format has changed: 1200 for 1,200.00."""
    values: dict[str, None] = {}
    for row in rows:
        lacking = [cell for cell in row if cell != "" and body.lacks(_cell_text(cell))]
        if any(isinstance(cell, str) for cell in lacking):
            yield _row_text(row)
        else:
            values |= dict.fromkeys(map(_cell_text, lacking))
    if values:
        yield "; ".join(values)


def _row_text(row: list[object]) -> str:
    return join_cells(map(_cell_text, row))


def _cell_text(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    if value.is_integer() and abs(value) < _SPELLED_OUT_BELOW:
        return str(int(value))
    # Spreadsheets show 15 digits, which hides the noise of binary fractions.
    return f"{value:.15g}"
