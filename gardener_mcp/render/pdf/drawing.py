"""Pages are drawn, with their footers, links and bookmarks."""

import io
import unicodedata
from itertools import groupby

import pydyf

from gardener_mcp.describe import count
from gardener_mcp.render.document import Document, Rendered
from gardener_mcp.render.pdf.blocks import strips_of
from gardener_mcp.render.pdf.bookmarks import Bookmark, add_bookmarks
from gardener_mcp.render.pdf.faces import Face, Glyph
from gardener_mcp.render.pdf.fonts import Fonts
from gardener_mcp.render.pdf.lines import FAINT_INK, Passage, Run, Style, drawable
from gardener_mcp.render.pdf.pages import Page, pages_of
from gardener_mcp.render.pdf.strips import MARGIN, Box, Stroke, Text, width_of

_FOOTER_SIZE, _FOOTER_BASELINE = 8.0, 33.0
_PAGE_NUMBER_ROOM = 70
_LINE_WIDTH, _ROUND_CAP = 0.7, 1
_MOST_NAMED = 8
_SEAM = 0.25
"""Boxes reach this far into the next strip, or a screen would show a hairline between them."""


def pdf_of(document: Document) -> Rendered:
    """The same document gives the same bytes, as long as the machine's fonts stay the same."""
    parts = (part for token in document.tokens for part in token.children or [token])
    fonts = Fonts({character for part in parts for character in drawable(part.content)})
    pages = pages_of(strips_of(fonts, document.tokens))
    file = _File(document.title)
    for number, page in enumerate(pages, 1):
        file.add_page(page, _footer(fonts, page, document.title, f"{number} / {len(pages)}"))
    return Rendered(file.finish(), _notices(list(fonts.missing)))


class _File:
    """A PDF that is being drawn. Its points count from a page's lower left corner."""

    def __init__(self, title: str) -> None:
        self._pdf = pydyf.PDF()
        self._pdf.info.update(Title=pydyf.String(title), Creator=pydyf.String("gardener-mcp"))
        self._pdf.catalog["ViewerPreferences"] = pydyf.Dictionary({"DisplayDocTitle": "true"})
        self._font_names: dict[Face, str] = {}
        self._fonts = pydyf.Dictionary()
        self._pdf.add_object(self._fonts)
        self._bookmarks: list[Bookmark] = []
        self._links_to_headings: list[tuple[pydyf.Dictionary, str]] = []
        self._actions: dict[str, pydyf.Dictionary] = {}

    def add_page(self, page: Page, footer: list[Text]) -> None:
        self._content, self._links = pydyf.Stream(compress=True), pydyf.Array()
        self._pdf.add_object(self._content)
        sheet = pydyf.Dictionary(
            {
                "Type": "/Page",
                "Parent": self._pdf.pages.reference,
                "MediaBox": pydyf.Array([0, 0, *page.size]),
                "Resources": pydyf.Dictionary({"Font": self._fonts.reference}),
                "Contents": self._content.reference,
                "Annots": self._links,
            }
        )
        self._pdf.add_page(sheet)
        self._content.set_line_width(_LINE_WIDTH)
        self._content.set_line_cap(_ROUND_CAP)
        top = page.size[1] - MARGIN
        for strip in page.strips:
            if strip.heading:
                destination = pydyf.Array([sheet.reference, "/XYZ", "null", top, "null"])
                self._bookmarks.append(Bookmark(strip.heading, destination))
            for mark in strip.marks:
                self._draw(mark, top)
            top -= strip.height
        for text in footer:
            self._draw(text, _FOOTER_BASELINE)

    def finish(self) -> bytes:
        for face, name in self._font_names.items():
            font = face.embed(self._pdf)
            self._pdf.add_object(font)
            self._fonts[name] = font.reference
        add_bookmarks(self._pdf, self._bookmarks)
        destinations = {heading.id: destination for heading, destination in self._bookmarks}
        for link, heading_id in self._links_to_headings:
            link["Dest"] = destinations[heading_id]
        output = io.BytesIO()
        self._pdf.write(output)
        return output.getvalue()

    def _draw(self, mark: Text | Box | Stroke, top: float) -> None:
        match mark:
            case Text(x, y, size, line):
                for run in line:
                    self._draw_run(run, MARGIN + x, top - y, size)
                    x += run.width * size
            case Box(x, y, width, height, colour):
                self._content.set_color_rgb(*_shares(colour))
                self._content.rectangle(MARGIN + x, top - y, width, -height - _SEAM)
                self._content.fill()
            case Stroke(points, colour):
                self._stroke([(MARGIN + x, top - y) for x, y in points], colour)

    def _stroke(self, points: list[tuple[float, float]], colour: str) -> None:
        self._content.set_color_rgb(*_shares(colour), stroke=True)
        self._content.move_to(*points[0])
        for point in points[1:]:
            self._content.line_to(*point)
        self._content.stroke()

    def _draw_run(self, run: Run, x: float, y: float, size: float) -> None:
        self._draw_glyphs(run, x, y, size * run.style.scale)
        end, middle = x + run.width * size, y + size * 0.28
        if run.style.struck:
            self._stroke([(x, middle), (end, middle)], run.style.ink)
        if run.style.link:
            self._add_link(run.style.link, [x, y - size * 0.25, end, y + size * 0.9])

    def _add_link(self, address: str, corners: list[float]) -> None:
        link = pydyf.Dictionary({"Subtype": "/Link", "Border": "[0 0 0]"})
        link["Rect"] = pydyf.Array(corners)
        if address.startswith("#"):
            self._links_to_headings.append((link, address[1:]))
        else:
            link["A"] = self._action_for(address).reference
        self._links.append(link)

    def _action_for(self, address: str) -> pydyf.Dictionary:
        """One for each address, or a long one would be stored again for each of its lines."""
        if address not in self._actions:
            self._actions[address] = pydyf.Dictionary({"S": "/URI", "URI": pydyf.String(address)})
            self._pdf.add_object(self._actions[address])
        return self._actions[address]

    def _draw_glyphs(self, run: Run, x: float, y: float, size: float) -> None:
        content = self._content
        name = self._font_names.setdefault(run.face, f"F{len(self._font_names)}")
        content.set_color_rgb(*_shares(run.style.ink))
        content.begin_text()
        content.set_font_size(name, size)
        content.move_text_to(x, y)
        glyphs = run.face.glyphs(run.text, is_right_to_left=run.level % 2 == 1)
        for up, level_glyphs in groupby(glyphs, lambda glyph: glyph.up):
            content.set_text_rise(up * size / 1000)
            content.show_text(f"<{''.join(map(_placed, level_glyphs))}>".replace("<>", ""))
        content.end_text()


