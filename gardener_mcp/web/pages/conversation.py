"""Conversations: their list, and the work, requests, files and hand-over of one."""

import re
from typing import NamedTuple

from markupsafe import Markup
from starlette.responses import PlainTextResponse, Response

from gardener_mcp.base import limits
from gardener_mcp.clients.starting import STARTERS
from gardener_mcp.conversations import changed_files, lookup, passages, phrases
from gardener_mcp.describe import ending_label, is_turn
from gardener_mcp.models import ENDINGS, Entry
from gardener_mcp.policy.checks import check_lookup_name, check_text
from gardener_mcp.projects import GLOBAL
from gardener_mcp.sources import registry
from gardener_mcp.sources.notices import on_source
from gardener_mcp.views import carrying_on
from gardener_mcp.web import markup
from gardener_mcp.web.choices import project_choices
from gardener_mcp.web.labels import is_verbatim
from gardener_mcp.web.parts import Body, body_of, rendered, split
from gardener_mcp.web.visit import Page, Visit

PAGE_SIZE = 25
_TURNS_BEFORE_FOCUS = 4
_NEIGHBOUR_CHARS = 4_000
_LINES_PER_PAGE = 500
_EDITS_IN_MARGIN = 40
_REASON_CHARS = 500
_LABEL = re.compile(r"[A-Z][^:(]{2,60}?(?=:\s| \(.*\):\s)")
"""What starts a part of a hand-over."""
_UNFINISHED = ",".join(ending for ending in ENDINGS if ending != "finished")
_ENDING_CHOICES = {_UNFINISHED: "not finished"} | {name: ending_label(name) for name in ENDINGS}


class Opening(NamedTuple):
    """As much of a turn or an action as is shown while it is not in focus."""

    html: Markup
    is_cut: bool


def listing(visit: Visit) -> Page:
    context, paging = visit.context, visit.paging(PAGE_SIZE)
    found = carrying_on.conversations(
        context,
        source=visit.text("source"),
        project=visit.text("project"),
        ending=visit.text("ending"),
        file=visit.text("file"),
        limit=PAGE_SIZE + 1,
        offset=paging.start,
    )
    values = {
        "conversations": found[:PAGE_SIZE],
        "notices": found.notices,
        "more": len(found) > PAGE_SIZE,
        "paging": paging,
        "endings": _ENDING_CHOICES,
        "sources": {item: item for item in registry.ids_ever_added(context, "agent_transcripts")},
        "projects": project_choices(lookup.projects_with_turns(context)) | {GLOBAL: "No project"},
    }
    return Page("conversations", values)


def from_start(visit: Visit) -> Page:
    """The conversation that the name leads to, from its start or from the turn `start`."""
    check_text(visit.text("q"), "q", limits.QUERY_CHARS)
    start = visit.number_or_text("start") if visit.text("start") else 1
    return _page(visit, passages.starting_at(visit.context, visit.text("name"), start, PAGE_SIZE))


def around(visit: Visit, focus: Entry) -> Page:
    """A turn or an action, whole and in focus, among the turns before and after it."""
    passage = passages.around(visit.context, focus.name, _TURNS_BEFORE_FOCUS, PAGE_SIZE)
    error = "" if is_turn(focus) else passages.error_of(visit.context, focus)
    return _page(visit, passage, focus, body_of(visit, focus), error)


def requests(visit: Visit) -> Page:
    paging = visit.paging(_LINES_PER_PAGE)
    conversation, found = passages.requests_in(
        visit.context, visit.text("name"), paging.start, paging.size + 1
    )
    values = {"requests": found[: paging.size], "more": len(found) > paging.size}
    return Page("conversation_requests", values | {"conversation": conversation, "paging": paging})


def files(visit: Visit) -> Page:
    paging = visit.paging(_LINES_PER_PAGE)
    conversation = lookup.get(visit.context, visit.text("name"))
    found = changed_files.of_conversation(visit.context, conversation.name)
    values = {"files": found[paging.start : paging.end], "total": len(found)}
    return Page("conversation_files", values | {"conversation": conversation, "paging": paging})


def handover(visit: Visit) -> Page | Response:
    """A conversation's hand-over, letter for letter as an agent gets it."""
    state = carrying_on.handover(visit.context, check_lookup_name(visit.text("name")))
    text = markup.visible(state.text)
    if visit.choice("view", ("text",)):
        return PlainTextResponse(text)
    values = {
        "conversation": state.conversation,
        "notices": state.notices,
        "text": Markup().join(map(_handover_line, text.splitlines(keepends=True))),
        "starters": STARTERS.values(),
    }
    return Page("handover", values)


def _handover_line(line: str) -> Markup:
    """A line, marked for its layout. It keeps every character, so that a copy is exact."""
    if label := _LABEL.match(line):
        return Markup('<span class="part"><b>{}</b>{}</span>').format(label[0], line[label.end() :])
    return Markup('<span class="{}">{}</span>').format("item" if line[0] in " -[$" else "", line)


def _page(
    visit: Visit,
    passage: passages.Passage,
    focus: Entry | None = None,
    body: Body | None = None,
    error: str = "",
) -> Page:
    context, conversation = visit.context, passage.conversation
    values = {
        "conversation": conversation,
        "turns": passage.turns,
        "first": passage.start,
        "stretches": passage.stretches,
        "requests": passage.requests,
        "files": changed_files.of_conversation(context, conversation.name, _EDITS_IN_MARGIN),
        "ending": phrases.ending(conversation, _REASON_CHARS),
        "opening": _opening,
        "page_size": PAGE_SIZE,
        "focus": focus,
        "body": body,
        "error": error,
        "notices": on_source(context, conversation.source),
    }
    return Page("conversation", values)


def _opening(entry: Entry, query: str) -> Opening:
    text, *rest = split(entry.content, _NEIGHBOUR_CHARS)
    html = markup.plain(text, query) if is_verbatim(entry) else rendered(entry, text, query)
    return Opening(html, bool(rest))
