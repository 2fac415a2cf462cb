"""What is rendered: a title and Markdown's tokens, which come from a text or from a table."""

import functools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from gardener_mcp.base import limits
from gardener_mcp.base.markdown.parser import new_parser
from gardener_mcp.describe import clip, escape_controls
from gardener_mcp.errors import InvalidInputError

_FRONT_MATTER = re.compile(r"---\n([\w-]+:.*\n(?:(?:[\w-]+:|[ -] ).*\n)*)---(?:\n|$)")
_BOXES = {"[ ] ": "open", "[x] ": "done", "[X] ": "done"}
_UNRENDERED = re.compile(r"</[a-z][a-z0-9]{0,9}>|<img\b|!\[[^\]]{0,200}\]\(")
_TITLE_CHARS = 200
_MOST_TOKENS_OF_A_LINE = 7


class Document(NamedTuple):
    title: str
    tokens: list[Token]
    """Without images. A task's list item has `data-task`, which is `open` or `done`.

    A link's `href` is a web or mail address, or `#` and a heading's `id`, or is missing.
    """


class Rendered(NamedTuple):
    data: bytes
    notices: tuple[str, ...] = ()


def from_markdown(text: str, title: str) -> Document:
    """A text as a document. It gets `title` as its heading, unless it begins with one."""
    _check_size(len(text), text.count("\n"))
    text, tokens = _visible(text).removeprefix("\ufeff"), []
    if front_matter := _FRONT_MATTER.match(text):
        tokens.append(Token("code_block", "code", 0, content=front_matter[1], block=True))
        text = text[front_matter.end() :]
    body = _parser().parse(text)
    _check_size(0, sum(token.type == "inline" for token in body))
    for place, token in enumerate(body):
        if token.children:
            token.children = list(_without_images(token.children))
            if place > 1 and body[place - 2].type == "list_item_open":
                _take_box(body[place - 2], token.children[0])
    if body and body[0].tag == "h1":
        heading, body = body[:3], body[3:]
    else:
        heading = _block("heading", "h1", title)
    tokens = [*heading, *tokens, *body]
    _link_headings(tokens)
    return Document(words_of(heading[1]), tokens)


def from_table(
    title: str, notes: Sequence[str], rows: Sequence[Sequence[str]], is_number: Sequence[bool]
) -> Document:
    """Lines of notes above a table, whose first row is its header. No text is read as Markdown."""
    texts = [*notes, *(cell for row in rows for cell in row)]
    _check_size(sum(map(len, texts)), sum(text.count("\n") + 1 for text in texts))

    def row_tokens(row: Sequence[str], tag: str) -> list[Token]:
        cells = []
        for text, is_right in zip(row, is_number, strict=True):
            cell = _block(tag, tag, text)
            if is_right:
                cell[0].attrSet("style", "text-align:right")
            cells += cell
        return _within("tr", "tr", cells)

    head = _within("thead", "thead", row_tokens(rows[0], "th"))
    body = _within("tbody", "tbody", [token for row in rows[1:] for token in row_tokens(row, "td")])
    heading = _block("heading", "h1", title)
    table = _within("table", "table", head + body)
    return Document(
        words_of(heading[1]), [*heading, *_block("paragraph", "p", "\n".join(notes)), *table]
    )


def notices_on(document: Document) -> tuple[str, ...]:
    """What is shown as typed though it was likely meant otherwise. An agent cannot see the page."""
    parts = (part for token in document.tokens for part in token.children or [])
    texts = (part.content for part in parts if part.type == "text")
    typed = next(filter(None, map(_UNRENDERED.search, texts)), None)
    if not typed:
        return ()
    example = "![…](…)" if typed[0].startswith("!") else typed[0]
    return (
        f"HTML tags and images from files, such as {example}, are shown as typed. Write Markdown "
        "in their place, or for the exact text, end meta.filename in .txt.",
    )


def words_of(inline: Token) -> str:
    """A heading or a cell as one short line without styles."""
    words = (" " if "break" in child.type else child.content for child in inline.children or [])
    return clip("".join(words), _TITLE_CHARS)


@functools.cache
def _parser() -> MarkdownIt:
    parser = new_parser(as_document=True)
    parser.block.ruler.before("table", "check_size", _check_size_so_far, {"alt": ["blockquote"]})
    return parser


def _check_size_so_far(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Stop early: this is asked before each block, and before each row of a table."""
    _check_size(0, len(state.tokens) // _MOST_TOKENS_OF_A_LINE)
    return False


def _check_size(characters: int, lines_and_cells: int) -> None:
    if characters > limits.RENDERED_CHARS or lines_and_cells > limits.RENDERED_LINES:
        raise InvalidInputError(
            f"This is too large for a PDF or HTML file, which takes {limits.RENDERED_CHARS:,} "
            f"characters and {limits.RENDERED_LINES:,} lines and table cells. Split it, or give it "
            "a meta.filename that ends in .md (for a shelf, in .xlsx or .csv)."
        )


def _visible(text: str) -> str:
    return escape_controls(text.replace("\r\n", "\n"))


def _block(kind: str, tag: str, text: str) -> list[Token]:
    children = []
    for line in _visible(text).split("\n"):
        children += [Token("hardbreak", "br", 0), Token("text", "", 0, content=line)]
    return _within(kind, tag, [Token("inline", "", 0, children=children[1:])])


def _within(kind: str, tag: str, tokens: list[Token]) -> list[Token]:
    opening = Token(f"{kind}_open", tag, 1, block=True)
    return [opening, *tokens, Token(f"{kind}_close", tag, -1, block=True)]


def _without_images(tokens: list[Token]) -> Iterator[Token]:
    """Put a link in each image's place, because loading it would tell its server of the reading."""
    is_in_link = False
    for token in tokens:
        if token.tag == "a":
            is_in_link = token.nesting == 1
        if token.type != "image":
            yield token
            continue
        address = token.attrs["src"]
        label = Token("text", "", 0, content=f"Image: {token.content or address}")
        link = [Token("link_open", "a", 1, {"href": address}), label, Token("link_close", "a", -1)]
        yield from [label] if is_in_link else link


def _link_headings(tokens: list[Token]) -> None:
    """Give each heading an id as GitHub does. A link to one that is not there becomes its words."""
    ids, repeats = set(), Counter[str]()
    for opening, inline in pairwise(tokens):
        if opening.type == "heading_open":
            slug = re.sub(r"[^\w -]", "", words_of(inline).lower()).replace(" ", "-")
            opening.attrSet("id", f"{slug}-{repeats[slug]}" if repeats[slug] else slug)
            repeats[slug] += 1
            ids.add(opening.attrs["id"])
    for child in (child for token in tokens for child in token.children or []):
        address = str(child.attrs.get("href", ""))
        if address.startswith("#"):
            target = unquote(address[1:]).lower()
            child.attrs = {"href": f"#{target}"} if target in ids else {}


def _take_box(item: Token, text: Token) -> None:
    """Move the `[ ]` or `[x]` from the start of a list item's text to the item."""
    if text.type == "text" and (state := _BOXES.get(text.content[:4])):
        item.attrSet("data-task", state)
        text.content = text.content[4:]
