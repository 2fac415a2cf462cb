"""Search, and with no words the newest entries."""

from typing import Any, NamedTuple

from gardener_mcp.base import limits
from gardener_mcp.context import Context
from gardener_mcp.conversations import lookup
from gardener_mcp.core import garden_over
from gardener_mcp.entries.reading import require_conversation
from gardener_mcp.errors import InvalidInputError, NotFoundError
from gardener_mcp.models import TYPES, Hit, Hits
from gardener_mcp.search.highlighting import as_matched
from gardener_mcp.views import hits as hit_views
from gardener_mcp.views.findings import Finding, Header, findings
from gardener_mcp.web.choices import KIND_GROUPS, all_project_choices, source_choices
from gardener_mcp.web.visit import Page, Paging, Visit

PAGE_SIZE = 20
_FILTERS = ("type", "kind", "source", "project", "tags", "since", "until", "conversation")
_READ_FOR_MARKS = 20_000


class Group(NamedTuple):
    """The hits of one conversation, or a hit that stands by itself."""

    header: Header | None
    findings: list[Finding]


def search(visit: Visit) -> Page:
    """The form and a page of hits. A bad filter is named above the form, to be mended there."""
    context, query = visit.context, visit.text("q")
    filters = _filters(visit)
    hits, paging, mistake = Hits(), Paging(1, PAGE_SIZE), None
    try:
        paging = visit.paging(PAGE_SIZE)
        hits = garden_over(context).find(query, limit=PAGE_SIZE, offset=paging.start, **filters)
    except (InvalidInputError, NotFoundError) as error:
        mistake = str(error)
    shown = hit_views.offered(hits)
    values = {
        "hits": hits,
        "groups": _groups(findings(context, shown)),
        "marks": {hit.name: _words_to_mark(query, hits, hit) for hit in shown},
        "denial": hit_views.denial(hits, is_filtered=bool(filters)),
        "notices": hit_views.notices(hits),
        "paging": paging,
        "mistake": mistake,
        "filters": filters,
        "within": None if mistake else _title_of(context, visit.text("conversation")),
        "kinds": KIND_GROUPS,
        "sources": source_choices(context),
        "projects": all_project_choices(context),
    }
    return Page("search", values, 400 if mistake else 200)


def _filters(visit: Visit) -> dict[str, Any]:
    """The filters as `find` takes them. The form has one box for kinds and types."""
    filters = {key: visit.text(key) for key in _FILTERS if visit.text(key)}
    if filters.get("kind") in TYPES:
        filters["type"] = filters.pop("kind")
    return filters


def _groups(page: list[Finding]) -> list[Group]:
    """Each conversation once, where its best hit stands."""
    groups: dict[str, Group] = {}
    for finding in page:
        name = (finding.header or finding.hit).name
        group = groups.setdefault(name, Group(finding.header, []))
        if not finding.is_repeat:
            group.findings.append(finding)
    return list(groups.values())


def _words_to_mark(query: str, hits: Hits, hit: Hit) -> str:
    """What to mark in a hit, here and on its own page."""
    opening = "" if hit.is_masked_late else hit.content[:_READ_FOR_MARKS]
    text = f"{hit.name} {hit.meta.get('title', '')} {hit.snippet} {opening}"
    return as_matched(query, hits.stand_ins, text)[: limits.QUERY_CHARS]


def _title_of(context: Context, name: str) -> str | None:
    if not name:
        return None
    key = require_conversation(context, name).key
    return lookup.titles(context, [key])[key] or "Untitled"
