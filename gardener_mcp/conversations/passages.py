"""Reading a conversation a few turns at a time, through all the folders that it passed."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import groupby

from gardener_mcp.context import Context
from gardener_mcp.conversations import lookup
from gardener_mcp.conversations.changed_files import Locator
from gardener_mcp.conversations.stretches import Stretch, stretch_of
from gardener_mcp.conversations.values import Conversation
from gardener_mcp.entries.reading import require_conversation
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import check_number
from gardener_mcp.policy.secrets import mask_part
from gardener_mcp.store.retrieval.conversations import Row, Stored
from gardener_mcp.store.tables import ids, observed

# Commands that run side by side report their errors later, among those of the others.
_ACTIONS_UNTIL_AN_ERROR = 50
_NEAR_REQUESTS, _REQUESTS_BEFORE = 10, 2
_REQUEST_CHARS = 400


@dataclass(frozen=True)
class Request:
    turn: int
    """The number of its turn in the conversation."""
    time: str
    text: str
    """Its opening."""


@dataclass(frozen=True)
class Passage:
    """Consecutive turns of one conversation."""

    conversation: Conversation
    turns: list[Entry]
    start: int
    """The number of the first of these turns in the conversation, counted from 1."""
    stretches: dict[int, Stretch]
    """The actions between them, by the number of the turn that they follow; 0 before the first."""
    requests: list[Request]
    """Those near its start."""


def starting_at(context: Context, reference: str, start: object, most: int) -> Passage:
    """Read a conversation from the turn whose number is `start`."""
    with context.store.observed.read():
        stored = require_conversation(context, reference)
        turn_ids = stored.turn_ids()
        number = check_number(start, "start", 1, max(len(turn_ids), 1))
        return _passage(context, stored, turn_ids, number, most, None)


def around(context: Context, name: str, before: int, most: int) -> Passage:
    """The passage from `before` turns ahead of a turn or action."""
    with context.store.observed.read():
        stored = require_conversation(context, name)
        turn_ids = stored.turn_ids()
        preceding = bisect_left(turn_ids, stored.position_of(name))
        start = max(preceding - before, 0) + 1
        return _passage(context, stored, turn_ids, start, most, name)


def error_of(context: Context, command: Entry) -> str:
    """What is kept of a command's output, which is nothing unless it failed."""
    if command.meta.get("outcome") != "failed":
        return ""
    with context.store.observed.read():
        stored = require_conversation(context, command.name)
        for action in stored.actions_after(command.name, _ACTIONS_UNTIL_AN_ERROR):
            if action.is_error_of(command.content):
                return action.text
            if action.text == command.content:  # Any later error is that of the next try.
                break
    return ""


def requests_in(
    context: Context, reference: str, skipped: int, most: int
) -> tuple[Conversation, list[Request]]:
    """A conversation, and some of its requests in their order."""
    with context.store.observed.read():
        stored = require_conversation(context, reference)
        rows = stored.requests(ids.TURNS, skipped + most, lookup.REACTIONS)[skipped:]
        return lookup.described(context, stored), _numbered(rows, stored.turn_ids())


def _passage(
    context: Context, stored: Stored, turn_ids: list[int], start: int, most: int, focus: str | None
) -> Passage:
    wanted = turn_ids[start - 1 : start - 1 + most]
    turns = observed.by_ids(context.store, wanted)
    next_turn = next(iter(turn_ids[start - 1 + most : start + most]), ids.TURNS.stop)
    actions = stored.actions_between(wanted[0] if start > 1 else None, next_turn)
    by_turn = groupby(actions, lambda action: bisect_right(turn_ids, action.turn_before or 0))
    locator = Locator(context)
    return Passage(
        lookup.described(context, stored),
        [turns[turn] for turn in wanted],
        start,
        {number: stretch_of(context, locator, list(rows), focus) for number, rows in by_turn},
        _numbered(_requests_near(stored, wanted[0]), turn_ids) if wanted else [],
    )


def _requests_near(stored: Stored, turn: int) -> list[Row]:
    before = stored.requests(range(turn), _NEAR_REQUESTS, lookup.REACTIONS, backwards=True)
    room_after = _NEAR_REQUESTS - len(before[-_REQUESTS_BEFORE:])
    after = stored.requests(range(turn, ids.TURNS.stop), room_after, lookup.REACTIONS)
    return [*before, *after][-_NEAR_REQUESTS:]


def _numbered(requests: list[Row], turn_ids: list[int]) -> list[Request]:
    return [
        Request(bisect_right(turn_ids, row.id), row.time, mask_part(row.text, 0, _REQUEST_CHARS))
        for row in requests
    ]
