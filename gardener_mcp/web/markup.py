"""Stored text as HTML in which it stays text: Markdown, code, excerpts and marked words."""

import functools
import html
import re
from collections import deque
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from gardener_mcp.describe import clip, escape_controls, is_in_conversation
from gardener_mcp.models import Hit
from gardener_mcp.policy.secrets import mask
from gardener_mcp.search.highlighting import highlight_spans
from gardener_mcp.web.labels import heading, split_heading

_SAFE_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_TAG = re.compile(r"(<[^>]*>)")
_CODE_SPAN = re.compile(r"`(?!\s)([^`]+)(?<!\s)`")
_BLOCK_MARKS = re.compile(r"^#{1,6} |(?<= )#{2,6} |```\w*|(?<=- )\[[ x]\] ")
_STRONG = re.compile(r"(?<![\w*/])\*\*(\w[^*]{0,200})\*\*(?![\w*])")
_MASK = "***REDACTED***"
# Lexers are regular expressions that odd text can stall, so only common ones see short blocks.
_LANGUAGES = re.compile(
    r"bash|sh|shell|console|c|cpp|css|diff|go|html|ini|java|javascript|js|json|python|py|rust|sql"
    r"|toml|typescript|ts|yaml"
)
_COLOURED_CHARS = 8_000
_DEEPEST = 20
_PREVIEW_CHARS = 5_000


def visible(text: str) -> str:
    """Spell out the characters that would hide or reorder text."""
    return escape_controls(text.replace("\r\n", "\n"))


def markdown(text: str, query: str = "", *, keep_line_breaks: bool = False) -> Markup:
    parser = _parser(keep_line_breaks)
    tokens = parser.parse(visible(text))
    if any(token.level >= _DEEPEST - 1 for token in tokens):  # The parser dropped what lies deeper.
        return plain(text, query)
    return _marked(parser.renderer.render(tokens, parser.options, {}), query)


def plain(text: str, query: str = "") -> Markup:
    # A browser drops the first line feed of a <pre>, so give it one to drop.
    return _marked(f'<pre class="plain">\n{escape(visible(text))}</pre>', query)


def excerpt(text: str, query: str = "", most: int = 320) -> Markup:
    """One line for a list, without the Markdown marks that only make sense in a block."""
    line = _BLOCK_MARKS.sub("", _STRONG.sub(r"\1", clip(text, most)))
    return _marked(message(line), query)


def preview(hit: Hit, query: str, most: int) -> Markup:
    """A hit's snippet, without the front matter and heading that its title already gives."""
    snippet = hit.snippet
    if is_in_conversation(hit):
        snippet = snippet.removeprefix(f"{hit.content}: ")
    if snippet.startswith(("---", "# ")):
        _, text = split_heading(hit, hit.content[:_PREVIEW_CHARS])
        opening = clip(text, len(snippet))
        shown_texts = (opening, heading(hit) or "")
        if not query or any(highlight_spans(shown, query) for shown in shown_texts):
            snippet = opening
    return excerpt(snippet, query, most)


def marked(text: str, query: str) -> Markup:
    """Plain text with the query's words marked."""
    return _marked(_escaped(text), query)


def message(text: str) -> Markup:
    """Plain text in which `backticks` mean code."""
    return Markup(_CODE_SPAN.sub(r"<code>\1</code>", _escaped(text)))


def _escaped(text: str) -> str:
    return str(escape(visible(mask(text).text)))


def _marked(source: str, query: str) -> Markup:
    """Mark a query's words in our own HTML, where every `<` opens a tag."""
    if not query:
        return Markup(source)
    pieces = _TAG.split(source)  # Text and tags alternate.
    texts = [html.unescape(piece) for piece in pieces[::2]]
    spans = deque(highlight_spans("".join(texts), query))
    offset = 0
    for number, text in enumerate(texts):
        parts, done = [], 0
        while text and spans:
            start, end = (max(position - offset, 0) for position in spans[0])
            if start >= len(text):
                break
            parts += [escape(text[done:start]), Markup("<mark>{}</mark>").format(text[start:end])]
            done = end
            if end > len(text):  # The word goes on after the next tag.
                break
            spans.popleft()
        pieces[2 * number] = "".join([*parts, escape(text[done:])])
        offset += len(text)
    return Markup("".join(pieces))


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Allow web and mail links. Any other stays text, so its target can still be read."""
        return _SAFE_LINK.match(url) is not None


@functools.cache
def _parser(breaks: bool) -> MarkdownIt:
    options = {"html": False, "breaks": breaks, "highlight": _coloured, "maxNesting": _DEEPEST}
    parser = _Parser("commonmark", options).enable(["table", "strikethrough"])
    # A link's definition would vanish from the page, and each use would copy its whole address.
    parser.disable("reference")
    parser.inline.ruler.before("emphasis", "mask", _keep_mask)
    parser.core.ruler.push("fit_page", _fit_page)
    parser.add_render_rule("image", _image_as_link)
    parser.add_render_rule("table_open", lambda *_: '<div class="scrolls" tabindex="0"><table>')
    parser.add_render_rule("table_close", lambda *_: "</table></div>\n")
    return parser


def _keep_mask(state: Any, silent: bool) -> bool:
    """Take a masked secret as plain text, so that its stars are no emphasis."""
    if not state.src.startswith(_MASK, state.pos, state.posMax):
        return False
    if not silent:
        state.pending += _MASK
    state.pos += len(_MASK)
    return True


def _fit_page(state: StateCore) -> None:
    """Put headings below the page's own, replace inline styles, and finish links and lists."""
    for position, token in enumerate(state.tokens):
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
        if alignment := token.attrs.pop("style", None):
            token.attrSet("class", str(alignment).replace("text-align:", "align-"))
        children = token.children or []
        if children and position > 1 and state.tokens[position - 2].type == "list_item_open":
            _tick_box(state.tokens[position - 2], children[0])
        for child in children:
            if child.type == "link_open":
                child.attrs |= {"rel": "noopener noreferrer", "title": child.attrs["href"]}
            elif child.type == "text":  # Entities such as &#x202e; are decoded by now.
                child.content = visible(child.content)


def _tick_box(item: Token, text: Token) -> None:
    """Show the `[ ]` or `[x]` at the start of a list item as a box."""
    for written, box in (("[ ] ", "☐ "), ("[x] ", "☑ "), ("[X] ", "☑ ")):
        if text.type == "text" and text.content.startswith(written):
            text.content = box + text.content.removeprefix(written)
            item.attrSet("class", "ticked")


def _image_as_link(renderer: Any, tokens: Sequence[Token], index: int, *_: object) -> str:
    """Render an image as a link, because loading it would tell its server of the reading."""
    image = tokens[index]
    link = Markup('<a class="image" href="{0}" title="{0}" rel="noopener noreferrer">{1}</a>')
    return str(link.format(image.attrs["src"], f"Image: {image.content or image.attrs['src']}"))


def _coloured(code: str, language: str, _: str) -> str:
    if not _LANGUAGES.fullmatch(language) or len(code) > _COLOURED_CHARS:
        return ""
    lexer = get_lexer_by_name(language, stripnl=False)
    return highlight(code, lexer, HtmlFormatter(nowrap=True, classprefix="code-"))
