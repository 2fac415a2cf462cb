"""Styled text, measured in the fonts that have its characters, and broken into lines."""

import re
import unicodedata
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from apsw.unicode import line_break_iter
from markdown_it.token import Token

from gardener_mcp.render.pdf import directions
from gardener_mcp.render.pdf.faces import Face, StandardFace
from gardener_mcp.render.pdf.fonts import AS_EMOJI, Fonts

INK, FAINT_INK, _LINK_INK, _MISSING_INK = "#1c1e21", "#5c636b", "#1a56a8", "#b3261e"
_CODE_SCALE = 0.9
_SHAPELESS = re.compile("[\xad\u200b\u200e\u200f\u2060-\u2064\ufe00-\ufe0e\ufeff]")
"""Hints for breaking, direction and colour, which have no shape of their own."""
_JOINERS = "\u200c\u200d"
"""These have none either, but change the shapes of their neighbours."""
_PLAINER = str.maketrans({"\t": " ", "\u2028": "\n", "\u2029": "\n"})
_GOOD_INK = "#1a7f37"
_STAND_INS = {
    "✅": ("✔", _GOOD_INK),
    "❌": ("✘", _MISSING_INK),
    "❓": ("?", _MISSING_INK),
    "❗": ("!", _MISSING_INK),
    "⭐": ("★", INK),
}
"""For emoji that carry a report's verdicts: a plain sign that says the same, and its ink."""
_SHAPED_AT_ONCE = 10_000
_ROUNDING = 0.01


class Style(NamedTuple):
    bold: bool = False
    italic: bool = False
    code: bool = False
    struck: bool = False
    link: str = ""
    ink: str = INK

    @property
    def scale(self) -> float:
        return _CODE_SCALE if self.code else 1


class Run(NamedTuple):
    """A part of a line in one face, style and direction."""

    text: str
    face: Face
    style: Style
    level: int
    """Odd for right to left; see `directions`."""
    width: float = 0
    """At a font size of 1."""


Line = list[Run]
Span = tuple[str, Style]


def drawable(text: str) -> str:
    """The text as it is drawn: accents joined to their letters, and nothing that has no shape."""
    return unicodedata.normalize("NFC", _SHAPELESS.sub("", text)).translate(_PLAINER)


def spans_of(inline: Token, style: Style) -> Iterator[Span]:
    styles = [style]
    for token in inline.children or []:
        style = styles[-1]
        if token.nesting == -1:
            styles.pop()
        elif "href" in token.attrs:
            styles.append(style._replace(link=str(token.attrs["href"]), ink=_LINK_INK))
        elif token.nesting == 1:
            bold, italic = style.bold or token.tag == "strong", style.italic or token.tag == "em"
            struck = style.struck or token.tag == "s"
            styles.append(style._replace(bold=bold, italic=italic, struck=struck))
        elif token.type == "code_inline":
            yield token.content, style._replace(code=True)
        else:
            yield {"softbreak": " ", "hardbreak": "\n"}.get(token.type, token.content), style


