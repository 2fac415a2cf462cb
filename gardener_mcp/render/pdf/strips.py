"""Strips: the slices of a document between which a page may end. All measures are in points."""

from dataclasses import dataclass, field
from typing import NamedTuple

from gardener_mcp.render.pdf.lines import Line

SHORT_SIDE, LONG_SIDE = 595.28, 841.89
"""Of an A4 sheet."""
MARGIN = 60
TEXT_WIDTH = SHORT_SIDE - 2 * MARGIN
TURNED_WIDTH = LONG_SIDE - 2 * MARGIN
LEADING = 1.42
"""A line's height, as a multiple of its font size."""
SHADE, RULE = "#f1f3f5", "#c9ced4"
_BASELINE = 1.05


class Text(NamedTuple):
    """As for all marks, `x` counts from the left margin, and `y` down from the strip's top."""

    x: float
    y: float
    size: float
    line: Line


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    colour: str


class Stroke(NamedTuple):
    points: list[tuple[float, float]]
    colour: str


class Heading(NamedTuple):
    level: int
    words: str
    id: str


@dataclass(slots=True)
class Strip:
    height: float
    marks: list[Text | Box | Stroke] = field(default_factory=list)
    is_gap: bool = False
    """It is left out at a page's top."""
    stays_with_next: bool = False
    is_wide: bool = False
    """It needs a page that is turned on its side."""
    header: "Strip | None" = None
    """What is repeated above it if it begins a page."""
    heading: Heading | None = None


def gap(height: float) -> Strip:
    return Strip(height, is_gap=True, stays_with_next=True)


def text_at(x: float, top: float, size: float, line: Line) -> Text:
    return Text(x, top + size * _BASELINE, size, line)


def width_of(line: Line, size: float) -> float:
    return size * sum(run.width for run in line)


def keep_ends_together(strips: list[Strip], count: int = 2) -> list[Strip]:
    """See to it that a page's end parts no fewer than `count` strips from the others."""
    for strip in (*strips[:-1][: count - 1], *strips[-count:-1]):
        strip.stays_with_next = True
    return strips
