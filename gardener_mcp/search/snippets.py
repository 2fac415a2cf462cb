"""Where a query's words stand in a text, and the one line of it that shows them best."""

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

# Lengths in characters.
_WIDTH = 240
_WIDTH_BESIDE_META, _META_WIDTH = 80, 160
_WIDEST_STRETCH = 180
"""How much of a line its matches may span, so that some words around them fit too."""
_LONGEST_WORD = 80
_LONGEST_CUT = 20
"""How far before its width a line may end, to end between words."""
_SHORTEST_INNER_WORD = 3

_LEAD_IN_ONE_IN = 3
"""Of the room that its matches leave in a line, one part in so many comes before them."""
_WIDTHS_READ = 8
"""Runs of white space shrink to one space, so a line may need so many times its width."""
_MOST_SIGHTINGS = 2_000
_RARITY_GAIN, _EXACT_GAIN = 2, 3
"""A line gets 1 for each different needle; up to so much more for a rare one, or an exact one."""
_ROUNDING_ERROR = 1e-9

_SYMBOLS = {name: symbol for symbol, name in tokenizing.SYMBOL_NAMES.items()}
_FIRST_UNSPACED = "\u0e01"
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_E_OF_AN_UMLAUT = "(?<=[aou])(?<![aeq]u)e"


class _Match(NamedTuple):
    start: int
    end: int
    needle: str
    """What was looked for. An exact string starts with a space, which sets it apart from a word."""


class Highlighter:
    """Finds a query's terms in texts: exact strings as they are, and words by their stems."""

    def __init__(self, terms: Iterable[Term]) -> None:
        self._exact: set[str] = set()
        self._words: set[tuple[str, bool]] = set()
        """Each with whether it is a prefix."""
        for term in terms:
            if term.literal or not term.word:
                self._exact.add(_folded(term.text.rstrip("*")))
            for form in term.forms:
                words = form.pattern.words
                if not words[0].isascii() and tokenizing.unspaced_run().match(words[0]):
                    self._exact.add("".join(words))
                elif form.use is not Use.SUPPORT:
                    self._exact.update(_SYMBOLS[word] for word in words if word in _SYMBOLS)
                    *inner, last = words
                    self._words.update(
                        (word, False) for word in inner if len(word) >= _SHORTEST_INNER_WORD
                    )
                    self._words.add((last, form.pattern.prefix))

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Start and end of each match, in order and without overlaps."""
        merged: list[tuple[int, int]] = []
        last_start = last_end = 0
        for match in self._matches(text):
            if merged and match.start <= last_end:
                last_end = max(last_end, match.end)
                merged[-1] = last_start, last_end
            else:
                last_start, last_end = match.start, match.end
                merged.append((last_start, last_end))
        return merged

    def snippet(self, text: str, meta: str = "") -> str:
        """The best line of `text`; if only `meta` matches, the opening and a line of that."""
        text = without_unseen(text)
        if len(text) <= _WIDTH and not meta:
            return _line(text, _WIDTH)
        if matches := self._matches(text):
            return _line(text, _WIDTH, *_best_stretch(matches))
        if matches := self._matches(meta):
            of_meta = _line(meta, _META_WIDTH, *_best_stretch(matches))
            return f"{_line(text, _WIDTH_BESIDE_META)} | {of_meta}"
        return _line(text, _WIDTH)

    def _matches(self, text: str) -> list[_Match]:
        folded = _folded(text)
        matches = [
            _Match(at, at + len(exact), f" {exact}")
            for exact in self._exact
            for at in _sightings(folded, exact)
            if _is_word_start(text, at)
        ]
        for word, is_prefix in self._words:
            matches += _word_matches(text, folded, word, is_prefix)
        return sorted(matches)


def highlight_spans(text: str, query: str) -> list[tuple[int, int]]:
    """Start and end of the query's words in a text, in order and without overlaps."""
    return Highlighter(parse(well_formed(query)).terms).spans(text)


class _Folding(dict[int, str]):
    """A table for `str.translate` that works out each letter when it is first met."""

    def __missing__(self, code: int) -> str:
        letter = chr(code)
        decomposed = unicodedata.normalize("NFKD", letter)
        base, marks = decomposed[0], decomposed[1:]
        is_latin = base.isascii() and all(map(unicodedata.combining, marks))
        self[code] = (base if is_latin else letter).lower()[0]
        return self[code]


_FOLDING = _Folding()


def _folded(text: str) -> str:
    """The text in lower case without accents, letter for letter, so that positions stay."""
    return text.lower() if text.isascii() else text.translate(_FOLDING)