def _placed(glyph: Glyph) -> str:
    """A glyph's code, between two steps to the left if shaping has moved it."""
    if not glyph.right and glyph.width == glyph.advance:
        return glyph.code
    back = glyph.right + glyph.width - glyph.advance
    return f"> {-glyph.right:.1f} <{glyph.code}> {back:.1f} <"


def _shares(colour: str) -> list[float]:
    """The red, green and blue of `#rrggbb`, each from 0 to 1."""
    return [round(byte / 255, 3) for byte in bytes.fromhex(colour[1:])]


def _footer(fonts: Fonts, page: Page, title: str, number: str) -> list[Text]:
    width, style = page.size[0] - 2 * MARGIN, Style(ink=FAINT_INK)
    room = (width - _PAGE_NUMBER_ROOM) / _FOOTER_SIZE
    left, right = (Passage(fonts, [(text, style)]).lines(room)[0] for text in (title, number))
    right_start = width - width_of(right, _FOOTER_SIZE)
    return [Text(0, 0, _FOOTER_SIZE, left), Text(right_start, 0, _FOOTER_SIZE, right)]


def _notices(missing: list[str]) -> tuple[str, ...]:
    if not missing:
        return ()
    named = ", ".join(map(_named, missing[:_MOST_NAMED]))
    more = " and more" if len(missing) > _MOST_NAMED else ""
    return (
        f"No font here that a PDF can embed has {count(len(missing), 'character')} of the text: "
        f"{named}{more}. The PDF shows a plainer sign, or a red name or number, in the place of "
        "each. Install a font that has them (for emoji, Noto Color Emoji), or end meta.filename "
        "in .html.",
    )


def _named(character: str) -> str:
    number = f"U+{ord(character):04X}"
    return number if unicodedata.category(character)[0] == "C" else f"{character} ({number})"
