"""The headings as the tree that a PDF reader shows beside the pages."""

from collections.abc import Iterable
from typing import NamedTuple

import pydyf


class Bookmark(NamedTuple):
    level: int
    words: str
    page: bytes
    """The reference to its page."""
    top: float


def add_bookmarks(pdf: pydyf.PDF, bookmarks: Iterable[Bookmark]) -> None:
    root = pydyf.Dictionary({"Type": "/Outlines"})
    pdf.add_object(root)
    pdf.catalog["Outlines"] = root.reference
    path = [(0, root)]  # From the root to the latest bookmark, each with its heading's level.
    for level, words, page, top in bookmarks:
        previous = None
        while path[-1][0] >= level:
            previous = path.pop()[1]
        parent = path[-1][1]
        item = pydyf.Dictionary({"Title": pydyf.String(words), "Parent": parent.reference})
        item["Dest"] = pydyf.Array([page, "/XYZ", "null", top, "null"])
        pdf.add_object(item)
        if previous:
            previous["Next"], item["Prev"] = item.reference, previous.reference
        parent.setdefault("First", item.reference)
        parent["Last"] = item.reference
        for _, ancestor in path:
            ancestor["Count"] = ancestor.get("Count", 0) + 1
        path.append((level, item))
