"""Tools with their approval, and the log of runs."""

import contextlib
import re
from typing import NamedTuple

from gardener_mcp.base.front_matter import split_front_matter
from gardener_mcp.errors import StoreError
from gardener_mcp.models import Entry
from gardener_mcp.run.approvals import Approval, approval_of
from gardener_mcp.store.tables import runs, written
from gardener_mcp.web.visit import Page, Visit

PAGE_SIZE = 20


class Tool(NamedTuple):
    entry: Entry
    approval: Approval
    summary: str


def tools(visit: Visit) -> Page:
    context, store, paging = visit.context, visit.context.store, visit.paging(PAGE_SIZE)
    entries = written.of_type(store.user, "tool")
    with contextlib.suppress(StoreError):  # The overview names the damage.
        shipped = written.of_type(store.shipped, "tool")
        entries += [tool for tool in shipped if not written.get(store.user, tool.name)]
    listed = [Tool(tool, approval_of(context, tool), _summary(tool)) for tool in entries]
    listed.sort(key=lambda tool: (tool.approval is Approval.MISSING, tool.entry.name))
    logged = runs.recent(store.user, paging.end + 1)
    values = {
        "tools": listed,
        "runs": logged[paging.start : paging.end],
        "more": len(logged) > paging.end,
        "paging": paging,
    }
    return Page("tools", values)


def _summary(tool: Entry) -> str:
    """The first paragraph of prose."""
    fields, text = split_front_matter(tool.content[:10_000].replace("\r\n", "\n"))
    prose = re.sub(r"^#.*", "", re.split("```|~~~", text)[0], flags=re.MULTILINE)
    return prose.strip().split("\n\n")[0] or str(fields.get("description", ""))
