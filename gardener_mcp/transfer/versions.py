"""From an export's versions of an entry, each of which is whole, to revisions that can merge."""

import json
from dataclasses import replace
from typing import Any

from gardener_mcp.models import MEMORY_TYPES, Entry
from gardener_mcp.store.db import identity
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.tables import changes, shared_entries, task_notes
from gardener_mcp.store.tables.changes import Revision, State
from gardener_mcp.store.tables.rows import to_columns
from gardener_mcp.transfer.graph import Graph
from gardener_mcp.transfer.records import Record

# What changes without an edit, here or in the prototype.
_DRIFTING = ("weight", "faded", "accessed", "last_accessed", "last_decay")


def essence(entry: Entry) -> object:
    """What makes two versions the same, wherever and whenever they were stored."""
    ignored = ("source_ref", *(_DRIFTING if entry.type in MEMORY_TYPES else ()))
    meta = json.dumps({k: v for k, v in entry.meta.items() if k not in ignored}, sort_keys=True)
    sha256 = entry.attachment and entry.attachment.sha256
    return entry.type, entry.content, list(entry.tags), meta, entry.pinned, entry.project, sha256


def as_revisions(database: Database, record: Record, *, keeps_uids: bool) -> list[Revision]:
    """A record's revisions. One whose descent is not given follows all that came before it."""
    graph, identities = Graph(), _Identities()
    states: dict[tuple[str, ...], State] = {(): changes.BLANK}
    uids: dict[str, str] = {}  # Here, by the uid that the export gives.
    for version in record.versions:
        given = record.descents.get(version.revision)
        if given and not uids.keys() >= set(given.parents):
            given = None  # A parent was left out.
        parents = tuple(sorted({uids[uid] for uid in given.parents})) if given else graph.heads
        before = states.get(parents) or graph.merged(parents).state
        is_merge = given is not None and not given.uid and len(parents) > 1
        if is_merge and (version is not record.entry or _shows(version, before)):
            continue  # It follows from the others.
        is_as_given = keeps_uids and given is not None and parents == given.parents
        uid = (given.uid if given and is_as_given else "") or identities.of(version, parents)
        uid = uid if parents else shared_entries.unpurged(database, uid)
        appends = given.appends if given and given.appends is not None else bool(before.text)
        graph.add(_revision(version, uid, parents, before, appends))
        states[(uid,)] = changes.state_of(version)
        if given:
            uids[given.uid] = uid
    return list(graph.revisions.values())


def as_next_revision(graph: Graph, current: Entry, newer: Entry) -> Revision:
    """The revision that turns the current entry into a newer edition of another program's note."""
    newer = replace(newer, created=current.created, revision=current.revision + 1)
    uid = _Identities().of(newer, graph.heads)
    return _revision(newer, uid, graph.heads, changes.state_of(current), appends=False)


def _shows(version: Entry, state: State) -> bool:
    return essence(version) == essence(changes.as_entry(state, version.name))


def _revision(
    version: Entry, uid: str, parents: tuple[str, ...], before: State, appends: bool
) -> Revision:
    change = changes.between(before, changes.state_of(version), appends=appends)
    return Revision(
        uid,
        parents,
        change,
        version.updated,
        version.author,
        version.by_agent,
        number=version.revision,
    )


class _Identities:
    """Works out the uids of one entry's versions, as the store that made them did."""

    def __init__(self) -> None:
        self._notes: list[Any] = []
        self._note_uids: list[str | None] = [None]

    def of(self, version: Entry, parents: tuple[str, ...]) -> str:
        meta, notes = task_notes.split_log(version)
        if notes[: len(self._notes)] != self._notes:
            self._notes, self._note_uids = [], [None]
        for note in notes[len(self._notes) :]:
            self._note_uids.append(identity.of_task_note(version.name, note, self._note_uids[-1]))
        self._notes = notes
        columns = to_columns(version, meta)
        return identity.of_revision(columns, " ".join(parents), self._note_uids[-1])
