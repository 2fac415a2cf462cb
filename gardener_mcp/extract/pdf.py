"""Text from PDF, through PDFium."""

import ctypes
import re
from bisect import bisect
from collections.abc import Iterator
from io import RawIOBase
from typing import Any, BinaryIO

import pypdfium2
from pypdfium2 import raw

from gardener_mcp.extract.raised import raised
from gardener_mcp.extract.result import DAMAGED, ENCRYPTED, UnreadableError

# PDFium marks a word that was hyphenated at a line's end with one of these.
_CLEAN_UP = str.maketrans("", "", "\x02\ufffe\r")
_DIGITS = re.compile("[0-9]{2,}+(?:[-−][0-9]++)?|[0-9][-−][0-9]++")
_BEYOND_16_BITS = re.compile("[\U00010000-\U0010ffff]")
_RISE_OF_AN_EXPONENT, _SIZE_OF_AN_EXPONENT = 0.15, 0.9
"""The least and the most, as shares of the height of the digit before it."""
_REOPEN_AFTER_BYTES = 24 << 20
# To open a damaged file, PDFium loads each of its streams whole.
_LARGEST_READ_TO_OPEN = 100_000_000


class _Metered(RawIOBase):
    """A stream that counts the bytes read, and refuses a huge read while a file is opened."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.bytes_read = 0
        self.is_opening = False

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._stream.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        if self.is_opening and len(buffer) > _LARGEST_READ_TO_OPEN:
            return 0
        count: int = self._stream.readinto(buffer)
        self.bytes_read += count
        return count


def read_pdf(stream: BinaryIO) -> Iterator[str]:
    """The text of each page. Scanned pages raise `UnreadableError`, after all others are given."""
    pages = scanned = 0
    for page in _pages(stream):
        pages += 1
        text = _with_exponents(page.get_textpage()).translate(_CLEAN_UP).strip()
        if text:
            yield text + "\n"
        elif any(page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE])):
            scanned += 1
    if scanned:
        which = "it is" if scanned == pages else f"{scanned} of its pages are"
        raise UnreadableError(f"{which} scanned, and images are not read")


def _with_exponents(page: pypdfium2.PdfTextPage) -> str:
    """A page's text, in which small digits that stand above a number's line are raised."""

    text: str = page.get_text_range()
    # PDFium counts such a character as two.
    wide = [found.start() for found in _BEYOND_16_BITS.finditer(text)]

    def measure(position: int) -> tuple[float, float]:
        """A character's baseline and height."""
        index = raw.FPDFText_GetCharIndexFromTextIndex(page, position + bisect(wide, position))
        x, y, box = ctypes.c_double(), ctypes.c_double(), raw.FS_RECTF()
        raw.FPDFText_GetCharOrigin(page, index, x, y)
        raw.FPDFText_GetLooseCharBox(page, index, box)
        return y.value, box.top - box.bottom

    def with_exponent(number: re.Match[str]) -> str:
        baseline, height = measure(number.start())
        start = number.end()
        while start > number.start():
            level, size = measure(start - 1)
            is_raised = _RISE_OF_AN_EXPONENT * height < level - baseline < height
            if not (is_raised and size < _SIZE_OF_AN_EXPONENT * height):
                break
            start -= 1
        split = start - number.start()
        return number[0][:split] + raised(number[0][split:])

    return _DIGITS.sub(with_exponent, text)


def _pages(stream: BinaryIO) -> Iterator[pypdfium2.PdfPage]:
    """Yield each page. A large file is reopened now and then, as PDFium keeps each image it met."""
    metered = _Metered(stream)
    document = _open(metered)
    for number in range(len(document)):
        if metered.bytes_read > _REOPEN_AFTER_BYTES:
            document.close()
            document = _open(metered)
        page = document[number]
        # Flattening turns what was typed into a form into text of the page.
        if raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) == raw.FLATTEN_SUCCESS:
            page.close()
            page = document[number]
        yield page
        page.close()


def _open(metered: _Metered) -> pypdfium2.PdfDocument:
    metered.is_opening = True
    try:
        document = pypdfium2.PdfDocument(metered)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise UnreadableError(ENCRYPTED if locked else DAMAGED) from error
    metered.bytes_read, metered.is_opening = 0, False
    return document
