"""Text from zipped documents: Office, OpenDocument and EPUB.

The body comes from `layout.py`. A plain reading of the XML adds what that leaves out, and stands
alone where the document is too large for it.
"""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from itertools import chain
from typing import BinaryIO, Literal
from zipfile import BadZipFile, ZipFile

from gardener_mcp.extract.completing import Body
from gardener_mcp.extract.layout import read_layout
from gardener_mcp.extract.markup import chart_text, descendants, office_text, open_text
from gardener_mcp.extract.package import Package
from gardener_mcp.extract.result import ENCRYPTED, NO_READER, Limits, UnreadableError
from gardener_mcp.extract.webpage import read_html

Kind = Literal["docx", "xlsx", "pptx", "odt", "ods", "odp", "epub"]

_KIND_BY_MIMETYPE: dict[bytes, Kind] = {
    b"epub": "epub",
    b"spreadsheet": "ods",
    b"presentation": "odp",
    b"opendocument": "odt",
}
_WORD_BODY = r"word/document\d*\.xml"
_KIND_BY_PART: dict[str, Kind] = {
    r"xl/workbook\.(xml|bin)": "xlsx",
    _WORD_BODY: "docx",
    r"ppt/presentation\.xml": "pptx",
}
_OFFICE_ASIDES = (
    r"word/(header|footer|comments)\d*\.xml"
    r"|(xl|ppt)/((threadedC|c)omments/)?(comment|threadedComment|modernComment)[^/]*\.xml"
    r"|\w+/drawings/drawing\d*\.xml"
)
_SHEET_MARGIN = re.compile(rb"<(?:x:)?headerFooter\b[^>]*(?<!/)>.*?</(?:x:)?headerFooter>", re.S)
_OPEN_COMMENT = re.compile(rb"<office:annotation(?: [^>]*)?(?<!/)>.*?</office:annotation>", re.S)
_SLIDE_TITLE = (
    '<sp xmlns="http://schemas.openxmlformats.org/presentationml/2006/main"><txBody>'
    '<p xmlns="http://schemas.openxmlformats.org/drawingml/2006/main">'
    "<pPr><buNone/></pPr><r><t>## Slide {}</t></r></p></txBody></sp>"
)


def read_office(stream: BinaryIO, limits: Limits) -> Iterator[str]:
    """The lines of a document, presentation, workbook or book."""
    with ZipFile(stream) as archive:
        package = Package(archive)
        kind = _kind(package)
        if package.unpacked_bytes > limits.unpacked_bytes:
            raise UnreadableError(f"it unpacks to more than {limits.unpacked_bytes >> 20} MB")
        lines: list[str] = []
        if package.unpacked_bytes <= limits.layout_bytes:
            # After a failure, the plain reading gives the text or the reason.
            with suppress(UnreadableError, BadZipFile, zlib.error, KeyError, MemoryError):
                data = package.repacked(_parts_for_layout(package, kind))
                stream = BytesIO(data)
                lines = read_layout(data, kind)
        body = Body(lines)
        if kind in ("xlsx", "ods"):
            from gardener_mcp.extract.sheets import read_sheets

            yield from read_sheets(stream, body)
        else:
            yield from lines
            yield from body.missing(_plain_body(package, kind))
        yield from body.asides(chain(_asides(package, kind), body.missing(_figures(package))))


def _kind(package: Package) -> Kind:
    is_locked_book = "META-INF/rights.xml" in package.names and b"aes" in package.head(
        "META-INF/encryption.xml"
    )
    if is_locked_book or b"encryption-data" in package.head("META-INF/manifest.xml"):
        raise UnreadableError(ENCRYPTED)
    mimetype = package.head("mimetype")
    for word, kind in _KIND_BY_MIMETYPE.items():
        if word in mimetype:
            return kind
    for pattern, kind in _KIND_BY_PART.items():
        if package.matching(pattern):
            return kind
    raise UnreadableError(NO_READER)


