"""Tiny colour fonts, whose glyph for ✅ and ⚠ is a square: green above and blue below."""

import io
from struct import pack

import png

GREEN, BLUE = (0, 200, 0), (0, 0, 200)
_EM, _GLYPHS = 1000, 4


def of_images():
    """As Apple's font is."""
    file = io.BytesIO()
    rows = [[*colour, 255] * 8 for colour in [GREEN] * 4 + [BLUE] * 4]
    png.Writer(8, 8, greyscale=False, alpha=True).write(file, rows)
    glyph = pack(">hh4s", 0, 0, b"png ") + file.getvalue()
    start = 4 + 4 * (_GLYPHS + 1)
    strike = pack(">HH5I", 8, 72, start, start, *[start + len(glyph)] * 3) + glyph
    return _font({b"sbix": pack(">HHII", 1, 1, 1, 12) + strike})


def of_shapes():
    """As Segoe's font is. Glyph 1 has the layers 2 and 3."""
    boxes = [_box(0, _EM), _box(_EM // 2, _EM), _box(0, _EM // 2)]
    colours = b"".join(bytes([*colour[::-1], 255]) for colour in (GREEN, BLUE))
    return _font(
        {
            b"glyf": b"".join(boxes),
            b"loca": pack(">5H", 0, *(place * len(boxes[0]) // 2 for place in range(_GLYPHS))),
            b"COLR": pack(">HHIIH", 0, 1, 14, 20, 2) + pack(">7H", 1, 0, 2, 2, 0, 3, 1),
            b"CPAL": pack(">4HIH", 0, 2, 1, 2, 14, 0) + colours,
        }
    )


def _box(bottom, top):
    outline = pack(">5h2H4B", 1, 0, bottom, _EM, top, 3, 0, 1, 1, 1, 1)
    return outline + pack(">8h", 0, 0, _EM, 0, bottom, top - bottom, 0, bottom - top)


def _font(tables):
    ranges = b"".join(pack(">3I", ord(sign), ord(sign), 1) for sign in "⚠✅")
    tables |= {
        b"cmap": pack(">4HI2H3I", 0, 1, 3, 10, 12, 12, 0, 16 + len(ranges), 0, 2) + ranges,
        b"head": pack(">4I2H34x", 0x10000, 0, 0, 0x5F0F3CF5, 0, _EM),
        b"hhea": pack(">I30xH", 0x10000, _GLYPHS),
        b"hmtx": pack(">Hh", _EM, 0) * _GLYPHS,
        b"maxp": pack(">IH", 0x5000, _GLYPHS),
    }
    directory, data = pack(">IH6x", 0x10000, len(tables)), b""
    for tag, table in sorted(tables.items()):
        directory += pack(">4s3I", tag, 0, 12 + 16 * len(tables) + len(data), len(table))
        data += table + bytes(-len(table) % 4)
    return directory + data
