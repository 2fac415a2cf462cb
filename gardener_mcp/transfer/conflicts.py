"""A conflict between devices: its sides, and settling it."""

from dataclasses import replace

from gardener_mcp.context import Context
from gardener_mcp.entries import reading, writing
from gardener_mcp.models import Entry
from gardener_mcp.store.tables import ancestry, written
from gardener_mcp.transfer.graph import Graph


def unsettled(context: Context) -> list[str]:
    """The names of the entries that are in conflict, in every project."""
    return written.in_conflict(context.store.user, None)


def sides(context: Context, entry: Entry) -> list[Entry]:
    """The entry as it shows, and then each revision that clashes with it. Empty without a conflict.

    The first names whoever wrote the text that shows, who need not have made the latest edit.
    """
    if not entry.conflict:
        return []
    graph = Graph(ancestry.revisions(context.store.user, entry.name))
    merged = graph.merged(graph.heads)
    if merged.text_writers:
        writer = merged.text_writers[-1]
        entry = replace(entry, author=writer.author, device=writer.device, updated=writer.updated)
    numbers = sorted({other.number for other in (*merged.other_texts, *merged.other_projects)})
    return [entry, *(reading.require(context, entry.name, number) for number in numbers)]


def settle(context: Context, name: str, chosen: int, *, if_revision: int) -> Entry:
    """End a conflict with the text and the file of one revision. All else stays as it merged."""
    kept = reading.require(context, name, chosen)
    return writing.put(
        context, name, kept.content, attachment=kept.attachment, if_revision=if_revision
    )
