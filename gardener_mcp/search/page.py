"""From a search's order to one page of hits, each with its entry and its snippet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from gardener_mcp.context import Context
from gardener_mcp.describe import asked, is_in_conversation
from gardener_mcp.models import Entry, Hit, Hits
from gardener_mcp.policy.secrets import mask
from gardener_mcp.search import snippets
from gardener_mcp.search.highlighting import Highlighter
from gardener_mcp.search.match import scope
from gardener_mcp.search.match.scope import Found
from gardener_mcp.search.parse.spellings import Form, Term
from gardener_mcp.store.index.searchable import meta_text
from gardener_mcp.store.retrieval import matching
from gardener_mcp.store.retrieval.patterns import Demand

_SCORE_DIGITS = 4
_MISSING_WORDS, _MISSING_WORD_CHARS = 8, 60

# Lengths of snippets, in characters.
_ROOM_A_HIT, _USUAL_PAGE = 227, 10
_HEADER_CHARS = 150
"""What the header of a conversation takes from that room."""
_NARROWEST, _WIDEST = 90, 600
_UNRANKED_WIDTH = 200
_WHOLE_COMMAND, _PURPOSE_WIDTH = 300, 80
_EVENNESS = 3
"""The hit that is so many places behind the best one gets half as much room."""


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
    stand_ins: dict[str, list[str]] = field(default_factory=dict)


def page_of(context: Context, result: Result, start: int, end: int) -> Hits:
    """Load the entries of one page, and give each its snippet."""
    on_page = result.found[start:end]
    entries = scope.load(context, on_page)
    highlighter = Highlighter(result.terms)
    is_ranked = bool(result.terms) and not result.is_absent
    room = _room_for(entries)
    shares = [1 / (_EVENNESS + rank) for rank in range(start, start + len(entries))]
    hits = []
    for index, (found, entry) in enumerate(zip(on_page, entries, strict=True)):
        # What a short hit does not need goes to those after it.
        fair = int(room * shares[index] / sum(shares[index:]))
        width = min(max(fair, _NARROWEST), _WIDEST) if is_ranked else _UNRANKED_WIDTH
        is_huge = len(entry.content) > snippets.READ_FOR_THE_BEST
        its_own = Highlighter(_terms_in(found, result.terms)) if is_huge else highlighter
        hits.append(_hit(entry, its_own, width, found.score))
        room -= len(hits[-1].snippet)
    missing = [mask(word).text for word in result.missing]
    notices = [missing_notice(missing)] if missing else []
    notices += map(_masked, result.notices)
    more = len(result.found) > end
    return Hits(hits, dict.fromkeys(notices), more, missing, result.is_absent, result.stand_ins)


def missing_notice(words: Sequence[str]) -> str:
    """The sentence that names the words which the search found nowhere."""
    quoted = [f'"{word[:_MISSING_WORD_CHARS]}"' for word in words[:_MISSING_WORDS]]
    return f"No match for {', '.join(quoted)}{', ...' if words[_MISSING_WORDS:] else ''}."


def _room_for(entries: list[Entry]) -> int:
    """How many characters the snippets of a page share."""
    conversations = {entry.meta["session"] for entry in entries if is_in_conversation(entry)}
    return _ROOM_A_HIT * max(len(entries), _USUAL_PAGE) - _HEADER_CHARS * len(conversations)


def _terms_in(found: Found, terms: dict[Term, float]) -> dict[Term, float]:
    """The terms and forms that the index has for a row. Any other would be sought to its end."""

    def is_held(form: Form) -> bool:
        return bool(matching.matching_ids(found.part, Demand([[form.pattern]]), [found.id], 1))

    held = {term: list(filter(is_held, term.forms)) for term in terms}
    return {replace(term, forms=forms): terms[term] for term, forms in held.items() if forms}


def _hit(unmasked: Entry, highlighter: Highlighter, width: int, score: float) -> Hit:
    content: str | Callable[[], str]
    if len(unmasked.content) <= snippets.LONGEST_READ_WHOLE:
        text = content = _masked(unmasked.content)
    else:
        text = snippets.best_block(highlighter, unmasked.content)
        content = partial(_masked, unmasked.content)
    meta = meta_text(unmasked)
    if not is_in_conversation(unmasked):
        snippet = snippets.snippet(highlighter, text, width, meta)
    elif unmasked.meta.get("kind") == "command":
        # Half a command cannot be run again.
        width = max(width, _WHOLE_COMMAND) if len(text) <= _WHOLE_COMMAND else width
        purpose = meta and f" # {snippets.snippet(highlighter, meta, _PURPOSE_WIDTH)}"
        snippet = snippets.snippet(highlighter, text, width) + purpose
    else:
        snippet = snippets.snippet(highlighter, text, width) + asked(unmasked.meta)
    return Hit.of(unmasked, snippet, round(score, _SCORE_DIGITS), content)


def _masked(text: str) -> str:
    return mask(text).text
