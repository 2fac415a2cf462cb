"""Importing written entries into a store that may hold them already, or others of their names.

They merge as those from another device do. But what would be a conflict there is kept apart here,
under another name, and nothing that was forgotten comes back.
"""

import contextlib
import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gardener_mcp.base import limits
from gardener_mcp.context import Context
from gardener_mcp.entries import claims
from gardener_mcp.entries.pins import Reach
from gardener_mcp.entries.reading import get_shipped
from gardener_mcp.errors import SourceError
from gardener_mcp.files.absorb import MEGABYTE
from gardener_mcp.models import Attachment, Entry
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import ancestry, blobs, changes, shared_entries, written
from gardener_mcp.store.tables.changes import Revision
from gardener_mcp.transfer.grafting import graft
from gardener_mcp.transfer.graph import Graph, Merged
from gardener_mcp.transfer.records import Record, stored_record
from gardener_mcp.transfer.report import ImportReport
from gardener_mcp.transfer.versions import as_next_revision, as_revisions, essence


class _Held(NamedTuple):
    """An entry as the store has it, or would have it."""

    record: Record
    graph: Graph


class Merger:
    """Adds, continues or sets beside each other written entries, and counts what it did."""

    def __init__(self, context: Context, report: ImportReport) -> None:
        self._context, self._store, self._report = context, context.store, report
        self._pretended: dict[str, _Held] = {}
        """What a dry run would have written so far."""
        self._has_tools = False

    def add(self, records: Sequence[Record]) -> None:
        """Merge records. Those without files share a transaction; files are copied outside any."""
        for has_files, group in itertools.groupby(records, lambda item: bool(item.attachments)):
            if has_files:
                for record in group:
                    self._add_with_files(record)
            else:
                with self._transaction():
                    for record in group:
                        self._merge(record)

    def _transaction(self) -> contextlib.AbstractContextManager[object]:
        return self._store.user.read() if self._report.dry_run else self._store.user.write()

    def _add_with_files(self, record: Record) -> None:
        with contextlib.ExitStack() as stack:
            staged = []
            for attachment in record.attachments:
                if blobs.is_intact(self._store, attachment.sha256):
                    continue
                try:
                    chunks = _verified(record, attachment)
                    if self._report.dry_run:
                        sum(map(len, chunks))
                    else:
                        staged.append(stack.enter_context(blobs.stage(self._store, chunks)))
                except SourceError as error:
                    if blobs.device_with(self._store, attachment.sha256):
                        continue  # They were never here, so nothing is lost.
                    self._report.skipped.append(f"the bytes of {record.entry.name}: {error}")
                    record = _without(record, attachment)
            with self._transaction():
                is_written = self._merge(record)
                for copy in staged:
                    if is_written or copy.sha256 in blobs.referenced(self._store):
                        inline_bytes = self._context.config().files_inline_mb * MEGABYTE
                        blobs.keep(self._store, copy, inline_bytes)

    def _merge(self, record: Record) -> bool:
        """Merge one record under the first name that suits it. Returns whether it was written."""
        wish, was_live, report = record.entry.name, not record.forgotten, self._report
        for name in _names(wish):
            incoming = _renamed(record, name)
            held = self._pretended.get(name) or _stored(self._store, name)
            if held is None:
                if self._may_take(incoming):
                    break
                continue
            revisions = self._revisions(incoming, held, is_renamed=name != wish)
            if outcome := _merged_with(held, incoming, revisions):
                if not self._may_change(held.record.entry, outcome.record.entry):
                    return False
                report.updated += 1
                self._write(incoming, outcome, held)
                return True
            if _is_here_already(held, incoming, revisions):
                is_left = bool(held.record.forgotten and was_live)
                report.forgotten += is_left
                report.unchanged += not is_left
                return False
            if held.record.forgotten and _are_related(held.record, incoming):
                record = replace(record, forgotten=record.forgotten or held.record.forgotten)
        report.added += 1
        if name != wish:
            place = f"{name}, in the trash" if incoming.forgotten else name
            report.conflicts.append(f"another {wish} is here, so the imported one is {place}.")
        revisions = self._revisions(incoming, None, is_renamed=name != wish)
        self._write(incoming, _Held(incoming, Graph(revisions)), None)
        return True

    def _revisions(
        self, incoming: Record, held: _Held | None, *, is_renamed: bool
    ) -> list[Revision]:
        if incoming.is_ours or held is None:
            return as_revisions(self._store.user, incoming, keeps_uids=not is_renamed)
        if _is_newer_edition(held.record, incoming):
            return [as_next_revision(held.graph, held.record.entry, incoming.entry)]
        return []

    def _may_take(self, record: Record) -> bool:
        """Whether a record may have its name. Only the owner's own may replace a shipped entry."""
        entry = record.entry
        if get_shipped(self._context, entry.name) is None:
            return True
        if not record.is_ours or entry.by_agent:
            return False
        if not record.forgotten:
            self._report.notes.append(
                f"{entry.name} now replaces the entry of that name that ships with gardener-mcp. "
                f"`gardener-mcp forget {entry.name}` brings that one back."
            )
        return True

    def _may_change(self, current: Entry, newer: Entry) -> bool:
        """Whether an entry may be updated: not a task that an agent here is working on."""
        claim = claims.last_claim(self._context, current.name)
        is_held_here = claim and not claim.device and claims.in_force(self._context, claim)
        if claim and is_held_here and newer.meta.get("status") != "doing":
            self._report.skipped.append(
                f"{current.name}: {claim.author} is working on it. Import again afterwards."
            )
            return False
        return True

    def _write(self, incoming: Record, outcome: _Held, before: _Held | None) -> None:
        entry, notes, database = incoming.entry, self._report.notes, self._store.user
        notes += [f"{entry.name}: {notice}" for notice in entry.notices]
        if entry.type == "tool" and not self._has_tools:
            self._has_tools = True
            notes.append("Importing a tool does not approve it: see `gardener-mcp allow`.")
        if self._report.dry_run:
            self._pretended[entry.name] = outcome
            return
        known = before.graph.revisions if before else {}
        arrivals = [item for uid, item in outcome.graph.revisions.items() if uid not in known]
        graft(self._context, entry.name, arrivals)
        for arrival in arrivals:
            shared_entries.note_unsent(database, entry.name, arrival.uid, shared_entries.REVISION)
        if forgotten := outcome.record.forgotten:
            ancestry.count_forgetting(database, entry.name, forgotten)
            written.move_to_trash(database, entry.name, *forgotten)


