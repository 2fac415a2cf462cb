"""Text from spreadsheets (XLSX, XLSB, XLS, ODS), through calamine."""

from collections.abc import Iterator
from typing import BinaryIO

from python_calamine import CalamineWorkbook, PasswordError

from gardener_mcp.extract.cells import join_cells
from gardener_mcp.extract.result import ENCRYPTED, UnreadableError

_SPELLED_OUT_BELOW = 1e18


def read_sheets(stream: BinaryIO) -> Iterator[str]:
    """A heading for each sheet, and a line for each row that is not empty."""
    stream.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(stream)
    except PasswordError as error:
        raise UnreadableError(ENCRYPTED) from error
    for name in workbook.sheet_names:
        yield f"\n## {name}"
        sheet = workbook.get_sheet_by_name(name)
        if not sheet.height:
            continue
        for row in sheet.iter_rows():
            if line := join_cells(map(_cell_text, row)):
                yield line


def _cell_text(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    if value.is_integer() and abs(value) < _SPELLED_OUT_BELOW:
        return str(int(value))
    # Spreadsheets show 15 digits, which hides the noise of binary fractions.
    return f"{value:.15g}"
