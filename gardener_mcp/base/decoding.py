"""Bytes to text, for files that do not say which encoding they are in."""

import codecs
import re

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile(rb"[\x00-\x06\x0e-\x19\x1c-\x1f]")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_JIS_SHIFT = re.compile(rb"\x1b\$[B@]")
_SAMPLE_BYTES = 65536


def decode_text(data: bytes, declared: str | None = None) -> str:
    """Read `data` as its writer most likely meant it, with `\\n` line ends. Never raises.

    `declared` is the encoding that a container claims. Such claims are often wrong, so it
    only settles what the bytes themselves leave open.
    """
    return _decode(data, declared).replace("\r\n", "\n").replace("\r", "\n")


def looks_like_text(head: bytes) -> bool:
    """Whether a file that starts with `head` is text rather than some binary format."""
    if not _CONTROL.search(head):
        return True
    text = decode_text(head).rstrip("\0")
    unreadable = sum(
        not (character.isprintable() or character.isspace() or character in "\x1b\b")
        or character == "\ufffd"
        for character in text
    )
    return bool(text) and unreadable <= 1 + len(text) // 100


def _decode(data: bytes, declared: str | None) -> str:
    if encoding := _marked(data) or _unmarked_utf16(data[:_SAMPLE_BYTES]):
        return data.decode(encoding, "replace")
    if data.isascii() and _JIS_SHIFT.search(data):
        return data.decode("iso2022_jp_ext", "replace")

    text = data.removeprefix(codecs.BOM_UTF8).decode("utf-8", "surrogateescape")
    strays = len(text) - len(text.encode("utf-8", "ignore").decode("utf-8"))
    if not strays:
        return text
    if declared and (as_declared := _decode_declared(data, declared)):
        return as_declared
    multibyte = len(text) - len(text.encode("ascii", "ignore")) - strays
    if data.startswith(codecs.BOM_UTF8) or multibyte >= 2 * strays - 1:
        return _STRAY_BYTE.sub(_as_western, text)

    from gardener_mcp.base.legacy import guess_encoding

    return data.decode(guess_encoding(data), "replace")


def _marked(data: bytes) -> str | None:
    return next((encoding for mark, encoding in _MARKS if data.startswith(mark)), None)


def _unmarked_utf16(sample: bytes) -> str | None:
    """In an alphabetic script every other byte of UTF-16 is tiny, and the rest are not."""
    even, odd = (len(_CONTROL.findall(sample[start::2])) for start in (0, 1))
    if max(even, odd) > len(sample) // 8 and max(even, odd) > max(1, 2 * min(even, odd)):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _decode_declared(data: bytes, declared: str) -> str | None:
    try:
        encoding = codecs.lookup(declared).name
        # As in browsers: what calls itself Latin-1 is nearly always Windows' superset.
        if encoding in ("ascii", "iso8859-1"):
            encoding = "cp1252"
        # A wide encoding would have been recognised by now, and decodes anything.
        return None if encoding.startswith("utf") else data.decode(encoding)
    except (LookupError, ValueError):
        return None


def _as_western(stray: re.Match[str]) -> str:
    return stray[0].encode("utf-8", "surrogateescape").decode("cp1252", "replace")
