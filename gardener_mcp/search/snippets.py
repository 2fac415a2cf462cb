"""The one line of a text that best answers a query."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gardener_mcp.base.unseen import without_unseen
from gardener_mcp.policy.secrets import mask_part
from gardener_mcp.search.highlighting import Highlighter, Match

# Lengths in characters.
LONGEST_READ_WHOLE = 16_000
_BLOCK, _BLOCK_OVERLAP = 8_000, 500
READ_FOR_THE_BEST, _GOOD_ENOUGH = 128_000, 2 / 3
"""Further into a long text, a block with this share of the query's worth will do."""
_LEAST_FOR_TWO = 200
_LONGEST_CUT = 20
"""How far before its width a line may end, to end between words."""

# Shares of a line's width.
_MATCHES_SPAN = 0.7
_LEAD_IN = 0.3
_SECOND_STRETCH = 0.4
_LEAST_FILLED = 0.6

_WORTH_OF_A_SECOND = 0.3
"""What the terms that only a second stretch shows must be worth, beside those of the first."""
_GAIN_OF_THE_OPENING = 3
"""A report, like a request, tends to start with its point."""
_MOST_BLOCKS_MATCHED = 32
_WIDTHS_READ = 8
"""Runs of white space shrink to one space, so a line may need so many times its width."""
_ROUNDING_ERROR = 1e-9

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SENTENCE_END = re.compile(r"\n\s*|[.!?](?<!\d\.)\s+|[。！？]")


class _Stretch(NamedTuple):
    start: int = 0
    end: int = 0


class _Line(NamedTuple):
    start: int
    end: int
    text: str


def snippet(highlighter: Highlighter, text: str, width: int, meta: str = "") -> str:
    """About `width` characters of a masked text; if only `meta` matches, some of that too."""
    text = without_unseen(text)
    if len(text) <= width and not meta:
        return _one_line(text)
    if matches := highlighter.matches(text):
        return _best_line(text, width, matches, highlighter.worths)
    if meta and (matches := highlighter.matches(meta)):
        opening = _line(text, width // 3, _Stretch()).text
        return f"{opening} | {_best_line(meta, width * 2 // 3, matches, highlighter.worths)}"
    return _line(text, width, _Stretch()).text


def best_block(highlighter: Highlighter, unmasked: str) -> str:
    """The part of a long text that holds the most of the query, masked."""
    best, best_worth, matched = (0, _BLOCK), 0.0, 0
    for at in range(0, len(unmasked) if highlighter.worths else 0, _BLOCK - _BLOCK_OVERLAP):
        # Half a word could pass for another.
        start = at and (unmasked.find(" ", at, at + _LONGEST_CUT) + 1 or at)
        end = unmasked.find(" ", at + _BLOCK, at + _BLOCK + _LONGEST_CUT) + 1 or at + _BLOCK
        block = without_unseen(unmasked[start:end])
        if highlighter.most_worth_in(block) > best_worth + _ROUNDING_ERROR:
            matched += 1
            if (worth := highlighter.worth_in(block)) > best_worth + _ROUNDING_ERROR:
                best, best_worth = (start, end), worth
        share = 1 - _ROUNDING_ERROR if at < READ_FOR_THE_BEST else _GOOD_ENOUGH
        has_tried_enough = best_worth and matched >= _MOST_BLOCKS_MATCHED
        if best_worth > share * highlighter.full_worth or has_tried_enough:
            break
    return mask_part(unmasked, *best)


def _best_line(text: str, width: int, matches: list[Match], worths: Sequence[float]) -> str:
    """The best stretch, and a second if there is room and it shows enough further terms."""

    def worth_of(senses: set[int]) -> float:
        return sum(worths[sense] for sense in senses)

    line = _line(text, width, _best_stretch(matches, worths, width))
    outside = [match for match in matches if not line.start <= match.start < line.end]
    if width < _LEAST_FOR_TWO or not outside:
        return line.text
    second_width = int(width * _SECOND_STRETCH)
    second = _best_stretch(outside, worths, second_width)
    shown = _senses(matches, line.start, line.end)
    if worth_of(_senses(outside, *second) - shown) < worth_of(shown) * _WORTH_OF_A_SECOND:
        return line.text
    first = _best_stretch(matches, worths, width - second_width)
    earlier, later = sorted(
        [_line(text, width - second_width, first), _line(text, second_width, second)]
    )
    if later.start < earlier.end:
        return line.text
    return f"{earlier.text.rstrip('…')} … {later.text.lstrip('…')}"


def _senses(matches: list[Match], start: int, end: int) -> set[int]:
    return {match.sense for match in matches if start <= match.start < end}


def _best_stretch(matches: list[Match], worths: Sequence[float], width: int) -> _Stretch:
    """The first of the stretches whose different terms are worth the most."""
    best, best_worth = _Stretch(), 0.0
    span = width * _MATCHES_SPAN
    # A window slides over the matches: each enters at its end, and those too far back leave it.
    in_window = [0] * len(worths)
    first, total = 0, 0.0
    for last, (_, end, sense) in enumerate(matches):
        if not in_window[sense]:
            total += worths[sense]
        in_window[sense] += 1
        while first < last and end - matches[first].start > span:
            leaving = matches[first].sense
            in_window[leaving] -= 1
            if not in_window[leaving]:
                total -= worths[leaving]
            first += 1
        worth = total * _GAIN_OF_THE_OPENING if end <= width else total
        if worth > best_worth + _ROUNDING_ERROR:
            best, best_worth = _Stretch(matches[first].start, end), worth
    return best


def _line(text: str, width: int, stretch: _Stretch) -> _Line:
    """About `width` characters around a stretch, in whole sentences where they fit."""
    start = _line_start(text, width, stretch)
    end = start + width
    # White space takes no room, so read on for as much as it has shrunk.
    for _ in range(_WIDTHS_READ):
        shrunk = width - len(" ".join(text[start:end].split()))
        if shrunk <= _LONGEST_CUT or end >= len(text):
            break
        end += shrunk
    if end < len(text):
        end = _line_end(text, max(stretch.end, end - int(width * (1 - _LEAST_FILLED))), end)
    before, after = "…" if start else "", "…" if end < len(text) else ""
    return _Line(start, end, f"{before}{_one_line(text[start:end])}{after}")


def _line_start(text: str, width: int, stretch: _Stretch) -> int:
    """Where the stretch's sentence starts, if that is near; or else a few words before it."""
    spare = max(0, width - (stretch.end - stretch.start))
    earliest = stretch.start - min(spare, int(width * _LEAD_IN))
    fills_the_line = len(text) - width
    if min(earliest, fills_the_line) <= 0:
        return 0
    sentences = _SENTENCE_END.finditer(text, min(earliest, fills_the_line), stretch.start)
    if starts := [sentence.end() for sentence in sentences]:
        return next((start for start in starts if start >= fills_the_line), starts[-1])
    start = min(stretch.start - spare // 3, fills_the_line)
    return text.find(" ", start, stretch.start) + 1 or start


def _line_end(text: str, earliest: int, latest: int) -> int:
    """The last end of a sentence in this range, or else of a word."""
    if ends := [sentence.end() for sentence in _SENTENCE_END.finditer(text, earliest, latest + 1)]:
        return ends[-1]
    space = text.rfind(" ", latest - _LONGEST_CUT, latest + 1)
    return space if space >= earliest else latest


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if line.isprintable() else " ".join(_UNPRINTABLE.sub(" ", line).split())
