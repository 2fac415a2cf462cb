"""Text from spreadsheets (XLSX, XLSB, XLS, ODS), through calamine."""

from collections.abc import Iterator
from typing import BinaryIO

from python_calamine import CalamineWorkbook, PasswordError

from gardener_mcp.extract.cells import join_cells
from gardener_mcp.extract.result import ENCRYPTED, UnreadableError


def read_sheets(stream: BinaryIO) -> Iterator[str]:
    stream.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(stream)
    except PasswordError as error:
        raise UnreadableError(ENCRYPTED) from error
    for name in workbook.sheet_names:
        yield f"\n## {name}"
        sheet = workbook.get_sheet_by_name(name)
        for row in sheet.iter_rows() if sheet.height else ():
            if line := join_cells(map(_cell_text, row)):
                yield line


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        # Spreadsheets show 15 digits, which hides the noise of binary fractions.
        return str(int(value)) if value.is_integer() and abs(value) < 1e18 else f"{value:.15g}"
    return str(value)
