"""Tables in which a `|` may stand in code, and a row may have too many cells."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, table
from markdown_it.rules_core import StateCore

_HIDDEN_BAR = "\0"
"""No text has this character, because the parser's first rule replaces it."""
_TOKENS_OF_A_CELL = 3
_CODE_OR_ESCAPED_BAR = re.compile(r"\\[|`]|(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)")


def plugin(parser: MarkdownIt) -> None:
    parser.enable("table")
    parser.block.ruler.at("table", _table, {"alt": ["paragraph"]})
    # The rules that end a quote are also asked before each row of a table.
    parser.block.ruler.after("table", "too_sparse", _is_too_sparse, {"alt": ["blockquote"]})
    parser.core.ruler.before("block", "hide_bars", _hide_bars)
    parser.core.ruler.after("block", "show_bars", _show_bars)


def _hide_bars(state: StateCore) -> None:
    """Keep the bars that part no cells from the rule that cuts rows."""
    state.src = _CODE_OR_ESCAPED_BAR.sub(lambda part: part[0].replace("|", _HIDDEN_BAR), state.src)


def _show_bars(state: StateCore) -> None:
    state.src = state.src.replace(_HIDDEN_BAR, "|")
    for token in state.tokens:
        token.content = token.content.replace(_HIDDEN_BAR, "|")
        token.info = token.info.replace(_HIDDEN_BAR, "|")


def _is_too_sparse(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """End a table that has more cells than characters. Its other rows stay text.

    Short rows are filled up with empty cells, so a short text could make millions of them.
    """
    if not silent or state.parentType != "table":
        return False
    first_character, first_token = state.env["table_start"]
    cells = (len(state.tokens) - first_token) // _TOKENS_OF_A_CELL
    return bool(cells > state.bMarks[line] - first_character)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read a table, and let each row's last cell take what the header has no column for."""
    known = len(state.tokens)
    if not silent:
        state.env["table_start"] = (state.bMarks[start], known)
    if not table(state, start, end, silent):
        return False
    rows: dict[int, list[int]] = {}
    for place, token in enumerate(state.tokens[known:], known):
        if token.type == "inline" and token.map:
            rows.setdefault(token.map[0], []).append(place)
    for line, cells in rows.items():
        row = state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].strip()
        *earlier, rest = row.removeprefix("|").removesuffix("|").split("|", len(cells) - 1)
        state.tokens[cells[len(earlier)]].content = rest.strip()
    return True