def _stored(store: Store, name: str) -> _Held | None:
    record = stored_record(store, name)
    return _Held(record, Graph(ancestry.revisions(store.user, name))) if record else None


def _merged_with(held: _Held, incoming: Record, revisions: Sequence[Revision]) -> _Held | None:
    """The entry with the new revisions; None if there are none, or they must be kept apart."""
    known = held.graph.revisions
    new = [revision for revision in revisions if revision.uid not in known]
    is_unrelated = not all(revision.parents for revision in new)
    if not new or is_unrelated or held.record.forgotten or _was_edited_by_hand(held, incoming, new):
        return None
    graph = Graph(known.values())
    for revision in new:
        graph.add(revision._replace(pin_reach=_pin_reach(graph, revision)))
    merged = graph.merged(graph.heads)
    if _clashes(merged) - _clashes(held.graph.merged(held.graph.heads)):
        return None
    latest = merged.latest
    entry = changes.as_entry(
        merged.state, incoming.entry.name, author=latest.author, updated=latest.updated
    )
    return _Held(Record(entry, (*held.record.versions, *incoming.versions)), graph)


def _clashes(merged: Merged) -> set[str]:
    return {revision.uid for revision in (*merged.other_texts, *merged.other_projects)}


def _was_edited_by_hand(held: _Held, incoming: Record, new: Sequence[Revision]) -> bool:
    """Whether a revision is new only because its exported file was edited."""
    here = {(version.revision, version.updated) for version in held.record.versions}
    return any(
        (revision.number, revision.updated) in here and revision.number not in incoming.descents
        for revision in new
    )


def _pin_reach(graph: Graph, revision: Revision) -> int:
    """An import gives a text no reach as a pin, and takes none from a text that it leaves alone."""
    if revision.change.text or "meta.title" in revision.change.fields:
        return Reach.NOWHERE
    return min(graph.revisions[uid].pin_reach for uid in revision.parents)


def _is_here_already(held: _Held, incoming: Record, revisions: Sequence[Revision]) -> bool:
    entry, versions = incoming.entry, held.record.versions
    if revisions and all(revision.uid in held.graph.revisions for revision in revisions):
        if len(Graph(revisions).heads) > 1:
            return True
        # Its project may have been moved since.
        versions = tuple(replace(version, project=entry.project) for version in versions)
    return essence(entry) in map(essence, versions)


def _names(wish: str) -> Iterator[str]:
    yield wish
    for number in itertools.count(1):
        tag = "~imported" if number == 1 else f"~imported-{number}"
        yield wish[: limits.NAME_CHARS - len(tag)] + tag


def _renamed(record: Record, name: str) -> Record:
    *history, entry = (replace(version, name=name) for version in record.versions)
    return replace(record, entry=entry, history=tuple(history))


def _without(record: Record, lost: Attachment) -> Record:
    *history, entry = (
        replace(version, attachment=None) if version.attachment == lost else version
        for version in record.versions
    )
    return replace(record, entry=entry, history=tuple(history))


def _are_related(local: Record, incoming: Record) -> bool:
    """Whether both records began as the same entry."""
    if incoming.is_ours:
        return local.versions[0].created == incoming.versions[0].created
    origin = incoming.entry.meta.get("source_ref")
    return origin is not None and local.entry.meta.get("source_ref") == origin


def _is_newer_edition(local: Record, foreign: Record) -> bool:
    """Whether another program's note has changed since it was imported, and nobody's edit has."""
    current, entry = local.entry, foreign.entry
    is_untouched = all(version.author == entry.author for version in local.versions)
    is_later = entry.updated > current.updated and essence(entry) != essence(current)
    is_new = is_later or essence(entry) not in map(essence, local.versions)
    return _are_related(local, foreign) and is_untouched and is_new


def _verified(record: Record, attachment: Attachment) -> Iterator[bytes]:
    """An attachment's bytes. Raises after the last of them if they have another hash."""
    digest = hashlib.sha256()
    try:
        for chunk in record.read_bytes(attachment):
            digest.update(chunk)
            yield chunk
    except OSError as error:
        raise SourceError(f"They cannot be read ({error.strerror}).") from error
    if digest.hexdigest() != attachment.sha256:
        raise SourceError("They are missing or damaged, so only its text came in.")
