"""Tools with their approval, and the log of their runs."""

import contextlib
import re
from dataclasses import dataclass

from gardener_mcp.base.front_matter import split_front_matter
from gardener_mcp.context import Context
from gardener_mcp.errors import StoreError
from gardener_mcp.models import Entry, LoggedRun
from gardener_mcp.run.approvals import Approval, approval_of
from gardener_mcp.store.tables import runs, written

_OPENING_CHARS = 10_000


@dataclass(frozen=True)
class Tool:
    entry: Entry
    approval: Approval
    summary: str


def listing(context: Context) -> list[Tool]:
    """Written and shipped tools by name, with those that have no approval last."""
    store = context.store
    entries = written.of_type(store.user, "tool")
    with contextlib.suppress(StoreError):  # `status` names the damage.
        shipped = written.of_type(store.shipped, "tool")
        entries += [tool for tool in shipped if not written.get(store.user, tool.name)]
    tools = [Tool(entry, approval_of(context, entry), _summary(entry)) for entry in entries]
    return sorted(tools, key=lambda tool: (tool.approval is Approval.MISSING, tool.entry.name))


def recent_runs(context: Context, most: int) -> list[LoggedRun]:
    return runs.recent(context.store.user, most)


def _summary(tool: Entry) -> str:
    """The first paragraph of prose, or else the description in the front matter."""
    fields, text = split_front_matter(tool.content[:_OPENING_CHARS].replace("\r\n", "\n"))
    before_code = re.split("```|~~~", text)[0]
    prose = re.sub(r"^#.*", "", before_code, flags=re.MULTILINE)
    return prose.strip().split("\n\n")[0] or str(fields.get("description", ""))
