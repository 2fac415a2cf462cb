"""Text from the binary formats of Office 97 to 2003: DOC, XLS and PPT.

The body comes from `layout.py`. The records read here hold what that leaves out. Their numbers and
offsets are from Microsoft's specifications MS-DOC, MS-XLS and MS-PPT.
"""

import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import SEEK_END, BytesIO
from itertools import pairwise
from typing import BinaryIO

from olefile import OleFileIO

from gardener_mcp.base.decoding import decode_text
from gardener_mcp.extract.completing import Body
from gardener_mcp.extract.layout import read_layout
from gardener_mcp.extract.result import ENCRYPTED, Limits, UnreadableError

_WORD, _SLIDES = "WordDocument", "PowerPoint Document"

_WORD_97 = b"\xec\xa5"
_IS_ENCRYPTED, _USES_TABLE_1, _IS_8_BIT = 0x0100, 0x0200, 0x4000_0000
_FLAGS_AT, _STORY_LENGTHS_AT, _FORMAT_PAGES_AT, _PIECES_AT = 0x0A, 0x4C, 0xFA, 0x1A2
_OLD_TEXT_AT = 0x18
_PAGE_BYTES = 512
_SUPERSCRIPT, _STRIKE, _OUTLINE = b"\x48\x2a\x01", b"\x37\x08", b"\x38\x08"
_FIELD_CODE = re.compile("\x13[^\x13\x14\x15]*[\x14\x15]")
_WORD_MARKS = dict.fromkeys(range(32)) | dict.fromkeys(b"\r\x07\x0b\x0c", "\n") | {9: " ", 30: "-"}

_HEADER, _FOOTER, _CONTINUE, _TEXT_BOX, _CHART_TEXT = 0x14, 0x15, 0x3C, 0x1B6, 0x100D

_CONTAINER = 0xF
_STRING, _FOOTERS, _TAGGED_DATA, _COMMENT = 0x0FBA, 0x0FD9, 0x138B, 0x2EE0


def read_old_office(stream: BinaryIO, limits: Limits) -> Iterator[str]:
    """The lines of a document, a presentation or a workbook."""
    size = stream.seek(0, SEEK_END)
    if size > limits.unpacked_bytes:
        raise UnreadableError(f"it is larger than {limits.unpacked_bytes >> 20} MB")
    stream.seek(0)
    data = stream.read()
    with_layout = limits.layout_bytes > 0  # Their size says little: most of it is pictures.
    with OleFileIO(BytesIO(data)) as container:
        if container.exists(_WORD):
            yield from _read_word(container, data, with_layout=with_layout)
        elif container.exists(_SLIDES):
            yield from _read_slides(container, data)
        elif container.exists("Workbook") or container.exists("Book"):
            yield from _read_workbook(container, data, with_layout=with_layout)
        elif container.exists("EncryptedPackage"):  # A DOCX, XLSX or PPTX with a password
            raise UnreadableError(ENCRYPTED)
        else:
            raise UnreadableError("this Office format is not read; save it as EML or PDF")


def _read_word(container: OleFileIO, data: bytes, *, with_layout: bool) -> Iterator[str]:
    document = container.openstream(_WORD).read()
    (flags,) = struct.unpack_from("<H", document, _FLAGS_AT)
    if flags & _IS_ENCRYPTED:
        raise UnreadableError(ENCRYPTED)
    if not document.startswith(_WORD_97):  # Word 6 and 95 have their text in one stretch.
        start, end = struct.unpack_from("<II", document, _OLD_TEXT_AT)
        yield _without_word_marks(decode_text(document[start:end].replace(b"\0", b"")))
        return
    table = container.openstream("1Table" if flags & _USES_TABLE_1 else "0Table").read()
    body = Body([])
    if with_layout:
        with suppress(UnreadableError):  # The stories give the text.
            marked = _with_superscripts_struck(data, _format_pages(document, table))
            body = Body(read_layout(marked, "doc", strike_is_raised=True))
    main, notes, headers, _, comments, endnotes, *boxes = _stories(document, table)
    # The stories still hold what tracked changes have deleted.
    yield from body.lines or body.missing([main, notes, endnotes])
    yield from body.asides([headers, comments, *boxes])


def _with_superscripts_struck(data: bytes, pages: Iterable[bytes]) -> bytes:
    """The file with only its superscripts struck through: a style that the layout does tell."""
    for page in filter(None, pages):
        offsets_end = 4 * (page[-1] + 1) + page[-1]
        formats = page[offsets_end:].replace(_STRIKE, _OUTLINE)
        formats = formats.replace(_SUPERSCRIPT, _STRIKE + b"\x01")
        if formats != page[offsets_end:]:
            data = data.replace(page, page[:offsets_end] + formats)
    return data


