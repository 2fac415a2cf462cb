"""One entry, now or as it was, with its origin."""

from typing import Any

from gardener_mcp import tasks
from gardener_mcp.base import limits
from gardener_mcp.describe import is_in_conversation
from gardener_mcp.entries import fading, reading
from gardener_mcp.entries.task_log import log_of
from gardener_mcp.entries.task_rules import UNFINISHED
from gardener_mcp.errors import NotFoundError
from gardener_mcp.files.elsewhere import where_it_is
from gardener_mcp.files.materialize import is_text_edited
from gardener_mcp.models import MEMORY_TYPES, Entry
from gardener_mcp.policy.checks import check_lookup_name, check_text, shown
from gardener_mcp.run.approvals import approval_of, digest_of
from gardener_mcp.views.history import History, history_of
from gardener_mcp.web import markup
from gardener_mcp.web.pages import conversation
from gardener_mcp.web.pages.shelf import table_of
from gardener_mcp.web.parts import body_of
from gardener_mcp.web.visit import Page, Visit

_SHOWN_ELSEWHERE = {
    "observed": ("source_ref", "gone"),
    "task": ("status", "priority", "log", "blocked_by"),
    "shelf": ("columns",),
} | dict.fromkeys(MEMORY_TYPES, ("weight", "faded"))
_TASK_NOTES_PER_PAGE = 50


def entry(visit: Visit) -> Page:
    context, name = visit.context, check_lookup_name(visit.text("name"))
    check_text(visit.text("q"), "q", limits.QUERY_CHARS)
    if reading.conversation_named(context, name):
        return conversation.from_start(visit)
    history = require_history(visit, name)
    latest = history.latest
    if is_in_conversation(latest):
        return conversation.around(visit, latest)
    revision = visit.number("revision")
    item = reading.require(context, name, revision) if revision else latest
    is_current = item.revision == latest.revision and not history.forgotten
    hidden = ["title", *_SHOWN_ELSEWHERE.get(item.type, ())]
    if item.attachment:
        hidden += ["original_name", "size"]
    values = {
        "entry": item,
        "latest": latest,
        "forgotten": history.forgotten,
        "is_current": is_current,
        "is_text_edited": is_text_edited(item),
        "body": body_of(visit, item),
        "meta": {key: value for key, value in item.meta.items() if key not in hidden},
        "revisions": history.revisions,
        "absence": item.attachment and where_it_is(visit.context, item.attachment),
    }
    return Page("entry", values | _by_type(visit, item, is_current))


def require_history(visit: Visit, name: str) -> History:
    if history := history_of(visit.context, name):
        return history
    raise NotFoundError(f"No entry is named {shown(name)}.")


def _by_type(visit: Visit, item: Entry, is_current: bool) -> dict[str, Any]:
    """What the page shows only for entries of this type."""
    context = visit.context
    if item.type in MEMORY_TYPES:
        return {"weight": fading.weight_of(item.type, item.meta)}
    if item.type == "task":
        log, paging = log_of(item)[::-1], visit.paging(_TASK_NOTES_PER_PAGE)
        notes = [
            (note, markup.markdown(str(note["text"]), visit.text("q"), keep_line_breaks=True))
            for note in log[paging.start : paging.end]
        ]
        standing = tasks.standing(context, item) if is_current else None
        unfinished = tasks.listing(context, UNFINISHED) if standing and visit.can_edit else []
        return {
            "notes": notes,
            "note_count": len(log),
            "paging": paging,
            "standing": standing,
            "blockers": [task.name for task in unfinished if task.name != item.name],
        }
    if item.type == "tool" and is_current:
        return {"approval": approval_of(context, item), "digest": digest_of(item)}
    if item.type == "shelf" and is_current:
        return {"table": table_of(visit, item)}
    return {}