def _sightings(folded: str, needle: str) -> Iterator[int]:
    """Where a needle stands in a text, up to a limit."""
    at = folded.find(needle)
    for _ in range(_MOST_SIGHTINGS):
        if at < 0:
            return
        yield at
        at = folded.find(needle, at + 1)


def _is_letter(character: str) -> bool:
    """Whether it is a letter or a digit, of a script that puts spaces between its words."""
    is_unspaced = character >= _FIRST_UNSPACED and tokenizing.unspaced_run().match(character)
    return character.isalnum() and not is_unspaced


def _is_word_start(text: str, at: int) -> bool:
    """Whether a word, or a part of a camelCase one, may start here."""
    if at == 0 or not (_is_letter(text[at - 1]) and _is_letter(text[at])):
        return True
    before, letter, after = text[at - 1], text[at], text[at + 1 : at + 2]
    # As the U of loadUser, or the S of HTTPServer.
    return letter.isupper() and (not before.isupper() or after.islower())


def _word_matches(text: str, folded: str, word: str, is_prefix: bool) -> Iterator[_Match]:
    """Find a word's forms: look for the letters that all share, then check each by its stem."""
    stems = tokenizing.stems(word)
    root = word if is_prefix else _shared_opening(word, "".join(stems))
    roots = {root}
    if not text.isascii():
        # In the folded text, größe is große, whether it was typed as groesse or as grosse.
        without_e = re.sub(_E_OF_AN_UMLAUT, "", root)
        roots |= {without_e, root.replace("ss", "ß"), without_e.replace("ss", "ß")}
    starts = {at for root in roots for at in _sightings(folded, root) if _is_word_start(text, at)}
    for start in starts:
        end, limit = start + 1, min(len(text), start + _LONGEST_WORD)
        while end < limit and _is_letter(text[end]):
            end += 1
        whole = text[start:end]
        first_part = tokenizing.identifier_parts(whole)[:1]
        for found in (whole, *first_part):
            spellings = (found.casefold(), tokenizing.without_umlauts(found))
            if is_prefix or any(tokenizing.stems(spelling) == stems for spelling in spellings):
                yield _Match(start, start + len(found), word)
                break


def _shared_opening(word: str, stem: str) -> str:
    """The letters that a word and its stem both start with; at least the word's first."""
    while len(word) > 1 and not stem.startswith(word):
        word = word[:-1]
    return word


def _best_stretch(matches: list[_Match]) -> tuple[int, int]:
    """Start and end of the stretch with the most needles, the rarer in this text the better."""
    gain = {}
    for needle, count in Counter(match.needle for match in matches).items():
        gain[needle] = 1 + _RARITY_GAIN / count + (_EXACT_GAIN if needle.startswith(" ") else 0)
    best, best_total = (matches[0].start, matches[0].end), 0.0
    # A window slides over the matches: each enters at its end, and those too far back leave it.
    in_window: Counter[str] = Counter()
    first, total = 0, 0.0
    for last, entering in enumerate(matches):
        if not in_window[entering.needle]:
            total += gain[entering.needle]
        in_window[entering.needle] += 1
        while first < last and entering.end - matches[first].start > _WIDEST_STRETCH:
            leaving = matches[first]
            in_window[leaving.needle] -= 1
            if not in_window[leaving.needle]:
                total -= gain[leaving.needle]
            first += 1
        if total > best_total + _ROUNDING_ERROR:
            best, best_total = (matches[first].start, entering.end), total
    return best


def _line(text: str, width: int, start: int = 0, end: int = 0) -> str:
    """About `width` characters around a stretch, or of the opening, cut between words."""
    begin = _line_start(text, width, start, end) if end > width else 0
    window = text[begin : begin + _WIDTHS_READ * width]
    line = " ".join(_UNPRINTABLE.sub(" ", window).split())
    if len(line) > width:
        space = line.rfind(" ", width - _LONGEST_CUT, width)
        line = f"{line[: space if space > 0 else width]}…"
    elif begin + len(window) < len(text):
        line = f"{line}…"
    return f"…{line}" if begin else line


def _line_start(text: str, width: int, start: int, end: int) -> int:
    """Where the line for a stretch begins: a little before it, and at a word if there is one."""
    room = max(0, width - (end - start))
    begin = min(start - room // _LEAD_IN_ONE_IN, len(text) - width)
    if begin <= 0:
        return 0
    space = text.find(" ", begin, start)
    return begin if space < 0 else space + 1
