"""A query as people type it, taken apart. Any text is a valid query."""

import itertools
import re
import unicodedata
from dataclasses import dataclass, field
from datetime import datetime

from gardener_mcp.search.parse import negation, spellings, words
from gardener_mcp.search.parse.periods import Period, find_period
from gardener_mcp.search.parse.spellings import Term
from gardener_mcp.store.index import tokenizing
from gardener_mcp.store.retrieval.patterns import Pattern

_PIECE = re.compile(
    r"""
    (?P<minus>(?<!\S)-)? (?<![^\s(\[:,-]) "(?P<phrase>[^"]+)" (?P<star>\*)?  # -"a phrase"*
    | (?: [^\s,;"] | (?<=\d),(?=\d) )+  # or a word, which a comma ends unless it is in a number
    """,
    re.VERBOSE,
)
_PLAIN_MARKS = str.maketrans(
    dict.fromkeys("“”„«»", '"') | dict.fromkeys("’‘", "'") | dict.fromkeys("–—", " ")
)
_OPERATORS = frozenset({"AND", "OR", "NOT"})
_INDIRECT_QUESTION = re.compile(
    r"\W*(?:(?:did|do|does|have|has|are|were|can|should) (?:we|i|you)\b"
    r"|(?:\w+ ){1,3}(?:how|what|when|where|which|who|why) )",
    re.IGNORECASE,
)


@dataclass
class Query:
    """What a query's text asks for."""

    text: str
    terms: list[Term] = field(default_factory=list)
    """The words and phrases to look for, in the order of the text."""
    negated: list[Term] = field(default_factory=list)
    """An entry that holds one of these is no hit."""
    fillers: list[str] = field(default_factory=list)
    """The small words that are not looked for."""
    period: Period | None = None
    date: Term | None = None
    """The term that looks for the period's name. There is none for a name like "yesterday"."""
    is_question: bool = False
    is_german: bool = False
    notices: list[str] = field(default_factory=list)

    def negated_patterns(self) -> list[Pattern]:
        return [form.pattern for term in self.negated for form in term.forms]


def parse(text: str, now: datetime | None = None) -> Query:
    """Take a query apart. Dates are read only if `now` is given."""
    plain = unicodedata.normalize("NFKC", text.replace("™", " ")).translate(_PLAIN_MARKS)
    asks = is_direct_question(plain) or _INDIRECT_QUESTION.match(plain) is not None
    query = Query(text, is_question=asks, is_german=_is_german(plain))
    filler_words = words.GERMAN_FILLERS if query.is_german else words.ENGLISH_FILLERS

    plain, query.notices = negation.with_minus_for_not(plain, filler_words)
    if now:
        plain = _take_period(query, plain, now)
    typed = _take_negations(query, plain)

    is_shouted = plain.isupper()
    fillers = [term for term in typed if _is_filler(term, filler_words, is_shouted)]
    _join_neighbours(typed, fillers)
    query.terms = [term for term in typed if term not in fillers]
    if query.terms or query.period:
        query.fillers = [term.text for term in fillers]
    else:
        query.terms = _with_their_phrase(fillers)
    if query.date:
        query.terms.append(query.date)
    query.terms = _without_repeats(query.terms)
    _loosen(query)
    return query


def is_direct_question(text: str) -> bool:
    """Whether a text ends with a question mark, or opens with a word such as "how" and goes on."""
    opening = re.match(r"\W*(\w+)\W+\w", text)
    asks = opening is not None and opening[1].lower() in words.QUESTION_WORDS
    return asks or text.rstrip().endswith(("?", "？"))


def _is_german(text: str) -> bool:
    lowered = [word.strip(spellings.PUNCTUATION + ",") for word in text.lower().split()]
    german = sum(word in words.GERMAN_FILLERS for word in lowered)
    english = sum(word in words.ENGLISH_FILLERS for word in lowered)
    if any(letter in text.lower() for letter in "äöüß"):
        return german >= english
    # One word such as "bin", "die" or "war" does not make a few keywords German.
    return german > max(english, 1)


