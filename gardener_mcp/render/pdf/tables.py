"""A table as strips. One that is too wide gets smaller type, a turned page, and then parts."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from markdown_it.tree import SyntaxTreeNode

from gardener_mcp.render.pdf import strips
from gardener_mcp.render.pdf.fonts import Fonts
from gardener_mcp.render.pdf.lines import Passage, Style, spans_of
from gardener_mcp.render.pdf.strips import LEADING, Box, Strip

_SIZES = (9.0, 8.0)
_TURNED_SIZES = (9.0, 8.0, 7.0)
_SIDE_PADDING = 0.5
"""As a multiple of the font size, like the next three."""
_LONGEST_WHOLE_WORD = 18
_NARROWEST_PROSE = 9
_LONGEST_ROW_NAME = 150
_TOP_PADDING = 3
_LINES_KEPT_WHOLE = 12
_LINES_OF_A_SLICE = 3
_SHARE_OF_SPARE_WIDTH = {"text-align:right": 1.0, "text-align:center": 0.5}


class _Column(NamedTuple):
    cells: Sequence[Passage]
    alignment: float
    least: float
    """The width that it needs at a font size of 1."""
    most: float
    """The width at which none of its cells would wrap."""
    mean: float
    """The mean width of its cells' text, which is its weight when room is short."""


def table_strips(fonts: Fonts, table: SyntaxTreeNode, left: float, style: Style) -> list[Strip]:
    rows = [row.children for section in table.children for row in section.children]
    columns = [_column(fonts, cells, style) for cells in zip(*rows, strict=True)]
    upright, turned = strips.TEXT_WIDTH - left, strips.TURNED_WIDTH - left
    choices = [(upright, size) for size in _SIZES] + [(turned, size) for size in _TURNED_SIZES]
    least = sum(column.least for column in columns)
    fitting = ((room, size) for room, size in choices if least * size <= room)
    room, size = next(fitting, (turned, _SIZES[-1]))
    result = []
    for part in _parts(columns, room / size):
        result += [strips.gap(2 * size), *_part_strips(part, left, room, size)]
    for strip in result:
        strip.is_wide = room == turned
    return result[1:]


def _column(fonts: Fonts, nodes: Sequence[SyntaxTreeNode], style: Style) -> _Column:
    cells = [
        Passage(fonts, spans_of(inline, style._replace(bold=node.type == "th")))
        for node in nodes
        for inline in node.children[0].to_tokens()
    ]
    word = min(max(cell.longest_word() for cell in cells), _LONGEST_WHOLE_WORD)
    lines = [cell.longest_line() for cell in cells]
    least = max(word, min(max(lines[1:], default=0), _NARROWEST_PROSE), 1)
    alignment = _SHARE_OF_SPARE_WIDTH.get(str(nodes[0].attrs.get("style")), 0)
    padding, most = 2 * _SIDE_PADDING, max(least, *lines)
    return _Column(cells, alignment, least + padding, most + padding, fmean(lines) + padding)


def _parts(columns: list[_Column], room: float) -> Iterator[list[_Column]]:
    """Groups of columns that fit side by side. Each begins with the first, if that names rows."""
    part, names = columns[:2], columns[:1] if columns[0].most <= _LONGEST_ROW_NAME else []
    for column in columns[2:]:
        if sum(each.least for each in (*part, column)) > room:
            yield part
            part = [*names]
        part.append(column)
    yield part


def _widths(columns: list[_Column], room: float) -> list[float]:
    """Give each column what it needs, and share out the rest by weight, as far as it is wanted."""
    widths = [column.least for column in columns]
    wishes = [(column.most - column.least) / column.mean for column in columns]
    weight = sum(column.mean for column in columns)
    for place in sorted(range(len(columns)), key=wishes.__getitem__):
        column = columns[place]
        share = (room - sum(widths)) * column.mean / weight
        widths[place] = min(column.most, column.least + share)
        weight -= column.mean
    return widths


def _part_strips(columns: list[_Column], left: float, room: float, size: float) -> list[Strip]:
    widths = [size * width for width in _widths(columns, room / size)]
    header, *rows = (
        _row_strips(columns, widths, row, left, size) for row in range(len(columns[0].cells))
    )
    for strip in header:
        strip.marks.insert(0, Box(left, 0, sum(widths), strip.height, strips.SHADE))
    header[-1].stays_with_next = bool(rows)
    body = [strip for row in rows for strip in row]
    for strip in body:
        strip.header = header[0] if len(header) == 1 else None
    return header + strips.keep_ends_together(body)


def _row_strips(
    columns: list[_Column], widths: list[float], row: int, left: float, size: float
) -> list[Strip]:
    """One strip, or several if the row is so tall that it may have to go on on the next page."""
    padding, line_height = size * _SIDE_PADDING, size * LEADING
    cells = [
        column.cells[row].lines((width - 2 * padding) / size)
        for column, width in zip(columns, widths, strict=True)
    ]
    count = max(map(len, cells))
    step = count if count <= _LINES_KEPT_WHOLE else _LINES_OF_A_SLICE
    result = []
    for first in range(0, count, step):
        top, x = 0 if first else _TOP_PADDING, left
        strip = Strip(top + min(step, count - first) * line_height)
        for column, width, lines in zip(columns, widths, cells, strict=True):
            for number, line in enumerate(lines[first : first + step]):
                spare = width - 2 * padding - strips.width_of(line, size)
                start = x + padding + spare * column.alignment
                strip.marks.append(strips.text_at(start, top + number * line_height, size, line))
            x += width
        result.append(strip)
    last = result[-1]
    last.height += _TOP_PADDING
    last.marks.append(Box(left, last.height - 0.5, sum(widths), 0.5, strips.RULE))
    return result
