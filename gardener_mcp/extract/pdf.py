"""Text from PDF, through PDFium."""

from collections.abc import Iterator
from typing import BinaryIO

import pypdfium2
from pypdfium2 import raw

from gardener_mcp.extract.result import DAMAGED, ENCRYPTED, UnreadableError

# PDFium marks a word that was hyphenated at a line's end with one of these.
_CLEAN_UP = str.maketrans("", "", "\x02\ufffe\r")


def read_pdf(stream: BinaryIO) -> Iterator[str]:
    try:
        document = pypdfium2.PdfDocument(stream)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise UnreadableError(ENCRYPTED if locked else DAMAGED) from error
    scanned = 0
    for number in range(len(document)):
        page = document[number]
        # Flattening turns what was typed into a form into text of the page.
        if raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) == raw.FLATTEN_SUCCESS:
            page.close()
            page = document[number]
        text = page.get_textpage().get_text_range().translate(_CLEAN_UP).strip()
        if text:
            yield text + "\n"
        elif any(page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE])):
            scanned += 1
        page.close()
    if scanned:
        which = "it is" if scanned == len(document) else f"{scanned} of its pages are"
        raise UnreadableError(f"{which} scanned, and images are not read")
