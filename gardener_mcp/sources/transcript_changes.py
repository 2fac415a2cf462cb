"""Which transcripts have changed since they were read, and which have moved or gone."""

import os
import zlib
from typing import NamedTuple

from gardener_mcp.base.paths import signature_at
from gardener_mcp.errors import SourceError
from gardener_mcp.exclusions.decision import Exclusions
from gardener_mcp.sources import transcripts
from gardener_mcp.sources.sweep import Sweep, storable
from gardener_mcp.store.tables import transcript_files
from gardener_mcp.store.tables.transcript_files import Known

_READER_OPTIONS = (
    *("format", "include_sidechain", "zip_inner", "extra_tags"),
    *("role_field", "text_field", "time_field", "default_role"),
)


class Changed(NamedTuple):
    """A file that must be read. It has no id if it is new."""

    path: str
    status: os.stat_result
    signature: str
    file_id: int | None
    is_read_again: bool = False
    """Whether it has been read before, but in another way."""


def way_of_reading(sweep: Sweep, exclusions: Exclusions) -> str:
    """A mark of the reader's version and settings. A file with another mark is read again."""
    options = sweep.source.options
    settings = exclusions.setting, [options.get(key) for key in _READER_OPTIONS]
    version = transcripts.reader_version(options["format"])
    return f"{version}:{zlib.crc32(ascii(settings).encode()):08x}"


def changed_files(sweep: Sweep, files: dict[str, os.stat_result], reading: str) -> list[Changed]:
    """The files to read. Those that vanished are followed if they moved, or marked as gone."""
    store, source = sweep.context.store, sweep.source.id
    if sweep.is_listed_whole:
        known = transcript_files.known(store, source)
    else:
        known = transcript_files.known_at(store, source, map(storable, files))
    changed = []
    for path, status in files.items():
        signature = str(sweep.looked_at[path])
        before = known.pop(path if path in known else storable(path), None)
        as_read = before and (before.signature, before.reading)
        # Nearly all files end here, at every pass.
        if as_read == (signature, reading) or transcripts.is_superseded(path):
            continue
        for companion in transcripts.companions(path):
            sweep.looked_at[companion] = signature_at(companion)
            signature += f" {sweep.looked_at[companion]}"
        if as_read != (signature, reading) and sweep.may_read(path):
            is_read_again = before is not None and before.reading != reading
            file_id = before.file_id if before else None
            changed.append(Changed(path, status, signature, file_id, is_read_again))
    vanished = {path: state for path, state in known.items() if sweep.is_deleted(path)}
    return _follow_moves(sweep, changed, vanished) if vanished else changed


def _follow_moves(
    sweep: Sweep, changed: list[Changed], vanished: dict[str, Known]
) -> list[Changed]:
    """Give each new file the id of the vanished one that it continues. The others are gone."""
    gone = {old.file_id for old in vanished.values()}
    by_name = {os.path.basename(path): old.file_id for path, old in vanished.items()}
    by_signature = {old.signature: old.file_id for old in vanished.values()}
    followed = []
    for file in changed:
        old_id = by_signature.get(file.signature) or by_name.get(os.path.basename(file.path))
        if file.file_id is None and old_id in gone and _continues(sweep, file.path, old_id):
            gone.remove(old_id)
            transcript_files.move(sweep.context.store, old_id, storable(file.path))
            file = file._replace(file_id=old_id)
        followed.append(file)
    transcript_files.mark_gone(sweep.context.store, gone)
    return followed


def _continues(sweep: Sweep, path: str, file_id: int) -> bool:
    """Whether the file at `path` starts with what was read of the file with this id."""
    position = transcript_files.state_of(sweep.context.store, file_id).position
    try:
        with transcripts.open_scan(path, sweep.source.options, position) as scan:
            return position is not None and not scan.restarted
    except (SourceError, OSError):
        return False
