"""A TrueType or OpenType file: its characters, their shapes, and the part that is embedded."""

import hashlib
import re
from collections.abc import Container
from itertools import pairwise
from pathlib import Path

import pydyf
import uharfbuzz as harfbuzz

from gardener_mcp.render.pdf.faces import Glyph, to_unicode

_OUTLINE_TABLES = {"glyf", "CFF "}
_PICTURE_TABLES = {"sbix", "CBDT"}
_EMBEDDING_RIGHTS, _NO_EMBEDDING = slice(8, 10), b"\0\2"
"""Where the table OS/2 says what the font's licence allows."""
# Ligatures would hide letters from a search, and a pair's kerning would change at a line's end.
_FEATURES = {"liga": False, "clig": False, "kern": False}
_SYMBOLIC = 4


class FileFace:
    def __init__(self, face: harfbuzz.Face) -> None:
        self._face = face
        self._font = harfbuzz.Font(face)
        self._per_unit = 1000 / face.upem
        self._texts: dict[int, str] = {}
        """The glyphs that were used, each with the text that copying it gives."""
        self.characters: Container[str] = frozenset(map(chr, face.unicodes))

    @classmethod
    def open(cls, path: Path, place: int = 0) -> "FileFace | None":
        """The font at this place in a file. None if it has no outlines that may be embedded."""
        try:
            face = harfbuzz.Face(harfbuzz.Blob.from_file_path(path), place)
        except harfbuzz.HarfBuzzError:
            return None
        tables = set(face.table_tags)
        is_locked = face.reference_table("OS/2").data[_EMBEDDING_RIGHTS] == _NO_EMBEDDING
        is_usable = tables & _OUTLINE_TABLES and not tables & _PICTURE_TABLES and not is_locked
        return cls(face) if is_usable else None

    def keep_only(self, wanted: set[str]) -> set[str]:
        """Serve only these characters, and of them only those that have an outline here."""
        self.characters = drawn = {c for c in wanted if c in self.characters and self._has_ink(c)}
        return drawn

    def glyphs(self, text: str, *, is_right_to_left: bool) -> list[Glyph]:
        buffer = harfbuzz.Buffer()
        buffer.add_codepoints(list(map(ord, text)))
        buffer.direction = "rtl" if is_right_to_left else "ltr"
        buffer.cluster_level = harfbuzz.BufferClusterLevel.MONOTONE_CHARACTERS
        buffer.guess_segment_properties()
        buffer.language = "und"  # Not the process's locale, which would change the bytes.
        harfbuzz.shape(self._font, buffer, _FEATURES)
        shapes = buffer.glyph_infos
        starts = sorted({shape.cluster for shape in shapes})
        sources = {start: text[start:end] for start, end in pairwise([*starts, len(text)])}
        glyphs, unit = [], self._per_unit
        for shape, position in zip(shapes, buffer.glyph_positions, strict=True):
            number, source = shape.codepoint, sources.pop(shape.cluster, "")
            if self._texts.get(number) != source:
                self._note_text(number, source)
            advance, offset = position.x_advance * unit, (position.x_offset, position.y_offset)
            right, up = offset[0] * unit, offset[1] * unit
            glyphs.append(
                Glyph(f"{number:04x}", shape.cluster, advance, self._width(number), right, up)
            )
        return glyphs

    def embed(self, pdf: pydyf.PDF) -> pydyf.Dictionary:
        def added(part: pydyf.Object) -> object:
            pdf.add_object(part)
            return part.reference

        data, name = self._subset(), self._subset_name()
        descendant = {"Type": "/Font", "BaseFont": name}
        if "glyf" in self._face.table_tags:
            descendant |= {"Subtype": "/CIDFontType2", "CIDToGIDMap": "/Identity"}
            key, details = "FontFile2", {"Length1": str(len(data))}
        else:
            descendant |= {"Subtype": "/CIDFontType0"}
            key, details = "FontFile3", {"Subtype": "/OpenType"}
        file = added(pydyf.Stream([data], details, compress=True))
        descriptor = pydyf.Dictionary(self._measures() | {"FontName": name, key: file})
        widths = (f"{number} [{self._width(number):g}]" for number in sorted(self._texts))
        shapes = {
            **descendant,
            "CIDSystemInfo": "<< /Registry (Adobe) /Ordering (Identity) /Supplement 0 >>",
            "FontDescriptor": added(descriptor),
            "W": pydyf.Array(widths),
        }
        texts = {f"{number:04x}": text for number, text in self._texts.items() if text}
        font = {"Type": "/Font", "Subtype": "/Type0", "BaseFont": name, "Encoding": "/Identity-H"}
        return pydyf.Dictionary(
            {
                **font,
                "DescendantFonts": pydyf.Array([added(pydyf.Dictionary(shapes))]),
                "ToUnicode": added(pydyf.Stream([to_unicode(texts)], compress=True)),
            }
        )

    def _note_text(self, number: int, source: str) -> None:
        """A glyph has one text. Its own character wins over a mirrored or a joined one."""
        is_own = len(source) == 1 and self._font.get_nominal_glyph(ord(source)) == number
        if is_own or not self._texts.get(number):
            self._texts[number] = source.replace("\xa0", " ")

    def _has_ink(self, character: str) -> bool:
        extents = self._font.get_glyph_extents(self._font.get_nominal_glyph(ord(character)))
        return bool(extents and extents.width)

    def _width(self, number: int) -> float:
        return float(self._font.get_glyph_h_advance(number) * self._per_unit)

    def _subset(self) -> bytes:
        wish = harfbuzz.SubsetInput()
        wish.glyph_set.update(self._texts)
        # The pages select glyphs by their numbers, so those must stay.
        flags = harfbuzz.SubsetFlags
        wish.flags = flags.RETAIN_GIDS | flags.CFF_IDENTITY_CHARSET | flags.NO_HINTING
        wish.drop_table_tag_set.update(int.from_bytes(tag) for tag in (b"GSUB", b"GPOS", b"COLR"))
        return bytes(harfbuzz.subset(self._face, wish).blob.data)

    def _subset_name(self) -> str:
        """Six capitals that tell this subset from others of the font, and then the font's name."""
        digest = hashlib.sha256(str(sorted(self._texts)).encode()).digest()
        tag = "".join(chr(ord("A") + byte % 26) for byte in digest[:6])
        name = self._face.get_name(harfbuzz.OTNameIdPredefined.POSTSCRIPT_NAME) or "Font"
        return f"/{tag}+{re.sub('[^A-Za-z0-9-]', '', name)}"

    def _measures(self) -> dict[str, object]:
        """What PDF demands of a font's descriptor. Readers use it for the height of a selection."""
        extents = self._font.get_font_extents("ltr")
        ascent, descent = (round(y * self._per_unit) for y in (extents.ascender, extents.descender))
        return {
            "Type": "/FontDescriptor",
            "Flags": _SYMBOLIC,
            "FontBBox": pydyf.Array([-1000, descent, 2000, ascent]),
            "Ascent": ascent,
            "Descent": descent,
            "CapHeight": ascent,
            "ItalicAngle": 0,
            "StemV": 80,
        }
