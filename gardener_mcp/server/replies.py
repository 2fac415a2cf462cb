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

_CLOSING_CHARS = 400
_NEIGHBOUR_CHARS = 4_000


def lines(*parts: str | None) -> str:
    return "\n".join(part for part in parts if part)


def notices(items: Iterable[str]) -> str:
    return clip(" ".join(items), 1_500)


def fitting(blocks: Sequence[str], beside: str = "") -> Sequence[str]:
    """As many whole blocks as fit in a reply with this other text and a closing line."""
    room = limits.REPLY_CHARS - FRAME_CHARS - _CLOSING_CHARS - len(beside)
    for count, block in enumerate(blocks):
        room -= len(block) + 1
        if room < 0:
            return blocks[:count] or [block[:room]]
    return blocks


def hit_block(entry: Entry, text: str) -> str:
    """Stored text is one indented line, so it cannot pass for another hit's heading."""
    return lines(f"{entry.name} | {describe.origin(entry)}", text and f"  {text}")


def written(entry: Entry) -> str:
    """The acknowledgement of a write."""
    where = f"project {label(entry.project)}" if entry.project else "global"
    stored = f"Stored {entry.name} ({entry.type}, revision {entry.revision}, {where})."
    return lines(stored, notices(entry.notices))


def entry_page(
    context: Context, entry: Entry, offset: int, each_side: int, *, is_current: bool
) -> str:
    text = detail.body(context, entry, is_current=is_current)
    if offset and offset >= len(text):
        raise InvalidInputError(
            f"offset {offset} is past the end: the entry has {len(text):,} characters."
        )
    before, after = detail.neighbours(context, entry, each_side)
    if offset:
        before, after = [], []
    share = min(_NEIGHBOUR_CHARS // max(len(before) + len(after), 1), 900)
    head = lines(
        *(line[:1_300] for line in detail.header_lines(context, entry)),
        *(detail.turn_line(turn, max(share - 120, 40))[:share] for turn in before),
        "--- this turn" if before or after else "---",
    )
    tail = lines(
        "--- then" if after else None,
        *(detail.turn_line(turn, max(share - 120, 40))[:share] for turn in after),
    )
    room = limits.REPLY_CHARS - FRAME_CHARS - _CLOSING_CHARS - len(head) - len(tail)
    page = text[offset : offset + room]
    end = offset + len(page)
    rest = f"Characters {offset:,}-{end:,} of {len(text):,}. Get it with offset={end} for the rest."
    return lines(frame(lines(head, page, tail)), rest if end < len(text) else None)


def sendable(text: str) -> str:
    """The last gate: a lone surrogate would end the stdio server, and a secret must not leave."""
    return mask(well_formed(text)).text[: limits.REPLY_CHARS]
