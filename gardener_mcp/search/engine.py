"""`find`: the one way in, and the steps that a query takes."""

from collections.abc import Sequence
from dataclasses import replace

from gardener_mcp.base import limits
from gardener_mcp.context import Context
from gardener_mcp.errors import StoreError
from gardener_mcp.models import Hits
from gardener_mcp.policy.checks import check_number, check_text
from gardener_mcp.search import browsing
from gardener_mcp.search.match import candidates, fallback, scope
from gardener_mcp.search.match.frequencies import Frequencies
from gardener_mcp.search.match.scope import Found
from gardener_mcp.search.match.terms import Plan, make_plan, stand_ins
from gardener_mcp.search.page import Result, page_of
from gardener_mcp.search.parse import speakers
from gardener_mcp.search.parse.filters import Filters, is_given
from gardener_mcp.search.parse.query import Query, parse
from gardener_mcp.search.parse.spellings import Term
from gardener_mcp.search.parse.topic import names_no_topic
from gardener_mcp.search.rank import absence, cutoff, order, relevance, signals
from gardener_mcp.search.semantic import fusion, reranking
from gardener_mcp.store.retrieval import matching
from gardener_mcp.store.retrieval.parts import Kind, Part, named
from gardener_mcp.store.retrieval.patterns import Demand
from gardener_mcp.store.retrieval.selection import Favoured

_TERMS_IN_A_NOTICE, _TERM_CHARS_IN_A_NOTICE = 8, 60
PARTLY_SEARCHED = "Part of the store was not searched"


def find(
    context: Context,
    query: str | None = None,
    *,
    type: object = None,
    source: object = None,
    project: object = None,
    tags: object = None,
    since: object = None,
    until: object = None,
    limit: int = 10,
    offset: int = 0,
    faded: bool | None = None,
    kind: object = None,
    conversation: object = None,
) -> Hits:
    """One page of the entries that match, best first; without a query, newest first."""
    text = check_text(query, "query", limits.QUERY_CHARS).strip() if is_given(query) else ""
    end = check_number(limit, "limit", 1, limits.HITS) + check_number(offset, "offset", 0)
    most = end + 1  # One more than the page tells whether another follows.
    filters = Filters(type, source, project, tags, since, until, faded, kind, conversation)
    selection = scope.selection_of(context, filters)
    favoured_project = selection.project if selection.narrowed else context.caller.project
    failures: list[StoreError] = []
    for files in scope.file_choices(context, selection):
        try:
            with scope.snapshot(files):
                parts = scope.parts_of(context, files, selection)
                if text:
                    result = _search(context, parts, text, favoured_project, most)
                else:
                    result = Result(browsing.latest(parts, most))
                page = page_of(context, result, offset, end)
        except StoreError as error:
            failures.append(error)
            continue
        if failures:
            return page.noting(f"{PARTLY_SEARCHED}: {failures[0]}")
        return page
    raise failures[0]


def _search(
    context: Context, parts: list[Part], text: str, project: str | None, most: int
) -> Result:
    """Parse a query, then rank or browse. An entry with the query as its name comes first."""
    query = parse(text, context.now())
    agent_sources = []
    # An agent's name alone is a topic.
    if query.period or len(query.terms) + len(query.fillers) > 1:
        agent_sources = speakers.mark_agents(query, scope.transcript_formats(context))
    favoured = signals.favoured_by(query, project, agent_sources)
    if names_no_topic(query):
        result = _browse(context, parts, query, favoured, most)
    else:
        result = _rank(context, parts, query, favoured, most)
    if query.negated:
        result.notices.append(f"Entries with {_listed(query.negated)} are left out.")
    return _with_name_first(result, parts, text)


