"""Making a source's observed notes follow their originals: files, or the rows of a table.

A source lists its originals and reads one. All else is decided here, alike for every source.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from gardener_mcp.base import limits
from gardener_mcp.base.clock import epoch_stamp
from gardener_mcp.context import Context
from gardener_mcp.errors import GardenerError
from gardener_mcp.models import OBSERVED_PREFIX, Entry
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import observed, tombstones
from gardener_mcp.store.tables.observed import Note

# A batch is saved at this size, which bounds memory and the time that other writers wait,
# or at this age, so that documents which are slow to read become findable one by one.
_BATCH_CHARS = 4_000_000
_BATCH_SECONDS = 1.0
_OVERHEAD_CHARS = 2_000


class Original(NamedTuple):
    """A file or row that is there now."""

    name: str
    """The name of its observed note."""
    signature: str
    """Changes when the original does."""
    place: str
    """Where it is, for messages."""
    read: Callable[[], Entry | None]
    """Gives the note, or None if there is nothing to index. Raises if it cannot be read now."""


class Step(NamedTuple):
    """What became of one original, or of a note whose original is gone."""

    outcome: Literal["unchanged", "indexed", "forgotten", "skipped", "failed", "removed"]
    name: str
    place: str
    notices: tuple[str, ...] = ()
    """The note's notices, or the reason for a failure."""


def mirror(
    store: Store,
    source: str,
    originals: Iterable[Original],
    *,
    is_deleted: Callable[[str], bool],
    should_stop: Callable[[], bool],
    dry_run: bool = False,
    known: Mapping[str, str] | None = None,
) -> Iterator[Step]:
    """Index the originals that are new or changed, then remove the notes that have none.

    `is_deleted` tells by a note's name whether its original is gone, or only out of reach. A note
    whose original fails to read stays as it is. A pass that stops or raises keeps what it has
    read, and removes nothing. `known` has the signatures of the notes in question, if not all are.
    """
    known = observed.note_signatures(store, source) if known is None else known
    buried = tombstones.load(store)
    present: set[str] = set()
    batch = _Batch(store)

    def is_forgotten(name: str, entry: Entry | None = None) -> bool:
        return bool(buried) and not buried.isdisjoint(tombstones.of_entry(name, entry))

    def index(original: Original) -> Step:
        name, place = original.name, original.place
        try:
            entry = original.read()
        except (GardenerError, OSError) as error:
            reason = error.strerror if isinstance(error, OSError) else None
            return Step("failed", name, place, (reason or str(error),))
        if entry is None:
            present.remove(name)
            return Step("skipped", name, place)
        if is_forgotten(name, entry):  # Under another name, which only its path shows.
            return Step("forgotten", name, place)
        batch.add(Note(entry, original.signature))
        return Step("indexed", name, place, entry.notices)

    try:
        for original in originals:
            name, place = original.name, original.place
            if name in present:  # Two under one name would replace each other at every pass.
                yield Step("skipped", name, place)
                continue
            present.add(name)
            if known.get(name) == original.signature:
                yield Step("unchanged", name, place)
            elif is_forgotten(name):
                yield Step("forgotten", name, place)
            elif should_stop():
                return
            else:
                yield Step("indexed", name, place) if dry_run else index(original)
    finally:
        batch.save()

    gone = [name for name in sorted(known.keys() - present) if is_deleted(name)]
    if gone and not dry_run:
        with store.observed.write():
            observed.delete_notes(store, gone)
            from gardener_mcp.store.upkeep import erasure

            erasure.note_traces(store)
    for name in gone:
        yield Step("removed", name, name.removeprefix(f"{OBSERVED_PREFIX}{source}/"))


def observed_note(
    context: Context,
    source: str,
    name: str,
    content: str,
    meta: Mapping[str, Any],
    *,
    tags: Iterable[str] = (),
    project: str | None = None,
    modified: float | None = None,
) -> Entry:
    """The entry for an original's masked text. It is dated `modified`, but never in the future."""
    now = context.now().timestamp()
    stamp = epoch_stamp(now if modified is None else min(max(modified, 0), now))
    return Entry(
        name=name,
        type="observed",
        content=content,
        tags=list(dict.fromkeys(tags))[: limits.TAGS],
        meta=meta,
        project=project,
        author=source,
        source=source,
        created=stamp,
        updated=stamp,
    )


class _Batch:
    """Notes that wait to be saved in one transaction."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._notes: list[Note] = []
        self._chars = 0
        self._began = time.monotonic()

    def add(self, note: Note) -> None:
        self._notes.append(note)
        self._chars += len(note.entry.content) + _OVERHEAD_CHARS
        if self._chars > _BATCH_CHARS or time.monotonic() - self._began > _BATCH_SECONDS:
            self.save()

    def save(self) -> None:
        notes, self._notes, self._chars = self._notes, [], 0
        if notes:
            observed.save_notes(self._store, notes)
        self._began = time.monotonic()
