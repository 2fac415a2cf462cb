"""A query as people type it, taken apart. Any text is a valid query."""

import itertools
import re
import unicodedata
from dataclasses import dataclass, field
from datetime import datetime

from gardener_mcp.search.parse import words
from gardener_mcp.search.parse.negation import IsStored, Minus
from gardener_mcp.search.parse.periods import Period, find_period
from gardener_mcp.search.parse.spellings import AROUND, Term, join_neighbours, phrase, terms_of
from gardener_mcp.store.index import tokenizing
from gardener_mcp.store.retrieval.matching import Pattern

_PIECE = re.compile(
    r"""(?P<minus>(?<!\S)-)?(?<![^\s(\[:,-])"(?P<phrase>[^"]+)"(?P<star>\*)?"""
    r"""|(?:[^\s,;"]|(?<=\d),(?=\d))+"""
)
_QUOTES = str.maketrans("“”„«»’‘–—", '"""""\'\'  ')
_OPERATORS = frozenset({"AND", "OR", "NOT"})
_INDIRECT_QUESTION = re.compile(
    r"\W*(?:(?:did|do|does|have|has|are|were|can|should) (?:we|i|you)\b"
    r"|(?:\w+ ){1,3}(?:how|what|when|where|which|who|why) )",
    re.IGNORECASE,
)


@dataclass
class Query:
    text: str
    terms: list[Term] = field(default_factory=list)
    excluded: list[Term] = field(default_factory=list)
    fillers: list[str] = field(default_factory=list)
    period: Period | None = None
    date: Term | None = None
    """The period as a text may name it. No text means the same by "yesterday"."""
    is_question: bool = False
    is_german: bool = False
    notices: list[str] = field(default_factory=list)

    def excluded_patterns(self) -> list[Pattern]:
        return [form.pattern for term in self.excluded for form in term.forms]


def parse(text: str, now: datetime | None = None, is_stored: IsStored | None = None) -> Query:
    """Take a query apart. Dates are read only if `now` is given."""
    plain = unicodedata.normalize("NFKC", text.replace("™", " ")).translate(_QUOTES)
    lowered = [word.strip(AROUND + ",") for word in plain.lower().split()]
    asks = is_question(plain) or _INDIRECT_QUESTION.match(plain) is not None
    query = Query(text, is_question=asks, is_german=_is_german(lowered))
    fillers = words.GERMAN_FILLERS if query.is_german else words.ENGLISH_FILLERS
    minus = Minus(lowered, fillers, is_stored)
    plain = minus.in_place_of_not(plain)
    if now:
        plain = _take_period(query, plain, now)
    in_order: list[Term] = []
    for piece in _PIECE.finditer(plain):
        if piece["phrase"]:
            target = query.excluded if piece["minus"] else in_order
            target += phrase(piece["phrase"], prefix=bool(piece["star"]))
        elif word := minus.excluded_word(piece[0]):
            query.excluded += phrase(word.rstrip("*"), prefix=word.endswith("*"))
        else:
            in_order += terms_of(piece[0], query.is_german)
    shouted = plain.isupper()
    left_out = [t for t in in_order if not t.required and _is_filler(t.text, fillers, shouted)]
    query.terms = [term for term in in_order if term not in left_out]
    _join_neighbours(in_order, left_out)
    _settle(query, left_out)
    query.notices += minus.notices
    return query


def is_question(text: str) -> bool:
    opening = re.match(r"\W*(\w+)\W+\w", text)
    asks = opening is not None and opening[1].lower() in words.QUESTION_WORDS
    return asks or text.rstrip().endswith(("?", "？"))


def _is_german(lowered: list[str]) -> bool:
    german = sum(word in words.GERMAN_FILLERS for word in lowered)
    english = sum(word in words.ENGLISH_FILLERS for word in lowered)
    has_umlaut = any(letter in word for word in lowered for letter in "äöüß")
    # One word such as "bin", "die" or "war" does not make a few keywords German.
    return german + has_umlaut > english and (german > 1 or has_umlaut)


def _is_filler(text: str, fillers: frozenset[str], shouted: bool) -> bool:
    is_acronym = len(text) > 1 and text.isupper() and not shouted and text not in _OPERATORS
    return text.lower() in fillers and not is_acronym


def _take_period(query: Query, text: str, now: datetime) -> str:
    """Note the date that the text names outside quotes, and return the text without it."""
    period = find_period(re.sub('"[^"]*"', lambda quote: " " * len(quote[0]), text), now)
    if period is None:
        return text
    query.period = period
    for date in phrase(period.name or ""):
        # A lone "May" or "2026" is no reason for a hit; "7 May" is.
        date.required, date.literal, date.hint, date.vague = False, False, True, bool(date.word)
        query.date = date
    if query.date is None:
        query.notices.append(f'Read "{text[period.start : period.end]}" as a time.')
    after = text[period.end :].removeprefix("'s")
    return f"{text[: period.start]} {after}"


def _join_neighbours(in_order: list[Term], left_out: list[Term]) -> None:
    for first, second in itertools.pairwise(in_order):
        is_particle = second.word in words.PARTICLES
        is_loose = not (first.required or second.required or first in left_out)
        if is_loose and (is_particle or second not in left_out):
            join_neighbours(first, second, is_particle=is_particle)


def _settle(query: Query, left_out: list[Term]) -> None:
    """Decide which words carry the query, so that one made of small words is still searched."""
    if not query.terms and left_out and not query.period:
        query.terms = left_out
        for whole in phrase(" ".join(term.text for term in left_out)):
            whole.required, whole.vague = False, True
            query.terms.append(whole)
    else:
        query.fillers = [term.text for term in left_out]
    query.terms += [query.date] if query.date else []
    distinct: dict[object, Term] = {}
    for term in sorted(query.terms, key=lambda term: not term.required):
        pattern = term.forms[0].pattern
        distinct.setdefault((tokenizing.stems(" ".join(pattern.words)), pattern.prefix), term)
    kept = set(distinct.values())
    query.terms = [term for term in query.terms if term in kept]
    # Quotes in a question mark a title or a message, which its answer need not repeat.
    has_loose_words = any(not (term.required or term.vague) for term in query.terms)
    if "OR" in query.fillers or (is_question(query.text) and has_loose_words):
        for term in query.terms:
            term.required = False
    if not query.period and all(term.vague for term in query.terms):
        for term in query.terms:
            term.vague = False
