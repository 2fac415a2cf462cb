"""Bringing observed entries in. What this store has, or has forgotten, stays as it is.

Only what tells how a conversation stands is brought up to date: its heading, plans and commands.
"""

import functools
import itertools
from collections import Counter
from collections.abc import Mapping, Sequence

from gardener_mcp.base.paths import comparable, is_share
from gardener_mcp.context import Context
from gardener_mcp.describe import count, is_action, is_counted, is_in_conversation
from gardener_mcp.exclusions.decision import Exclusions
from gardener_mcp.models import CONVERSATION, GARDEN_SOURCE, Entry, is_still_open
from gardener_mcp.policy.never_index import forbidden_part, is_forbidden_file, is_forbidden_folder
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import observed, shared_rows, sources, tombstones
from gardener_mcp.store.upkeep import burying, moving
from gardener_mcp.transfer.admission import IMPORT_AUTHOR
from gardener_mcp.transfer.parts import Screen
from gardener_mcp.transfer.records import Record
from gardener_mcp.transfer.report import ImportReport


class ObservedMerger:
    def __init__(self, context: Context, report: ImportReport) -> None:
        self._context, self._store, self._report = context, context.store, report
        self._pretended: set[str] = set()
        self._sources: set[str] = set()
        self._continued: set[str] = set()
        """The conversations that this import has added to, by their tombstones."""
        self._trashed: list[tuple[str, str]] = []
        """For each forgotten turn or action that came in, its tombstone and its conversation's."""
        self._screen = Screen()
        self._is_never_indexed = functools.cache(_is_never_indexed)
        self._excluded = self._excluded_actions = 0

    def add(self, records: Sequence[Record]) -> None:
        self._context.config()  # While it is broken, nobody knows what is meant to stay out.
        if self._report.dry_run:
            new = self._new(records, self._context.exclusions.current())
            self._pretended.update(record.entry.name for record in new)
            return
        with self._context.exclusions.admitting() as exclusions, self._store.observed.write():
            new = self._new(records, exclusions)
            kinds = {str(record.entry.source): _kind_of_source(record.entry) for record in new}
            register_sources(self._store, kinds)
            for shared, group in itertools.groupby((record.entry for record in new), _batch_key):
                if shared:
                    moving.add_events(self._store, list(group))
                else:
                    notes = (observed.Note(entry, "imported") for entry in group)
                    observed.save_notes(self._store, notes)
            for record in new:
                if record.forgotten:
                    self._move_to_trash(record.entry)

    def _move_to_trash(self, entry: Entry) -> None:
        # A heading's tombstone is its conversation's, which is left to `finish`.
        if entry.meta.get("kind") != CONVERSATION:
            observed.bury(self._store, entry.name)
            if is_in_conversation(entry):
                self._trashed.append((tombstones.of_name(entry.name), _conversation_of(entry)))
        observed.move_to_trash(self._store, entry.name)

    def finish(self, buried: set[str]) -> None:
        """Add the export's tombstones, and complete the report."""
        if buried and not self._report.dry_run:
            moving.add_tombstones(self._store, buried)
            # What was forgotten only with its conversation must come back with it, too.
            here = tombstones.load(self._store)
            with_whole = {own for own, whole in self._trashed if whole in here}
            tombstones.remove(self._store, with_whole - buried)
        has_buried = not self._report.dry_run and (buried or self._trashed)
        if has_buried and shared_rows.is_tracking(self._store):
            burying.explain_tombstones(self._store)
        if self._excluded:
            self._report.skipped.append(
                f"{count(self._excluded, 'observed entry', 'observed entries')} from "
                "exclude_projects or from paths that are never indexed."
            )
        if self._excluded_actions:
            self._report.skipped.append(
                f"{count(self._excluded_actions, 'action')} that exclude_projects or "
                "[conversations] actions keeps out."
            )
        if self._sources:
            unread = self._sources - {GARDEN_SOURCE, *sources.definitions(self._store)}
            self._report.notes += [
                f"The entries of {source} came in, but not the source itself. To go on reading "
                f"it, use `gardener-mcp observe-source add {source} ...`."
                for source in sorted(unread)
            ]

    def _new(self, records: Sequence[Record], exclusions: Exclusions) -> list[Record]:
        """The records to store: those that may come in, and are new or later. All are counted."""
        known = moving.known_observed(self._store, [record.entry.name for record in records])
        buried = tombstones.load(self._store)
        if exclusions.folders:
            for path in {_path_of(record.entry) for record in records}:
                exclusions.whereabouts.look_at(path)
        new = []
        entries, actions = Counter[str](), Counter[str]()
        for record in records:
            entry = record.entry
            is_buried = not buried.isdisjoint(tombstones.barring(entry))
            if is_buried and not record.forgotten:
                outcome = "forgotten"
            elif self._is_ruled_out(entry, exclusions):
                outcome = "excluded"
            elif entry.name in known or entry.name in self._pretended:
                outcome = "unchanged"
                if not record.forgotten and self._is_later_state(entry):
                    new.append(record)
            elif is_buried:
                outcome = "forgotten"
            else:
                outcome = "added"
                self._sources.add(str(entry.source))
                known.add(entry.name)
                if is_in_conversation(entry):
                    self._continued.add(_conversation_of(entry))
                new.append(record)
            if is_counted(entry):
                entries[outcome] += 1
            elif is_action(entry):
                actions[outcome] += 1
        self._count(entries, actions)
        return new

    def _is_later_state(self, entry: Entry) -> bool:
        """Whether a heading, plan or command that is here already has moved on since."""
        kind = entry.meta.get("kind") if is_in_conversation(entry) else None
        if self._report.dry_run or kind not in (CONVERSATION, "plan", "command"):
            return False
        here = observed.get(self._store, entry.name)
        if here is None or here.meta.get("session") != entry.meta["session"]:
            return False
        if kind == "command":
            has_moved_on = is_still_open(here.meta) and not is_still_open(entry.meta)
        else:
            has_moved_on = _conversation_of(entry) in self._continued
        if has_moved_on:
            self._continued.add(_conversation_of(entry))
        return has_moved_on

    def _count(self, entries: Counter[str], actions: Counter[str]) -> None:
        self._report.added += entries["added"]
        self._report.unchanged += entries["unchanged"]
        self._report.forgotten += entries["forgotten"]
        self._report.actions += actions["added"]
        self._excluded += entries["excluded"]
        self._excluded_actions += actions["excluded"]

    def _is_ruled_out(self, entry: Entry, exclusions: Exclusions) -> bool:
        """Whether the owner's settings, or the never-index list, keep an entry out."""
        path = entry.meta["source_ref"]["path"].replace("\0", "")
        return self._is_excluded(entry, path, exclusions) or self._is_never_indexed(path)

    def _is_excluded(self, entry: Entry, path: str, exclusions: Exclusions) -> bool:
        if not is_in_conversation(entry):
            return exclusions.covers_file(path) or exclusions.covers(entry.project)
        return self._screen.keeps_out(exclusions, str(entry.source), moving.event_row(entry), path)


