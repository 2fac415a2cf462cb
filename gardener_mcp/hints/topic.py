"""From a prompt, which may be a page long, to the query that a hint must answer."""

import re
from collections.abc import Sequence
from dataclasses import replace

from gardener_mcp.context import Context
from gardener_mcp.hints.small_talk import is_everyday, is_small_talk, part_to_read
from gardener_mcp.policy.checks import well_formed
from gardener_mcp.search.match.frequencies import FREQUENT, Frequencies
from gardener_mcp.search.match.terms import Plan, make_plan
from gardener_mcp.search.parse import languages
from gardener_mcp.search.parse.query import Query, parse
from gardener_mcp.search.parse.spellings import Use
from gardener_mcp.store.db.database import Database

_ONE_THOUGHT_CHARS = 240
"""A longer prompt says several things, and no passage answers them all."""
_LEAST_ROWS = 1_000
"""A smaller store cannot tell rare words from common ones, and counts as this large."""
_TERMS_ALWAYS_KEPT = 4
"""Beside so many rarer terms, a frequent one is not worth the time that it takes to match."""
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\s*\n\s*")


def plan_for(query: Query, files: Sequence[Database]) -> Plan:
    """A query's terms, weighed against these files."""
    # The index stems English by itself. Other languages find their forms in the lexicon.
    is_english = query.language == languages.ENGLISH and query.text.isascii()
    plan = make_plan(query, Frequencies(files, _LEAST_ROWS), [] if is_english else files)
    by_rarity = sorted(plan.weighed, key=lambda term: (not term.telling, term.rows))
    slow_and_needless = {term for term in by_rarity[_TERMS_ALWAYS_KEPT:] if term.rows > FREQUENT}
    return replace(plan, weighed=[term for term in plan.weighed if term not in slow_and_needless])


def query_of(context: Context, prompt: str) -> Query | None:
    """What a prompt asks about; None if it names no topic."""
    text = well_formed(part_to_read(prompt))
    if is_small_talk(text):
        return None
    query = parse(text, context.now())
    if len(text) > _ONE_THOUGHT_CHARS and not query.is_paste:
        query = parse(_point_of(text), context.now())
    # Nobody writes a prompt in the syntax of a search, so quotes and dashes demand nothing.
    query.negated = []
    for term in query.terms:
        term.required = False
        # A loose part of a name, as "phase" of `session/phase.go`, proves nothing.
        term.forms = [form for form in term.forms if form.use is Use.FULL]
        term.vague |= not query.is_paste and is_everyday(term.text)
    return query


def _point_of(text: str) -> str:
    """Of the sentences that name a topic, the last question, or else the first."""
    sentences = [sentence[:_ONE_THOUGHT_CHARS] for sentence in _SENTENCE_END.split(text)]
    questions = [sentence for sentence in reversed(sentences) if sentence.endswith(("?", "？"))]
    return next((each for each in questions + sentences if not is_small_talk(each)), "")
