"""Observing: the garden's files stay where they are, and the index follows them."""

import os
from collections.abc import Generator, Mapping
from pathlib import Path

from gardener_mcp.base.clock import epoch_stamp
from gardener_mcp.base.paths import is_inside
from gardener_mcp.context import Context
from gardener_mcp.entries.writing import masking_notice
from gardener_mcp.errors import GardenerError
from gardener_mcp.files import garden, names, originals
from gardener_mcp.files.report import Change
from gardener_mcp.files.text import file_text
from gardener_mcp.models import GARDEN_SOURCE, OBSERVED_PREFIX, Entry
from gardener_mcp.store.tables import observed
from gardener_mcp.store.tables.observed import Note
from gardener_mcp.store.upkeep import erasure

PREFIX = f"{OBSERVED_PREFIX}{GARDEN_SOURCE}/"
_FORGOTTEN = "It was forgotten or purged. Under another name it is read again."
_BATCH_NOTES = 100
_BATCH_CHARS = 1_000_000


def note_name(context: Context, path: Path) -> str:
    return PREFIX + names.distinct_entry_name(garden.relative(context, path))


def note_names(context: Context, files: Mapping[Path, os.stat_result]) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for path in files:
        name = note_name(context, path)
        # Linux allows two spellings of one accented name side by side.
        named[names.with_file_digest(name, path.name) if name in named else name] = path
    return named


def signature(status: os.stat_result) -> str:
    # The change time catches an edit that keeps the size and puts the old date back.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def update_index(
    context: Context, listing: garden.Listing, top: Path, *, dry_run: bool
) -> Generator[Change | None]:
    """Index what is new or edited under `top`, and drop what is gone. None is an unchanged file."""
    known = observed.note_signatures(context.store, GARDEN_SOURCE)
    forgotten = observed.tombstones(context.store)
    present = note_names(context, listing.files)
    batch: list[Note] = []
    try:
        for name, path in present.items():
            status = listing.files[path]
            if known.get(name) == signature(status):
                yield None
                continue
            label = names.readable(garden.relative(context, path))
            if observed.name_digest(name) in forgotten:
                # Its very name may be what the owner wanted kept from agents.
                is_told = context.caller.is_owner
                yield Change("skipped", label, None, (_FORGOTTEN,)) if is_told else None
                continue
            if dry_run:
                yield Change("observed", label, name)
                continue
            try:
                entry = _read(context, name, path, status)
            except GardenerError as error:
                yield Change("skipped", label, None, (str(error),))
                continue
            batch.append(Note(entry, signature(status)))
            length = sum(len(note.entry.content) for note in batch)
            if len(batch) >= _BATCH_NOTES or length > _BATCH_CHARS:
                _save(context, batch)
            yield Change("observed", label, name, entry.notices)
    finally:
        _save(context, batch)

    gone = [
        name
        for name in sorted(known.keys() - present.keys())
        if _lies_under(context, name, top)
        and not any(_lies_under(context, name, path) for path in listing.unreadable)
    ]
    if gone and not dry_run:
        with context.store.observed.write():
            observed.delete_notes(context.store, gone)
            erasure.note_traces(context.store)
    for name in gone:
        yield Change("removed", name.removeprefix(PREFIX), name)


def _save(context: Context, batch: list[Note]) -> None:
    notes = batch.copy()
    batch.clear()
    if notes:
        observed.save_notes(context.store, notes)


def _lies_under(context: Context, name: str, folder: Path) -> bool:
    if is_inside(context.places.home, folder):
        return True
    start = PREFIX + names.entry_name(garden.relative(context, folder))
    return name == start or name.startswith(start + "/")


def _read(context: Context, name: str, path: Path, status: os.stat_result) -> Entry:
    with originals.reading_errors(path):
        text = file_text(context, path)
    meta = {"source_ref": {"path": names.readable(str(path))}, "size": status.st_size}
    modified = min(epoch_stamp(min(max(status.st_mtime, 0), 2**32)), context.stamp())
    entry = Entry(
        name=name,
        type="observed",
        content=text.content,
        meta=meta | ({"text_problem": text.problem} if text.problem else {}),
        author=GARDEN_SOURCE,
        source=GARDEN_SOURCE,
        created=modified,
        updated=modified,
    )
    return entry.noting(*masking_notice(text.secret_families), *text.notices())
