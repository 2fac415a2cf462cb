"""Reading changed transcripts in batches, with each position committed beside its events."""

import math
import time
from typing import NamedTuple

from gardener_mcp import clones
from gardener_mcp.base.clock import epoch_stamp
from gardener_mcp.errors import SourceError
from gardener_mcp.exclusions.decision import Exclusions
from gardener_mcp.sources import transcripts
from gardener_mcp.sources.event_rows import RowMaker, session_mark, storable_position
from gardener_mcp.sources.sweep import Sweep, storable
from gardener_mcp.sources.transcript_changes import Changed
from gardener_mcp.sources.transcripts.events import Event
from gardener_mcp.sources.transcripts.scan import Scan
from gardener_mcp.store.tables import observed, read_ahead, tombstones, transcript_files
from gardener_mcp.store.tables.transcript_files import FileState, Rank
from gardener_mcp.store.tables.turns import EventRow, FileBatch

# Each commit rewrites much of the index of names, so a batch is as large as the memory allows.
_BATCH_CHARS = 10_000_000
_CHARS_PER_ROW = 300
_COST_BEYOND_ASCII = 3
"""Such text is wider in memory, and is copied for SQLite and for the search index."""
_EVENTS_BETWEEN_CLOCK_CHECKS = 500
_LIVE_SECONDS = 600


class _Origin(NamedTuple):
    """What a position keeps of a file's first reading, which settles who owns a copied turn."""

    written: int
    is_first_reading: bool


def _origin_of(state: FileState, written: int) -> _Origin:
    if state.position is None:
        return _Origin(written, True)
    return _Origin(state.position.get("written", 0), "is_first_reading" in state.position)


def _in_reading_order(changed: list[Changed], is_time_short: bool) -> list[Changed]:
    """Conversations going on now come first, and where time is short, all that is new.

    The rest goes from the oldest, which writes no fork twice.
    """
    oldest_first = sorted(changed, key=lambda file: (file.status.st_mtime_ns, file.path))
    live_since = time.time() - _LIVE_SECONDS

    def is_urgent(file: Changed) -> bool:
        return file.status.st_mtime >= live_since or (is_time_short and not file.is_read_again)

    urgent = [file for file in oldest_first if is_urgent(file)]
    rest = [file for file in oldest_first if not is_urgent(file)]
    return (urgent[::-1] if is_time_short else urgent) + rest


