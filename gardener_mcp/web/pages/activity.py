"""What one bar of the overview's chart counts."""

from datetime import date

from gardener_mcp.errors import InvalidInputError
from gardener_mcp.policy.checks import check_names, shown
from gardener_mcp.views.activity import doings
from gardener_mcp.web.labels import is_iso_day
from gardener_mcp.web.visit import Page, Visit

PAGE_SIZE = 25
_YEARS = range(1971, 3000)  # Every system can tell the local midnight of these.


def activity(visit: Visit) -> Page:
    agents = check_names(visit.text("agent"), "agent")
    first, last = _day(visit, "since"), _day(visit, "until")
    paging = visit.paging(PAGE_SIZE)
    found = doings(visit.context, agents, first, last, slice(paging.start, paging.end))
    values = {"agents": agents, "first": first, "last": last, "doings": found, "paging": paging}
    return Page("doings", values)


def _day(visit: Visit, key: str) -> date:
    text = visit.text(key)
    if not is_iso_day(text) or date.fromisoformat(text).year not in _YEARS:
        raise InvalidInputError(f"{key} cannot be {shown(text)}. Give a day, such as 2027-01-15.")
    return date.fromisoformat(text)
