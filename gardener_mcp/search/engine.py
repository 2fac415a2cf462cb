"""`find`: the one way in."""

from collections.abc import Sequence
from dataclasses import replace

from gardener_mcp.base import limits
from gardener_mcp.context import Context
from gardener_mcp.errors import StoreError
from gardener_mcp.models import Hit, Hits
from gardener_mcp.policy.checks import check_number, check_text
from gardener_mcp.policy.secrets import mask
from gardener_mcp.search import browsing
from gardener_mcp.search.match import candidates, fallback, scope
from gardener_mcp.search.match.scope import Found
from gardener_mcp.search.match.terms import Frequencies, Plan, make_plan
from gardener_mcp.search.parse import speakers
from gardener_mcp.search.parse.filters import Filters, is_given
from gardener_mcp.search.parse.query import Query, parse
from gardener_mcp.search.parse.spellings import Term
from gardener_mcp.search.rank import answers, order, relevance, signals
from gardener_mcp.search.semantic import fusion
from gardener_mcp.search.snippets import Highlighter
from gardener_mcp.store.index.searchable import meta_text
from gardener_mcp.store.retrieval import matching
from gardener_mcp.store.retrieval.parts import Kind, Part, named
from gardener_mcp.store.retrieval.patterns import Demand
from gardener_mcp.store.retrieval.selection import Favoured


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
) -> Hits:
    """One page of the entries that match, best first; without a query, newest first."""
    text = check_text(query, "query", limits.QUERY_CHARS).strip() if is_given(query) else ""
    end = check_number(limit, "limit", 1, limits.HITS) + check_number(offset, "offset", 0)
    filters = Filters(type, source, project, tags, since, until, faded)
    selection = scope.selection_of(context, filters)
    favourite = selection.project if selection.narrowed else context.caller.project
    failures = []
    for files in scope.file_choices(context, selection):
        try:
            with scope.snapshot(files):
                search = _Search(context, scope.parts_of(context, files, selection), favourite)
                page = search.page(text, offset, end)
        except StoreError as error:
            failures.append(error)
        else:
            return page.noting(*(f"Part of the store was not searched: {e}" for e in failures[:1]))
    raise failures[0]


class _Search:
    def __init__(self, context: Context, parts: list[Part], project: str | None) -> None:
        self._context, self._parts, self._project = context, parts, project
        self._notices: list[str] = []
        self._marked: list[Term] = []

    def page(self, text: str, start: int, end: int) -> Hits:
        found = self._search(text, end + 1) if text else browsing.latest(self._parts, end + 1)
        highlighter = Highlighter(self._marked)
        hits = [
            Hit.of(entry, highlighter.snippet(entry.content, meta_text(entry)), round(score, 4))
            for entry, score in scope.load(self._context, found[start:end])
        ]
        return Hits(hits, (mask(notice).text for notice in self._notices), len(found) > end)

    def _search(self, text: str, most: int) -> list[Found]:
        now = self._context.now()
        query = parse(text, now)
        agents = []
        has_several_words = query.period or len(query.terms) + len(query.fillers) > 1
        if has_several_words:
            agents = speakers.mark_agents(query, scope.transcript_formats(self._context))
        favoured = Favoured(self._project, query.period.spans if query.period else (), agents)
        look = self._browsed if browsing.names_no_topic(query) else self._ranked
        found = look(query, favoured, most)
        if query.negated:
            self._notices.append(f"Entries with {_listed(query.negated)} are left out.")
        for part in self._parts:
            if (row_id := named(part, text)) is not None:
                top = Found(part, row_id, found[0].score + 1 if found else 1.0)
                return _distinct([top, *found])
        return found

    def _browsed(self, query: Query, favoured: Favoured, most: int) -> list[Found]:
        """The entries of a time, after those that name it together with the query's other words."""
        listed = browsing.browse(self._parts, query, favoured, most)
        naming = []
        is_about_doing = query.is_question and len(query.terms) == 1
        if query.date and not (listed and is_about_doing):
            terms = [replace(term, required=True, vague=False) for term in query.terms]
            naming = self._ranked(replace(query, terms=terms), favoured, 0)
            naming = [hit for hit in naming if hit.part.kind is not Kind.SHIPPED]
        self._notices = browsing.notices(query, bool(naming), bool(listed))
        return _distinct([*naming, *listed])

    def _ranked(self, query: Query, favoured: Favoured, most: int) -> list[Found]:
        if not query.terms:
            self._notices.append("The query has no word to look for.")
            return []
        files = list(dict.fromkeys(part.database for part in self._parts))
        own = [file for file in files if file is not self._context.store.shipped]
        plan = make_plan(query, Frequencies(files), own)
        plan = fallback.with_guesses(plan, self._parts, own)
        pool = candidates.gather(self._parts, plan, favoured)
        roles = speakers.named_roles(query, (candidate.facts.role for candidate in pool.candidates))
        plan.missing = [term for term in plan.missing if term.text.lower() not in roles]
        relevance.score_text(pool.candidates, plan, self._context.now())
        hits = signals.relevant(pool.candidates, plan, favoured)
        hits, by_meaning = fusion.fuse(self._context, self._parts, plan, pool.candidates, hits)
        signals.apply_signals(hits, plan, favoured)
        hits = answers.with_answers(hits, plan)
        found = [Found(hit.part, hit.facts.id, hit.score) for hit in order.in_order(hits)]
        if len(found) < most and signals.words_needed(plan) == 1:
            found += _further(pool, plan, found, most)
        self._marked = [sought.term for sought in plan.sought]
        self._notices += [*plan.notices, *pool.notices, *_word_notices(plan), *by_meaning]
        return found


def _distinct(found: Sequence[Found]) -> list[Found]:
    first: dict[tuple[Kind, int], Found] = {}
    for hit in found:
        first.setdefault((hit.part.kind, hit.id), hit)
    return list(first.values())


def _further(pool: candidates.Pool, plan: Plan, ranked: list[Found], most: int) -> list[Found]:
    """The matches beyond the candidates, in FTS5's order, so that paging reaches all of them."""
    least = signals.least_coverage(pool.candidates)
    telling = [pattern for s in plan.sought for pattern in s.telling if s.worth[pattern] >= least]
    demand = Demand([telling, *plan.required], plan.negated)
    seen = {(found.part.kind, found.id) for found in ranked}
    return [
        Found(part, row_id)
        for part in pool.partial
        if telling and part.kind is not Kind.SHIPPED
        for _, row_id in matching.best(part, demand, Favoured(), most)
        if (part.kind, row_id) not in seen
    ]


def _listed(terms: Sequence[Term]) -> str:
    return ", ".join(f'"{term.text[:60]}"' for term in terms[:8]) + ", ..." * (len(terms) > 8)


def _word_notices(plan: Plan) -> list[str]:
    notices = [f"No match for {_listed(plan.missing)}."] if plan.missing else []
    if fillers := list(dict.fromkeys(plan.query.fillers))[:12]:
        notices.append(f"Ignored common words: {', '.join(fillers)}.")
    return notices + plan.query.notices