class Indexer:
    """Reads files of one source into the store."""

    def __init__(self, sweep: Sweep, exclusions: Exclusions, reading: str) -> None:
        self._sweep = sweep
        self._store = sweep.context.store
        self._options = sweep.source.options
        self._rows = RowMaker(sweep.source.id, exclusions, clones.homes(self._store))
        self._reading = reading
        self._buried = tombstones.load(self._store)
        self._keeps_actions = not exclusions.actions
        self._has_met_purged_action = False
        self._batches: list[FileBatch] = []
        self._pending = 0
        self._done = self._total = 0
        self._newest_read = (
            math.inf if transcript_files.has_any(self._store, sweep.source.id) else 0
        )

    def run(self, changed: list[Changed]) -> None:
        changed = _in_reading_order(changed, self._sweep.has_deadline)
        self._total = sum(file.status.st_size for file in changed)
        self._sweep.files_left, self._sweep.bytes_left = len(changed), self._total
        for file in changed:
            try:
                with self._sweep.reading(file.path):
                    self._read(file)
            except (SourceError, OSError) as error:
                self._sweep.skipped += 1
                self._sweep.fail(file.path, error)
            if self._rows.families:
                self._sweep.found_secrets(file.path, self._rows.families)
                self._rows.families.clear()
            if not self._sweep.complete:
                break
            self._sweep.files_left -= 1
            self._done += file.status.st_size
            self._sweep.bytes_left = self._total - self._done
            self._sweep.progress(self._sweep.source.id, self._done, self._total)
            if file is not changed[-1] and self._sweep.must_stop():
                break
        self._flush()

    def _read(self, file: Changed) -> None:
        """Read a file from where its last reading ended, and save a batch whenever one is full."""
        path = storable(file.path)
        state = (
            transcript_files.state_of(self._store, file.file_id)
            if file.file_id
            else FileState(path)
        )
        began, written = time.monotonic(), file.status.st_mtime_ns
        origin = _origin_of(state, written)
        rank = Rank(origin.written if origin.is_first_reading else written, path)
        may_be_late = origin.is_first_reading and rank.written <= self._newest_read
        self._newest_read = max(self._newest_read, written)
        if state.reading != self._reading:
            state = FileState(
                path, position=transcripts.rewound(state.position), supersedes=state.id
            )
        modified = epoch_stamp(max(file.status.st_mtime, 0))
        with transcripts.open_scan(file.path, self._options, state.position) as scan:
            if scan.restarted and state.id:
                state = FileState(path, supersedes=state.id)
            state.reading, state.signature = self._reading, None
            self._rows.start_file(path, state.position)
            self._has_met_purged_action = False
            batch = self._begin(FileBatch(state, rank=rank, may_be_late=may_be_late))
            events: list[Event] = []
            event = None
            try:
                for count, event in enumerate(scan, 1):
                    if count == 1:  # A packed file has to be unpacked from its start again.
                        self._sweep.allow_as_long_again(began)
                    events.append(event)
                    state.turns += 1
                    width = 1 if event.text.isascii() else _COST_BEYOND_ASCII
                    self._pending += _CHARS_PER_ROW + len(event.text) * width
                    if self._pending > _BATCH_CHARS:
                        self._move_into(batch, scan, events, modified)
                        self._note_progress(batch, scan, event, origin)
                        self._flush()
                        batch = self._begin(FileBatch(state, rank=rank, may_be_late=may_be_late))
                        done = self._done + scan.bytes_read
                        self._sweep.progress(self._sweep.source.id, done, self._total)
                    if count % _EVENTS_BETWEEN_CLOCK_CHECKS == 0 and self._sweep.must_stop():
                        self._sweep.bytes_left -= min(scan.bytes_read, file.status.st_size)
                        break
                else:
                    state.signature = file.signature
            finally:  # What came before a damaged part is kept.
                self._move_into(batch, scan, events, modified)
            self._note_progress(batch, scan, event, origin)

    def _move_into(
        self, batch: FileBatch, scan: Scan, events: list[Event], fallback_time: str
    ) -> None:
        """Make a batch's rows of these events, and empty the list."""
        self._rows.learn_origins(scan.headings.values())
        batch.events += self._rows.rows(events, fallback_time)
        events.clear()
        if self._sweep.only:
            self._sweep.projects_met.update(row.project for row in batch.events)
        if self._buried and any(map(self._is_purged_action, batch.events)):
            self._has_met_purged_action = True

    def _is_purged_action(self, row: EventRow) -> bool:
        is_buried = "kind" in row.meta and tombstones.of_name(row.name) in self._buried
        return is_buried and observed.in_trash(self._store, row.name) is None

    def _note_progress(
        self, batch: FileBatch, scan: Scan, last: Event | None, origin: _Origin
    ) -> None:
        """Put the scan's position and headings into the batch, as far as they may be stored."""
        state = batch.file
        before = state.position or {}
        is_admitted = bool(before.get("may_hold_text"))
        if last:
            session = self._rows.label(last.session)
            is_buried = tombstones.of_conversation(self._sweep.source.id, session) in self._buried
            is_admitted = not (is_buried or self._rows.is_excluded(last))
        # The reader may still remember a purged action, as it does a plan.
        may_hold_actions = self._keeps_actions and not self._has_met_purged_action
        state.position = storable_position(
            scan.position(), may_hold_text=is_admitted, may_hold_actions=may_hold_actions
        )
        state.position["written"] = origin.written
        if origin.is_first_reading and state.signature is None:
            state.position["is_first_reading"] = True
        excluded = self._rows.excluded_sessions
        if excluded:
            state.position["excluded"] = sorted(excluded)
        for session, heading in scan.headings.items():
            is_another = last is not None and session != last.session
            if session_mark(session) in excluded:
                heading.title = ""  # It may tell of what went on in the excluded folder.
                is_stored = is_admitted and not is_another
            else:
                is_stored = is_admitted or is_another
            if is_stored:
                batch.headings[self._rows.label(session)] = self._rows.heading_changes(heading)
        scan.headings.clear()
        state.skipped += scan.skipped
        self._sweep.skipped_lines += scan.skipped
        scan.skipped = 0

    def _begin(self, batch: FileBatch) -> FileBatch:
        self._batches.append(batch)
        self._pending += _CHARS_PER_ROW
        return batch

    def _flush(self) -> None:
        if self._batches:
            source = self._sweep.source.id
            author = transcripts.author_of(self._options["format"]) or source
            tags = self._sweep.tags
            self._sweep.indexed += read_ahead.save_in_order(
                self._store, source, author, tags, self._batches
            )
        self._batches, self._pending = [], 0
