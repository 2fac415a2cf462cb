"""Headings, paragraphs, lists, quotes and code as strips."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from gardener_mcp.render.document import words_of
from gardener_mcp.render.pdf import strips
from gardener_mcp.render.pdf.fonts import Fonts
from gardener_mcp.render.pdf.lines import FAINT_INK, INK, Line, Passage, Span, Style, spans_of
from gardener_mcp.render.pdf.strips import LEADING, TEXT_WIDTH, Box, Heading, Strip, Stroke, gap
from gardener_mcp.render.pdf.tables import table_strips

_TEXT_SIZE, _CODE_SIZE, _LABEL_SIZE = 10.5, 9.3, 8.0
_HEADING_SIZES = {"h1": 20.0, "h2": 15.0, "h3": 12.5, "h4": 11.0, "h5": 10.5, "h6": 10.5}
_BLOCK_GAP, _TIGHT_GAP = 8.0, 2.5
_INDENT, _MARKER_GAP = 18.0, 5.0
_DEEPEST_INDENT = TEXT_WIDTH * 0.6
_CODE_PADDING, _WRAP_INDENT = 7.0, 12.0
_TASK_BOX = 8.0
_BULLETS = "•–"


class _Place(NamedTuple):
    """Where a block stands among the lists and quotes around it."""

    fonts: Fonts
    left: float = 0
    style: Style = Style()
    lists: int = 0

    def indented(self, by: float) -> "_Place":
        return self._replace(left=min(self.left + by, _DEEPEST_INDENT))


def strips_of(fonts: Fonts, tokens: Sequence[Token]) -> list[Strip]:
    return _blocks(SyntaxTreeNode(tokens).children, _Place(fonts))


def _blocks(nodes: Sequence[SyntaxTreeNode], place: _Place) -> list[Strip]:
    result: list[Strip] = []
    for previous, node in zip([None, *nodes], nodes, strict=False):
        if previous:
            result.append(gap(_gap_between(previous, node)))
        result += _block(node, place)
    return result or [Strip(_TEXT_SIZE * LEADING)]


def _gap_between(previous: SyntaxTreeNode, node: SyntaxTreeNode) -> float:
    if previous.type == "heading":
        return _HEADING_SIZES[previous.tag] * 0.35
    if node.type == "heading":
        return _HEADING_SIZES[node.tag] * 1.1
    if previous.hidden or _is_label(previous):
        return _TIGHT_GAP
    return _BLOCK_GAP * (1.5 if "table" in (previous.type, node.type) else 1)


def _block(node: SyntaxTreeNode, place: _Place) -> list[Strip]:
    match node.type:
        case "heading":
            return _heading(node, place)
        case "paragraph":
            return _paragraph(node, place)
        case "bullet_list" | "ordered_list":
            return _list(node, place)
        case "blockquote":
            return _quote(node, place)
        case "table":
            return table_strips(place.fonts, node, place.left, place.style)
        case "hr":
            return [Strip(9, [Box(place.left, 4, TEXT_WIDTH - place.left, 0.6, strips.RULE)])]
        case _:
            return _code(node.content, place)


def _prose(spans: Iterable[Span], size: float, place: _Place) -> list[Strip]:
    passage, result = Passage(place.fonts, spans), []
    for line in passage.lines((TEXT_WIDTH - place.left) / size):
        # A list's markers are on the left, so its items stay there too.
        is_right = passage.is_right_to_left and not place.lists
        x = TEXT_WIDTH - strips.width_of(line, size) if is_right else place.left
        result.append(Strip(size * LEADING, [strips.text_at(x, 0, size, line)]))
    return result


def _heading(node: SyntaxTreeNode, place: _Place) -> list[Strip]:
    (inline,) = node.children[0].to_tokens()
    spans = spans_of(inline, place.style._replace(bold=True))
    result = _prose(spans, _HEADING_SIZES[node.tag], place)
    for strip in result:
        strip.stays_with_next = True
    result[0].heading = Heading(int(node.tag[1]), words_of(inline), str(node.attrs.get("id", "")))
    return result


def _is_label(node: SyntaxTreeNode) -> bool:
    return node.attrs.get("class") == "fence-label"


def _paragraph(node: SyntaxTreeNode, place: _Place) -> list[Strip]:
    (inline,) = node.children[0].to_tokens()
    if _is_label(node):
        result = _prose([(inline.content, Style(ink=FAINT_INK))], _LABEL_SIZE, place)
    else:
        result = _prose(spans_of(inline, place.style), _TEXT_SIZE, place)
    result[-1].stays_with_next = _is_label(node) or inline.content.rstrip("*").endswith(":")
    return strips.keep_ends_together(result)


def _quote(node: SyntaxTreeNode, place: _Place) -> list[Strip]:
    inner = place.indented(_INDENT * 0.75)._replace(style=Style(ink=FAINT_INK))
    result = _blocks(node.children, inner)
    for strip in result:
        strip.marks.append(Box(place.left, 0, 2.5, strip.height, strips.RULE))
    return result


def _list(node: SyntaxTreeNode, place: _Place) -> list[Strip]:
    markers = [_marker(item, place) for item in node.children]
    widths = [strips.width_of(marker, _TEXT_SIZE) for marker in markers]
    outer = place.indented(max(_INDENT, max(widths) + _MARKER_GAP))._replace(lists=place.lists + 1)
    is_tight = any(block.hidden for item in node.children for block in item.children)
    result = []
    for item, marker, width in zip(node.children, markers, widths, strict=True):
        task = item.attrs.get("data-task")
        # A task's box takes the place of a bullet, but stands after a number.
        inner = outer.indented(_TASK_BOX + _MARKER_GAP) if task and marker else outer
        blocks = _blocks(item.children, inner)
        marks = blocks[0].marks
        marks.insert(0, strips.text_at(outer.left - _MARKER_GAP - width, 0, _TEXT_SIZE, marker))
        if task:
            marks += _task_box(inner.left - _MARKER_GAP - _TASK_BOX, is_done=task == "done")
        result += [gap(_TIGHT_GAP if is_tight else _BLOCK_GAP), *blocks]
    return result[1:]


def _marker(item: SyntaxTreeNode, place: _Place) -> Line:
    bullet = "" if "data-task" in item.attrs else _BULLETS[place.lists % len(_BULLETS)]
    text = str(item.attrs.get("data-marker", bullet))
    return Passage(place.fonts, [(text, place.style)]).lines(TEXT_WIDTH)[0]


def _task_box(x: float, *, is_done: bool) -> list[Stroke]:
    top, right, bottom = 3.4, x + _TASK_BOX, 3.4 + _TASK_BOX
    box = Stroke([(x, top), (right, top), (right, bottom), (x, bottom), (x, top)], FAINT_INK)
    tick = Stroke([(x + 1.7, top + 4.2), (x + 3.4, bottom - 1.8), (right - 1.5, top + 1.7)], INK)
    return [box, tick] if is_done else [box]


def _code(code: str, place: _Place) -> list[Strip]:
    """Shaded lines. Where a long one goes on, it is indented after a hook."""
    left, width, height = place.left + _CODE_PADDING, TEXT_WIDTH - place.left, _CODE_SIZE * 1.3
    room = width - 2 * _CODE_PADDING
    hook = Stroke([(left + 2, 3), (left + 2, 7.5), (left + 8, 7.5)], FAINT_INK)
    result = [Strip(_CODE_PADDING * 0.8)]
    for typed in code.removesuffix("\n").expandtabs(4).split("\n"):
        passage = Passage(place.fonts, [(typed, Style(code=True))])
        first, *later = passage.lines(room / _CODE_SIZE, (room - _WRAP_INDENT) / _CODE_SIZE)
        result.append(Strip(height, [strips.text_at(left, 0, _CODE_SIZE, first)]))
        for line in later:
            text = strips.text_at(left + _WRAP_INDENT, 0, _CODE_SIZE, line)
            result.append(Strip(height, [hook, text]))
    result.append(Strip(_CODE_PADDING))
    for strip in result:
        strip.marks.insert(0, Box(place.left, 0, width, strip.height, strips.SHADE))
    return strips.keep_ends_together(result, 4)
