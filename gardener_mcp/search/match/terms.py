"""A query's terms, weighed against what is stored and widened by the words that are there."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gardener_mcp.search import weights
from gardener_mcp.search.match import near_words
from gardener_mcp.search.match.frequencies import FREQUENT, Frequencies
from gardener_mcp.search.parse.query import Query
from gardener_mcp.search.parse.spellings import Form, Term, Use
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.index import scripts, tokenizing
from gardener_mcp.store.retrieval.patterns import Pattern

_MOST_TERMS = 32
_RARE = 200
"""A word in at most so many rows is also looked for as two words."""
_FORMS_IN_A_NOTICE = 3


@dataclass(eq=False)
class WeighedTerm:
    """A term with those of its forms that some row holds."""

    term: Term
    worth: dict[Pattern, float]
    """What it is worth to hold each form: the form's weight times its rarity."""
    telling: list[Pattern]
    """The forms that can make a row a hit. A vague term has none."""
    rows: int
    """How many rows hold its most common form."""

    @cached_property
    def full_worth(self) -> float:
        """The worth of its best form."""
        return max(self.worth.values())


@dataclass
class Plan:
    """A query as it meets this store."""

    query: Query
    frequencies: Frequencies
    weighed: list[WeighedTerm]
    """The terms that some row holds, in the query's order."""
    missing: list[Term]
    """The terms that no row holds, but for vague ones and hints."""
    notices: list[str]
    required: list[list[Pattern]]
    """A hit holds one pattern of each of these groups."""
    negated: list[Pattern]
    """A hit holds none of these."""

    @cached_property
    def asks_when(self) -> bool:
        return self.query.text.lower().startswith(("when ", "wann "))

    @cached_property
    def telling_count(self) -> int:
        """How many of the terms can make a hit."""
        return sum(bool(weighed.telling) for weighed in self.weighed)

    @cached_property
    def full_worth(self) -> float:
        """The worth of a row that would hold every term, even the missing ones."""
        of_missing = len(self.missing) * self.frequencies.rarity(1)
        return sum(weighed.full_worth for weighed in self.weighed) + of_missing


def make_plan(query: Query, frequencies: Frequencies, lexicons: Sequence[Database]) -> Plan:
    """Weigh a query's terms, after adding to their forms the near words of these files."""
    notices = []
    near_words.drop_unstored_forms(query.terms, lexicons)
    frequencies.count(query.terms)
    if len(query.terms) > _MOST_TERMS:
        notices.append(f"The query is long, so only its {_MOST_TERMS} rarest words were used.")
        query.terms = _rarest(query.terms, frequencies)
    absent_as_typed = [
        term
        for term in query.terms
        if not (term.vague or term.hint or frequencies.of_term(term, [Use.FULL]))
    ]
    _add_near_words(query, frequencies, lexicons)
    frequencies.count(query.terms)
    weighed = [found for term in query.terms if (found := weigh(term, frequencies))]
    missing = []
    for term in absent_as_typed:
        if not frequencies.of_term(term):
            missing.append(term)
        elif not term.forms[0].pattern.prefix:
            notices.append(stand_in_notice(term, frequencies))
    required = [[form.pattern for form in term.forms] for term in query.terms if term.required]
    return Plan(query, frequencies, weighed, missing, notices, required, query.negated_patterns())


def weigh(term: Term, frequencies: Frequencies) -> WeighedTerm | None:
    """Give each stored form of a counted term its worth. None if no form is stored."""
    forms = _stored_forms(term, frequencies)
    if not forms:
        return None
    # A rare relative of a common word is worth no more than the word.
    spellings = [form for form in forms if form.weight >= weights.OTHER_SPELLING]
    least_rows = max((frequencies.of(form.pattern) for form in spellings), default=0)
    share = weights.VAGUE if term.vague else 1
    worth = {}
    for form in forms:
        rows = max(least_rows, frequencies.of(form.pattern))
        worth[form.pattern] = share * form.weight * frequencies.rarity(rows)
    telling = [] if term.vague else [form.pattern for form in forms if form.use is not Use.SUPPORT]
    return WeighedTerm(term, worth, telling, frequencies.of_term(term))


def stand_ins(plan: Plan, typed: set[Pattern]) -> dict[str, list[str]]:
    """By a term's text, the words that make a hit though no reading of the query gives them."""
    found = {
        weighed.term.text: [_as_text(each) for each in weighed.telling if each not in typed]
        for weighed in plan.weighed
    }
    return {text: words for text, words in found.items() if words}


def _as_text(pattern: Pattern) -> str:
    return scripts.readable(" ".join(pattern.words)) + ("*" if pattern.prefix else "")


def stand_in_notice(term: Term, frequencies: Frequencies) -> str:
    """Say which stored words were searched for in place of a term."""
    found = [
        _as_text(form.pattern)
        for form in term.forms
        if form.use is not Use.SUPPORT and frequencies.of(form.pattern)
    ]
    listed = ", ".join(list(dict.fromkeys(found))[:_FORMS_IN_A_NOTICE])
    return f'No exact match for "{term.text}"; searched for {listed} instead.'


def _rarest(terms: list[Term], frequencies: Frequencies) -> list[Term]:
    """The terms that a long query keeps: those in quotes, then the rarest that can make a hit."""

    def order(term: Term) -> tuple[bool, bool, int]:
        rows = frequencies.of_term(term)
        makes_no_hit = not rows or term.vague
        return not term.required, makes_no_hit, rows

    kept = set(sorted(terms, key=order)[:_MOST_TERMS])
    return [term for term in terms if term in kept or term.required]


def _add_near_words(query: Query, frequencies: Frequencies, lexicons: Sequence[Database]) -> None:
    for term in (*query.terms, *query.negated):
        term.forms += near_words.completions(term, lexicons)
    for term in query.terms:
        word = term.word
        if term.required or term.vague or term.hint or not word or not word.isalpha():
            continue
        rows = frequencies.of_term(term)
        if rows <= _RARE:
            term.forms += near_words.halves(word, lexicons)
        if query.is_paste and word.isascii():
            continue  # "OperationalError" has nothing to do with "operation".
        if not rows:
            term.forms += near_words.stand_ins(word, lexicons)
        # A frequent word needs no relatives, and they would slow the search.
        if rows <= FREQUENT:
            term.forms += near_words.relatives(
                word, lexicons, language=query.language, is_alone=len(query.terms) == 1
            )


def _stored_forms(term: Term, frequencies: Frequencies) -> list[Form]:
    """The forms that are stored and of use; of those with the same stems, the first."""
    has_full_form = frequencies.of_term(term, [Use.FULL]) > 0
    distinct: dict[Pattern, Form] = {}
    for form in term.forms:
        pattern, rows = form.pattern, frequencies.of(form.pattern)
        is_too_common = form.use is Use.SUPPORT and rows > FREQUENT
        is_not_needed = form.use is Use.SPARE and has_full_form
        if rows and not is_too_common and not is_not_needed:
            stems = tokenizing.stems(" ".join(pattern.words))
            distinct.setdefault(Pattern(stems, pattern.prefix, pattern.scattered), form)
    return list(distinct.values())
