"""A document as one HTML file, which runs nothing and loads nothing."""

import html
import re
from importlib import resources
from itertools import pairwise

from markdown_it import MarkdownIt

from gardener_mcp.render.document import Document, Rendered, words_of

_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
    "form-action 'none'"
)
_OPENING = f"""<!doctype html>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
"""
_LONGEST_UNWRAPPED_CELL = 16
"""Enough for a date or an amount."""

_WHOLE_PAGE = re.compile(
    r"\s*+(?:<!--.*?-->\s*+|<\?xml[^>]*>\s*+)?<(?:!doctype\s+html|html)\b", re.I | re.S
)
_PASSIVE_TAG = re.compile(
    r"""<!doctype\ html> | </?
    (?: html|head|body|title|meta|style|main|header|footer|nav|section|article|aside|div|span|p|a
      | h[1-6]|[uod]l|li|d[td]|table|caption|thead|tbody|tfoot|t[rhd]|pre|code|blockquote|[bh]r
      | b|i|u|s|em|strong|small|sub|sup|mark|details|summary )
    (?: \s+ (?: class|id|lang|dir|title|style|align|colspan|rowspan|charset|content
              | name(?=="viewport") | href(?==["'](?:https?://|mailto:|\#)) )
        = (?: "[^"<>&]*" | '[^'<>&]*' ) )*+
    \s*/?>""",
    re.I | re.A | re.VERBOSE,
)
_LOADING_STYLE = re.compile(r"url\(|src\(|image\(|image-set|@import|\\|\x1b", re.I)
"""What lets a style load something, and the escapes of CSS and of encodings that could hide it."""
# A content policy does not stop these from redirecting, or from opening a connection in advance.
_BEYOND_POLICY = re.compile(r"<(?=(?:meta|link|i?frame)[\s/>])", re.I)


def html_of(document: Document) -> Rendered:
    for token, following in pairwise(document.tokens):
        if token.type == "td_open" and len(words_of(following)) <= _LONGEST_UNWRAPPED_CELL:
            token.attrSet("class", "short")
        if token.level == 0 and token.nesting == 1:
            token.attrSet("dir", "auto")
    writer = MarkdownIt()
    writer.add_render_rule("table_open", lambda *_: '<div class="table"><table dir="auto">\n')
    writer.add_render_rule("table_close", lambda *_: "</table></div>\n")
    body = writer.renderer.render(document.tokens, writer.options, {})
    style = resources.files(__package__).joinpath("webpage.css").read_text(encoding="utf-8")
    head = f"{_OPENING}<title>{html.escape(document.title)}</title>\n<style>\n{style}</style>\n"
    return Rendered(f"{head}<main>\n{body}</main>\n".encode())


def ready_page(text: str) -> Rendered | None:
    """The file for a text that already is HTML. None if it is to be read as Markdown."""
    source = text.removeprefix("\ufeff").strip()
    is_whole = _WHOLE_PAGE.match(source)
    is_html = is_whole or (source.startswith("<") and source.endswith(">"))
    if is_html and _is_passive(source):
        return Rendered(text.encode())
    if not is_whole:
        return None
    notice = (
        "The text is a web page already. It was written under a content policy, so it runs no "
        "script and loads no file or address. For its exact source, end meta.filename in .txt."
    )
    # Each becomes an attribute of an element that has no content and does nothing.
    return Rendered((_OPENING + _BEYOND_POLICY.sub("<basefont ", source)).encode(), (notice,))


def _is_passive(source: str) -> bool:
    """Whether HTML is surely nothing but text, structure, styles and ordinary links."""
    return "<" not in _PASSIVE_TAG.sub("", source) and not _LOADING_STYLE.search(source)
