"""Observing: the garden's files stay where they are, and the index follows them."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from gardener_mcp.base.paths import is_inside
from gardener_mcp.base.progress import Progress
from gardener_mcp.context import Context
from gardener_mcp.entries.mirroring import Original, Step, mirror, observed_note
from gardener_mcp.entries.writing import masking_notice
from gardener_mcp.exclusions.decision import Exclusions
from gardener_mcp.extract.formats import may_be_document
from gardener_mcp.extract.result import READERS_VERSION
from gardener_mcp.files import garden, names, originals
from gardener_mcp.files.report import Change
from gardener_mcp.files.text import file_text
from gardener_mcp.models import GARDEN_SOURCE, OBSERVED_PREFIX, Entry
from gardener_mcp.policy.secrets import mask_observed

PREFIX = f"{OBSERVED_PREFIX}{GARDEN_SOURCE}/"
_FORGOTTEN = "It was forgotten or purged. Under another name it is read again."


def note_name(context: Context, path: Path) -> str:
    """The name of the observed note of a file in the garden."""
    return PREFIX + names.distinct_entry_name(garden.relative(context, path))


def note_names(context: Context, files: Mapping[Path, os.stat_result]) -> dict[str, Path]:
    """The files by the names of their observed notes, no two alike."""
    named: dict[str, Path] = {}
    for path in files:
        name = note_name(context, path)
        # Linux allows two spellings of one accented name side by side.
        named[names.with_file_digest(name, path.name) if name in named else name] = path
    return named


def update_index(
    context: Context,
    listing: garden.Listing,
    top: Path,
    *,
    dry_run: bool,
    should_stop: Callable[[], bool],
    progress: Progress,
) -> Iterator[Change | None]:
    """Index what is new or edited under `top`, and drop what is gone. None is an unchanged file."""

    def is_deleted(name: str) -> bool:
        is_unreachable = any(_lies_under(context, name, path) for path in listing.unreadable)
        return _lies_under(context, name, top) and not is_unreachable

    with context.exclusions.admitting() as exclusions:
        exclusions.whereabouts.look_at(str(top))
        files = {
            path: listing.files[path]
            for path in listing.files
            if not _is_excluded(path, exclusions)
        }
        for step in mirror(
            context.store,
            GARDEN_SOURCE,
            _originals(context, files, progress),
            is_deleted=is_deleted,
            should_stop=should_stop,
            dry_run=dry_run,
        ):
            yield _change(context, step)


def _is_excluded(path: Path, exclusions: Exclusions) -> bool:
    judge = exclusions.meets_file if path.is_symlink() else exclusions.still_covers_file
    return judge(str(path))


def _originals(
    context: Context, files: Mapping[Path, os.stat_result], progress: Progress
) -> Iterator[Original]:
    for done, (name, path) in enumerate(note_names(context, files).items(), 1):
        status = files[path]
        # The change time catches an edit that keeps the size and puts the old date back.
        signature = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
        if may_be_document(path.name):  # So that better readers read it again.
            signature += f":{READERS_VERSION}"
        read = partial(_read, context, name, path, status)
        yield Original(name, signature, garden.relative(context, path), read)
        progress("Observing", done, len(files))


def _change(context: Context, step: Step) -> Change | None:
    """A step as the caller is told of it; None if there is nothing to tell."""
    if step.outcome == "unchanged":
        return None
    label = names.readable(step.place)
    if step.outcome == "indexed":
        return Change("observed", label, step.name, step.notices)
    if step.outcome == "removed":
        return Change("removed", label, step.name)
    if step.outcome == "forgotten":
        # Its very name may be what the owner wanted kept from agents.
        return Change("skipped", label, None, (_FORGOTTEN,)) if context.caller.is_owner else None
    return Change("skipped", label, None, step.notices)


def _lies_under(context: Context, name: str, folder: Path) -> bool:
    """Whether an observed note's name shows that its file is in this folder."""
    if is_inside(context.places.home, folder):
        return True
    start = PREFIX + names.entry_name(garden.relative(context, folder))
    return name == start or name.startswith(start + "/")


def _read(context: Context, name: str, path: Path, status: os.stat_result) -> Entry:
    with originals.reading_errors(path):
        text = file_text(context, path, mask_observed)
    meta = {"source_ref": {"path": names.readable(str(path))}, "size": status.st_size}
    if text.problem:
        meta["text_problem"] = text.problem
    entry = observed_note(
        context, GARDEN_SOURCE, name, text.content, meta, modified=status.st_mtime
    )
    return entry.noting(*masking_notice(text.secret_families), *text.notices())
