"""An entry's past in outline: who wrote each revision and when, and whether it was forgotten."""

from dataclasses import dataclass

from gardener_mcp.context import Context
from gardener_mcp.entries import reading
from gardener_mcp.models import OBSERVED_PREFIX, Entry, Forgotten
from gardener_mcp.store.retrieval import activity
from gardener_mcp.store.tables import observed, written


@dataclass(frozen=True)
class Revision:
    number: int
    author: str
    updated: str


@dataclass(frozen=True)
class History:
    latest: Entry
    forgotten: Forgotten | None
    revisions: list[Revision]
    """Newest first. Shipped and observed entries have none."""


def history_of(context: Context, name: str) -> History | None:
    """The history of a live entry, or of a written one in the trash; else None."""
    latest, forgotten = reading.get(context, name), None
    if latest is None:
        trashed = written.in_trash(context.store.user, name)
        if trashed is None:
            return None
        latest = trashed.entry
        forgotten = Forgotten(trashed.forgotten, trashed.forgotten_by, trashed.replaced_by)
    heads = activity.revision_heads(context.store.user, name)
    return History(latest, forgotten, [Revision(*head) for head in heads])


def name_to_restore(context: Context, name: str) -> str | None:
    """What brings a forgotten observed entry back: its own name, or its whole conversation's."""
    if conversation := reading.conversation_named(context, name):
        return conversation.key.name if reading.is_forgotten_whole(context, conversation) else None
    if name.startswith(OBSERVED_PREFIX) and observed.is_forgotten(context.store, name):
        return reading.forgotten_with(context, name) or name
    return None
