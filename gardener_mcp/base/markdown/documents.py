"""The ordinary Markdown that a finished document needs, at the price of some typed characters."""

import itertools
import re
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from gardener_mcp.base.markdown import inline

_ESCAPE = re.compile(r"\\([!-/:-@\[\]-`{-~])")
_PATH_OR_PATTERN = re.compile(r"\\[0-9A-Za-z\\]|\b[A-Za-z]:\\")
_WORD_REACH = 100
_BREAK = re.compile(r"<br ?/?>|\\\n", re.IGNORECASE)
_SHORTEST_WRAPPED_LINE = 50
_NOTE = re.compile(r"\[\^([\w-]{1,40})\]")
_DEFINITION = re.compile(r"^ {0,3}(\[[^\]\n]{1,80}\]):", re.MULTILINE)
_ADDRESS = re.compile(r"""\b(https?://(?:[^\s<>()"“”]|\([^\s<>()]*\))+)(?<![.,;:!?'\]*])""")
"""It ends before a sentence's punctuation, and before a bracket that it did not open."""


def plugin(parser: MarkdownIt) -> None:
    parser.enable("entity")
    parser.inline.ruler.before("escape", "typed_break", _typed_break)
    parser.inline.ruler.before("escape", "dropped_backslash", _dropped_backslash)
    parser.inline.ruler.before("emphasis", "underscores", inline.underscores)
    for step in (_count_items, _unescape_bars, _keep_meant_breaks, _mark_notes, _link_addresses):
        parser.core.ruler.push(step.__name__, step)


def _typed_break(state: StateInline, silent: bool) -> bool:
    """A backslash at a line's end, or the `<br>` that is the only way to break a table's cell."""
    found = _BREAK.match(state.src, state.pos, state.posMax)
    if not found or (found[0] == "\\\n" and _is_in_path(state)):
        return False
    if not silent:
        state.push("hardbreak", "br", 0)
    state.pos = found.end()
    return True


def _dropped_backslash(state: StateInline, silent: bool) -> bool:
    found = _ESCAPE.match(state.src, state.pos, state.posMax)
    if not found or _is_in_path(state):
        return False
    state.pending += "" if silent else found[1]
    state.pos = found.end()
    return True


def _is_in_path(state: StateInline) -> bool:
    r"""Whether the backslash here is part of a word such as `C:\logs\*.txt` or `\d+\.\d+`."""
    before = state.src[max(state.pos - _WORD_REACH, 0) : state.pos + 1].split()[-1]
    after = state.src[state.pos : state.pos + _WORD_REACH].split()[0]
    return _PATH_OR_PATTERN.search(before + after[1:]) is not None


def _count_items(state: StateCore) -> None:
    """Count a list whose items all have the same number. Any other keeps its numbers."""
    open_lists: list[list[int]] = []
    for place, token in enumerate(state.tokens):
        if token.type == "ordered_list_open":
            open_lists.append([])
        elif token.type == "list_item_open" and token.info:
            open_lists[-1].append(place)
        elif token.type == "ordered_list_close":
            items = [state.tokens[each] for each in open_lists.pop()]
            if len({item.info for item in items}) == 1:
                for number, item in enumerate(items, int(items[0].info)):
                    item.attrs |= {"value": number, "data-marker": f"{number}{item.markup}"}


def _unescape_bars(state: StateCore) -> None:
    r"""In a table, `\|` is a bar even in code."""
    for cell, content in pairwise(state.tokens):
        for child in (content.children or []) if cell.type in ("th_open", "td_open") else []:
            if child.type == "code_inline":
                child.content = child.content.replace("\\|", "|")


def _keep_meant_breaks(state: StateCore) -> None:
    """Keep a break after a short line, as in an address, and before a bold label or a footnote."""
    for token in state.tokens:
        children = [
            child for child in token.children or [] if child.type != "text" or child.content
        ]
        length = 0
        for child, following in itertools.pairwise(children):
            length += len(child.content) + len(str(child.attrs.get("href", "")))
            if child.type == "softbreak":
                is_labelled = following.type == children[0].type == "strong_open"
                is_note = _DEFINITION.match(following.content)
                if length < _SHORTEST_WRAPPED_LINE or is_labelled or is_note:
                    child.type = "hardbreak"
            if child.tag == "br":
                length = 0


def _mark_notes(state: StateCore) -> None:
    """Show a footnote's `[^1]` as `[1]`. Without a note, it may be a pattern such as `[^a-z]`."""
    notes = set(_DEFINITION.findall(state.src))
    for token in state.tokens if notes else []:
        for child in token.children or []:
            if child.type == "text":
                child.content = _NOTE.sub(
                    lambda mark: f"[{mark[1]}]" if mark[0] in notes else mark[0], child.content
                )


def _link_addresses(state: StateCore) -> None:
    """Make a link of a bare web address, which a PDF reader would cut at the end of its line."""
    for token in (token for token in state.tokens if "://" in token.content and token.children):
        children: list[Token] = []
        is_in_link = False
        for child in token.children or []:
            if child.tag == "a":
                is_in_link = child.nesting == 1
            if is_in_link or child.type != "text":
                children.append(child)
                continue
            for place, part in enumerate(_ADDRESS.split(child.content)):
                text = Token("text", "", 0, content=part)
                if place % 2:
                    link = Token("link_open", "a", 1, {"href": state.md.normalizeLink(part)})
                    children += [link, text, Token("link_close", "a", -1)]
                else:
                    children.append(text)
        token.children = children
