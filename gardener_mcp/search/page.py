"""From a search's order to one page of hits, each with its entry and its snippet."""

from dataclasses import dataclass, field

from gardener_mcp.context import Context
from gardener_mcp.models import Hit, Hits
from gardener_mcp.policy.secrets import mask
from gardener_mcp.search.match import scope
from gardener_mcp.search.match.scope import Found
from gardener_mcp.search.parse.spellings import Term
from gardener_mcp.search.snippets import Highlighter
from gardener_mcp.store.index.searchable import meta_text

_SCORE_DIGITS = 4


@dataclass
class Result:
    """What a search found, best first, before any entry is loaded."""

    found: list[Found]
    notices: list[str] = field(default_factory=list)
    terms: dict[Term, float] = field(default_factory=dict)
    """The terms that a snippet should show, each with its worth."""
    missing: list[str] = field(default_factory=list)
    """The query's words that occur nowhere."""
    is_absent: bool = False
    """Whether the topic is not stored, so that what was found is only the nearest."""


def page_of(context: Context, result: Result, start: int, end: int) -> Hits:
    """Load the entries of one page, and give each its snippet."""
    on_page = result.found[start:end]
    highlighter = Highlighter(result.terms)
    hits = []
    for found, entry in zip(on_page, scope.load(context, on_page), strict=True):
        snippet = highlighter.snippet(entry.content, meta_text(entry))
        hits.append(Hit.of(entry, snippet, round(found.score, _SCORE_DIGITS)))
    return Hits(
        hits,
        [mask(notice).text for notice in result.notices],
        more=len(result.found) > end,
        missing=[mask(word).text for word in result.missing],
        is_absent=result.is_absent,
    )
