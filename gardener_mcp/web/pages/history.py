"""An entry's revisions, each with what it changed."""

from typing import NamedTuple

from gardener_mcp.entries import reading
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import check_lookup_name
from gardener_mcp.web.diffs import Line, diff
from gardener_mcp.web.field_changes import FieldChange, field_changes
from gardener_mcp.web.pages.entry import require_history
from gardener_mcp.web.visit import Page, Visit

PAGE_SIZE = 10


class Change(NamedTuple):
    """A revision, and how it differs from the one that it was made from."""

    entry: Entry
    is_first: bool
    fields: list[FieldChange]
    lines: list[Line]


def history(visit: Visit) -> Page:
    context, name = visit.context, check_lookup_name(visit.text("name"))
    past = require_history(visit, name)
    paging = visit.paging(PAGE_SIZE)
    shown = [revision.number for revision in past.revisions[paging.start : paging.end]]
    bases = reading.bases(context, name)
    needed = {*shown, *map(bases.get, shown)}
    entries = {number: reading.require(context, name, number) for number in needed if number}
    values = {
        "entry": past.latest,
        "forgotten": past.forgotten,
        "changes": [
            _change(entries[number], entries.get(bases.get(number) or 0)) for number in shown
        ],
        "total": len(past.revisions),
        "paging": paging,
    }
    return Page("history", values)


def _change(new: Entry, old: Entry | None) -> Change:
    if old is None:
        return Change(new, True, [], diff("", new.content))
    return Change(new, False, field_changes(old, new), diff(old.content, new.content))
