"""Bringing written entries into a store that may hold them already, or others of their names."""

import contextlib
import hashlib
import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gardener_mcp.base import limits
from gardener_mcp.context import Context
from gardener_mcp.entries import claims
from gardener_mcp.entries.reading import get_shipped
from gardener_mcp.entries.writing import store_entry
from gardener_mcp.errors import SourceError
from gardener_mcp.files.absorb import MEGABYTE
from gardener_mcp.models import MEMORY_TYPES, Attachment, Entry
from gardener_mcp.store.tables import blobs, written
from gardener_mcp.transfer.records import Record, stored_record
from gardener_mcp.transfer.report import ImportReport

# What changes without an edit, here or in the prototype.
_DRIFTING = ("weight", "faded", "accessed", "last_accessed", "last_decay")


class Merger:
    """Adds, continues or sets beside each other written entries, and counts what it did."""

    def __init__(self, context: Context, report: ImportReport) -> None:
        self._context, self._store, self._report = context, context.store, report
        self._pretended: dict[str, Record] = {}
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
            local = self._pretended.get(name) or stored_record(self._store, name)
            if local is None:
                if self._may_take(incoming):
                    break
            elif newer := _continuation(local, incoming):
                if not self._may_change(local.entry, newer[-1]):
                    return False
                report.updated += 1
                self._write(replace(incoming, entry=newer[-1], history=newer[:-1]), local)
                return True
            elif _essence(incoming.entry) in map(_essence, local.versions):
                is_left = bool(local.forgotten and was_live)
                report.forgotten += is_left
                report.unchanged += not is_left
                return False
            elif local.forgotten and _are_related(local, incoming):
                record = replace(record, forgotten=record.forgotten or local.forgotten)
        report.added += 1
        if name != wish:
            place = f"{name}, in the trash" if incoming.forgotten else name
            report.conflicts.append(f"another {wish} is here, so the imported one is {place}.")
        self._write(incoming, None)
        return True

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
        if claim and claims.in_force(self._context, claim) and newer.meta.get("status") != "doing":
            self._report.skipped.append(
                f"{current.name}: {claim.author} is working on it. Import again afterwards."
            )
            return False
        return True

    def _write(self, record: Record, local: Record | None) -> None:
        entry, notes = record.entry, self._report.notes
        notes += [f"{entry.name}: {notice}" for notice in entry.notices]
        if entry.type == "tool" and not self._has_tools:
            self._has_tools = True
            notes.append("Importing a tool does not approve it: see `gardener-mcp allow`.")
        if self._report.dry_run:
            past = (*local.versions, *record.history) if local else record.history
            forgotten = None if local else record.forgotten
            self._pretended[entry.name] = Record(entry, past, forgotten)
            return
        previous = local.entry if local else None
        for version in record.versions:
            store_entry(self._context, version, previous, restoring=True)
            previous = version
        if record.forgotten and local is None:
            written.move_to_trash(self._store.user, entry.name, *record.forgotten)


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


def _essence(entry: Entry) -> object:
    """What makes two versions the same, wherever and whenever they were stored."""
    ignored = ("source_ref", *(_DRIFTING if entry.type in MEMORY_TYPES else ()))
    meta = json.dumps({k: v for k, v in entry.meta.items() if k not in ignored}, sort_keys=True)
    sha256 = entry.attachment and entry.attachment.sha256
    return entry.type, entry.content, list(entry.tags), meta, entry.pinned, entry.project, sha256


def _are_related(local: Record, incoming: Record) -> bool:
    """Whether both records began as the same entry."""
    if incoming.is_ours:
        return local.versions[0].created == incoming.versions[0].created
    origin = incoming.entry.meta.get("source_ref")
    return origin is not None and local.entry.meta.get("source_ref") == origin


def _continuation(local: Record, incoming: Record) -> tuple[Entry, ...]:
    """The revisions that only the other side has, if nothing happened here meanwhile."""
    current, entry = local.entry, incoming.entry
    if local.forgotten or not _are_related(local, incoming):
        return ()
    if not incoming.is_ours:
        is_untouched = all(version.author == entry.author for version in local.versions)
        is_later = entry.updated > current.updated and _essence(entry) != _essence(current)
        if is_later or _essence(entry) not in map(_essence, local.versions):
            following = replace(entry, revision=current.revision + 1, created=current.created)
            return (following,) if is_untouched else ()
        return ()
    for index, version in enumerate(incoming.history, 1):
        if version.revision == current.revision and _essence(version) == _essence(current):
            return incoming.versions[index:]
    return ()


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
