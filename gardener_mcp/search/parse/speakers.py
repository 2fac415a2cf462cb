"""The people and agents that a query names, as in "what did Codex say about the cache?"."""

import itertools
import re
from collections.abc import Iterable, Sequence

from gardener_mcp.search.parse.query import Query
from gardener_mcp.search.parse.spellings import Term
from gardener_mcp.store.retrieval.selection import Facts
from gardener_mcp.store.tables.sources import Definition

_SURNAMES = frozenset({"code", "cli"})
_ROLES_THAT_ARE_TOPICS = frozenset({"user", "human", "assistant", "system", "tool", "model"})


def _first_word(label: object) -> str:
    return re.split("[-_ ]", str(label).lower())[0]


def mark_agents(query: Query, sources: Iterable[Definition]) -> list[str]:
    """Mark the terms that name an agent, and return that agent's transcript sources."""
    named: list[str] = []
    agents: list[Term] = []
    for source in sources:
        names = {_first_word(source.id), _first_word(source.options.get("format"))}
        for term in query.terms if source.kind == "agent_transcripts" else ():
            if term.text.lower() in names - {"generic", "none"} and not term.required:
                named.append(source.id)
                agents.append(term)
    pairs = itertools.pairwise(query.terms)
    agents += [last for first, last in pairs if first in agents and last.text.lower() in _SURNAMES]
    has_topic = any(not term.vague and term not in agents for term in query.terms)
    for term in agents:
        term.hint = True
        term.vague = query.is_question and (has_topic or query.period is not None)
    return named


def named_roles(query: Query, rows: Iterable[Facts]) -> set[str]:
    """The query's words that name a speaker of one of these turns."""
    roles = {_first_word(role) for role in {row.role for row in rows} if role}
    return {term.text.lower() for term in query.terms} & roles - _ROLES_THAT_ARE_TOPICS


def is_by(row: Facts, query: Query, roles: set[str], sources: Sequence[str]) -> bool:
    if row.role is not None:
        return row.source in sources or (bool(roles) and _first_word(row.role) in roles)
    return any(term.hint and term.text.lower() == _first_word(row.author) for term in query.terms)
