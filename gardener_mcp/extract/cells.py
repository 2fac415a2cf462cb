"""How a table row reads as text, whatever format it came from."""

from collections.abc import Iterable


def join_cells(cells: Iterable[str]) -> str:
    """Join cells into one line. Empty ones inside the row stay, so a value keeps its column."""
    texts = [" ".join(cell.split()) for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return " | ".join(texts)
