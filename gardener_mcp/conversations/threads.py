"""Listing and reading threads. A thread is a conversation's run of turns in one project."""

from dataclasses import dataclass

from gardener_mcp import projects
from gardener_mcp.context import Context
from gardener_mcp.errors import NotFoundError
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import check_number, shown
from gardener_mcp.store.retrieval import activity
from gardener_mcp.store.retrieval.conversations import all_keys
from gardener_mcp.store.retrieval.selection import Selection
from gardener_mcp.store.tables import observed

_MOST_SIBLINGS = 25


@dataclass(frozen=True)
class Thread:
    source: str
    project: str | None
    author: str
    started: str
    ended: str
    length: int
    """How many turns it has, without forgotten and excluded ones."""
    opening: Entry
    """The turn that stands for it in a list: as a rule, the user's first."""


@dataclass(frozen=True)
class Passage:
    """Consecutive turns of one thread."""

    thread: Thread
    turns: list[Entry]
    start: int
    """The number of the first of these turns in the thread, counted from 1."""
    siblings: list[Thread]
    """The other threads of the same conversation."""


def count(context: Context) -> int:
    """How many conversations there are."""
    context.require_observed()
    return len(all_keys(context.store))


def projects_with_turns(context: Context) -> set[str]:
    context.require_observed()
    return activity.projects_with_turns(context.store)


def recent(
    context: Context, most: int, skip: int = 0, *, source: str = "", project: str = ""
) -> list[Thread]:
    """The threads that ended last. The project "global" means those outside any project."""
    context.require_observed()
    selection = Selection(
        sources=(source,) if source else (),
        narrowed=bool(project),
        project=projects.resolve(context, project) if project else None,
    )
    with context.store.observed.read():
        rows = activity.recent_threads(context.store, selection, most, skip)
        return [_thread(context, row) for row in rows]


def passage_from(context: Context, turn: Entry, start: object, most: int) -> Passage:
    """Read the thread that holds this turn, from the turn whose number is `start`."""
    with context.store.observed.read():
        row, _ = _locate(context, turn)
        return _passage(context, row, check_number(start, "start", 1, row.length), most)


def passage_around(context: Context, turn: Entry, before: int, most: int) -> Passage:
    """Read the thread that holds this turn, from `before` turns ahead of it."""
    with context.store.observed.read():
        row, number = _locate(context, turn)
        return _passage(context, row, max(number - before, 1), most)


def _locate(context: Context, turn: Entry) -> tuple[activity.ThreadRow, int]:
    context.require_observed()
    located = activity.locate_turn(context.store, turn.name)
    if located is None:
        raise NotFoundError(f"{shown(turn.name)} is no turn of a conversation.")
    return located


def _passage(context: Context, row: activity.ThreadRow, start: int, most: int) -> Passage:
    ids = activity.turn_ids(context.store, row, most, skip=start - 1)
    turns = observed.by_ids(context.store, ids)
    siblings = activity.sibling_threads(context.store, row, _MOST_SIBLINGS)
    return Passage(
        thread=_thread(context, row),
        turns=[turns[turn_id] for turn_id in ids],
        start=start,
        siblings=[_thread(context, sibling) for sibling in siblings],
    )


def _thread(context: Context, row: activity.ThreadRow) -> Thread:
    opening_id = activity.opening_turn_id(context.store, row)
    opening = observed.by_ids(context.store, [opening_id])[opening_id]
    return Thread(row.source, row.project, row.author, row.started, row.ended, row.length, opening)
