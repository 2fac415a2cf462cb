"""The people and agents that a query names, as in "what did Codex say about the cache?"."""

import itertools
import re
from collections.abc import Iterable, Mapping

from gardener_mcp.base import words
from gardener_mcp.models import USER_ROLES
from gardener_mcp.search.parse.query import Query
from gardener_mcp.search.parse.spellings import Term

_SECOND_NAMES = frozenset({"code", "cli"})
"""As in Claude Code and Gemini CLI."""
_ARTICLE = "the|an?|this|that|our|my|each|every|de[mnr]|die|das|eine?[mnr]?"
_ASKING_VERB = "did|has|had|hat"
_WHAT_THE_USER_SAID = (
    r"(?i)\b(?:(?:did I|the user) (?:want|ask|say|tell|prefer)|(?:I|the user) (?:asked|said|told))"
)
_NO_AGENTS = frozenset({"generic", "none"})
_ROLES_THAT_ARE_TOPICS = frozenset({"user", "human", "assistant", "system", "tool", "model"})


def first_name(label: object) -> str:
    """The word by which a query names a source, a role or an author: `claude-code` is "claude"."""
    return re.split("[-_ ]", str(label).lower())[0]


def mark_agents(query: Query, formats: Mapping[str, object]) -> list[str]:
    """Mark the terms that name an agent as hints, and return the ids of that agent's sources.

    `formats` has the format of each transcript source by its id. Either may name the agent.
    """
    source_ids: list[str] = []
    naming: list[Term] = []
    for source_id, format_name in formats.items():
        names = {first_name(source_id), first_name(format_name)} - _NO_AGENTS
        for term in query.terms:
            if term.text.lower() in names and not _is_a_thing(term, query):
                source_ids.append(source_id)
                naming.append(term)
    naming += [
        second
        for first, second in itertools.pairwise(query.terms)
        if first in naming and second.text.lower() in _SECOND_NAMES
    ]
    has_topic = any(not term.vague and term not in naming for term in query.terms)
    for term in naming:
        term.hint = True
        # A mere guess at a speaker still finds the entries that hold the word.
        is_subject = query.has_before(term, _ASKING_VERB) or term.text.lower() in _SECOND_NAMES
        term.vague = is_subject and (has_topic or query.period is not None)
    return source_ids


def _is_a_thing(term: Term, query: Query) -> bool:
    """Whether an agent's name is meant as a word: "the cursor", but not "the Cursor session"."""
    following = query.text.partition(term.text)[2].lower().split()[:2]
    names_a_conversation = any(word.rstrip("?.,") in words.CONVERSATIONS for word in following)
    has_article = query.has_before(term, _ARTICLE) and not names_a_conversation
    return term.required or has_article or query.asks_about(term)


def named_roles(query: Query, roles: Iterable[str | None]) -> set[str]:
    """The speakers that a query names, given the roles of some turns."""
    speakers = {first_name(role) for role in set(roles) if role}
    named = {term.text.lower() for term in query.terms} - _ROLES_THAT_ARE_TOPICS
    if query.is_question and re.search(_WHAT_THE_USER_SAID, query.text):
        named.update(USER_ROLES)
    return named & speakers
