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

from gardener_mcp.base.markdown.parser import new_parser
from gardener_mcp.describe import clip, escape_controls, is_in_conversation
from gardener_mcp.models import Hit
from gardener_mcp.policy.secrets import mask
from gardener_mcp.search.highlighting import highlight_spans
from gardener_mcp.web.labels import heading, split_heading

_TAG = re.compile(r"(<[^>]*>)")
_CODE_SPAN = re.compile(r"`(?!\s)([^`]+)(?<!\s)`")
_BLOCK_MARKS = re.compile(r"^#{1,6} |(?<= )#{2,6} |```\w*|(?<=- )\[[ x]\] ")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_LATIN_RUN = re.compile(r"(?:(?<!\S)[!-~]|[A-Za-z])(?:[ -~]*[!-~])?")
# Lexers are regular expressions that odd text can stall, so only common ones see short blocks.
_LANGUAGES = re.compile(
    r"bash|sh|shell|console|c|cpp|css|diff|go|html|ini|java|javascript|js|json|python|py|rust|sql"
    r"|toml|typescript|ts|yaml"
)
_COLOURED_CHARS = 8_000
_PREVIEW_CHARS = 5_000
_TABLE_OPEN = '<div class="scrolls" tabindex="0" dir="auto"><table>'


def visible(text: str) -> str:
    """Spell out the characters that would hide or reorder text."""
    return escape_controls(text.replace("\r\n", "\n"))


def markdown(text: str, query: str = "", *, keep_line_breaks: bool = False) -> Markup:
    return _marked(_parser(keep_line_breaks).render(visible(text)), query)


def plain(text: str, query: str = "") -> Markup:
    # A browser drops the first line feed of a <pre>, so give it one to drop.
    return _marked(f'<pre class="plain">\n{escape(visible(text))}</pre>', query)


def excerpt(text: str, query: str = "", most: int = 320) -> Markup:
    """One line for a list, without the Markdown marks that only make sense in a block."""
    line = _BLOCK_MARKS.sub("", visible(mask(clip(text, most)).text))
    return _marked(_line_parser().renderInline(line), query)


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


@functools.cache
def _parser(keep_line_breaks: bool) -> MarkdownIt:
    parser = _new_parser(keep_line_breaks)
    parser.options["highlight"] = _coloured
    parser.add_render_rule("image", _image_as_link)
    parser.add_render_rule("table_open", lambda *_: _TABLE_OPEN)
    parser.add_render_rule("table_close", lambda *_: "</table></div>\n")
    return parser


@functools.cache
def _line_parser() -> MarkdownIt:
    """For a line in a list, which is itself a link, and in which only a match may stand out."""
    parser = _new_parser(keep_line_breaks=False).disable(["link", "image", "autolink"])
    for rule in ("strong_open", "strong_close", "em_open", "em_close"):
        parser.add_render_rule(rule, lambda *_: "")
    return parser


def _new_parser(keep_line_breaks: bool) -> MarkdownIt:
    parser = new_parser(keep_line_breaks=keep_line_breaks)
    parser.core.ruler.push("fit_page", _fit_page)
    parser.core.ruler.push("set_directions", _set_directions)
    parser.add_render_rule("mixed_text", _mixed_text)
    return parser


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


def _set_directions(state: StateCore) -> None:
    """In a text with Arabic or Hebrew, each block has its own direction, and code has no say."""
    if not _RIGHT_TO_LEFT.search(state.src):
        return
    for token in state.tokens:
        if token.level == 0 and token.nesting == 1:
            token.attrSet("dir", "auto")
        first_letter = _first_letter(token.children or [])
        for child in token.children or []:
            if child.type == "code_inline":
                child.attrSet("dir", "ltr")
            elif child.type == "text" and _RIGHT_TO_LEFT.match(first_letter):
                child.type = "mixed_text"


def _first_letter(tokens: list[Token]) -> str:
    prose = "".join(token.content for token in tokens if token.type == "text")
    return next(filter(str.isalpha, prose), "")


def _mixed_text(renderer: Any, tokens: Sequence[Token], index: int, *_: object) -> str:
    """Keep code without backticks in one piece, or `--force` would read `force--`."""
    text, parts, done = tokens[index].content, [], 0
    for run in _LATIN_RUN.finditer(text):
        code = run[0].rstrip(".,:;!?")
        is_whole = all(code.count(left) == code.count(right) for left, right in ("()", "[]", "{}"))
        if is_whole and code.count('"') % 2 == 0 and any(map(str.isalpha, code)):
            parts += [text[done : run.start()], Markup('<bdi dir="ltr">{}</bdi>').format(code)]
            done = run.start() + len(code)
    return str(Markup().join([*parts, text[done:]]))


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
