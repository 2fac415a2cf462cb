"""Prompts typed while the agent works, which older versions record only as changes to a queue.

One that is taken off the queue (`remove`) goes into the running turn. Newer versions then write it
again as an attachment, so it becomes a turn here only when the conversation goes on without one.
The queue's lines do not say which item they mean, so it holds only what the user typed.
"""

import re
from typing import Any

from gardener_mcp.sources.transcripts.events import Event, Moment, aside
from gardener_mcp.sources.transcripts.formats.claude_code import prompts
from gardener_mcp.sources.transcripts.formats.claude_code.line import Line
from gardener_mcp.sources.transcripts.keys import digest
from gardener_mcp.sources.transcripts.prose import text_parts
from gardener_mcp.sources.transcripts.values import Record, as_text

_MOST_WAITING = 16
# A slash command waits for the end of the turn, and then gets a line of its own.
_NO_PROMPT = re.compile(r'/[\w:-]+(?:\s|\Z)|\{"task_id":|<[a-z]+[-_][\w-]+[ >]')


def follow(state: dict[str, Any], record: Line) -> None:
    """Apply a `queue-operation` line."""
    operation = record.operation
    text = prompts.typed(record, text_parts(record.content))
    is_prompt = bool(text) and not _NO_PROMPT.match(text)
    if record.content and not is_prompt:
        return
    taken, waiting = _split(state)
    if operation == "enqueue" and is_prompt:
        mark = digest(as_text(record.timestamp), text)
        waiting = [*waiting, {"mark": mark, "text": text}][-_MOST_WAITING:]
    elif operation == "remove":  # The running turn takes all that wait at once.
        waiting = [{**item, "taken": True} for item in waiting]
    elif operation == "dequeue":
        waiting = waiting[1:]
    elif operation == "popAll":
        waiting = []
    state["queue"] = taken + waiting


def arrived(state: dict[str, Any], prompt: str) -> None:
    """A prompt has a line of its own, so the queue must not give it again."""
    if queue := state.get("queue"):
        state["queue"] = [item for item in queue if item["text"] != prompt]


def attached(state: dict[str, Any]) -> None:
    """The oldest prompt in the queue has been written as an attachment."""
    if queue := state.get("queue"):
        state["queue"] = queue[1:]


def delivered(state: dict[str, Any], at: Moment) -> list[Event]:
    """The prompts that went into the running turn, and have no other record."""
    if not state.get("queue"):
        return []
    taken, state["queue"] = _split(state)
    return [aside(item["mark"], at, item["text"]) for item in taken]


def _split(state: dict[str, Any]) -> tuple[list[Record], list[Record]]:
    """The prompts that were taken off the queue, and those that still wait."""
    queue = state.get("queue", ())
    taken = [item for item in queue if "taken" in item]
    return taken, [item for item in queue if "taken" not in item]
