"""What `get` shows beside an entry's own text."""

import contextlib

from gardener_mcp import describe, tasks
from gardener_mcp.brief import transcript_author
from gardener_mcp.context import Context
from gardener_mcp.describe import clip, minute
from gardener_mcp.errors import GardenerError
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import check_number
from gardener_mcp.store import observed

MOST_CONTEXT = 20
_SHOWN_ELSEWHERE = {
    "observed": ("role", "source_ref", "gone"),
    "task": ("status", "priority", "due", "log"),
}


def header_lines(context: Context, entry: Entry) -> list[str]:
    revision = "" if entry.type == "observed" else f" | revision {entry.revision}"
    lines = [f"{entry.name} | {describe.origin(entry)}{revision}"]
    if place := describe.place(entry):
        lines.append(f"from: {clip(place, 400)}")
    if entry.type == "task":
        lines.append(f"task: {tasks.summary(context, entry)}")
    if entry.type == "tool":
        from gardener_mcp.run.approvals import approval_of

        lines.append(f"tool: {approval_of(context, entry).value}")
    if entry.attachment:
        lines.append(
            f"file: {clip(entry.attachment.filename, 200)}, {entry.attachment.size:,} bytes"
        )
    if entry.tags:
        lines.append(f"tags: {clip(', '.join(entry.tags), 300)}")
    hidden = _SHOWN_ELSEWHERE.get(entry.type, ())
    if meta := {key: value for key, value in entry.meta.items() if key not in hidden}:
        lines.append(f"meta: {clip(describe.compact_json(meta), 1_200)}")
    return lines


def body(context: Context, entry: Entry, *, is_current: bool = True) -> str:
    """The content, followed by a task's hand-over or a shelf's table."""
    parts = [entry.content]
    if entry.type == "task":
        parts.append("\n".join(_handover_lines(context, entry)))
    elif entry.type == "shelf" and is_current:
        from gardener_mcp.shelves import render_table

        parts.append(render_table(context, entry))
    return "\n\n".join(part for part in parts if part)


def neighbours(context: Context, entry: Entry, each_side: int) -> tuple[list[Entry], list[Entry]]:
    check_number(each_side, "context", 0, MOST_CONTEXT)
    if not describe.is_turn(entry):
        return [], []
    return observed.around(context.store, entry.name, each_side, each_side)


def turn_line(turn: Entry, most: int) -> str:
    return f"[{clip(turn.meta['role'], 20)}, {turn.name}] {clip(turn.content, most)}"


def _handover_lines(context: Context, task: Entry) -> list[str]:
    """Notes come newest first, so that the last one is on the first page."""
    lines = []
    if log := tasks.log_of(task):
        lines.append("Notes, newest first:")
        for note in reversed(log):
            when = f" {minute(note['at'])}" if "at" in note else ""
            lines.append(f"- {note.get('author', 'someone')}{when}: {note['text']}")
    claim = tasks.standing(context, task).claim
    if claim is None:
        return lines
    held = [f"Last held by {claim.author}, from {minute(claim.since)}."]
    if context.caller.sees_observed:
        with contextlib.suppress(GardenerError):
            author = transcript_author(claim.author)
            project = task.project or context.caller.project
            if turns := next(observed.conversation_ends(context.store, project, 4, author), None):
                held[0] += " Their latest turns in this project:"
                held += [turn_line(turn, 400) for turn in turns]
    return held + lines