def _rank(
    context: Context, parts: list[Part], query: Query, favoured: Favoured, most: int
) -> Result:
    """Match a query's terms, and rank the rows that hold them."""
    if not query.terms:
        return Result([], ["The query has no word to look for."])

    files = list(dict.fromkeys(part.database for part in parts))
    lexicons = [file for file in files if file is not context.store.shipped]
    typed = {form.pattern for term in query.terms for form in term.forms}
    plan = make_plan(query, Frequencies(files), lexicons)
    plan = fallback.with_guesses(plan, parts, lexicons)
    pool = candidates.gather(parts, plan, favoured)
    # A speaker's name is not missed where it is the role of a turn.
    roles = speakers.named_roles(query, [candidate.facts.role for candidate in pool.candidates])
    plan.missing = [term for term in plan.missing if term.text.lower() not in roles]

    relevance.score_text(pool.candidates, plan, context.now())
    hits = cutoff.hits_among(pool.candidates, plan, favoured)
    fused = fusion.fuse(context, parts, plan, pool.candidates, hits)
    hits = fused.hits
    signals.apply(hits, plan, favoured)
    reranker_notices = reranking.rerank(context, fused.chosen, plan, hits)
    found = [Found(hit.part, hit.facts.id, hit.score) for hit in order.in_order(hits)]
    if len(found) < most and cutoff.terms_needed(plan) == 1:
        found = _distinct([*found, *_unranked_matches(pool, plan, most)])

    notices = [*plan.notices, *pool.notices, *query.notices, *fused.notices, *reranker_notices]
    terms = {weighed.term: weighed.full_worth for weighed in plan.weighed}
    missing = absence.missing_terms(pool.candidates, plan)
    is_absent = absence.is_absent(hits, missing, plan)
    # Other words can say what a missing word says, but not what a missing name does.
    if fused.is_clearly_close and not any(absence.is_name(term, plan) for term in missing):
        is_absent = False
    missing_words = [term.text for term in missing]
    return Result(found, notices, terms, missing_words, is_absent, stand_ins(plan, typed))


def _browse(
    context: Context, parts: list[Part], query: Query, favoured: Favoured, most: int
) -> Result:
    """List the entries of a time, after those that name it beside the query's other words."""
    listed = browsing.browse(parts, query, favoured, most)
    mentions = Result([])
    asks_what_went_on = query.is_question and len(query.terms) == 1
    if query.date and not (listed and asks_what_went_on):
        every_term = [replace(term, required=True, vague=False) for term in query.terms]
        mentions = _rank(context, parts, replace(query, terms=every_term), favoured, most=0)
    own = [hit for hit in mentions.found if hit.part.kind is not Kind.SHIPPED]
    notices = browsing.notices(query, has_mentions=bool(own), has_entries=bool(listed))
    return Result(_distinct([*own, *listed]), notices, mentions.terms)


def _unranked_matches(pool: candidates.Pool, plan: Plan, most: int) -> list[Found]:
    """The matches of the shortlisted parts in FTS5's order, so that paging reaches all of them."""
    least = cutoff.least_coverage(pool.candidates)
    enough_alone = [
        pattern
        for weighed in plan.weighed
        for pattern in weighed.telling
        if weighed.worth[pattern] >= least
    ]
    if not enough_alone:
        return []
    demand = Demand([enough_alone, *plan.required], plan.negated)
    return [
        Found(part, row_id)
        for part in pool.partial
        if part.kind is not Kind.SHIPPED
        for row_id, _, _ in matching.best(part, demand, Favoured(), most)
    ]


def _with_name_first(result: Result, parts: list[Part], name: str) -> Result:
    for part in parts:
        row_id = named(part, name)
        if row_id is not None:
            best_score = result.found[0].score if result.found else 0.0
            found = _distinct([Found(part, row_id, best_score + 1), *result.found])
            return replace(result, found=found, missing=[], is_absent=False)
    return result


def _distinct(found: Sequence[Found]) -> list[Found]:
    """Each row once, where it first stands."""
    first: dict[tuple[Kind, int], Found] = {}
    for hit in found:
        first.setdefault((hit.part.kind, hit.id), hit)
    return list(first.values())


def _listed(terms: Sequence[Term]) -> str:
    quoted = [f'"{term.text[:_TERM_CHARS_IN_A_NOTICE]}"' for term in terms[:_TERMS_IN_A_NOTICE]]
    if len(terms) > _TERMS_IN_A_NOTICE:
        quoted.append("...")
    return ", ".join(quoted)
