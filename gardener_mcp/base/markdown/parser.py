"""The parser, for any renderer. Its tokens hold all that was typed, and none of them is HTML.

People and agents type paths, globs, sums and diffs without backticks, and CommonMark would take
parts of those for marks. A renderer must show a list item's `data-marker` if it has one.
"""

import re

from markdown_it import MarkdownIt

from gardener_mcp.base.markdown import blocks, documents, inline, tables

_SAFE_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)


class _Parser(MarkdownIt):
    has_anchors = False

    def validateLink(self, url: str) -> bool:
        """Allow web and mail links. Any other stays text, so its target can still be read."""
        return _SAFE_LINK.match(url) is not None or (self.has_anchors and url.startswith("#"))

    def normalizeLinkText(self, link: str) -> str:
        """Show an address as it was typed, with its percent signs."""
        return link


def new_parser(*, keep_line_breaks: bool = False, as_document: bool = False) -> MarkdownIt:
    """A parser to which the caller may add rules of its own.

    `as_document` also reads `_italics_`, escapes, entities, `<br>`, footnotes, bare addresses,
    links to a `#heading`, and lists numbered `1. 1. 1.`.
    """
    options = {"html": False, "breaks": keep_line_breaks, "maxNesting": blocks.DEEPEST}
    parser = _Parser("commonmark", options)
    parser.has_anchors = as_document
    # A link's definition would vanish from the page, and `&amp;` would become `&`.
    parser.disable(["reference", "entity"])
    parser.use(blocks.plugin).use(tables.plugin).use(inline.plugin)
    return parser.use(documents.plugin) if as_document else parser