def _section(document: bytes, table: bytes, at: int) -> bytes:
    """The piece of the table stream whose place and size the document's header has at `at`."""
    start, size = struct.unpack_from("<II", document, at)
    return table[start : start + size]


def _format_pages(document: bytes, table: bytes) -> Iterator[bytes]:
    """The pages that hold the formats of characters."""
    listing = _section(document, table, _FORMAT_PAGES_AT)
    count = len(listing) // 8
    for number in struct.unpack_from(f"<{count}I", listing, len(listing) - 4 * count):
        yield document[number * _PAGE_BYTES : (number + 1) * _PAGE_BYTES]


def _stories(document: bytes, table: bytes) -> Iterator[str]:
    """The texts of the body, footnotes, headers, macros, comments, endnotes and text boxes."""
    pieces = _section(document, table, _PIECES_AT)
    while pieces.startswith(b"\x01"):  # Formats come before the list of pieces.
        pieces = pieces[3 + int.from_bytes(pieces[1:3], "little") :]
    count = (len(pieces) - 9) // 12
    text = bytearray()
    bounds = struct.unpack_from(f"<{count + 1}I", pieces, 5)
    for number, (first, end) in enumerate(pairwise(bounds)):
        (place,) = struct.unpack_from("<I", pieces, 11 + 4 * count + 8 * number)
        if place & _IS_8_BIT:
            start = (place - _IS_8_BIT) // 2
            narrow = document[start : start + end - first]
            text += narrow.decode("cp1252", "replace").encode("utf-16-le")
        else:
            text += document[place : place + 2 * (end - first)]
    start = 0
    for length in struct.unpack_from("<8I", document, _STORY_LENGTHS_AT):
        story = text[2 * start : 2 * (start + length)]
        yield _without_word_marks(story.decode("utf-16-le", "replace"))
        start += length


def _without_word_marks(text: str) -> str:
    # Twice, since a field may lie in the code of another.
    return _FIELD_CODE.sub("", _FIELD_CODE.sub("", text)).translate(_WORD_MARKS)


def _read_workbook(container: OleFileIO, data: bytes, *, with_layout: bool) -> Iterator[str]:
    from gardener_mcp.extract.sheets import read_sheets

    body = Body([])
    if with_layout:
        with suppress(UnreadableError):  # The stored cells give the text, or the reason.
            body = Body(read_layout(data, "xlsx"))
    yield from read_sheets(BytesIO(data), body)
    if container.exists("Workbook"):  # Before Excel 97 it is "Book", with other records.
        yield from body.asides(_sheet_asides(container.openstream("Workbook").read()))


def _sheet_asides(records: bytes) -> Iterator[str]:
    """Comments, text boxes, the texts of charts, headers and footers."""
    from gardener_mcp.extract.sheets import margin_text

    at, box, awaited = 0, "", 0
    while at + 4 <= len(records):
        kind, size = struct.unpack_from("<HH", records, at)
        record, at = records[at + 4 : at + 4 + size], at + 4 + size
        if kind == _TEXT_BOX:
            box, awaited = "", int.from_bytes(record[10:12], "little")
        elif kind == _CONTINUE and len(box) < awaited:
            box += _sheet_string(record)
            if len(box) >= awaited:
                yield box[:awaited]
        elif kind == _CHART_TEXT:
            yield _sheet_string(record[3:])
        elif kind in (_HEADER, _FOOTER):
            yield margin_text(_sheet_string(record[2:]))


def _sheet_string(data: bytes) -> str:
    """A string whose first byte says whether its characters are wide."""
    return data[1:].decode("utf-16-le" if data[:1] == b"\x01" else "latin-1", "replace")


def _read_slides(container: OleFileIO, data: bytes) -> Iterator[str]:
    body = Body(read_layout(data, "ppt"))
    yield from body.lines
    yield from body.asides(_slide_asides(container.openstream(_SLIDES).read()))


def _slide_asides(records: bytes, within: int = 0) -> Iterator[str]:
    """Comments, headers and footers."""
    at = 0
    while at + 8 <= len(records):
        flags, kind, size = struct.unpack_from("<HHI", records, at)
        record, at = records[at + 8 : at + 8 + size], at + 8 + size
        if flags & _CONTAINER == _CONTAINER or kind == _TAGGED_DATA:
            yield from _slide_asides(record, kind)
        elif kind == _STRING and (within == _FOOTERS or (within, flags >> 4) == (_COMMENT, 1)):
            yield record.decode("utf-16-le", "replace").replace("\r", "\n")
