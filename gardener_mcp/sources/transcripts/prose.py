"""Get what was said out of a message's content."""

import re
from collections.abc import Iterable

# Each tag that is never closed costs a search to the end of the text.
MAX_UNCLOSED = 16


def text_parts(content: object, types: tuple[str | None, ...] = ("text",)) -> list[str]:
    """The texts of content that is a string, or a list of strings and typed blocks."""
    if isinstance(content, str):
        return [content]
    parts = []
    for block in content if isinstance(content, list) else (content,):
        if isinstance(block, dict):
            is_prose = block.get("type") in types and not block.get("thought")
            block = block.get("text") if is_prose else None
        if isinstance(block, str):
            parts.append(block)
    return parts


def is_known_content(content: object) -> bool:
    """Whether content is a string, or parts whose texts, if any, are where `text_parts` looks."""
    if not isinstance(content, list):
        return isinstance(content, str)
    texts = (part for part in content if isinstance(part, dict) and part.get("type") == "text")
    return all("text" in part for part in texts)


def joined(parts: Iterable[str]) -> str:
    """Join the parts that are not blank as paragraphs."""
    return "\n\n".join(filter(None, map(str.strip, parts)))


def inside(text: str, tag: str) -> str | None:
    """What the outermost such element holds. One that was cut off runs to the end."""
    _, opened, rest = text.partition(f"<{tag}>")
    return rest.rsplit(f"</{tag}>", 1)[0].strip() if opened else None


class Injections:
    """Finds the elements with these tags, which an agent adds around a prompt."""

    def __init__(self, *tags: str) -> None:
        self._opening = re.compile(rf"<({'|'.join(tags)})(?: [^<>\n]*)?>")

    def strip(self, text: str) -> str:
        """Remove the elements that begin or end a line. One within a sentence is a quotation."""
        if "<" not in text:
            return text.strip()
        kept = []
        kept_from = search_from = 0
        unclosed: set[str] = set()
        while len(unclosed) < MAX_UNCLOSED:
            match = self._opening.search(text, search_from)
            if not match:
                break
            gap = text[search_from : match.start()].rstrip(" \t")
            begins_line = gap.endswith("\n") if gap else search_from == kept_from
            search_from = match.end()
            closing = f"</{match[1]}>"
            end = -1 if closing in unclosed else text.find(closing, search_from)
            if end < 0:
                unclosed.add(closing)
                continue
            end += len(closing)
            search_from = end
            ends_line = text[end : end + 1] in ("", "\r", "\n")
            if begins_line or ends_line:
                kept.append(text[kept_from : match.start()])
                kept_from = end
        return ("".join(kept) + text[kept_from:]).strip()
