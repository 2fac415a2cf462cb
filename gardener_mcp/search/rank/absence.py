"""Whether a query's topic is not stored, so that its hits are only the nearest."""

from collections.abc import Sequence

from gardener_mcp.search import weights
from gardener_mcp.search.match.candidates import Candidate
from gardener_mcp.search.match.terms import Plan
from gardener_mcp.search.parse.spellings import Term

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
    unseen = plan.frequencies.rarity(1)
    of_missing = unseen * sum(_share_of_the_topic(term, plan) for term in missing)
    # A vague word or a hint counts where it is held, and is not missed where it is not.
    asked = of_missing + sum(
        weighed.full_worth
        for weighed in plan.weighed
        if weighed.telling and not weighed.term.hint and weighed.term not in missing
    )
    together = max((hit.coverage for hit in hits if not hit.is_just_asked), default=0)
    return of_missing > weights.MOST_MISSING * asked or together < weights.LEAST_TOGETHER * asked


def is_name(term: Term, plan: Plan) -> bool:
    """Whether a term is written as a name or an identifier, and not as an ordinary word."""
    word = term.text
    opens_the_query = word.istitle() and plan.query.text.startswith(word)
    return not (word.isalpha() and (word == word.lower() or opens_the_query))


def _share_of_the_topic(term: Term, plan: Plan) -> float:
    """How surely a term that occurs nowhere is the topic, and not just another word for it.

    A name is. An ordinary word may be missing from a small store by chance, and people vary their
    verbs more than their nouns.
    """
    if is_name(term, plan):
        return 1
    share = plan.frequencies.rows / (plan.frequencies.rows + _TELLING_STORE)
    return share / 2 if term.text.endswith(_ENDINGS_OF_VERBS_AND_ADVERBS) else share
