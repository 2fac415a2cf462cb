"""Conversations: the list of them, and the turns of one."""

from typing import NamedTuple

from markupsafe import Markup

from gardener_mcp import projects
from gardener_mcp.base import limits
from gardener_mcp.entries import reading
from gardener_mcp.errors import NotFoundError
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import check_text, shown
from gardener_mcp.store.folder import Store
from gardener_mcp.store.retrieval import activity
from gardener_mcp.store.retrieval.activity import Thread
from gardener_mcp.store.retrieval.selection import Selection
from gardener_mcp.store.tables import observed, sources
from gardener_mcp.web.choices import project_choices
from gardener_mcp.web.parts import body_of, rendered, split
from gardener_mcp.web.visit import Page, Visit

PAGE_SIZE = 25
_BEFORE_FOCUS = 4
_NEIGHBOUR_CHARS = 4_000


class Conversation(NamedTuple):
    thread: Thread
    opening: Entry


class Turn(NamedTuple):
    entry: Entry
    number: int
    html: Markup
    is_cut: bool


def listing(visit: Visit) -> Page:
    context, store, paging = visit.context, visit.context.store, visit.paging(PAGE_SIZE)
    source, project = visit.text("source"), visit.text("project")
    selection = Selection(
        sources=(source,) if source else (),
        narrowed=bool(project),
        project=projects.resolve(context, project) if project else None,
    )
    with store.observed.read():
        threads = activity.recent_threads(store, selection, PAGE_SIZE + 1, paging.start)
        conversations = _with_openings(store, threads[:PAGE_SIZE])
        known = activity.projects_with_turns(store)
    definitions = sources.definitions(store, with_removed=True).values()
    values = {
        "conversations": conversations,
        "more": len(threads) > PAGE_SIZE,
        "paging": paging,
        "sources": {item.id: item.id for item in definitions if item.kind == "agent_transcripts"},
        "projects": project_choices(known) | {projects.GLOBAL: "No project"},
    }
    return Page("conversations", values)


def from_start(visit: Visit) -> Page:
    """The conversation that holds the named turn, from its start or from the turn `start`."""
    check_text(visit.text("q"), "q", limits.QUERY_CHARS)
    return _page(visit, reading.require(visit.context, visit.text("name")), has_focus=False)


def around(visit: Visit, turn: Entry) -> Page:
    return _page(visit, turn, has_focus=True)


def _page(visit: Visit, named: Entry, *, has_focus: bool) -> Page:
    store, query = visit.context.store, visit.text("q")
    with store.observed.read():
        located = activity.locate_turn(store, named.name)
        if located is None:
            raise NotFoundError(f"{shown(named.name)} is no turn of a conversation.")
        thread, turn_id = located
        ids = activity.turn_ids(store, thread)
        if has_focus:
            start = max(ids.index(turn_id) - _BEFORE_FOCUS, 0)
        else:
            start = (visit.number("start", len(ids)) or 1) - 1
        entries = observed.by_ids(store, ids[start : start + PAGE_SIZE])
        siblings = activity.threads_of_session(store, thread.source, thread.session)
        others = [item for item in siblings if item != thread]
        this, *elsewhere = _with_openings(store, [thread, *others[:PAGE_SIZE]])
    turns = [
        _turn(entries[row_id], start + position, query)
        for position, row_id in enumerate(sorted(entries), 1)
    ]
    values = {
        "conversation": this,
        "elsewhere": elsewhere,
        "turns": turns,
        "total": len(ids),
        "page_size": PAGE_SIZE,
        "named": named,
        "body": body_of(visit, named) if has_focus else None,
    }
    return Page("conversation", values)


def _turn(entry: Entry, number: int, query: str) -> Turn:
    opening, *rest = split(entry.content, _NEIGHBOUR_CHARS)
    return Turn(entry, number, rendered(entry, opening, query), bool(rest))


def _with_openings(store: Store, threads: list[Thread]) -> list[Conversation]:
    ids = [activity.opening_turn_id(store, thread) for thread in threads]
    openings = observed.by_ids(store, ids)
    return [Conversation(item, openings[turn]) for item, turn in zip(threads, ids, strict=True)]