class Passage:
    """A paragraph, a cell or a line of code. Its measures are for a font size of 1."""

    def __init__(self, fonts: Fonts, spans: Iterable[Span]) -> None:
        spans = [(drawable(text), style) for text, style in spans]
        typed = "".join(text for text, _ in spans)
        self.is_right_to_left = directions.is_right_to_left(typed)
        levels = iter(directions.levels_of(typed))
        self._runs = [run for text, style in spans for run in _runs(fonts, text, style, levels)]
        self._text = "".join(run.text for run in self._runs)
        self._run_starts = [0, *accumulate(len(run.text) for run in self._runs)]
        widths = (width for run in self._runs for width in _widths(run))
        self._edges = array("d", accumulate(widths, initial=0))
        """How far from the start each character begins, if all stood in one line."""
        self._breaks = [0, *accumulate(map(len, line_break_iter(self._text)))]

    def longest_word(self) -> float:
        return max((self._width(*word) for word in pairwise(self._breaks)), default=0)

    def longest_line(self) -> float:
        return max((self._width(*line) for line in self._typed_lines()), default=0)

    def lines(self, width: float, later_width: float | None = None) -> list[Line]:
        """At least one line. A word is cut only if it is wider than a whole line."""
        lines = []
        for start, stop in self._typed_lines():
            while True:
                end = self._end_of_line(start, stop, width)
                lines.append(self._slice(start, self._without_spaces(start, end)))
                start, width = end, later_width or width
                if start >= stop:
                    break
        return lines

    def _typed_lines(self) -> Iterator[tuple[int, int]]:
        start = 0
        for line in self._text.split("\n"):
            yield start, start + len(line)
            start += len(line) + 1

    def _end_of_line(self, start: int, stop: int, width: float) -> int:
        end = bisect_right(self._edges, self._edges[start] + width + _ROUNDING) - 1
        while end < stop and self._text[end] == " ":
            end += 1
        if end >= stop:
            return stop
        place = bisect_right(self._breaks, end)
        last_break, next_break = self._breaks[place - 1 : place + 1]
        is_cut_anyway = self._edges[next_break - 1] - self._edges[last_break] > 2 * width
        return last_break if last_break > start and not is_cut_anyway else max(end, start + 1)

    def _without_spaces(self, start: int, end: int) -> int:
        return start + len(self._text[start:end].rstrip(" \n"))

    def _width(self, start: int, end: int) -> float:
        return self._edges[self._without_spaces(start, end)] - self._edges[start]

    def _slice(self, start: int, end: int) -> Line:
        line = []
        while start < end:
            place = bisect_right(self._run_starts, start) - 1
            run, stop = self._runs[place], min(end, self._run_starts[place + 1])
            width = self._edges[stop] - self._edges[start]
            line.append(run._replace(text=self._text[start:stop], width=width))
            start = stop
        return [line[place] for place in directions.visual_order([run.level for run in line])]


def _runs(fonts: Fonts, text: str, style: Style, levels: Iterator[int]) -> Iterator[Run]:
    """Cut a text where its face or direction changes. It takes a level for each character."""
    wished = fonts.face(bold=style.bold, italic=style.italic, code=style.code)
    emoji = fonts.emoji_in(text)

    def choices() -> Iterator[tuple[str, Face | None, int]]:
        face: Face | None = wished
        for place, (character, level) in enumerate(zip(text, levels, strict=False)):
            if place in emoji:
                yield character, emoji[place], level
                face = None
                continue
            if character == AS_EMOJI:
                continue
            if character in _JOINERS:
                if face is None or isinstance(face, StandardFace):
                    continue
            elif character in wished.characters or character == "\n":
                face = wished
            elif character.isspace():  # A font may lack a thin or a wide space.
                character, face = "\xa0", wished
            else:
                face = fonts.fallback(character)
            yield character, face, level

    for (face, level), chosen in groupby(choices(), lambda choice: choice[1:]):
        part = "".join(character for character, _, _ in chosen)
        if face:
            yield Run(part, face, style, level)
        else:
            yield from _in_place_of(part, fonts, style, level + level % 2)


def _in_place_of(missing: str, fonts: Fonts, style: Style, level: int) -> Iterator[Run]:
    """What stands for characters that no font has: a plain sign if there is one, or a red mark."""
    wished = fonts.face(bold=style.bold, italic=style.italic, code=style.code)
    for stand_in, characters in groupby(missing, _STAND_INS.get):
        if stand_in and (face := fonts.face_of_sign(stand_in[0])):
            sign, ink = stand_in
            yield Run("".join(sign for _ in characters), face, style._replace(ink=ink), level)
        else:
            marks = "".join(map(_mark_for, characters))
            yield Run(marks, wished, style._replace(ink=_MISSING_INK), level)


def _widths(run: Run) -> list[float]:
    """The width of each character. Of those that melt into one shape, the first has it all."""
    widths, scale = [0.0] * len(run.text), run.style.scale / 1000
    for start in range(0, len(run.text), _SHAPED_AT_ONCE):
        part = run.text[start : start + _SHAPED_AT_ONCE].replace("\n", " ")
        for glyph in run.face.glyphs(part, is_right_to_left=run.level % 2 == 1):
            widths[start + glyph.source] += glyph.advance * scale
    return widths


def _mark_for(character: str) -> str:
    """A symbol's name, or else the character's number."""
    is_symbol = unicodedata.category(character) == "So"
    return f"[{unicodedata.name(character).lower() if is_symbol else f'U+{ord(character):04X}'}]"