def register_sources(store: Store, kinds: Mapping[str, str]) -> None:
    """Add unknown sources as removed ones: they read nothing, and no agent takes their ids."""

    def unknown() -> set[str]:
        return kinds.keys() - {GARDEN_SOURCE, *sources.definitions(store, with_removed=True)}

    if unknown():
        with store.user.write():
            for source in unknown():
                options = {"imported": True}
                definition = sources.Definition(
                    source, kinds[source], options, IMPORT_AUTHOR, by_agent=False, removed=True
                )
                sources.save_definition(store, definition)


def _kind_of_source(entry: Entry) -> str:
    return "agent_transcripts" if is_in_conversation(entry) else "markdown_dir"


def _is_never_indexed(path: str) -> bool:
    """A share is judged by its names alone, as resolving it would contact its host."""
    return is_forbidden_by_name(path) if is_share(path) else bool(path and forbidden_part(path, ()))


def is_forbidden_by_name(path: str) -> bool:
    """Whether a path that must not be looked at is on the never-index list."""
    *folders, name = comparable(path).split("/")
    return any(map(is_forbidden_folder, folders)) or is_forbidden_file(name)


def _path_of(entry: Entry) -> str:
    """A turn's working folder, or a note's original."""
    return str(entry.meta.get("cwd") or entry.meta["source_ref"]["path"])


def _conversation_of(entry: Entry) -> str:
    return tombstones.of_conversation(str(entry.source), entry.meta["session"])


def _batch_key(entry: Entry) -> object:
    """What a run of turns shares; None for a note."""
    if not is_in_conversation(entry):
        return None
    file = entry.meta["source_ref"]["path"], "gone" in entry.meta
    return entry.source, entry.author, list(entry.tags), file
