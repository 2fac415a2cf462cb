"""Beginning to keep a file, and ending that."""

import contextlib
import os
from pathlib import Path

from gardener_mcp.base.paths import (
    PathLike,
    absolute,
    as_on_disk,
    is_among,
    is_inside,
    is_same_path,
)
from gardener_mcp.context import Context
from gardener_mcp.entries.reading import require
from gardener_mcp.errors import InvalidInputError, NotFoundError, RefusedError, SourceError
from gardener_mcp.files import garden
from gardener_mcp.files.kept import standing
from gardener_mcp.files.kept.tending import LOCK, Tending
from gardener_mcp.files.materialize import EntryFile, file_of, output_folder
from gardener_mcp.files.names import numbered
from gardener_mcp.files.originals import shown_path
from gardener_mcp.files.output import create_from, digest_of, drafting
from gardener_mcp.files.report import Written
from gardener_mcp.files.swapping import Swap
from gardener_mcp.policy.checks import check_lookup_name, shown
from gardener_mcp.store.tables import kept_files
from gardener_mcp.store.tables.kept_files import Record

_WAIT_SECONDS = 120


def keep(context: Context, name: str, dest: PathLike | None = None) -> Written:
    """Write an entry as a file, which follows it from now on. The path is fixed here."""
    if dest is not None:
        context.require_owner("materialize --keep --dest")
    entry = require(context, name)
    if entry.type == "observed":
        raise InvalidInputError(
            f"{shown(entry.name)} follows a source of its own, so no file can follow it. "
            "Materialize it without keep, or put its text into an entry and keep that."
        )
    folder = Path(os.path.realpath(output_folder(context) if dest is None else absolute(dest)))
    with context.store.lock(LOCK).holding(_WAIT_SECONDS):
        # Taken first, so that an edit while it renders shows as a newer version.
        version = str(standing.version_of(context, entry.name))
        file = file_of(context, require(context, entry.name))
        for record in _records_of(context, entry.name):
            if record.filename == file.name and _lies_at(context, record, folder):
                return _keep_again(context, record)
        return _begin(context, entry.name, version, file, folder)


def unkeep(context: Context, name: str, dest: PathLike | None = None) -> list[Path]:
    """Stop keeping an entry's files, or only that in or at `dest`. Returns them; they stay."""
    name = check_lookup_name(name)
    with context.store.lock(LOCK).holding(_WAIT_SECONDS):
        records = _records_of(context, name)
        if dest is not None:
            given = absolute(dest)
            places = (given, Path(os.path.realpath(given)))
            records = [record for record in records if _lies_at(context, record, *places)]
        if not records:
            there = "" if dest is None else f" at {shown_path(given)}"
            raise NotFoundError(
                f"No file of {shown(name)} is kept{there}. `gardener-mcp status` lists what is."
            )
        if not context.caller.is_owner:
            records = [record for record in records if record.by_agent]
        if not records:
            context.require_owner("unkeep NAME")
        for record in records:
            _end(context, record)
    return [standing.path_of(context, record) for record in records]


def _records_of(context: Context, name: str) -> list[Record]:
    return [record for record in kept_files.listing(context.store.user) if record.name == name]


def _lies_at(context: Context, record: Record, *places: Path) -> bool:
    """Whether one of these is the file or its folder."""
    path = standing.path_of(context, record)
    return any(is_among(str(place), str(path), str(path.parent)) for place in places)


def _keep_again(context: Context, record: Record) -> Written:
    """Tend a file that is kept already. The owner takes it over from an agent."""
    if context.caller.is_owner and record.by_agent:
        kept_files.save(context.store.user, record._replace(by_agent=False))
    path = Written(standing.path_of(context, record))
    change = Tending(context).tend(record)
    if change and (change.action == "failed" or standing.obstacle(context, record)):
        raise SourceError(f"{change.path} is kept already. {' '.join(change.notices)}")
    if change:
        return path.noting(*change.notices)
    is_edited = any(
        kept.path == str(path) and kept.state == "differs" for kept in standing.listing(context)
    )
    return path.noting(standing.ADVICE["differs"]) if is_edited else path


def _begin(context: Context, name: str, version: str, file: EntryFile, folder: Path) -> Written:
    _refuse_own_files(context, folder / file.name)
    output = Path(os.path.realpath(context.places.home), garden.OUTPUT)
    in_output = is_same_path(str(folder), str(output))
    with drafting(folder, file.name, file.read()) as (draft, digest):
        path = _free_path(context, folder, file.name, digest)
        record = Record(
            path=standing.stored_path(context, path),
            name=name,
            filename=file.name,
            by_agent=not context.caller.is_owner,
            in_output=in_output,
            is_mount=not in_output and os.path.ismount(folder),
            version=version,
            rendered=digest,
            written=digest,
        )
        # The record comes first, so that no sync takes the new file for one to absorb.
        kept_files.save(context.store.user, record)
        try:
            create_from(draft, path)
        except OSError:
            kept_files.delete(context.store.user, record)
            raise
    notices = list(file.notices)
    if path.name != file.name:
        notices.append(f"A different {file.name} is already there, and was left alone.")
    if file.original:
        notices.append("Its text was edited in the store, and this is the edited text.")
    if not in_output:
        notices.append(f"Any agent that edits {shown(name)} now changes this file too.")
    return Written(path).noting(*notices)


def _refuse_own_files(context: Context, path: Path) -> None:
    """An agent may edit any entry, and must not reach the config or the store that way."""
    own = (context.places.data_dir, context.places.config)
    if any(is_inside(as_on_disk(path), as_on_disk(place.resolve())) for place in own):
        raise RefusedError(
            f"{shown_path(path)} would be among gardener-mcp's own files, which no entry may "
            "change. Choose another folder."
        )


def _free_path(context: Context, folder: Path, filename: str, digest: str) -> Path:
    """The first name that no other kept file has, and that is unused or holds these very bytes."""
    taken = [
        str(standing.path_of(context, kept)) for kept in kept_files.listing(context.store.user)
    ]

    def is_free(path: Path) -> bool:
        if is_among(str(path), *taken) or path.is_symlink():
            return False
        return not path.exists() or (path.is_file() and digest_of(path) == digest)

    return next(filter(is_free, (folder / name for name in numbered(filename))))


def _end(context: Context, record: Record) -> None:
    swap = Swap(standing.path_of(context, record), context.places.data_dir)
    with contextlib.suppress(OSError):  # A place that is out of reach must not hold it for ever.
        if standing.obstacle(context, record) != "blocked":
            swap.tidy((record.written, record.rendered))
    kept_files.delete(context.store.user, record)
