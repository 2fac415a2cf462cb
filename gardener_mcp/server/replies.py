"""Replies for a model: compact, within the size limit, with stored text inside a frame."""

from collections.abc import Iterable, Sequence

from gardener_mcp import describe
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

NOTICE_CHARS = 1_500
_CLOSING_CHARS = 400
_ROOM = limits.REPLY_CHARS - FRAME_CHARS - _CLOSING_CHARS
_HEADER_LINE_CHARS = 1_300
_ALL_NEIGHBOURS_CHARS = 4_000
_NEIGHBOUR_CHARS = 900
_TURN_LABEL_CHARS = 120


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


def hit_block(entry: Entry, text: str) -> str:
    """A hit's heading and its text, which is indented so that it cannot pass for a heading."""
    return lines(f"{entry.name} | {describe.origin(entry)}", text and f"  {text}")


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
    neighbours = len(before) + len(after)
    share = min(_ALL_NEIGHBOURS_CHARS // max(neighbours, 1), _NEIGHBOUR_CHARS)

    def turn_line(turn: Entry) -> str:
        return detail.turn_line(turn, max(share - _TURN_LABEL_CHARS, 40))[:share]

    header = (line[:_HEADER_LINE_CHARS] for line in detail.header_lines(context, entry))
    head = lines(*header, *map(turn_line, before), "--- this turn" if neighbours else "---")
    tail = lines("--- then", *map(turn_line, after)) if after else ""
    page = text[offset : offset + _ROOM - len(head) - len(tail)]
    end = offset + len(page)
    rest = f"Characters {offset:,}-{end:,} of {len(text):,}. Get it with offset={end} for the rest."
    return lines(frame(lines(head, page, tail)), rest if end < len(text) else None)


def sendable(text: str) -> str:
    """Mask a reply, cut it to the limit, and mend lone surrogates, which would end the server."""
    return mask(well_formed(text)).text[: limits.REPLY_CHARS]
