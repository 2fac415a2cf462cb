"""An entry's text as a page shows it: in parts if it is long, rendered or as it is stored."""

import re
from bisect import bisect_right
from itertools import accumulate
from pathlib import PurePath
from typing import NamedTuple

from markupsafe import Markup

from gardener_mcp.describe import is_in_conversation
from gardener_mcp.models import MEMORY_TYPES, Entry
from gardener_mcp.search.highlighting import highlight_spans
from gardener_mcp.web import markup
from gardener_mcp.web.labels import is_verbatim, split_heading
from gardener_mcp.web.visit import Visit

PART_CHARS = 40_000
_FENCE = re.compile(r"^ {0,3}(?P<marks>`{3,40}|~{3,40})(?P<info>[^`\n]{0,80})$", re.MULTILINE)


class Body(NamedTuple):
    html: Markup
    is_plain: bool
    part: int
    parts: int
    matching_parts: list[int]


def body_of(visit: Visit, entry: Entry) -> Body:
    """The part that the address names, or else the first that holds most of the query's words."""
    view, query = visit.choice("view", ("text", "markdown")), visit.text("q")
    is_plain = view == "text" if view else not _is_markdown(entry)
    text = entry.content if is_plain else _below_title(entry)
    parts = split(text)
    matches = _matches_by_part(text, parts, query)
    best = max(matches, key=lambda part: len(matches[part]), default=1)
    number = visit.number("part", len(parts)) or best
    *earlier, part = parts[:number]
    if is_plain:
        html = markup.plain(part, query)
    else:
        html = rendered(entry, _open_fence("".join(earlier)) + part, query)
    return Body(html, is_plain, number, len(parts), list(matches))


def rendered(entry: Entry, text: str, query: str) -> Markup:
    is_chat = is_in_conversation(entry) or entry.type in (*MEMORY_TYPES, "task")
    return markup.markdown(text, query, keep_line_breaks=is_chat)


def split(text: str, most: int = PART_CHARS) -> list[str]:
    """Parts that add up to the text, cut at the best break in the second half of each."""
    parts, start = [], 0
    while len(text) - start > most:
        breaks = (text.rfind(gap, start + most // 2, start + most) for gap in ("\n\n", "\n", " "))
        end = next((at + 1 for at in breaks if at > 0), start + most)
        parts.append(text[start:end])
        start = end
    return [*parts, text[start:]]


def _matches_by_part(text: str, parts: list[str], query: str) -> dict[int, set[str]]:
    """The query's words in each part that has any, by the part's number."""
    if not query or len(parts) == 1:
        return {}
    matches: dict[int, set[str]] = {}
    ends = list(accumulate(map(len, parts)))
    for start, end in highlight_spans(text, query):
        matches.setdefault(bisect_right(ends, start) + 1, set()).add(text[start:end].casefold())
    return matches


def _open_fence(before: str) -> str:
    """The line that opened a code block which is still open after this text."""
    opening = None
    for fence in _FENCE.finditer(before):
        if opening is None:
            opening = fence
        elif fence["marks"].startswith(opening["marks"]) and not fence["info"].strip():
            opening = None
    return f"{opening[0]}\n" if opening else ""


def _is_markdown(entry: Entry) -> bool:
    """Whether to render the text as Markdown. That of a spreadsheet, PDF or program is not."""
    if is_in_conversation(entry):
        return not is_verbatim(entry)
    if entry.attachment:
        filename = entry.attachment.filename
    elif entry.type == "observed":
        origin = entry.meta.get("source_ref", {})
        filename = "" if "table" in origin else origin.get("path", "")
    else:
        return True
    return PurePath(filename).suffix.lower() in ("", ".md", ".markdown", ".mdc", ".mdx")


def _below_title(entry: Entry) -> str:
    """The text without a repeated title, and with its front matter as a code block."""
    front, text = split_heading(entry, entry.content)
    return f"````yaml\n{front}\n````\n{text}" if front else text
