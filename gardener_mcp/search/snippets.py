"""The line of an entry that shows why it was found."""

import re


def highlight_spans(text: str, query: str) -> list[tuple[int, int]]:
    words = "|".join(map(re.escape, re.findall(r"\w+", query)))
    return [found.span() for found in re.finditer(words, text, re.IGNORECASE)] if words else []


def snippet(text: str, query: str) -> str:
    start = max(0, next(iter(highlight_spans(text, query)), (0, 0))[0] - 60)
    return " ".join(text[start : start + 240].split())
