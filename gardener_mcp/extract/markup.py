"""The plain text of a piece of Office or OpenDocument XML."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from gardener_mcp.extract.cells import join_cells
from gardener_mcp.extract.raised import lowered, raised

# Tags go by their local names, which the strict and transitional dialects share.
_PARAGRAPHS = frozenset(("p", "h", "comment", "threadedComment", "cm", "math"))
_ROWS = frozenset(("tr", "table-row"))
_CELLS = frozenset(("tc", "sdt", "table-cell", "covered-table-cell"))
_CHARACTERS = {
    "tab": "\t",
    "ptab": "\t",
    "br": "\n",
    "cr": "\n",
    "line-break": "\n",
    "s": " ",
    "noBreakHyphen": "-",
}
_NOT_CONTENT = frozenset(
    (
        *("pPr", "del", "moveFrom", "Fallback", "rt", "rPh", "annotation"),
        *("tracked-changes", "note-citation", "page-number", "page-count", "binary-data"),
    )
)
_METADATA_NAMESPACE = "{http://purl.org/dc/"
_ASIDES = frozenset(("note", "txbxContent", "frame"))


def descendants(root: Element, name: str) -> Iterator[Element]:
    return root.iterfind(f".//{{*}}{name}")


def office_text(element: Element) -> str:
    """The text of an element of Office, which keeps it in `t` and `text` elements alone."""
    return _text(element, only_runs=True)


def open_text(element: Element) -> str:
    """The text of an element of OpenDocument, which has it between any tags."""
    return _text(element, only_runs=False)


def chart_text(chart: Element) -> str:
    """The titles of an Office chart, and a line for each series' name, labels and values."""
    lines = [office_text(chart)]
    for part in chart.iter():
        if _local_name(part) in ("tx", "cat", "val", "xVal", "yVal", "lvl"):
            points = [*descendants(part, "v")] or part.findall("{*}pt")
            lines.append(join_cells(point.text or "" for point in points))
    return "\n".join(lines)


def _local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _text(element: Element, *, only_runs: bool) -> str:
    name = _local_name(element)
    if name in _NOT_CONTENT or element.tag.startswith(_METADATA_NAMESPACE):
        return ""
    if name == "fld" and element.get("type") == "slidenum":
        return ""
    if name in _CHARACTERS:
        return _CHARACTERS[name]
    if name in _ROWS:
        row = join_cells(_cells(element, only_runs=only_runs))
        return row + "\n" if row else ""
    pieces = [element.text or ""] if name in ("t", "text") or not only_runs else []
    if name == "textpath":  # WordArt and watermarks
        pieces.append(f"\n{element.get('string', '')}\n")
    for child in element:
        pieces.append(_text(child, only_runs=only_runs))
        if not only_runs:
            pieces.append(child.tail or "")
    return _framed(name, "".join(pieces))


def _cells(row: Element, *, only_runs: bool) -> Iterator[str]:
    for cell in row:
        if _local_name(cell) in _CELLS:
            yield _text(cell, only_runs=only_runs)
            # Word alone leaves out the cells that a merged one covers.
            for span in cell.iterfind("{*}tcPr/{*}gridSpan"):
                yield from ("" for columns in span.attrib.values() for _ in range(int(columns) - 1))


def _framed(name: str, text: str) -> str:
    """An element's text, set apart from its neighbours as its kind needs."""
    if name in _PARAGRAPHS:
        return text.strip("\n") + "\n" if text.strip() else ""
    match name:
        case "sup":
            return raised(text)
        case "sub":
            return lowered(text)
        case "den":
            return f"/{text} "
        case "fName" | "deg" | "lim" | "mr" | "d":
            return f" {text} "
        case _:
            return f"\n{text}" if text and name in _ASIDES else text
