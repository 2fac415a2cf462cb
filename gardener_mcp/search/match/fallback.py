"""Substrings and near misspellings for words that no entry holds."""

from collections.abc import Sequence
from dataclasses import replace

from gardener_mcp.search.match import near_words
from gardener_mcp.search.match.terms import Plan, stand_in_notice, weigh
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.retrieval import matching
from gardener_mcp.store.retrieval.parts import Part
from gardener_mcp.store.retrieval.patterns import Demand

_MOST_GUESSES = 4


def with_guesses(plan: Plan, parts: Sequence[Part], lexicons: Sequence[Database]) -> Plan:
    """The plan with a guess for each missing term, if some row then holds every term."""
    if not 0 < len(plan.missing) <= _MOST_GUESSES:
        return plan
    nothing_matches = plan.telling_count == 0
    if plan.query.is_paste and not nothing_matches:
        return plan  # A program makes no typing errors.
    guesses = {}
    for term in plan.missing:
        if term.required or not term.word:
            return plan
        forms = near_words.near_misses(term.word, lexicons, substrings=nothing_matches)
        respelled = replace(term, forms=forms, literal=False)
        plan.frequencies.count([respelled])
        guess = weigh(respelled, plan.frequencies)
        if guess is None:
            return plan
        guesses[term] = guess
    by_term = {weighed.term: weighed for weighed in plan.weighed} | guesses
    in_order = [by_term[term] for term in plan.query.terms if term in by_term]
    every_term = [
        weighed.telling for weighed in in_order if weighed.telling and not weighed.term.hint
    ]
    demand = Demand(every_term, plan.negated)
    if not any(matching.matching_ids(part, demand, most=1) for part in parts):
        return plan
    notices = [stand_in_notice(guess.term, plan.frequencies) for guess in guesses.values()]
    return replace(
        plan,
        weighed=in_order,
        missing=[],
        notices=[*plan.notices, *notices],
        # Where all is guesswork, only a row with every word is likely to be meant.
        required=every_term if nothing_matches else plan.required,
    )
