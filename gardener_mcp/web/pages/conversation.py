"""Conversations: the list of their threads, and the turns of one thread."""

from typing import NamedTuple

from markupsafe import Markup

from gardener_mcp.base import limits
from gardener_mcp.conversations import threads
from gardener_mcp.entries import reading
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import check_text
from gardener_mcp.projects import GLOBAL
from gardener_mcp.sources import registry
from gardener_mcp.web.choices import project_choices
from gardener_mcp.web.parts import Body, body_of, rendered, split
from gardener_mcp.web.visit import Page, Visit

PAGE_SIZE = 25
_TURNS_BEFORE_FOCUS = 4
_NEIGHBOUR_CHARS = 4_000


class Turn(NamedTuple):
    entry: Entry
    number: int
    html: Markup
    is_cut: bool


def listing(visit: Visit) -> Page:
    context, paging = visit.context, visit.paging(PAGE_SIZE)
    source, project = visit.text("source"), visit.text("project")
    found = threads.recent(context, PAGE_SIZE + 1, paging.start, source=source, project=project)
    values = {
        "threads": found[:PAGE_SIZE],
        "more": len(found) > PAGE_SIZE,
        "paging": paging,
        "sources": {item: item for item in registry.ids_ever_added(context, "agent_transcripts")},
        "projects": project_choices(threads.projects_with_turns(context)) | {GLOBAL: "No project"},
    }
    return Page("conversations", values)


def from_start(visit: Visit) -> Page:
    """The thread that holds the named turn, from its start or from the turn `start`."""
    check_text(visit.text("q"), "q", limits.QUERY_CHARS)
    named = reading.require(visit.context, visit.text("name"))
    start = visit.number_or_text("start") if visit.text("start") else 1
    passage = threads.passage_from(visit.context, named, start, PAGE_SIZE)
    return _page(visit, named, passage, focus=None)


def around(visit: Visit, turn: Entry) -> Page:
    """A turn, whole and in focus, among its neighbours."""
    passage = threads.passage_around(visit.context, turn, _TURNS_BEFORE_FOCUS, PAGE_SIZE)
    return _page(visit, turn, passage, focus=body_of(visit, turn))


def _page(visit: Visit, named: Entry, passage: threads.Passage, focus: Body | None) -> Page:
    numbered = enumerate(passage.turns, passage.start)
    values = {
        "thread": passage.thread,
        "siblings": passage.siblings,
        "turns": [_turn(entry, number, visit.text("q")) for number, entry in numbered],
        "page_size": PAGE_SIZE,
        "named": named,
        "body": focus,
    }
    return Page("conversation", values)


def _turn(entry: Entry, number: int, query: str) -> Turn:
    opening, *rest = split(entry.content, _NEIGHBOUR_CHARS)
    return Turn(entry, number, rendered(entry, opening, query), bool(rest))
