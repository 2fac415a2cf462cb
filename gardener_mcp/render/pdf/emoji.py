"""Emoji in colour. PDF has no colour fonts, so each becomes a font whose one glyph is a picture."""

from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

import png
import pydyf
import uharfbuzz as harfbuzz

from gardener_mcp.render.pdf.faces import Glyph, to_unicode

_PAINTED_PIXELS = 128
"""The size at which a font's coloured shapes are painted."""
_CODE = "01"


class _Picture(NamedTuple):
    columns: int
    rgba: bytes
    box: tuple[float, float, float, float]
    """Left, bottom, width and height, in the font's units."""


class ColourFont:
    """A font of PNG images, as Apple's and Noto's are, or of coloured shapes, as Segoe's is."""

    def __init__(self, path: Path) -> None:
        self._face = harfbuzz.Face(harfbuzz.Blob.from_file_path(path))
        self._font = harfbuzz.Font(self._face)

    @classmethod
    def open(cls, path: Path) -> "ColourFont | None":
        try:
            font = cls(path)
        except harfbuzz.HarfBuzzError:
            return None
        return font if {"sbix", "CBDT", "COLR"} & set(font._face.table_tags) else None

    def face_for(self, emoji: str) -> "EmojiFace | None":
        """None unless the font has one picture for all these characters, as for a flag."""
        buffer = harfbuzz.Buffer()
        buffer.add_codepoints(list(map(ord, emoji)))
        buffer.flags = harfbuzz.BufferFlags.REMOVE_DEFAULT_IGNORABLES
        buffer.guess_segment_properties()
        harfbuzz.shape(self._font, buffer)
        glyphs = [shape.codepoint for shape in buffer.glyph_infos]
        if len(glyphs) != 1 or not glyphs[0]:
            return None
        picture = self._picture(glyphs[0])
        advance = self._font.get_glyph_h_advance(glyphs[0])
        return picture and EmojiFace(emoji, picture, advance, 1000 / self._face.upem)

    def _picture(self, glyph: int) -> _Picture | None:
        extents = self._font.get_glyph_extents(glyph)
        if not (extents and extents.width):
            return None
        stored = self._font.get_glyph_color_png(glyph).data
        if not stored:
            return self._painted(glyph, extents)
        try:
            columns, _, rows, _ = png.Reader(bytes=stored).asRGBA8()
            rgba = b"".join(map(bytes, rows))
        except png.Error:
            return None
        left, top, width, down = extents
        return _Picture(columns, rgba, (left, top + down, width, -down))

    def _painted(self, glyph: int, extents: harfbuzz.GlyphExtents) -> _Picture | None:
        painter, scale = harfbuzz.RasterPaint(), _PAINTED_PIXELS / self._face.upem
        painter.transform = (scale, 0, 0, scale, 0, 0)
        painter.set_glyph_extents(extents)
        image = painter.paint_glyph_or_fail(self._font, glyph) and painter.render()
        if not image:
            return None
        left, bottom, columns, rows, stride = image.extents
        # HarfBuzz gives the lowest row first, as blue, green and red that are multiplied by alpha.
        pixels, rgba = image.buffer, bytearray()
        for start in reversed(range(0, rows * stride, stride)):
            for place in range(start, start + 4 * columns, 4):
                blue, green, red, alpha = pixels[place : place + 4]
                rgba += bytes(min(255, part * 255 // (alpha or 1)) for part in (red, green, blue))
                rgba.append(alpha)
        box = (left / scale, bottom / scale, columns / scale, rows / scale)
        return _Picture(columns, bytes(rgba), box)


class EmojiFace:
    """The face of one emoji. Its text can be found and copied like any other."""

    def __init__(self, emoji: str, picture: _Picture, advance: int, per_unit: float) -> None:
        self.characters: Container[str] = emoji
        self._emoji, self._picture = emoji, picture
        self._width = round(advance * per_unit)
        self._box = [round(measure * per_unit) for measure in picture.box]

    def glyphs(self, text: str, *, is_right_to_left: bool) -> list[Glyph]:
        places = range(0, len(text), len(self._emoji))
        return [Glyph(_CODE, place, self._width, self._width) for place in places]

    def embed(self, pdf: pydyf.PDF) -> pydyf.Dictionary:
        def added(data: bytes | bytearray | str, details: dict[str, object]) -> object:
            stream = pydyf.Stream([data if isinstance(data, str) else bytes(data)], details, True)
            pdf.add_object(stream)
            return stream.reference

        columns, rgba, _ = self._picture
        colours = bytearray(rgba)
        del colours[3::4]
        image = {"Subtype": "/Image", "BitsPerComponent": 8}
        image |= {"Width": columns, "Height": len(rgba) // 4 // columns}
        mask = added(rgba[3::4], image | {"ColorSpace": "/DeviceGray"})
        picture = added(colours, image | {"ColorSpace": "/DeviceRGB", "SMask": mask})
        left, bottom, width, height = self._box
        drawing = f"{self._width} 0 d0 {width} 0 0 {height} {left} {bottom} cm /Picture Do"
        resources = {"XObject": pydyf.Dictionary({"Picture": picture})}
        return pydyf.Dictionary(
            {
                "Type": "/Font",
                "Subtype": "/Type3",
                "FontBBox": pydyf.Array([left, bottom, left + width, bottom + height]),
                "FontMatrix": "[0.001 0 0 0.001 0 0]",
                "FirstChar": 1,
                "LastChar": 1,
                "Widths": pydyf.Array([self._width]),
                "Encoding": "<< /Differences [1 /emoji] >>",
                "CharProcs": pydyf.Dictionary({"emoji": added(drawing, {})}),
                "Resources": pydyf.Dictionary(resources),
                "ToUnicode": added(to_unicode({_CODE: self._emoji}), {}),
            }
        )
