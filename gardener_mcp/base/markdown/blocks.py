"""Quotes, headings, lists and code blocks that keep what was typed at the start of their lines."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote, heading, hr, lheading
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

DEEPEST = 20
"""The parser drops what is nested deeper."""
_QUOTE = re.compile(r">(\s|$)")
_HEADING = re.compile(r"#+\s+(\S.*)")
_SPACED_RULES = ("* * *", "- - -", "_ _ _")
_SHORTEST_UNDERLINE = 3


def plugin(parser: MarkdownIt) -> None:
    rules = parser.block.ruler
    rules.at("blockquote", _quote, {"alt": ["paragraph", "blockquote", "list"]})
    rules.at("hr", _rule, {"alt": ["paragraph", "blockquote", "list"]})
    rules.at("heading", _heading, {"alt": ["paragraph", "blockquote"]})
    rules.at("lheading", _underlined_heading)
    for step in (_keep_deep_text, _keep_list_markers, _label_code):
        parser.core.ruler.before("inline", step.__name__, step)


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()


def _quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A quote's mark has a space after it, unlike `>= 3.11` and `>>> 1 + 1`."""
    if not _QUOTE.match(_line(state, start)):
        return False
    after = start + 1
    while not silent and after < end and _QUOTE.match(_line(state, after)):
        after += 1
    return blockquote(state, start, after, silent)


def _rule(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The `* * * * *` of a crontab is no rule."""
    line = _line(state, start)
    may_be_one = " " not in line or (line in _SPACED_RULES and state.level == 0)
    return may_be_one and hr(state, start, end, silent)


def _heading(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A heading has words, and keeps a `#` at its end."""
    words = _HEADING.match(_line(state, start))
    if not words or not heading(state, start, end, silent):
        return False
    if not silent:
        state.tokens[-2].content = words[1]
    return True


def _underlined_heading(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A lone `=` or `--` below a line underlines nothing."""
    if not lheading(state, start, end, silent):
        return False
    underline = _line(state, state.line - 1)
    if len(underline) < _SHORTEST_UNDERLINE:
        opening, text, closing = state.tokens[-3:]
        opening.type, closing.type = "paragraph_open", "paragraph_close"
        opening.tag = closing.tag = "p"
        text.content += f"\n{underline}"
    return True


def _keep_deep_text(state: StateCore) -> None:
    if any(token.level >= DEEPEST - 1 for token in state.tokens):
        state.tokens[:] = [Token("code_block", "code", 0, content=state.src, block=True)]


def _keep_list_markers(state: StateCore) -> None:
    """Give each item its own number, and its own sign where signs may mean more than a bullet."""
    items = [token for token in state.tokens if token.type == "list_item_open"]
    is_diff = any(item.markup == "+" for item in items)
    shares_lines = len({item.map[0] for item in items if item.map}) < len(items)
    for item in items:
        if item.info:
            item.attrSet("value", int(item.info))
        if item.info or is_diff or shares_lines:
            item.attrSet("data-marker", item.info + item.markup)


def _label_code(state: StateCore) -> None:
    state.tokens[:] = _with_labels(state.tokens)


def _with_labels(tokens: list[Token]) -> Iterator[Token]:
    """Put what follows an opening fence above its code. It may be a file's name, or code too."""
    for token in tokens:
        if token.type == "fence" and token.info.strip():
            yield Token("paragraph_open", "p", 1, {"class": "fence-label"}, block=True)
            yield Token("text", "", 0, content=token.info.strip())
            yield Token("paragraph_close", "p", -1, block=True)
        yield token
