"""The text that a reader of a web page sees."""

import re
from html.parser import HTMLParser

from gardener_mcp.base.decoding import decode_text
from gardener_mcp.extract.cells import join_cells
from gardener_mcp.extract.raised import lowered, raised

_CHARSET = re.compile(rb"""<(?:meta|\?xml)[^>]*?(?:charset|encoding)\s*=\s*["']?([\w-]+)""", re.I)
_HEAD_BYTES = 4096
_INVISIBLE = frozenset(("script", "style", "template"))
_INLINE = frozenset(
    (
        *("a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "del", "dfn", "em", "font"),
        *("i", "ins", "kbd", "mark", "q", "s", "samp", "small", "span", "strike", "strong"),
        *("sub", "sup", "time", "tt", "u", "var", "wbr"),
    )
)
_SHIFTS = {"sup": raised, "sub": lowered}
# Marks that survive the folding of white space, and that no page's text holds.
_CELL, _ROW, _BREAK = "\ud800", "\ud801", "\ud802"


def read_html(data: bytes, declared: str | None = None) -> str:
    """A page's visible text. `declared` is the encoding that its mail claims, if it came in one."""
    if not declared and (charset := _CHARSET.search(data[:_HEAD_BYTES])):
        declared = charset[1].decode("ascii")
    parser = _TextParser()
    parser.feed(decode_text(data, declared))
    parser.close()
    lines = []
    for section in "".join(parser.pieces).split(_ROW):
        outside, *cells = section.split(_CELL)
        lines += [line.strip(" ").rstrip() for line in outside.split(_BREAK)]
        lines.append(join_cells(cell.replace(_BREAK, " ") for cell in cells))
    return "\n".join(filter(None, lines))


def _span(given: str | None) -> int:
    """How many columns or rows a cell takes."""
    return int(given) if given and re.fullmatch("[1-9][0-9]?", given) else 1


class _TextParser(HTMLParser):
    """Collects a page's text in `pieces`, with a mark at each cell, row and line break."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._invisible = 0  # How many invisible elements are open.
        self._preformatted = False
        self._shift = ""  # "sup" or "sub", while in one.
        self._row = self._column = 0
        self._covered_until: dict[int, int] = {}  # By column, the row after a merged cell's last.

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _INVISIBLE:
            self._invisible += 1
        if tag == "pre":
            self._preformatted = True
        if tag in _SHIFTS:
            self._shift = tag
        if tag == "table":
            self._covered_until = {}
        if tag == "tr":
            self._row, self._column = self._row + 1, 0
        if tag in ("td", "th"):
            self._start_cell(dict(attrs))
        elif tag == "img":
            self.handle_data(f" {dict(attrs).get('alt') or ''} ")
        else:
            self._separate(tag)

    def handle_endtag(self, tag: str) -> None:
        if self._invisible and tag in _INVISIBLE:
            self._invisible -= 1
        if tag == "pre":
            self._preformatted = False
        if tag in _SHIFTS:
            self._shift = ""
        self._separate(tag)

    def handle_data(self, data: str) -> None:
        if self._shift:
            data = _SHIFTS[self._shift](data)
        if not self._invisible:
            self.pieces.append(data if self._preformatted else re.sub(r"\s+", " ", data))

    def _start_cell(self, attributes: dict[str, str | None]) -> None:
        """Mark a cell, after an empty one for each place that a merged cell covers."""
        while self._covered_until.get(self._column, 0) > self._row:
            self.pieces.append(_CELL)
            self._column += 1
        columns = range(self._column, self._column + _span(attributes.get("colspan")))
        self._covered_until |= dict.fromkeys(columns, self._row + _span(attributes.get("rowspan")))
        self.pieces.append(_CELL)
        self._column += 1

    def _separate(self, tag: str) -> None:
        if tag not in _INLINE:
            self._shift = ""
            self.pieces.append(_ROW if tag in ("tr", "table") else _BREAK)
