"""Bytes to text. chardet tells the encoding, and nothing else in the package guesses one."""

import re

BYTE_ORDER_MARK = "\ufeff"

_UNICODE = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# What people save in, the most usual first. Each further one wins some short texts that are
# in another: ISO-8859-2 is left out because it ties with cp1250 on a Polish sentence.
_CODE_PAGES = (
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("iso8859-1", "iso8859-15", "mac-roman", "cp850", "cp866", "koi8-r"),
    *("gb18030", "big5", "cp932", "euc-jp", "cp949"),
)
# As in browsers: text that claims to be in one of these is read in Windows' superset of it.
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
    "shift_jis_2004": "cp932",
    "euc_kr": "cp949",
}
_ISO_2022_SHIFT = b"\x1b$"
_ASCII_WORD = re.compile(rb"[ -~]{4}")
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]")
# chardet's statistics read no more than this, so it must hold the first letter beyond ASCII.
_SAMPLE_BYTES = 16384
# A sample starts at a multiple of this, so that it cuts no character of UTF-16 or UTF-32.
_SAMPLE_STEP = 1024


def decode_text(data: bytes, declared: str | None = None, *, keep_line_ends: bool = False) -> str:
    """Read `data` as its writer most likely meant it, with `\\n` line ends.

    `declared` is the encoding that a mail or a web page claims. Such claims are often wrong,
    so it counts only if the bytes are not Unicode.
    """
    text = data.decode(_encoding_of(data, declared), "replace").removeprefix(BYTE_ORDER_MARK)
    return text if keep_line_ends else text.replace("\r\n", "\n").replace("\r", "\n")


def decode_exactly(data: bytes) -> str:
    """Read `data` as Unicode, or raise `UnicodeError`. It is for files where a guess won't do."""
    return data.decode(_encoding_of(data, only_unicode=True)).removeprefix(BYTE_ORDER_MARK)


def wide_encoding(head: bytes) -> str | None:
    """The form of UTF-16 or UTF-32 that a stream with this start is in; None for any other."""
    if b"\0" not in head:
        return None
    encoding = _encoding_of(head, only_unicode=True)
    return None if encoding == "utf-8" else encoding


def _encoding_of(data: bytes, declared: str | None = None, *, only_unicode: bool = False) -> str:
    # Nearly all text is UTF-8, and loading chardet would add a tenth of a second to a start.
    if _is_surely_utf8(data, declared):
        return "utf-8"
    import chardet

    candidates = _UNICODE if only_unicode else (*_code_pages(declared), *_UNICODE)
    first = _BEYOND_ASCII.search(data)
    start = first.start() // _SAMPLE_STEP * _SAMPLE_STEP if first else 0
    found = chardet.detect(
        data[start:],
        max_bytes=_SAMPLE_BYTES,
        include_encodings=candidates,
        no_match_encoding=candidates[0],
        compat_names=False,
        prefer_superset=True,
    )
    return found["encoding"] or candidates[0]  # None means that it looks binary.


def _is_surely_utf8(data: bytes, declared: str | None) -> bool:
    """Whether `data` is valid UTF-8, and no other encoding that only passes for ASCII."""
    if data.isascii():
        may_be_utf16 = b"\0" in data and not _ASCII_WORD.search(data)
        may_be_iso_2022 = declared is not None and _ISO_2022_SHIFT in data  # Japanese mail
        return not (may_be_utf16 or may_be_iso_2022)
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        return False
    return True


def _code_pages(declared: str | None) -> tuple[str, ...]:
    """The code page that is declared, or the usual ones if the claim names none."""
    from chardet.registry import lookup_encoding

    name = lookup_encoding(declared) if declared else None
    if name is None or name.startswith(("utf", "ascii")):
        return _CODE_PAGES
    return (_SUPERSETS.get(name, name),)
