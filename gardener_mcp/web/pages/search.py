"""Search, and with no words the newest entries."""

from typing import Any

from gardener_mcp.core import garden_over
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.models import KINDS, TYPES, Hits
from gardener_mcp.web.choices import all_project_choices, source_choices
from gardener_mcp.web.visit import Page, Paging, Visit

PAGE_SIZE = 20
_FILTERS = ("type", "kind", "source", "project", "tags", "since", "until")


def search(visit: Visit) -> Page:
    """The form and a page of hits. A bad filter is named above the form, to be mended there."""
    filters: dict[str, Any] = {key: visit.text(key) for key in _FILTERS if visit.text(key)}
    hits, paging, mistake = Hits(), Paging(1, PAGE_SIZE), None
    try:
        paging = visit.paging(PAGE_SIZE)
        garden = garden_over(visit.context)
        hits = garden.find(visit.text("q"), limit=PAGE_SIZE, offset=paging.start, **filters)
    except InvalidInputError as error:
        mistake = str(error)
    values = {
        "hits": hits,
        "paging": paging,
        "mistake": mistake,
        "filters": filters,
        "types": {kind: kind for kind in TYPES},
        "kinds": {kind: kind for kind in KINDS},
        "sources": source_choices(visit.context),
        "projects": all_project_choices(visit.context),
    }
    return Page("search", values, 400 if mistake else 200)
