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
    """A guess is taken only if some row then holds every word of the query."""
    if not 0 < len(plan.missing) <= _MOST_GUESSES:
        return plan
    nothing_matches = not any(item.telling for item in plan.sought)
    guesses = {}
    for term in plan.missing:
        if term.required or not term.word:
            return plan
        forms = near_words.near_misses(term.word, lexicons, substrings=nothing_matches)
        guess = replace(term, forms=forms, literal=False)
        plan.frequencies.count([guess])
        if not (guessed := weigh(guess, plan.frequencies)):
            return plan
        guesses[term] = guessed
    known = {sought.term: sought for sought in plan.sought} | guesses
    sought = [known[term] for term in plan.query.terms if term in known]
    every_word = [item.telling for item in sought if item.telling and not item.term.hint]
    demand = Demand(every_word, plan.negated)
    if not any(matching.matching_ids(part, demand, most=1) for part in parts):
        return plan
    notices = [stand_in_notice(guess.term, plan.frequencies) for guess in guesses.values()]
    guessing = replace(plan, sought=sought, missing=[], notices=[*plan.notices, *notices])
    if nothing_matches:
        guessing.required = every_word
    return guessing
