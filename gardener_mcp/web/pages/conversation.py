"""Conversations: their list, the turns of one, and its hand-over."""

from typing import Any, NamedTuple

from markupsafe import Markup

from gardener_mcp.base import limits
from gardener_mcp.conversations import lookup, passages
from gardener_mcp.describe import ending_label, is_turn
from gardener_mcp.models import ENDINGS, Entry
from gardener_mcp.policy.checks import check_lookup_name, check_text
from gardener_mcp.projects import GLOBAL
from gardener_mcp.sources import registry
from gardener_mcp.sources.notices import on_source
from gardener_mcp.views import carrying_on
from gardener_mcp.web import markup
from gardener_mcp.web.choices import project_choices
from gardener_mcp.web.parts import body_of, rendered, split
from gardener_mcp.web.visit import Page, Visit

PAGE_SIZE = 25
_TURNS_BEFORE_FOCUS = 4
_NEIGHBOUR_CHARS = 4_000
_UNFINISHED = ",".join(ending for ending in ENDINGS if ending != "finished")
_ENDING_CHOICES = {_UNFINISHED: "not finished"} | {name: ending_label(name) for name in ENDINGS}


class Turn(NamedTuple):
    entry: Entry
    number: int
    html: Markup
    is_cut: bool


def listing(visit: Visit) -> Page:
    context, paging = visit.context, visit.paging(PAGE_SIZE)
    found = carrying_on.conversations(
        context,
        source=visit.text("source"),
        project=visit.text("project"),
        ending=visit.text("ending"),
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
    passage, preceding = passages.around(visit.context, focus.name, _TURNS_BEFORE_FOCUS, PAGE_SIZE)
    error = "" if is_turn(focus) else passages.error_of(visit.context, focus)
    return _page(
        visit,
        passage,
        focus=focus,
        body=body_of(visit, focus),
        preceding=preceding,
        error=error and markup.plain(error, visit.text("q")),
    )


def handover(visit: Visit) -> Page:
    """A conversation's hand-over, letter for letter as an agent gets it."""
    state = carrying_on.handover(visit.context, check_lookup_name(visit.text("name")))
    values = {"conversation": state.conversation, "notices": state.notices}
    return Page("handover", values | {"text": markup.plain(state.text)})


def _page(
    visit: Visit, passage: passages.Passage, focus: Entry | None = None, **of_focus: Any
) -> Page:
    numbered = enumerate(passage.turns, passage.start)
    values = {
        "conversation": passage.conversation,
        "turns": [_turn(entry, number, visit.text("q")) for number, entry in numbered],
        "first": passage.start,
        "page_size": PAGE_SIZE,
        "focus": focus,
        "notices": on_source(visit.context, passage.conversation.source),
    }
    return Page("conversation", values | of_focus)


def _turn(entry: Entry, number: int, query: str) -> Turn:
    opening, *rest = split(entry.content, _NEIGHBOUR_CHARS)
    return Turn(entry, number, rendered(entry, opening, query), bool(rest))
