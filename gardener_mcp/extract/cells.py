"""How a table row reads as text, whatever format it came from."""

from collections.abc import Iterable


def join_cells(cells: Iterable[str]) -> str:
    """One line. Empty cells inside the row stay, so that a value keeps its column."""
    texts = [" ".join(cell.split()) for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return " | ".join(texts)
