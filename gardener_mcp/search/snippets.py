"""Where a query's words stand in a text, and the one line of it that shows them best."""

import contextlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gardener_mcp.base.unseen import without_unseen
from gardener_mcp.policy.checks import well_formed
from gardener_mcp.search.parse.query import parse
from gardener_mcp.search.parse.spellings import Term, Use
from gardener_mcp.store.index import tokenizing

WIDTH = 240
_MOST_SIGHTINGS = 2_000
_LONGEST_WORD = 80
_SYMBOLS = {name: symbol for symbol, name in tokenizing.SYMBOL_NAMES.items()}
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class _Folding(dict[int, str]):
    """Lower case without accents, letter for letter, so that positions stay as they are."""

    def __missing__(self, code: int) -> str:
        letter = chr(code)
        parts = unicodedata.normalize("NFKD", letter)
        is_latin = parts[0].isascii() and all(map(unicodedata.combining, parts[1:]))
        self[code] = (parts if is_latin else letter).lower()[0]
        return self[code]


_FOLDING = _Folding()


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_FOLDING)


class _Span(NamedTuple):
    start: int
    end: int
    mark: str


class Highlighter:
    def __init__(self, terms: Iterable[Term]) -> None:
        self._exact: set[str] = set()
        self._words: set[tuple[str, bool]] = set()
        for term in terms:
            if term.literal or not term.word:
                self._exact.add(_folded(term.text.rstrip("*")))
            for form in term.forms:
                words = form.pattern.words
                if not words[0].isascii() and tokenizing.unspaced_run().match(words[0]):
                    self._exact.add("".join(words))
                elif form.use is not Use.SUPPORT:
                    self._exact.update(_SYMBOLS[word] for word in words if word in _SYMBOLS)
                    self._words.update((word, False) for word in words[:-1] if len(word) > 2)
                    self._words.add((words[-1], form.pattern.prefix))

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Start and end of each match, in order and without overlaps."""
        merged: list[tuple[int, int]] = []
        for start, end, _ in self._find(text):
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged

    def snippet(self, text: str, otherwise: str = "") -> str:
        """The best line of `text`, or of `otherwise` if only that holds a word of the query."""
        text = without_unseen(text)
        if len(text) <= WIDTH and not otherwise:
            return _line(text, 0, 0)
        if spans := self._find(text):
            return _line(text, *_densest(spans))
        if spans := self._find(otherwise):
            return f"{_line(text, 0, 0, WIDTH // 3)} | {_line(otherwise, *_densest(spans), 160)}"
        return _line(text, 0, 0)

    def _find(self, text: str) -> list[_Span]:
        folded = _folded(text)
        spans = [
            _Span(at, at + len(exact), f" {exact}")
            for exact in self._exact
            for at in _sightings(folded, exact)
            if _is_boundary(text, at)
        ]
        for word, is_prefix in self._words:
            spans += _word_spans(text, folded, word, is_prefix)
        return sorted(spans)


def highlight_spans(text: str, query: str) -> list[tuple[int, int]]:
    """Start and end of the query's words in a text, in order and without overlaps."""
    return Highlighter(parse(well_formed(query)).terms).spans(text)


def _sightings(folded: str, needle: str) -> Iterator[int]:
    at = folded.find(needle)
    for _ in range(_MOST_SIGHTINGS):
        if at < 0:
            return
        yield at
        at = folded.find(needle, at + 1)


def _is_letter(character: str) -> bool:
    return character.isalnum() and not (
        character > "\u0e00" and tokenizing.unspaced_run().match(character)
    )


def _is_boundary(text: str, at: int) -> bool:
    """Whether a word, or a part of a camelCase one, may start here."""
    if at == 0 or not (_is_letter(text[at - 1]) and _is_letter(text[at])):
        return True
    return text[at].isupper() and (not text[at - 1].isupper() or text[at + 1 : at + 2].islower())


def _word_spans(text: str, folded: str, word: str, is_prefix: bool) -> Iterator[_Span]:
    """Look for what all forms of the word share, then check each find by its stem."""
    stems = tokenizing.stems(word)
    root = word
    while not is_prefix and len(root) > 1 and not "".join(stems).startswith(root):
        root = root[:-1]
    roots = {root}
    if not text.isascii():
        plain = re.sub("(?<=[aou])(?<![aeq]u)e", "", root)
        roots |= {plain, root.replace("ss", "ß"), plain.replace("ss", "ß")}
    for at in {at for root in roots for at in _sightings(folded, root) if _is_boundary(text, at)}:
        end = at + 1
        while end < min(len(text), at + _LONGEST_WORD) and _is_letter(text[end]):
            end += 1
        whole = text[at:end]
        for found in (whole, *tokenizing.identifier_parts(whole)[:1]):
            spellings = (found.casefold(), tokenizing.without_umlauts(found))
            if is_prefix or any(tokenizing.stems(spelling) == stems for spelling in spellings):
                yield _Span(at, at + len(found), word)
                break


def _densest(spans: list[_Span]) -> tuple[int, int]:
    """The stretch that shows most of the different words, the rarer in this text the better."""
    overall = Counter(span.mark for span in spans)
    worth = {mark: 1 + 2 / count + 3 * mark.startswith(" ") for mark, count in overall.items()}
    inside: Counter[str] = Counter()
    best, best_total, total, first = (spans[0].start, spans[0].end), 0.0, 0.0, 0
    for last, span in enumerate(spans):
        total += 0 if inside[span.mark] else worth[span.mark]
        inside[span.mark] += 1
        while first < last and span.end - spans[first].start > WIDTH * 3 // 4:
            inside[spans[first].mark] -= 1
            total -= 0 if inside[spans[first].mark] else worth[spans[first].mark]
            first += 1
        if total > best_total + 1e-9:
            best, best_total = (spans[first].start, span.end), total
    return best


def _line(text: str, start: int, end: int, width: int = WIDTH) -> str:
    """About `width` characters around a stretch, cut between words."""
    begin = max(0, min(start - max(0, width - (end - start)) // 3, len(text) - width))
    if end <= width:
        begin = 0
    with contextlib.suppress(ValueError):
        begin = begin and text.index(" ", begin, start) + 1
    window = text[begin : begin + 8 * width]
    line = " ".join(_UNPRINTABLE.sub(" ", window).split())
    is_cut = len(line) > width or begin + len(window) < len(text)
    if len(line) > width:
        line = line[: space if (space := line.rfind(" ", width - 20, width)) > 0 else width]
    return "…" * bool(begin) + line + "…" * is_cut
