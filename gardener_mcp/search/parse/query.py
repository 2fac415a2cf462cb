"""A query as people type it, taken apart. Any text is a valid query."""

import itertools
import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from gardener_mcp.base import words
from gardener_mcp.search import weights
from gardener_mcp.search.parse import commands, languages, negation, spellings
from gardener_mcp.search.parse.periods import Period, find_period
from gardener_mcp.search.parse.spellings import Term
from gardener_mcp.store.index import tokenizing
from gardener_mcp.store.retrieval.patterns import Pattern

if TYPE_CHECKING:
    from gardener_mcp.search.parse import pastes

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
_MAY_BE_A_PASTE = re.compile(r"[\n:!\]\"]| [ /]")
_NEGATED_PHRASE = r'(?<!\S)-"([^"]+)"'
_ABOUT = "(?:about|regarding|concerning|über|happened to)(?: the| our| my)?"
_WHEN = frozenset({"first", "last", "lately", "recently", "zuletzt"})
_PATH = r"[/\\].*[/\\]"
_MOST_TYPED_CHARS = 2_000
_WORDS_AROUND_A_NAME, _WORDS_AROUND_A_FAILURE = 4, 2
"""With so many other words, a query is a message, and its quotes mark names that may differ."""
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
    language: str = languages.ENGLISH
    is_paste: bool = False
    """It is a program's output, and `text` has only the telling lines of that."""
    notices: list[str] = field(default_factory=list)

    def negated_patterns(self) -> list[Pattern]:
        return [form.pattern for term in self.negated for form in term.forms]

    def has_before(self, term: Term, pattern: str) -> bool:
        """Whether a term follows words that match this pattern."""
        ends = re.finditer(rf"\b(?:{pattern})\s+", self.text, re.IGNORECASE)
        return any(self.text.startswith(term.text, found.end()) for found in ends)

    def asks_about(self, term: Term) -> bool:
        """Whether a term is named as the topic, as in "what did we say about sessions"."""
        is_time = term is self.date or term.text.lower() in _WHEN
        return not is_time and self.has_before(term, _ABOUT)


def parse(text: str, now: datetime | None = None) -> Query:
    """Take a query apart. Dates are read only if `now` is given."""
    plain = tokenizing.in_plain_characters(text)
    plain = plain if plain.isascii() else plain.translate(_PLAIN_MARKS)
    tells_of_a_failure = False
    if _MAY_BE_A_PASTE.search(plain):
        from gardener_mcp.search.parse import pastes

        if paste := pastes.read(plain):
            return _of_paste(plain, paste, now)
        tells_of_a_failure = pastes.is_message(plain[:_MOST_TYPED_CHARS])
    query = _of_typed(text[:_MOST_TYPED_CHARS], plain[:_MOST_TYPED_CHARS], now)
    if len(text) > _MOST_TYPED_CHARS:
        query.notices.append(f"Only the query's first {_MOST_TYPED_CHARS:,} characters were read.")
    _loosen_names(query, tells_of_a_failure)
    _lift_vagueness(query)
    return query


def _of_paste(text: str, paste: "pastes.Paste", now: datetime | None) -> Query:
    """A paste has no operators, but to one line a person may add `-"word"` or "yesterday"."""
    from gardener_mcp.search.parse import pastes

    query = Query("\n".join([paste.main, *paste.others]), is_paste=True)
    if "\n" not in text.strip() and len(text) <= _MOST_TYPED_CHARS:
        query.is_question = is_direct_question(text)
        for negated in re.findall(_NEGATED_PHRASE, paste.main):
            query.negated += spellings.phrase(negated)
        main = re.sub(_NEGATED_PHRASE, "", paste.main)
        if now and (period := find_period(main, now)) and period.name is None:
            main = _take_period(query, main, now)
        paste = paste._replace(main=main)
    else:
        query.notices.append("The query is a paste, so only its telling lines were used.")
    query.terms = _without_repeats(pastes.terms_of(paste))
    _lift_vagueness(query)
    return query


def _of_typed(text: str, plain: str, now: datetime | None) -> Query:
    """Read keywords, a question or a command. `plain` is the text with plain punctuation."""
    asks = is_direct_question(plain) or _INDIRECT_QUESTION.match(plain) is not None
    query = Query(text, is_question=asks, language=languages.of_query(plain))
    filler_words = words.FILLERS[query.language]
    if not plain.isascii():
        filler_words |= words.FILLERS_IN_OTHER_SCRIPTS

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
    return query


def is_direct_question(text: str) -> bool:
    """Whether a text ends with a question mark, or opens with a word such as "how" and goes on."""
    opening = re.match(r"\W*(\w+)\W+\w", text)
    asks = opening is not None and opening[1].lower() in words.QUESTION_WORDS
    return asks or text.rstrip().endswith(("?", "？"))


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
    is_command = not (query.is_question or negated_words)
    arguments = commands.arguments(undecided) if is_command else []
    terms: list[Term] = []
    for piece in pieces:
        if piece["minus"]:
            query.negated += spellings.phrase(piece["phrase"], prefix=bool(piece["star"]))
        elif word := negated_words.get(piece[0]):
            query.negated += spellings.phrase(word.rstrip("*"), prefix=word.endswith("*"))
        else:
            terms += _terms_of(piece, query.language, is_argument=piece[0] in arguments)
    return terms


def _terms_of(piece: re.Match[str], language: str, *, is_argument: bool) -> list[Term]:
    """The terms of a word or a phrase. Another run of a command may have other arguments."""
    if piece["phrase"]:
        terms = spellings.phrase(piece["phrase"], prefix=bool(piece["star"]))
    else:
        terms = list(spellings.terms_of(piece[0], language))
    if is_argument and not piece[0].startswith('"-'):
        for term in terms:
            term.hint, term.required = True, False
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


def _loosen_names(query: Query, tells_of_a_failure: bool) -> None:
    """Lift the demand for a title that a question quotes, and for the names in a message."""
    unquoted = [term for term in query.terms if not term.required]
    has_unquoted_topic = any(not term.vague for term in unquoted)
    is_optional = "OR" in query.fillers or (is_direct_question(query.text) and has_unquoted_topic)
    words_around = len(unquoted) + len(query.fillers)
    least_words = _WORDS_AROUND_A_FAILURE if tells_of_a_failure else _WORDS_AROUND_A_NAME
    is_message = has_unquoted_topic and words_around >= least_words and not query.is_question
    for term in query.terms:
        is_name = " " not in term.text and not term.text.startswith("-")
        if term.required and is_message and (is_name or tells_of_a_failure):
            term.required, term.hint, term.literal = False, True, False
            term.forms = [form._replace(weight=weights.PART) for form in term.forms]
        elif is_message and tells_of_a_failure and re.search(_PATH, term.text):
            term.hint = True
        elif is_optional:
            term.required = False


def _lift_vagueness(query: Query) -> None:
    """Where a query has only vague words, let those that it asks about make hits, or else all."""
    if all(term.vague or term is query.date for term in query.terms):
        topics = [term for term in query.terms if query.asks_about(term)]
        for term in topics or ([] if query.period else query.terms):
            term.vague = False
