"""Reading a conversation a few turns at a time, through all the folders that it passed."""

from bisect import bisect_left
from dataclasses import dataclass

from gardener_mcp.context import Context
from gardener_mcp.conversations import lookup
from gardener_mcp.conversations.values import Conversation
from gardener_mcp.entries.reading import require_conversation
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import check_number
from gardener_mcp.store.retrieval.conversations import Stored
from gardener_mcp.store.tables import observed

# Commands that run side by side report their errors later, among those of the others.
_ACTIONS_UNTIL_AN_ERROR = 50


@dataclass(frozen=True)
class Passage:
    """Consecutive turns of one conversation."""

    conversation: Conversation
    turns: list[Entry]
    start: int
    """The number of the first of these turns in the conversation, counted from 1."""


def starting_at(context: Context, reference: str, start: object, most: int) -> Passage:
    """Read a conversation from the turn whose number is `start`."""
    with context.store.observed.read():
        stored = require_conversation(context, reference)
        last = max(len(stored.turn_ids()), 1)
        return _passage(context, stored, check_number(start, "start", 1, last), most)


def around(context: Context, name: str, before: int, most: int) -> tuple[Passage, int]:
    """The passage from `before` turns ahead of a turn or action, and how many turns precede it."""
    with context.store.observed.read():
        stored = require_conversation(context, name)
        preceding = bisect_left(stored.turn_ids(), stored.position_of(name))
        return _passage(context, stored, max(preceding - before, 0) + 1, most), preceding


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


def _passage(context: Context, stored: Stored, start: int, most: int) -> Passage:
    wanted = stored.turn_ids()[start - 1 :][:most]
    turns = observed.by_ids(context.store, wanted)
    return Passage(lookup.described(context, stored), [turns[turn] for turn in wanted], start)