def _slides(package: Package) -> Iterator[tuple[int, str]]:
    """Each slide's number and part."""
    parts = package.links("ppt/presentation.xml")
    listed = descendants(package.parse("ppt/presentation.xml"), "sldId")
    links = [link for slide in listed for key, link in slide.items() if key.endswith("}id")]
    return enumerate((parts[link] for link in links), 1)


def _parts_for_layout(package: Package, kind: Kind) -> dict[str, bytes]:
    """Parts changed where the layout would run slides together, or a comment into its sentence."""
    if kind in ("odt", "odp"):
        return {"content.xml": _OPEN_COMMENT.sub(b"", package.read("content.xml"))}
    if kind != "pptx":
        return {}
    return {
        name: package.read(name).replace(
            b"<p:spTree>", b"<p:spTree>" + _SLIDE_TITLE.format(number).encode(), 1
        )
        for number, name in _slides(package)
    }


def _plain_body(package: Package, kind: Kind) -> Iterator[str]:
    if kind == "docx":
        for name in package.matching(_WORD_BODY)[:1] + package.matching(r"word/\w+notes\d*\.xml"):
            yield office_text(package.parse(name))
        # A page that was inserted whole, and that Word converts when it opens the file.
        yield from map(read_html, map(package.read, package.matching(r"word/[^/]+\.x?html?")))
    elif kind == "pptx":
        for number, slide in _slides(package):
            notes = [name for name in package.links(slide).values() if "notesSlides/" in name]
            text = "".join(office_text(package.parse(name)) for name in (slide, *notes))
            yield f"## Slide {number}\n{text}" if text else ""
    elif kind == "epub":
        yield from map(read_html, map(package.read, package.matching(r".*\.x?html?")))
    else:
        yield from map(open_text, descendants(package.parse("content.xml"), "body"))


def _asides(package: Package, kind: Kind) -> Iterator[str]:
    """Comments, headers, footers and a workbook's text boxes."""
    yield from map(office_text, map(package.parse, package.matching(_OFFICE_ASIDES)))
    if kind == "xlsx":
        from gardener_mcp.extract.sheets import margin_text

        for name in package.matching(r"xl/worksheets/[^/]+\.xml"):
            for margins in _SHEET_MARGIN.findall(package.read(name)):
                yield margin_text(read_html(margins))
    if kind == "pptx":
        yield from _master_texts(package)
    if kind in ("odt", "ods", "odp"):
        yield from _open_asides(package, with_shapes=kind == "ods")


def _open_asides(package: Package, *, with_shapes: bool) -> Iterator[str]:
    content = package.parse("content.xml")
    for comment in descendants(content, "annotation"):
        yield from map(open_text, descendants(comment, "p"))
    for tag in ("text-box", "custom-shape") if with_shapes else ():
        yield from map(open_text, descendants(content, tag))
    if "styles.xml" in package.names:
        for page in descendants(package.parse("styles.xml"), "master-page"):
            for part in page:
                is_off = any(k.endswith("}display") and v == "false" for k, v in part.items())
                if re.search("}(header|footer)", part.tag) and not is_off:
                    yield open_text(part)


def _master_texts(package: Package) -> Iterator[str]:
    """What the slides' layouts and masters show on them, which their placeholders do not."""
    linked = (name for _, slide in _slides(package) for name in package.links(slide).values())
    layouts = {name for name in linked if "slideLayouts/" in name}
    masters = {name for layout in layouts for name in package.links(layout).values()}
    for name in sorted((layouts | masters) & set(package.matching(r"ppt/slide.*\.xml"))):
        shapes = descendants(package.parse(name), "sp")
        yield from (office_text(shape) for shape in shapes if shape.find(".//{*}ph") is None)


def _figures(package: Package) -> Iterator[str]:
    """Charts, diagrams and OpenDocument's formulas, which the layout has only in part."""
    yield from map(chart_text, map(package.parse, package.matching(r"\w+/charts/chart[^/]*\.xml")))
    yield from map(office_text, map(package.parse, package.matching(r"\w+/diagrams/data\d*\.xml")))
    for name in package.matching(r".+/content\.xml"):
        yield from map(open_text, descendants(package.parse(name), "body"))
