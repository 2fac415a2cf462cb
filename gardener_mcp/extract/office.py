"""Text from the zipped XML of Office and OpenDocument files."""

import posixpath
import re
from collections.abc import Iterator
from typing import BinaryIO
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from defusedxml.ElementTree import fromstring

from gardener_mcp.extract.cells import join_cells
from gardener_mcp.extract.result import ENCRYPTED, NO_READER, UnreadableError

# Tags go by their local names, which the strict and transitional dialects share.
_PARAGRAPHS = frozenset(("p", "h"))
_ROWS = frozenset(("tr", "table-row"))
_CELLS = frozenset(("tc", "sdt", "table-cell", "covered-table-cell"))
_CHARACTERS = {
    "tab": "\t",
    "br": "\n",
    "cr": "\n",
    "line-break": "\n",
    "s": " ",
    "noBreakHyphen": "-",
}
_NOT_CONTENT = frozenset(
    (
        *("pPr", "del", "moveFrom", "Fallback", "rt", "fld"),
        *("tracked-changes", "note-citation", "page-number", "binary-data"),
    )
)
_METADATA_NAMESPACE = "{http://purl.org/dc/"
_ASIDES = frozenset(("note", "annotation", "txbxContent", "frame"))
_HEAD_BYTES = 65536
_WORD_EXTRAS = re.compile(r"word/(header|footer|footnotes|endnotes|comments|diagrams/data)\d*\.xml")


def read_office(stream: BinaryIO, unpacked_bytes: int) -> Iterator[str]:
    """The lines of a document, presentation or workbook that unpacks to at most this size."""
    with ZipFile(stream) as archive:
        package = _Package(archive)
        parts = package.names
        if b"encryption-data" in package.head("META-INF/manifest.xml"):
            raise UnreadableError(ENCRYPTED)
        mimetype = package.head("mimetype")
        body = next((name for name in parts if re.fullmatch(r"word/document\d*\.xml", name)), None)
        if b"spreadsheet" in mimetype or parts & {"xl/workbook.xml", "xl/workbook.bin"}:
            from gardener_mcp.extract.sheets import read_sheets

            lines = read_sheets(stream)
        elif b"opendocument" in mimetype:
            lines = _read_opendocument(package)
        elif body:
            lines = _read_word(package, body)
        elif "ppt/presentation.xml" in parts:
            lines = _read_slides(package)
        else:
            raise UnreadableError(NO_READER)
        if package.markup_bytes() > unpacked_bytes:
            raise UnreadableError(f"it unpacks to more than {unpacked_bytes >> 20} MB")
        yield from lines


class _Package:
    """The zip archive of a document, whose members are called parts."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self.names = frozenset(archive.namelist())

    def markup_bytes(self) -> int:
        """The unpacked size of the parts that may be parsed, which pictures and films are not."""
        members = self._archive.infolist()
        return sum(m.file_size for m in members if m.filename.endswith((".xml", ".rels", ".bin")))

    def head(self, name: str) -> bytes:
        """The first bytes of a part; empty if there is no such part."""
        if name not in self.names:
            return b""
        with self._archive.open(name) as member:
            return member.read(_HEAD_BYTES)

    def parse(self, name: str) -> Element:
        return fromstring(self._archive.read(name))

    def links(self, name: str) -> dict[str, str]:
        """The parts that the part `name` refers to, by relationship id."""
        folder, filename = posixpath.split(name)
        listing = f"{folder}/_rels/{filename}.rels"
        if listing not in self.names:
            return {}
        parts = {}
        for link in self.parse(listing):
            target = posixpath.join(folder, link.attrib["Target"])
            parts[link.attrib["Id"]] = posixpath.normpath(target).lstrip("/")
        return parts


def _read_word(package: _Package, body: str) -> Iterator[str]:
    yield _text(package.parse(body), only_runs=True)
    extras = sorted(filter(_WORD_EXTRAS.fullmatch, package.names))
    texts = (_text(package.parse(name), only_runs=True).strip() for name in extras)
    yield from filter(None, dict.fromkeys(texts))


def _read_slides(package: _Package) -> Iterator[str]:
    slides = package.links("ppt/presentation.xml")
    listed = _descendants(package.parse("ppt/presentation.xml"), "sldId")
    links = [link for slide in listed for key, link in slide.items() if key.endswith("}id")]
    for number, link in enumerate(links, 1):
        linked = package.links(slides[link]).values()
        extras = [name for name in linked if re.search(r"notesSlides/|diagrams/data", name)]
        text = "".join(_text(package.parse(n), only_runs=True) for n in (slides[link], *extras))
        if text.strip():
            yield f"## Slide {number}\n{text}"


def _read_opendocument(package: _Package) -> Iterator[str]:
    for body in _descendants(package.parse("content.xml"), "body"):
        yield _text(body, only_runs=False)
    if "styles.xml" in package.names:
        styles = package.parse("styles.xml")
        for margin in (*_descendants(styles, "header"), *_descendants(styles, "footer")):
            if text := _text(margin, only_runs=False).strip():
                yield text


def _descendants(root: Element, name: str) -> Iterator[Element]:
    return root.iterfind(f".//{{*}}{name}")


def _local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _text(element: Element, *, only_runs: bool) -> str:
    """The text of an element and all below it.

    With `only_runs` it is taken from `t` elements alone, where Office keeps it. OpenDocument
    has it between any tags.
    """
    name = _local_name(element)
    if name in _NOT_CONTENT or element.tag.startswith(_METADATA_NAMESPACE):
        return ""
    if name in _CHARACTERS:
        return _CHARACTERS[name]
    if name in _ROWS:
        cells = (child for child in element if _local_name(child) in _CELLS)
        row = join_cells(_text(cell, only_runs=only_runs) for cell in cells)
        return row + "\n" if row else ""
    pieces = [element.text or ""] if name == "t" or not only_runs else []
    for child in element:
        pieces.append(_text(child, only_runs=only_runs))
        if not only_runs:
            pieces.append(child.tail or "")
    text = "".join(pieces)
    if name in _PARAGRAPHS:
        return text.strip("\n") + "\n" if text.strip() else ""
    return f"\n{text}" if text and name in _ASIDES else text
