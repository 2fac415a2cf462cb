"""Replies for a model: compact, within the size limit, with stored text inside a frame."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from gardener_mcp.base import limits
from gardener_mcp.base.framing import FRAME_CHARS, frame
from gardener_mcp.context import Context
from gardener_mcp.describe import clip
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import well_formed
from gardener_mcp.policy.secrets import mask
from gardener_mcp.projects import label
from gardener_mcp.views import detail
from gardener_mcp.views.hits import Block, grouped

NOTICE_CHARS = 1_500
_CLOSING_CHARS = 400
_ROOM = limits.REPLY_CHARS - FRAME_CHARS - _CLOSING_CHARS
_HEADER_LINE_CHARS = 1_300
_NEIGHBOURS_RESERVE = 4_000
"""What a turn's neighbours may take even if the turn itself then needs a further page."""
_SHORTEST_NEIGHBOUR = 160
_DIVIDERS_CHARS = len("\n--- this command\n\n--- then")


def lines(*parts: str | None) -> str:
    """Join the parts that are not empty, one to a line."""
    return "\n".join(part for part in parts if part)


def notices(items: Iterable[str]) -> str:
    return clip(" ".join(items), NOTICE_CHARS)


def fitting(blocks: Sequence[str], reserved: int = 0) -> Sequence[str]:
    """As many whole blocks as fit beside a closing line and `reserved` other characters."""
    room = _ROOM - reserved
    for count, block in enumerate(blocks):
        room -= len(block) + 1
        if room < 0:
            return blocks[:count] if count else [block[:room]]  # A first block loses its excess.
    return blocks


def hits(blocks: Sequence[Block], reserved: int = 0) -> tuple[str, int]:
    """The frame with the best hits that fit beside `reserved` other characters, and how many."""
    room, headings, shown = _ROOM - reserved, set(), 0
    for heading, its_lines in blocks:
        room -= len(lines("" if heading in headings else heading, *its_lines)) + 1
        if room < 0 and shown:
            break
        headings.add(heading)
        shown += 1
    text = "\n".join(lines(heading, *its_lines) for heading, its_lines in grouped(blocks[:shown]))
    return frame(text[: _ROOM - reserved]), shown


def written(entry: Entry) -> str:
    """The acknowledgement of a write."""
    where = f"project {label(entry.project)}" if entry.project else "global"
    stored = f"Stored {entry.name} ({entry.type}, revision {entry.revision}, {where})."
    return lines(stored, notices(entry.notices))


def entry_page(
    context: Context, entry: Entry, offset: int, each_side: int, *, is_current: bool
) -> str:
    """As much of an entry as fits, from `offset`. A turn's first page has its neighbours too."""
    text = detail.body(context, entry, is_current=is_current)
    if offset and offset >= len(text):
        raise InvalidInputError(
            f"offset {offset} is past the end: the entry has {len(text):,} characters."
        )
    before, after = detail.neighbours(context, entry, each_side)
    if offset:
        before, after = [], []
    header = lines(*(line[:_HEADER_LINE_CHARS] for line in detail.header_lines(context, entry)))
    left_over = _ROOM - len(header) - len(text) - _DIVIDERS_CHARS
    earlier, later = _neighbour_lines(before, after, max(left_over, _NEIGHBOURS_RESERVE))
    this = f"--- this {entry.meta.get('kind', 'turn')}"
    head = lines(header, *earlier, this if earlier or later else "---")
    tail = lines("--- then", *later) if later else ""
    notice = notices(entry.notices)
    page = text[offset : offset + _ROOM - len(head) - len(tail) - len(notice)]
    end = offset + len(page)
    rest = f"Characters {offset:,}-{end:,} of {len(text):,}. Get it with offset={end} for the rest."
    return lines(frame(lines(head, page, tail)), rest if end < len(text) else None, notice)


def _neighbour_lines(
    before: list[Entry], after: list[Entry], room: int
) -> tuple[list[str], list[str]]:
    """A line for each turn before and after, cut only as far as `room` demands.

    A turn's allowance falls with the square of its distance, so the farthest are cut most.
    """
    whole = [detail.turn_line(turn, room) for turn in (*before, *after)]
    if not whole:
        return [], []
    distances = [*range(len(before), 0, -1), *range(1, len(after) + 1)]
    shortest = min(_SHORTEST_NEIGHBOUR, room // len(whole) - 1)

    def lengths(nearest: int) -> list[int]:
        """The length of each line, given the allowance of the nearest turns."""
        return [
            min(len(line), max(nearest // distance**2, shortest))
            for line, distance in zip(whole, distances, strict=True)
        ]

    allowances = range(room * max(distances) ** 2)
    too_much = bisect_right(allowances, room - len(whole), key=lambda most: sum(lengths(most)))
    cut = list(map(clip, whole, lengths(too_much - 1)))
    return cut[: len(before)], cut[len(before) :]


def sendable(text: str) -> str:
    """Mask a reply, cut it to the limit, and mend lone surrogates, which would end the server."""
    return mask(well_formed(text)).text[: limits.REPLY_CHARS]
