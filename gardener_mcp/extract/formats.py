"""Which reader a file needs. Its first bytes count for more than its name."""

import re
from enum import Enum, auto
from pathlib import PurePath
from typing import BinaryIO

from gardener_mcp.base.decoding import decode_text
from gardener_mcp.extract.result import DAMAGED, EMPTY, IMAGE, NO_READER, UnreadableError

_HEAD_BYTES = 8192
_BINARY_SUFFIXES = frozenset((".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp", ".epub", ".pdf"))
_DOCUMENT_SUFFIX = re.compile(
    r"|\.(pdf|rtf|epub|eml|mht|mhtml|x?html?|o[dt][tspg]|(do[ct]|xl[st]|pp[ts]|pot)[xmb]?)"
)
_IMAGE_SUFFIXES = frozenset(
    (".png", ".jpg", ".jpeg", ".gif", ".webp", ".heic", ".avif", ".tif", ".tiff", ".bmp")
)
# Banks and shops export web pages under these names.
_DISGUISED_HTML_SUFFIXES = ("", ".xls", ".doc", *_BINARY_SUFFIXES)
_HTML_START = re.compile(r"\s*<(!doctype html|html|table|head|meta)\b", re.IGNORECASE)
_OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"
_CONTROL = re.compile(rb"[\x00-\x06\x0e-\x19\x1c-\x1f]")
_TERMINAL_CONTROLS = "\x1b\b"


class Format(Enum):
    """The kinds of file that have a reader."""

    PLAIN = auto()
    PDF = auto()
    ZIPPED = auto()
    OLD_OFFICE = auto()
    HTML = auto()
    MAIL = auto()
    RTF = auto()


def detect_format(stream: BinaryIO, filename: str) -> Format:
    """Tell a file's format, and rewind `stream`. Raises `UnreadableError` if no reader takes it."""
    head = stream.read(_HEAD_BYTES)
    stream.seek(0)
    suffix = PurePath(filename).suffix.lower()
    if not head:
        raise UnreadableError(EMPTY)
    if head.startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in head):
        return Format.PDF
    if head.startswith(b"PK\x03\x04"):
        return Format.ZIPPED
    if head.startswith(_OLD_OFFICE_MAGIC):
        return Format.OLD_OFFICE
    if head.startswith(b"{\\rtf"):
        return Format.RTF
    if suffix in (".eml", ".mht", ".mhtml"):
        return Format.MAIL
    if not looks_like_text(head):
        if suffix in _IMAGE_SUFFIXES:
            raise UnreadableError(IMAGE)
        raise UnreadableError(DAMAGED if suffix in _BINARY_SUFFIXES else NO_READER)
    is_disguised_html = suffix in _DISGUISED_HTML_SUFFIXES and _HTML_START.match(decode_text(head))
    if suffix in (".html", ".htm", ".xhtml") or is_disguised_html:
        return Format.HTML
    if suffix in _BINARY_SUFFIXES:
        raise UnreadableError(f"it is damaged, or not really a {suffix} file")
    return Format.PLAIN


def may_be_document(filename: str) -> bool:
    """Whether a file of this name is likely to need a parser. One without a suffix may."""
    return bool(_DOCUMENT_SUFFIX.fullmatch(PurePath(filename).suffix.lower()))


def looks_like_text(data: bytes) -> bool:
    """Whether a file that starts with `data` is text rather than some binary format."""
    head = data[:_HEAD_BYTES]
    if not _CONTROL.search(head):
        return True
    text = decode_text(head).rstrip("\0")
    unreadable = sum(not _is_readable(character) for character in text)
    tolerated = 1 + len(text) // 100
    return bool(text) and unreadable <= tolerated


def _is_readable(character: str) -> bool:
    if character == "\N{REPLACEMENT CHARACTER}":
        return False
    return character.isprintable() or character.isspace() or character in _TERMINAL_CONTROLS
