"""Adding revisions that were made elsewhere to an entry here: for an import, and for devices."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from gardener_mcp import projects
from gardener_mcp.context import Context
from gardener_mcp.entries import claims, fading
from gardener_mcp.entries.writing import update_shelves
from gardener_mcp.models import MEMORY_TYPES, Entry
from gardener_mcp.store.tables import ancestry, changes, written
from gardener_mcp.store.tables.ancestry import Standing
from gardener_mcp.store.tables.changes import WEIGHT, Revision, State
from gardener_mcp.transfer.admission import with_valid_fields
from gardener_mcp.transfer.graph import Graph, Merged


def graft(
    context: Context,
    name: str,
    arrivals: Sequence[Revision],
    standings: Mapping[str, Standing] | None = None,
) -> None:
    """Add new revisions, each after its parents, and show the entry as it follows from all.

    `standings` take the place of those that the revisions with these uids had.
    """
    database = context.store.user
    with database.write():
        before = written.get(database, name)
        if arrivals:
            written.save(database, name, _Rows(context, name, arrivals))
        for uid, standing in (standings or {}).items():
            ancestry.set_standing(database, name, uid, standing)
        _follow_standings(context, name)
        after = written.get(database, name)
        if after and after != before:
            update_shelves(context, after, before, restoring=True)
        if _is_being_done(before) and not _is_being_done(after):
            claims.end_own(context, name)


def _is_being_done(entry: Entry | None) -> bool:
    return entry is not None and entry.type == "task" and entry.meta["status"] == "doing"


def _follow_standings(context: Context, name: str) -> None:
    """Put an entry into the trash if all its heads are forgotten. So an edit beats a forget."""
    database = context.store.user
    heads = ancestry.standings(database, name, written.heads(database, name)).values()
    ancestry.set_merged_reach(database, name, min(head.pin_reach for head in heads))
    forgotten = None
    deciding = _standings_without_rereadings(context, name) or list(heads)
    if all(head.is_forgotten for head in deciding):
        forgotten = max(deciding, key=lambda head: head.order[1:]).forgotten
    trashed = written.in_trash(database, name)
    if forgotten != (trashed and trashed[1:]):
        if trashed:
            written.take_from_trash(database, trashed.entry)
        if forgotten:
            written.move_to_trash(database, name, *forgotten)


def _standings_without_rereadings(context: Context, name: str) -> list[Standing]:
    """How the heads would stand had the file not been read again, since that is nobody's edit.

    A rereading that was itself forgotten or restored counts. Empty for an entry without a file.
    """
    database = context.store.user
    entry = written.latest(database, name)
    if entry is None or entry.attachment is None:
        return []
    revisions = ancestry.revisions(database, name)
    standings = ancestry.standings(database, name, [revision.uid for revision in revisions])
    heads, outdated = [], set[str]()
    for revision in reversed(revisions):
        standing = standings[revision.uid]
        if revision.uid not in outdated:
            if revision.rereading and not standing.forgets:
                continue
            heads.append(standing)
        outdated.update(revision.parents)
    return heads


class _Rows:
    """A row for each arrival, and then one for the merge if the entry has several heads."""

    def __init__(self, context: Context, name: str, arrivals: Sequence[Revision]) -> None:
        database = context.store.user
        self._context, self._name, self._arrivals = context, name, arrivals
        self._current = written.latest(database, name)
        self._heads = written.heads(database, name)
        self._number = self._current.revision if self._current else 0
        sets_weight = any(WEIGHT in arrival.change.fields for arrival in arrivals)
        self._weight = None if sets_weight else _drifted_weight(self._current)
        expected = [self._heads, *((arrival.uid,) for arrival in arrivals[:-1])]
        is_straight_on = [arrival.parents for arrival in arrivals] == expected
        # What only carries on from the current revision needs none of the earlier ones.
        self._graph = None if is_straight_on else Graph(ancestry.revisions(database, name))

    def __iter__(self) -> Iterator[written.Row]:
        graph, heads = self._graph, self._heads
        state = changes.state_of(self._current) if self._current else changes.BLANK
        for arrival in self._arrivals:
            if graph and arrival.parents != heads:
                state = self._state_of(graph, arrival.parents)
            state, arrival = self._after(state, arrival)
            self._number = max(self._number + 1, arrival.number)
            heads, entry = (arrival.uid,), self._entry(state, arrival)
            outline = changes.outline(arrival.change)
            yield written.Row(entry, arrival.parents, arrival.uid, outline, arrival.pin_reach)
            if graph:
                graph.add(arrival._replace(number=self._number))
        if graph and len(graph.heads) > 1:
            self._number += 1
            merged = graph.merged(graph.heads)
            entry = self._entry(with_valid_fields(self._context, merged.state), merged.latest)
            entry = replace(entry, merged=True, conflict=_conflict(merged))
            yield written.Row(entry, graph.heads, "", None, 0)

    def _state_of(self, graph: Graph, parents: Sequence[str]) -> State:
        if not parents:
            return changes.BLANK
        return with_valid_fields(self._context, graph.merged(parents).state)

    def _after(self, before: State, arrival: Revision) -> tuple[State, Revision]:
        """The state that a revision leads to, and the revision with the members that it changed."""
        change = arrival.change
        state = changes.applied(before, change)
        if change.fields:
            state = with_valid_fields(self._context, state)
            fields = {**change.fields, **changes.changed_fields(before.fields, state.fields)}
            arrival = arrival._replace(change=change._replace(fields=fields))
        return state, arrival

    def _entry(self, state: State, revision: Revision) -> Entry:
        if self._weight is not None and state.fields["type"] in MEMORY_TYPES:
            state = state._replace(fields={**state.fields, WEIGHT: self._weight})
        entry = changes.as_entry(
            state,
            self._name,
            author=revision.author,
            by_agent=revision.by_agent,
            revision=self._number,
            updated=revision.updated,
            device=revision.device,
        )
        return fading.with_fading_settled(entry, self._current)


def _drifted_weight(entry: Entry | None) -> object:
    """A memory's weight, which recalls and time have changed since a revision last set it."""
    return entry.meta.get("weight") if entry and entry.type in MEMORY_TYPES else None


def _conflict(merged: Merged) -> str | None:
    """What to tell a reader about the edits that the entry does not show."""
    clashes = [f"{_origin(other)} has another text" for other in merged.other_texts]
    for other in merged.other_projects:
        there = projects.label(other.change.fields.get("project"))
        here = projects.label(merged.state.fields["project"])
        clashes.append(f"{_origin(other)} was made for another project ({there}, not {here})")
    if not clashes:
        return None
    return (
        f"Edits that were made apart are in conflict: {', and '.join(clashes)}. "
        "Get that revision to compare. The next put settles it, even one that changes nothing."
    )


def _origin(revision: Revision) -> str:
    return (
        f"revision {revision.number} (by {revision.author} on {revision.device or 'this device'})"
    )
