"""A conversation as an entry: described in its meta, and with all of its text for `get`."""

import sys
from dataclasses import replace

from gardener_mcp.context import Context
from gardener_mcp.conversations import lookup
from gardener_mcp.describe import asked, clip, minute, result_of
from gardener_mcp.entries import reading
from gardener_mcp.errors import NotFoundError
from gardener_mcp.models import CONVERSATION, Entry
from gardener_mcp.policy.checks import check_number, shown
from gardener_mcp.store.retrieval.conversations import Row, Stored
from gardener_mcp.store.tables import ids, observed

_COMMAND_CHARS = 80
_FILE_KEYS = ("path", "member", "table")
_DESCRIBED = ("title", "session", "branch", "ending", "reason", "turns", "actions")


def get(context: Context, name: str, revision: int | None = None) -> Entry | None:
    """Any entry. A conversation comes with its turns and actions as its text."""
    stored = reading.conversation_named(context, name)
    if stored is None:
        return reading.get(context, name, revision)
    if revision is not None and check_number(revision, "revision", 1) > 1:
        raise NotFoundError(f"{shown(name)} is a conversation, which has no other revisions.")
    with context.store.observed.read():
        turns = stored.first(ids.TURNS, sys.maxsize)
        if not turns:
            return None
        rows = sorted([*turns, *stored.first(ids.ACTIONS, sys.maxsize)], key=lambda row: row.order)
        previous_rows = [None, *rows]
        text = "\n".join(map(_text_of, rows, previous_rows))
        return replace(as_entry(context, stored), content=text.strip("\n"))


def require(context: Context, name: str, revision: int | None = None) -> Entry:
    """As `get`, but a missing entry is an error."""
    entry = get(context, name, revision)
    if entry is None:
        raise reading.not_found(context, name)
    return entry


def as_entry(context: Context, stored: Stored) -> Entry:
    """The entry that stands for a conversation in a list. Its text is its title."""
    conversation = lookup.described(context, stored)
    last_row = stored.last_row()
    last = _entries(context, [last_row])[0] if last_row else Entry(name="")
    ref = {
        key: value for key, value in last.meta.get("source_ref", {}).items() if key in _FILE_KEYS
    }
    meta = {field: getattr(conversation, field) for field in _DESCRIBED}
    meta |= {"cwd": conversation.folder, "source_ref": ref, "gone": last.meta.get("gone")}
    given = {key: value for key, value in meta.items() if value not in (None, "")}
    return Entry(
        name=conversation.name,
        type="observed",
        content=conversation.title,
        tags=last.tags,
        meta={"role": CONVERSATION, "kind": CONVERSATION, **given},
        project=conversation.project,
        author=conversation.client,
        source=conversation.source,
        created=conversation.started,
        updated=conversation.ended,
        device=conversation.device,
    )


def last_turns(context: Context, stored: Stored, most: int) -> list[Entry]:
    return _entries(context, stored.last(ids.TURNS, most))


def _entries(context: Context, rows: list[Row]) -> list[Entry]:
    entries = observed.by_ids(context.store, (row.id for row in rows))
    return [entries[row.id] for row in rows if row.id in entries]


def neighbours(context: Context, entry: Entry, each_side: int) -> tuple[list[Entry], list[Entry]]:
    """The turns before and after a turn or an action, each in their order."""
    with context.store.observed.read():
        stored = reading.require_conversation(context, entry.name)
        before, after = stored.around(stored.position_of(entry.name), each_side, each_side)
        return _entries(context, before), _entries(context, after)


def _text_of(row: Row, previous: Row | None) -> str:
    """A turn under a line that names it, or an action, which is indented."""
    indented = row.text.replace("\n", "\n    ")
    match row.meta.get("kind"):
        case None:
            return f"\n[{row.role}, {minute(row.time)}, {row.name}]{asked(row.meta)}\n{row.text}"
        case "command":
            return f"  $ {indented} -> {result_of(row.meta)}"
        case "error" if previous and row.is_error_of(previous.text):
            return f"  error:\n    {indented}"
        case "error":  # Other commands ran beside its own.
            return f"  error of {clip(row.meta['command'], _COMMAND_CHARS)}:\n    {indented}"
        case "edit":
            return f"  {result_of(row.meta)}: {row.text}"
        case kind:
            verdict = result_of(row.meta)
            label = f"{kind} ({verdict})" if verdict else kind
            return f"  {label}:\n    {indented}"
