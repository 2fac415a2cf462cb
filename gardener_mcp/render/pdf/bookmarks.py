"""The headings as the tree that a PDF reader shows beside the pages."""

from collections.abc import Iterable
from typing import NamedTuple

import pydyf

from gardener_mcp.render.pdf.strips import Heading


class Bookmark(NamedTuple):
    heading: Heading
    destination: pydyf.Array


def add_bookmarks(pdf: pydyf.PDF, bookmarks: Iterable[Bookmark]) -> None:
    root = pydyf.Dictionary({"Type": "/Outlines"})
    pdf.add_object(root)
    pdf.catalog["Outlines"] = root.reference
    path = [(0, root)]  # From the root to the latest bookmark, each with its heading's level.
    for (level, words, _), destination in bookmarks:
        previous = None
        while path[-1][0] >= level:
            previous = path.pop()[1]
        parent = path[-1][1]
        item = pydyf.Dictionary({"Title": pydyf.String(words), "Parent": parent.reference})
        item["Dest"] = destination
        pdf.add_object(item)
        if previous:
            previous["Next"], item["Prev"] = item.reference, previous.reference
        parent.setdefault("First", item.reference)
        parent["Last"] = item.reference
        for _, ancestor in path:
            ancestor["Count"] = ancestor.get("Count", 0) + 1
        path.append((level, item))
