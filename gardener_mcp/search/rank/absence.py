"""Whether a query's topic is not stored, so that its hits are only the nearest."""

from collections.abc import Sequence
from operator import attrgetter

from gardener_mcp.search import weights
from gardener_mcp.search.match.candidates import Candidate
from gardener_mcp.search.match.terms import Plan, WeighedTerm
from gardener_mcp.search.parse.languages import GERMAN
from gardener_mcp.search.parse.query import Query
from gardener_mcp.search.parse.spellings import Term
from gardener_mcp.store.retrieval.parts import Kind

_TELLING_STORE = 500
"""A store of so many rows has about half of the ordinary words that people ask with."""
_ENDINGS_OF_VERBS_AND_ADVERBS = ("ed", "ing", "ly")


def missing_terms(candidates: Sequence[Candidate], plan: Plan) -> list[Term]:
    """The terms that occur nowhere, or only in the question that led to this search."""
    just_asked = [row for row in candidates if row.is_just_asked]
    # One word is as likely sent to look for that very turn.
    if not just_asked or plan.telling_count < 2:
        return plan.missing
    return plan.missing + [
        weighed.term
        for weighed in plan.weighed
        if weighed.telling
        and not weighed.term.hint
        and weighed.rows <= sum(weighed in row.worth for row in just_asked)
    ]


def is_absent(hits: Sequence[Candidate], missing: Sequence[Term], plan: Plan) -> bool:
    """Whether too much of a query occurs nowhere, or too little of it in any one place."""
    if "OR" in plan.query.fillers or plan.telling_count + len(plan.missing) < 2:
        return not hits
    # A vague word or a hint counts where it is held, and is not missed where it is not.
    stored = [
        weighed
        for weighed in plan.weighed
        if weighed.telling and not weighed.term.hint and weighed.term not in missing
    ]
    of_missing = _worth_of_missing(missing, plan, plan.frequencies.rows)
    asked = of_missing + sum(weighed.full_worth for weighed in stored)
    # An error stands in one place, so neighbours do not count, and always has the same words.
    is_paste = plan.query.is_paste
    answers = [hit for hit in hits if not hit.is_just_asked]
    held = [sum(hit.worth.values()) if is_paste else hit.coverage for hit in answers]
    together = max(held, default=0)
    if of_missing <= weights.MOST_MISSING * asked and together >= weights.LEAST_TOGETHER * asked:
        return False
    return is_paste or not _is_in_other_words(hits, stored, missing, plan)


def is_name(term: Term, plan: Plan) -> bool:
    """Whether a term is written as a name or an identifier, and not as an ordinary word."""
    word = term.text
    query = plan.query
    is_capital_anyway = word.istitle() and (
        query.text.startswith(word) or query.language == GERMAN or _is_a_heading(query)
    )
    is_of_letters = word.isalpha() or (term.word is not None and not word.isascii())
    return not (is_of_letters and (word == word.lower() or is_capital_anyway))


def _is_a_heading(query: Query) -> bool:
    """Whether it is written like "Backup Retention Policy"."""
    return not query.fillers and query.text.istitle()


def _is_in_other_words(
    hits: Sequence[Candidate], stored: Sequence[WeighedTerm], missing: Sequence[Term], plan: Plan
) -> bool:
    """Whether the best hit is a written note that may well say the rest of the query its own way.

    It is judged among the written notes alone, so that indexing conversations does not hide it.
    """
    note = max(hits, key=attrgetter("score"), default=None)
    if note is None or note.part.kind is not Kind.WRITTEN:
        return False
    if any(is_name(term, plan) for term in missing):
        return False
    lacking = [*missing, *(weighed.term for weighed in stored if weighed not in note.worth)]
    if note.telling_count < max(2, len(lacking) - 1):
        return False
    notes = plan.frequencies.rows_by_file[note.part.database]
    of_lacking = _worth_of_missing(lacking, plan, notes)
    return of_lacking <= weights.MOST_MISSING * (of_lacking + note.coverage)


def _worth_of_missing(terms: Sequence[Term], plan: Plan, rows: int) -> float:
    """What it weighs that so many rows lack these terms."""
    return plan.frequencies.rarity(1) * sum(_share_of_the_topic(term, plan, rows) for term in terms)


def _share_of_the_topic(term: Term, plan: Plan, rows: int) -> float:
    """How surely a term that occurs nowhere is the topic, and not just another word for it.

    A name is. An ordinary word may be missing from a small store by chance, and people vary their
    verbs more than their nouns.
    """
    if is_name(term, plan):
        return 1
    share = rows / (rows + _TELLING_STORE)
    return share / 2 if term.text.endswith(_ENDINGS_OF_VERBS_AND_ADVERBS) else share
