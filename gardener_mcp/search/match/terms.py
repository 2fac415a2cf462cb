"""A query's terms, weighed against what is stored and widened by the words that are there."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gardener_mcp.search.match import near_words
from gardener_mcp.search.parse.query import Query
from gardener_mcp.search.parse.spellings import Form, Term, Use
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.index import tokenizing
from gardener_mcp.store.retrieval import matching
from gardener_mcp.store.retrieval.patterns import Pattern

MOST_TERMS = 32
VAGUE = 0.5
_FREQUENT = 2_000
"""A word in more rows than this needs no relatives, and they would slow the search."""
_RARE = 200


_large_counts: dict[tuple[Path, int, Pattern], int] = {}


def _counts(file: Database, rows: int, patterns: list[Pattern]) -> dict[Pattern, int]:
    """Large counts are slow and hardly move, so they are kept until the file grows by 1%."""
    size = int(100 * math.log1p(rows))
    counts = {pattern: _large_counts.get((file.path, size, pattern), 0) for pattern in patterns}
    unknown = [pattern for pattern in patterns if not counts[pattern]]
    if len(_large_counts) > 10_000:
        _large_counts.clear()
    for pattern, count in zip(unknown, matching.counts(file, unknown), strict=True):
        counts[pattern] = count
        if count > _FREQUENT:
            _large_counts[file.path, size, pattern] = count
    return counts


class Frequencies:
    """Row counts over all searched files, because FTS5's own scores hold in one file only."""

    def __init__(self, databases: Iterable[Database]) -> None:
        self.by_file: dict[Database, dict[Pattern, int]] = {file: {} for file in databases}
        self.totals = {file: matching.totals(file) for file in self.by_file}
        self.rows = sum(rows for rows, _ in self.totals.values())
        self._overall: dict[Pattern, int] = {}

    def count(self, terms: Iterable[Term]) -> None:
        patterns = (form.pattern for term in terms for form in term.forms)
        new = [pattern for pattern in dict.fromkeys(patterns) if pattern not in self._overall]
        for file, counts in self.by_file.items() if new else ():
            counts.update(_counts(file, self.totals[file][0], new))
        for pattern in new:
            self._overall[pattern] = sum(counts[pattern] for counts in self.by_file.values())

    def of(self, pattern: Pattern) -> int:
        return self._overall[pattern]

    def of_term(self, term: Term, uses: Sequence[Use] = (Use.FULL, Use.SPARE)) -> int:
        return max((self.of(form.pattern) for form in term.forms if form.use in uses), default=0)

    def rarity(self, rows: int) -> float:
        return math.log(1 + (max(self.rows - rows, 0) + 0.5) / (rows + 0.5))


@dataclass(eq=False)
class Sought:
    """A term with the forms of it that are stored."""

    term: Term
    worth: dict[Pattern, float]
    telling: list[Pattern]
    """The patterns that make a row a hit."""
    rows: int

    @cached_property
    def mass(self) -> float:
        return max(self.worth.values())


@dataclass
class Plan:
    query: Query
    frequencies: Frequencies
    sought: list[Sought]
    missing: list[Term]
    """The terms that no row holds."""
    notices: list[str]

    @cached_property
    def negated(self) -> list[Pattern]:
        return self.query.negated_patterns()

    @cached_property
    def telling_terms(self) -> int:
        """How many of the terms can make a hit."""
        return sum(bool(sought.telling) for sought in self.sought)

    @cached_property
    def required(self) -> list[list[Pattern]]:
        return [[form.pattern for form in t.forms] for t in self.query.terms if t.required]

    @cached_property
    def mass(self) -> float:
        """The worth of a row that would hold every word."""
        unmet = len(self.missing) * self.frequencies.rarity(1)
        return sum(sought.mass for sought in self.sought) + unmet


def make_plan(query: Query, frequencies: Frequencies, lexicons: Sequence[Database]) -> Plan:
    notices = []
    frequencies.count(query.terms)
    if len(query.terms) > MOST_TERMS:
        notices.append(f"The query is long, so only its {MOST_TERMS} rarest words were used.")
        query.terms = _rarest(query.terms, frequencies)
    absent = [term for term in query.terms if not frequencies.of_term(term, [Use.FULL])]
    for term in query.terms:
        term.forms += near_words.completions(term, lexicons)
        if not (term.required or term.vague or term.hint):
            term.forms += _relatives(term, query, frequencies, lexicons)
    for term in query.negated:
        term.forms += near_words.completions(term, lexicons)
    frequencies.count(query.terms)
    sought = [found for term in query.terms if (found := weigh(term, frequencies))]
    missing = []
    for term in absent:
        if term.vague or term.hint:
            continue
        if not frequencies.of_term(term):
            missing.append(term)
        elif not term.forms[0].pattern.prefix:
            notices.append(stand_in_notice(term, frequencies))
    return Plan(query, frequencies, sought, missing, notices)


def stand_in_notice(term: Term, frequencies: Frequencies) -> str:
    found = [
        " ".join(form.pattern.words) + "*" * form.pattern.prefix
        for form in term.forms
        if form.use is not Use.SUPPORT and frequencies.of(form.pattern)
    ]
    return f'No exact match for "{term.text}"; searched for {", ".join(found[:3])} instead.'


def _rarest(terms: list[Term], frequencies: Frequencies) -> list[Term]:
    def order(term: Term) -> tuple[bool, bool, int]:
        rows = frequencies.of_term(term)
        return not term.required, not rows or term.vague, rows

    kept = set(sorted(terms, key=order)[:MOST_TERMS])
    return [term for term in terms if term in kept or term.required]


def _relatives(
    term: Term, query: Query, frequencies: Frequencies, lexicons: Sequence[Database]
) -> list[Form]:
    if not term.word or not term.word.isalpha() or (rows := frequencies.of_term(term)) > _FREQUENT:
        return []
    forms = near_words.halves(term.word) if rows <= _RARE else []
    forms += [] if rows else near_words.stand_ins(term.word, lexicons)
    return forms + near_words.relatives(
        term.word, lexicons, is_german=query.is_german, is_alone=len(query.terms) == 1
    )


def weigh(term: Term, frequencies: Frequencies) -> Sought | None:
    is_stored = frequencies.of_term(term, [Use.FULL]) > 0
    forms: dict[object, Form] = {}
    for form in term.forms:
        rows = frequencies.of(form.pattern)
        is_needless = form.use is Use.SUPPORT and rows > _FREQUENT
        if rows and not is_needless and not (form.use is Use.SPARE and is_stored):
            forms.setdefault(
                (tokenizing.stems(" ".join(form.pattern.words)), *form.pattern[1:]), form
            )
    if not forms:
        return None
    # A rare relative of a common word is worth no more than the word.
    floor = max((frequencies.of(f.pattern) for f in forms.values() if f.weight > 0.65), default=0)
    share = VAGUE if term.vague else 1
    worth = {
        form.pattern: share
        * form.weight
        * frequencies.rarity(max(floor, frequencies.of(form.pattern)))
        for form in forms.values()
    }
    telling = [f.pattern for f in forms.values() if f.use is not Use.SUPPORT and not term.vague]
    return Sought(term, worth, telling, frequencies.of_term(term))
