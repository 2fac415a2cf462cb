"""Strips are dealt out to pages."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from gardener_mcp.render.pdf.strips import LONG_SIDE, MARGIN, SHORT_SIDE, Strip

_TALLEST_GROUP = (SHORT_SIDE - 2 * MARGIN) / 2
"""Strips that want to stay together are parted all the same if they are taller."""


@dataclass
class Page:
    strips: list[Strip] = field(default_factory=list)
    filled: float = 0
    is_turned: bool = False

    @property
    def size(self) -> tuple[float, float]:
        return (LONG_SIDE, SHORT_SIDE) if self.is_turned else (SHORT_SIDE, LONG_SIDE)

    def takes(self, group: list[Strip]) -> bool:
        is_turned = self.is_turned or any(strip.is_wide for strip in group)
        room = (SHORT_SIDE if is_turned else LONG_SIDE) - 2 * MARGIN
        return self.filled + sum(strip.height for strip in group) <= room

    def add(self, strip: Strip) -> None:
        if not self.strips and strip.is_gap:
            return
        added = [strip.header, strip] if strip.header and not self.strips else [strip]
        self.strips += added
        self.filled += sum(each.height for each in added)
        self.is_turned |= strip.is_wide


def pages_of(strips: Iterable[Strip]) -> list[Page]:
    pages = [Page()]
    for group in _groups(strips):
        if pages[-1].strips and not pages[-1].takes(group):
            pages.append(Page())
        for strip in group:
            pages[-1].add(strip)
    return [page for page in pages if page.strips]


def _groups(strips: Iterable[Strip]) -> Iterator[list[Strip]]:
    """The runs of strips within which no page should end."""
    group: list[Strip] = []
    height = 0.0
    for strip in strips:
        group.append(strip)
        height += strip.height
        if not strip.stays_with_next or height > _TALLEST_GROUP:
            yield group
            group, height = [], 0
    yield group
