"""The page of tools and their runs."""

from gardener_mcp.views.tools import listing, recent_runs
from gardener_mcp.web.visit import Page, Visit

PAGE_SIZE = 20


def tools(visit: Visit) -> Page:
    paging = visit.paging(PAGE_SIZE)
    runs = recent_runs(visit.context, paging.end + 1)
    values = {
        "tools": listing(visit.context),
        "runs": runs[paging.start : paging.end],
        "more": len(runs) > paging.end,
        "paging": paging,
    }
    return Page("tools", values)