def _take_period(query: Query, text: str, now: datetime) -> str:
    """Note the date that the text names outside quotes, and return the text without it."""
    unquoted = re.sub('"[^"]*"', lambda quote: " " * len(quote[0]), text)
    period = query.period = find_period(unquoted, now)
    if period is None:
        return text
    if period.name and (forms := spellings.phrase_forms(period.name)):
        query.date = Term(period.name, forms, hint=True)
        # A lone "May" or "2026" is no reason for a hit; "7 May" is.
        query.date.vague = query.date.word is not None
    else:
        query.notices.append(f'Read "{text[period.start : period.end]}" as a time.')
    after = text[period.end :].removeprefix("'s")
    return f"{text[: period.start]} {after}"


def _take_negations(query: Query, text: str) -> list[Term]:
    """Note the words and phrases that the text negates, and return its other terms."""
    pieces = list(_PIECE.finditer(text))
    undecided = [piece[0] for piece in pieces if not piece["minus"]]
    negated_words, notices = negation.negated_words(undecided, has_date=query.period is not None)
    query.notices += notices
    terms: list[Term] = []
    for piece in pieces:
        if piece["minus"]:
            query.negated += spellings.phrase(piece["phrase"], prefix=bool(piece["star"]))
        elif piece["phrase"]:
            terms += spellings.phrase(piece["phrase"], prefix=bool(piece["star"]))
        elif word := negated_words.get(piece[0]):
            query.negated += spellings.phrase(word.rstrip("*"), prefix=word.endswith("*"))
        else:
            terms += spellings.terms_of(piece[0], query.is_german)
    return terms


def _is_filler(term: Term, filler_words: frozenset[str], is_shouted: bool) -> bool:
    """Whether a term is a small word. One in quotes is not, nor is an acronym such as "IT"."""
    text = term.text
    if term.required or text.lower() not in filler_words:
        return False
    is_acronym = len(text) > 1 and text.isupper() and not is_shouted and text not in _OPERATORS
    return not is_acronym


def _join_neighbours(terms: list[Term], fillers: list[Term]) -> None:
    """Let each two words also be found as one. Of the fillers, only a particle joins: "log in"."""
    for first, second in itertools.pairwise(terms):
        if first.required or second.required or first in fillers:
            continue
        is_particle = second.word in words.PARTICLES
        if is_particle or second not in fillers:
            spellings.join_neighbours(first, second, is_particle=is_particle)


def _with_their_phrase(fillers: list[Term]) -> list[Term]:
    """The terms of a query that has only small words, such as "to be or not to be"."""
    phrase = spellings.phrase(" ".join(term.text for term in fillers))
    for whole in phrase:
        whole.required, whole.vague = False, True
    return fillers + phrase


def _without_repeats(terms: list[Term]) -> list[Term]:
    """One term of those with the same stems: the first in quotes, or else the first."""
    by_stems: dict[tuple[tuple[str, ...], bool], Term] = {}
    for term in sorted(terms, key=lambda term: not term.required):
        pattern = term.forms[0].pattern
        by_stems.setdefault((tokenizing.stems(" ".join(pattern.words)), pattern.prefix), term)
    kept = set(by_stems.values())
    return [term for term in terms if term in kept]


def _loosen(query: Query) -> None:
    """Lift the demands on a hit that the query as a whole does not mean."""
    has_unquoted_topic = any(not (term.required or term.vague) for term in query.terms)
    # Quotes in a question mark a title or a message, which its answer need not repeat.
    if "OR" in query.fillers or (is_direct_question(query.text) and has_unquoted_topic):
        for term in query.terms:
            term.required = False
    # Vague words make hits after all where the query has nothing else.
    if not query.period and all(term.vague for term in query.terms):
        for term in query.terms:
            term.vague = False
