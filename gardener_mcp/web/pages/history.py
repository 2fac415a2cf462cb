"""An entry's revisions, each with what it changed."""

from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

from gardener_mcp.describe import revision_diff
from gardener_mcp.entries import reading
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import check_lookup_name
from gardener_mcp.store.retrieval import activity
from gardener_mcp.web.diffs import Line, diff
from gardener_mcp.web.pages.entry import latest_of
from gardener_mcp.web.visit import Page, Visit

PAGE_SIZE = 10


class Change(NamedTuple):
    entry: Entry
    is_first: bool
    fields: list[str]
    lines: list[Line]


def history(visit: Visit) -> Page:
    context, name = visit.context, check_lookup_name(visit.text("name"))
    latest, trashed = latest_of(visit, name)
    paging = visit.paging(PAGE_SIZE)
    heads = activity.revision_heads(context.store.user, name)
    revisions = [
        reading.require(context, name, head.revision)
        for head in heads[paging.start : paging.end + 1]
    ]
    values = {
        "entry": latest,
        "trashed": trashed,
        "changes": [_change(*pair) for pair in zip_longest(revisions[:PAGE_SIZE], revisions[1:])],
        "total": len(heads),
        "paging": paging,
    }
    return Page("history", values)


def _change(new: Entry, old: Entry | None) -> Change:
    if old is None:
        return Change(new, True, [], diff("", new.content))
    fields = revision_diff(replace(old, content=""), replace(new, content=""))
    return Change(new, False, fields, diff(old.content, new.content))
