"""What the layout needs of a font, and the standard fonts that every PDF reader has."""

import tomllib
from collections.abc import Container, Iterable
from importlib import resources
from typing import NamedTuple, Protocol

import pydyf

_STYLES = ("", "-Bold", "-Oblique", "-BoldOblique")
_COURIER_WIDTH = 600
_MAPPINGS_IN_A_BLOCK = 100
_TO_UNICODE = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap
/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def
/CMapName /Adobe-Identity-UCS def /CMapType 2 def
1 begincodespacerange <{first}> <{last}> endcodespacerange
{blocks}
endcmap CMapName currentdict /CMap defineresource pop end end"""


class Glyph(NamedTuple):
    """A shape in a line. Its measures are in thousandths of the font size."""

    code: str
    """What selects it in the PDF's font, in hexadecimal."""
    source: int
    """The place in the text of the character that it draws, or of the first of them."""
    advance: float
    width: float
    """How far a PDF reader moves on by itself, which shaping may have changed to `advance`."""
    right: float = 0
    up: float = 0


class Face(Protocol):
    characters: Container[str]

    def glyphs(self, text: str, *, is_right_to_left: bool) -> list[Glyph]:
        """The shapes of a text, from left to right."""

    def embed(self, pdf: pydyf.PDF) -> pydyf.Dictionary:
        """The PDF's font, with all the shapes that were asked for."""


class StandardFace:
    """A font that needs no file, and has the characters of Windows-1252."""

    def __init__(self, name: str, widths: Iterable[int]) -> None:
        self._name = name
        self._glyphs = {
            character: (f"{byte:02x}", width)
            for byte, width in zip(range(32, 256), widths, strict=True)
            for character in bytes([byte]).decode("cp1252", "ignore")
        }
        self.characters: Container[str] = self._glyphs

    def glyphs(self, text: str, *, is_right_to_left: bool) -> list[Glyph]:
        found = enumerate(self._glyphs[character] for character in text)
        glyphs = [Glyph(code, place, width, width) for place, (code, width) in found]
        return glyphs[::-1] if is_right_to_left else glyphs

    def embed(self, pdf: pydyf.PDF) -> pydyf.Dictionary:
        font = {"Type": "/Font", "Subtype": "/Type1", "Encoding": "/WinAnsiEncoding"}
        return pydyf.Dictionary(font | {"BaseFont": f"/{self._name}"})


def to_unicode(texts: dict[str, str]) -> str:
    """The table from which a reader learns the text of each glyph's code."""
    mappings = [f"<{code}> <{texts[code].encode('utf-16-be').hex()}>" for code in sorted(texts)]
    lines = []
    for start in range(0, len(mappings), _MAPPINGS_IN_A_BLOCK):
        block = mappings[start : start + _MAPPINGS_IN_A_BLOCK]
        lines += [f"{len(block)} beginbfchar", *block, "endbfchar"]
    digits = max(map(len, texts), default=4)
    return _TO_UNICODE.format(first="0" * digits, last="f" * digits, blocks="\n".join(lines))


def helvetica() -> list[Face]:
    """Its regular, bold, italic and bold italic face."""
    table = resources.files(__package__).joinpath("helvetica.toml").read_text(encoding="utf-8")
    widths = tomllib.loads(table)
    return [
        StandardFace(f"Helvetica{style}", widths["bold" if "Bold" in style else "regular"])
        for style in _STYLES
    ]


def courier() -> list[Face]:
    return [StandardFace(f"Courier{style}", [_COURIER_WIDTH] * 224) for style in _STYLES]
