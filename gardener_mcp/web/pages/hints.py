"""The page of the hints that the hooks have given."""

from gardener_mcp.base import limits
from gardener_mcp.hints.history import given_hints
from gardener_mcp.web.visit import Page, Visit

PAGE_SIZE = 20


def hints(visit: Visit) -> Page:
    paging = visit.paging(PAGE_SIZE)
    given = given_hints(visit.context, min(paging.end + 1, limits.HINTS_KEPT))
    values = {"hints": given[paging.start : paging.end], "more": len(given) > paging.end}
    return Page("hints", values | {"paging": paging})
