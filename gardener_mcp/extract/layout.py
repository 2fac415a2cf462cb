"""A document's body as it is laid out, through anydoc: tables, numbered lists, formatted numbers.

We write the library's document model as plain lines. Its own Markdown would put escapes and
emphasis into words and secrets, and only its Markdown functions can call a hosted service.
"""

from __future__ import annotations

import sys
import sysconfig
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from gardener_mcp.extract.cells import join_cells
from gardener_mcp.extract.raised import raised
from gardener_mcp.extract.result import DAMAGED, ENCRYPTED, UnreadableError

if TYPE_CHECKING:
    import anydoc

_ROMAN = tuple(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"),
        strict=True,
    )
)
_HIGHEST_LETTERED = 3999


def read_layout(data: bytes, kind: anydoc.Format, *, strike_is_raised: bool = False) -> list[str]:
    """The lines of a document, then those of its footnotes. Raises `UnreadableError`."""
    if sys.platform == "win32" and sysconfig.get_platform() == "win-arm64":  # It has no wheel.
        raise UnreadableError("this format needs a Python for x64 on Windows on Arm")
    from anydoc import ConvertError, EncryptedError, ResourceLimitError, to_document

    try:
        document = to_document(data, kind)
    except EncryptedError as error:
        raise UnreadableError(ENCRYPTED) from error
    except ResourceLimitError as error:
        raise UnreadableError("it is too large or too deeply nested") from error
    except ConvertError as error:
        raise UnreadableError(DAMAGED) from error
    numbers = {note.id: number for number, note in enumerate(document.notes, 1)}
    writer = _Writer(numbers, strike_is_raised)
    lines = list(writer.lines(document.blocks))
    for note in document.notes:
        lines += _marked(f"[{numbers[note.id]}]", writer.lines(note.blocks))
    return lines


class _Writer:
    """Turns the blocks of one document into lines."""

    def __init__(self, note_numbers: dict[str, int], strike_is_raised: bool) -> None:
        self._note_numbers = note_numbers
        self._strike_is_raised = strike_is_raised

    def lines(self, blocks: Iterable[anydoc.Block]) -> Iterator[str]:
        for block in blocks:
            if block.table:
                yield from self._rows(block.table)
            elif block.list:
                for number, item in enumerate(block.list.items, block.list.start):
                    marker = item.marker_label or _marker(block.list.marker, number)
                    # A list that starts at a deeper level lies in an item that is not shown.
                    is_shown = not (marker == "-" and item.blocks and item.blocks[0].list)
                    lines = self.lines(item.blocks)
                    yield from _marked(marker, lines) if is_shown else lines
            elif block.blocks:
                yield from self.lines(block.blocks)
            elif text := (block.text or self._text(block.content or ())).strip():
                yield f"\n{'#' * block.level} {text}" if block.level else text

    def _rows(self, table: anydoc.Table) -> Iterator[str]:
        """A line for each row. What a merged cell covers stays empty, so no value moves."""
        for row in table.grid:
            cells = [list(self.lines(slot.cell.blocks)) if slot.cell else [] for slot in row]
            if table.kind == "layout":
                yield from (line for cell in cells for line in cell)
            elif line := join_cells(" ".join(cell) for cell in cells):
                yield line

    def _text(self, inlines: Iterable[anydoc.Inline]) -> str:
        return "".join(map(self._inline, inlines))

    def _inline(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "text" if self._strike_is_raised and inline.style and inline.style.strike:
                return raised(inline.text or "")
            case "link":
                return self._text(inline.content or ())
            case "image":
                return f" {inline.alt} " if inline.alt else ""
            case "note_ref":
                number = self._note_numbers.get(inline.note_id or "")
                return f"[{number}]" if number else ""
            case "line_break":
                return "\n"
            case "math":
                return f"${inline.text}$"
            case "checkbox":
                return "[x] " if inline.checked else "[ ] "
            case _:
                return inline.text or ""


def _marked(marker: str, lines: Iterable[str]) -> Iterator[str]:
    """The lines of a list item: its marker before the first, and the others indented."""
    for number, line in enumerate(lines):
        yield f"  {line}" if number else f"{marker} {line.lstrip()}"


def _marker(family: str, number: int) -> str:
    """What stands before an item of a list: a dash, or "3.", "c." or "III."."""
    if family == "bullet":
        return "-"
    if family == "decimal" or not 0 < number <= _HIGHEST_LETTERED:
        return f"{number}."
    if family.endswith("alpha"):
        rounds, place = divmod(number - 1, 26)
        label = chr(ord("a") + place) * (rounds + 1)
    else:
        label = ""
        for value, letters in _ROMAN:
            count, number = divmod(number, value)
            label += letters * count
    return f"{label.upper() if family.startswith('upper') else label}."
