"""Within a line: backslashes, emphasis and links."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.rules_inline.state_inline import Delimiter
from markdown_it.token import Token

_LITERAL = re.compile(r"\\[\\`*~\[\]<!]?|\*\*\*REDACTED\*\*\*")
"""A backslash with the mark that it disarms, or a masked secret."""
_RUN = re.compile(r"\*+|~+")
_STYLES = {"*": "em", "**": "strong", "~~": "s", "_": "em", "__": "strong"}
_MARKS = list(_STYLES)
_BOLD_ITALIC = ("**_", "_**")
_UNDERSCORES = re.compile(r"__\w{1,80}__(?!\w)|\*\*_(?!_)|_\*\*|_+")
"""A name such as `__init__`, or a run that may be a mark."""
_UNDERSCORES_OPEN = re.compile(
    r"""(?<![^\s(\["'“„«*~]) (?:\*\*_|_\*\*|__?) (?![\s_])""", re.VERBOSE
)
_UNDERSCORES_CLOSE = re.compile(r"(?<![\s_/\\]) (?:\*\*_|_\*\*|__?) (?![\w(=/] | \.\w)", re.VERBOSE)

# Where a run of marks opens and closes emphasis. Anywhere else it is part of a glob or a sum.
# Other scripts count as a word's edge, since Chinese has no spaces and Hebrew has prefixes.
_OPENS = re.compile(
    r"""(?<![0-9A-Za-zÀ-ɏ/\\._=^)\]}$%])
    (?: (?<!["']) \* (?=[^\W_]|[`\["'(“„«~]) | (?:\*{2,3}|~~) (?![\s,;)\]=]) )""",
    re.VERBOSE,
)
_CLOSES = re.compile(
    r"""(?<![\s/\\_=(\[{-]) (?:\*{1,3}|~~) (?![0-9A-Za-zÀ-ɏ_(=] | \.\w)""", re.VERBOSE
)


def plugin(parser: MarkdownIt) -> None:
    parser.inline.ruler.at("escape", _literal)
    parser.inline.ruler.at("emphasis", _marks)
    parser.inline.ruler2.at("emphasis", _style_pairs)
    parser.core.ruler.after("inline", "whole_links", _whole_links)


def _literal(state: StateInline, silent: bool) -> bool:
    """Keep every backslash, which a Windows path or a regular expression needs."""
    found = _LITERAL.match(state.src, state.pos, state.posMax)
    if found:
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return found is not None


def _marks(state: StateInline, silent: bool) -> bool:
    """Take a run of marks as text, and offer it for pairing with a run of the same length."""
    run = _RUN.match(state.src, state.pos, state.posMax)
    if silent or not run:
        return False
    opens, closes = (_is_whole(edge, run) for edge in (_OPENS, _CLOSES))
    marks = [run[0]]
    if run[0] == "***":
        marks = ["*", "**"] if closes else ["**", "*"]
    for mark in marks:
        _offer(state, mark, opens, closes)
    state.pos = run.end()
    return True


def underscores(state: StateInline, silent: bool) -> bool:
    """The same for underscores. Only documents have this rule, since `_id_` may be a name."""
    run = _UNDERSCORES.match(state.src, state.pos, state.posMax)
    if silent or not run:
        return False
    opens, closes = (_is_whole(edge, run) for edge in (_UNDERSCORES_OPEN, _UNDERSCORES_CLOSE))
    for mark in re.findall(r"\*\*|_", run[0]) if run[0] in _BOLD_ITALIC else [run[0]]:
        _offer(state, mark, opens, closes)
    state.pos = run.end()
    return True


def _offer(state: StateInline, mark: str, opens: bool, closes: bool) -> None:
    state.push("text", "", 0).content = mark
    if mark in _STYLES:
        place = len(state.tokens) - 1
        state.delimiters.append(Delimiter(_MARKS.index(mark), 0, place, -1, opens, closes))


def _is_whole(edge: re.Pattern[str], run: re.Match[str]) -> bool:
    found = edge.match(run.string, run.start())
    return found is not None and found.end() == run.end()


def _style_pairs(state: StateInline) -> None:
    """Turn the marks that found a partner into tags. The others stay text."""
    in_links = (meta["delimiters"] for meta in state.tokens_meta if meta)
    for delimiters in (state.delimiters, *in_links):
        for opener in (each for each in delimiters if each.end >= 0):
            tag, closer = _STYLES[_MARKS[opener.marker]], delimiters[opener.end]
            state.tokens[opener.token] = Token(f"{tag}_open", tag, 1)
            state.tokens[closer.token] = Token(f"{tag}_close", tag, -1)


def _whole_links(state: StateCore) -> None:
    for token in state.tokens:
        if token.children:
            token.children = list(_with_parts_of_links(token.children))


def _with_parts_of_links(tokens: list[Token]) -> Iterator[Token]:
    """Add as text what a link would hide: its title, its angle brackets, or its lack of words."""
    link = None
    for previous, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "link_open":
            link = token
            if link.markup == "autolink":
                yield _text("<")
        if token.type == "link_close" and link and previous is link:
            yield _text(str(link.attrs["href"]))
        yield token
        ended = {"link_close": link, "image": token}.get(token.type)
        if ended and ended.markup == "autolink":
            yield _text(">")
        elif ended and "title" in ended.attrs:
            yield _text(f' "{ended.attrs.pop("title")}"')


def _text(content: str) -> Token:
    return Token("text", "", 0, content=content)
