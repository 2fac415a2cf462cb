"""What `get` shows beside an entry's own text."""

import contextlib
from collections.abc import Mapping
from typing import Any

from gardener_mcp import describe, tasks
from gardener_mcp.base import limits
from gardener_mcp.context import Context
from gardener_mcp.conversations import choosing, lookup, passages, whole
from gardener_mcp.describe import clip, minute
from gardener_mcp.entries.task_log import log_of
from gardener_mcp.errors import StoreError
from gardener_mcp.files.elsewhere import where_it_is
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import check_number

MOST_CONTEXT = 20
_TURNS_OF_A_HOLDER, _CHARS_OF_A_HOLDERS_TURN = 4, 400
_SHOWN_ELSEWHERE = {
    "observed": ("role", "source_ref", "gone", "kind", "turn"),
    "task": ("status", "priority", "due", "log"),
}


def header_lines(context: Context, entry: Entry) -> list[str]:
    """The lines above an entry's text: what it is, where it is from, its tags and meta."""
    revision = "" if entry.type == "observed" else f" | revision {entry.revision}"
    lines = [f"{entry.name} | {describe.origin(entry)}{revision}"]
    if entry.conflict:
        lines.append(clip(entry.conflict, 1_000))
    if place := describe.place(entry):
        lines.append(f"from: {clip(place, 400)}")
    if _is_turn_or_action(entry):
        conversation = lookup.get(context, entry.name)
        lines.append(f"conversation: {conversation.name} ({conversation.title})")
    if entry.type == "task":
        lines.append(f"task: {tasks.summary(context, entry)}")
    if entry.type == "tool":
        from gardener_mcp.run.approvals import approval_of

        lines.append(f"tool: {approval_of(context, entry).value}")
    if entry.attachment:
        lines.append(
            f"file: {clip(entry.attachment.filename, 200)}, {entry.attachment.size:,} bytes"
        )
        lines += filter(None, [where_it_is(context, entry.attachment)])
    if entry.tags:
        lines.append(f"tags: {clip(', '.join(entry.tags), 300)}")
    hidden = _SHOWN_ELSEWHERE.get(entry.type, ())
    if meta := {key: value for key, value in entry.meta.items() if key not in hidden}:
        lines.append(f"meta: {clip(describe.compact_json(meta), 1_200)}")
    return lines


def body(context: Context, entry: Entry, *, is_current: bool = True) -> str:
    """The content, followed by a task's hand-over, a shelf's table or a command's error."""
    parts = [entry.content]
    if entry.type == "task":
        parts.append("\n".join(_handover_lines(context, entry)))
    elif describe.is_action(entry) and (error := passages.error_of(context, entry)):
        parts.append(f"Its error:\n{error}")
    elif entry.type == "shelf" and is_current:
        from gardener_mcp.entries.shelves import render_table

        parts.append(render_table(context, entry))
    return "\n\n".join(part for part in parts if part)


def neighbours(context: Context, entry: Entry, each_side: int) -> tuple[list[Entry], list[Entry]]:
    """The turns before and after an entry, if it is a turn or an action."""
    check_number(each_side, "context", 0, MOST_CONTEXT)
    if not _is_turn_or_action(entry):
        return [], []
    return whole.neighbours(context, entry, each_side)


def turn_line(turn: Entry, most: int = limits.TURN_CHARS) -> str:
    label = f"[{clip(turn.meta['role'], 20)}, {turn.name}]{describe.asked(turn.meta)}"
    return f"{label} {clip(turn.content, most)}"


def _is_turn_or_action(entry: Entry) -> bool:
    return describe.is_turn(entry) or describe.is_action(entry)


def _handover_lines(context: Context, task: Entry) -> list[str]:
    """A task's notes and its last holder's turns. The latest lead, to be on the first page."""
    notes = [_note_line(note) for note in reversed(log_of(task))]
    lines = [f"Last note: {notes[0]}"] if notes else []
    holder, held_in = None, None
    with contextlib.suppress(StoreError):  # A damaged index must not hide the task.
        holder, held_in = choosing.holder_of(
            context, task.name, task.project or context.caller.project
        )
    if held_in:
        lines.append(
            f"Last held by {holder}, in {held_in.conversation.name}. handover with this task says "
            "where that stands. Its latest turns:"
        )
        turns = whole.last_turns(context, held_in.stored, _TURNS_OF_A_HOLDER)
        lines += [turn_line(turn, _CHARS_OF_A_HOLDERS_TURN) for turn in turns]
    elif holder:
        lines.append(f"Last held by {holder}.")
    if notes[1:]:
        lines += ["Earlier notes, newest first:", *(f"- {note}" for note in notes[1:])]
    return lines


def _note_line(note: Mapping[str, Any]) -> str:
    when = f", {minute(note['at'])}" if "at" in note else ""
    return f"{note['text']} ({note.get('author', 'someone')}{when})"
