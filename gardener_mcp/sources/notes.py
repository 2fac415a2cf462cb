"""Indexing text files whose original wins: Markdown, `.remember` and agents' rule files."""

import hashlib
import os
import zlib
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

from gardener_mcp.base import limits
from gardener_mcp.base.clock import epoch_stamp
from gardener_mcp.base.decoding import decode_text
from gardener_mcp.base.front_matter import split_front_matter
from gardener_mcp.base.paths import is_inside
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import well_formed
from gardener_mcp.policy.secrets import mask, mask_json
from gardener_mcp.projects import repository_of
from gardener_mcp.sources.globs import matcher, signature, split_glob
from gardener_mcp.sources.sweep import Sweep, storable
from gardener_mcp.store.tables import observed
from gardener_mcp.store.tables.observed import Note

_MOST_BYTES = 2 * limits.CONTENT_CHARS
_BATCH_CHARS = 4_000_000


def index_folders(sweep: Sweep) -> None:
    options = sweep.source.options
    bases = [split_glob(path)[0] for path in options["path"]]
    folders = [os.path.dirname(base) if os.path.isfile(base) else base for base in bases]
    sweep.check_roots(folders)
    files = sweep.list_files((path, options["patterns"]) for path in options["path"])
    excluded = [matcher(item.replace("**/", "*")) for item in options.get("exclude_patterns", ())]
    kept = {
        path: status
        for path, status in files.items()
        if not excluded
        or not any(matches(part) for part in _relative_forms(path, folders) for matches in excluded)
    }
    index_files(sweep, kept, _shared_folder(options["path"], folders))


def _shared_folder(globs: list[str], folders: list[str]) -> str:
    """Where names start. With several paths that is home, so that names cannot collide."""
    return folders[0] if len(globs) == 1 else os.path.expanduser("~")


def _relative_forms(path: str, folders: Iterable[str]) -> set[str]:
    """What an exclusion may match: the path under its folder, a folder on it, or any one name."""
    base = next((folder for folder in folders if is_inside(path, folder)), os.path.dirname(path))
    parts = PurePath(os.path.relpath(path, base)).parts
    prefixes = ["/".join(parts[:length]) for length in range(1, len(parts) + 1)]
    return {*parts, *prefixes, *(f"{prefix}/" for prefix in prefixes[:-1])}


def index_files(sweep: Sweep, files: Mapping[str, os.stat_result], base: str) -> None:
    """Make the source's notes mirror these files."""
    store = sweep.context.store
    known = observed.note_signatures(store, sweep.source.id)
    settings = zlib.crc32(repr(sweep.tags).encode())
    present: set[str] = set()
    batch: list[Note] = []
    total, done, pending = sum(status.st_size for status in files.values()), 0, 0
    for path, status in files.items():
        done += status.st_size
        name = _name(sweep.source.id, path, base)
        mark = f"{signature(status)}:{settings}"
        changed = known.get(name) != mark
        if (changed or sweep.source.confined) and not sweep.may_read(path):
            continue
        present.add(name)
        if not changed:
            continue
        if sweep.must_stop():
            break
        if entry := _read(sweep, name, path, status):
            batch.append(Note(entry, mark))
            pending += len(entry.content) + 2_000
        if pending > _BATCH_CHARS:
            sweep.indexed += observed.save_notes(store, batch)
            batch, pending = [], 0
        sweep.progress(sweep.source.id, done, total)
    if batch:
        sweep.indexed += observed.save_notes(store, batch)
    if sweep.complete and (missing := known.keys() - present):
        entries = filter(None, (observed.get(store, name) for name in missing))
        deleted = [e.name for e in entries if sweep.is_deleted(e.meta["source_ref"]["path"])]
        sweep.removed += observed.delete_notes(store, deleted)


def _name(source_id: str, path: str, base: str) -> str:
    relative = path[len(base) :].lstrip(os.sep) if is_inside(path, base) else path
    relative = relative.replace(os.sep, "/")
    shown = " ".join(storable(relative).split())
    if shown != relative:  # Two files must not end up under one name.
        shown += "-" + hashlib.sha256(os.fsencode(relative)).hexdigest()[:8]
    return f"observed/{source_id}/{shown}"


def _read(sweep: Sweep, name: str, path: str, status: os.stat_result) -> Entry | None:
    if status.st_size > _MOST_BYTES:
        sweep.skipped += 1
        sweep.fail(path, f"is over {_MOST_BYTES // 10**6} MB. Split it, or exclude it")
        return None
    try:
        with open(path, "rb") as file:
            text = mask(well_formed(decode_text(file.read(_MOST_BYTES))))
    except OSError as error:
        sweep.skipped += 1
        sweep.fail(path, error)
        return None
    fields, _ = split_front_matter(text.text)
    described, in_fields = mask_json({"tags": _tags(fields), "title": _title(fields)})
    if families := text.families + in_fields:
        sweep.found_secrets(path, families)
    meta: dict[str, Any] = {"source_ref": {"path": storable(path), "line": 1}}
    stamp = epoch_stamp(max(status.st_mtime, 0))
    return Entry(
        name=name,
        type="observed",
        content=text.text,
        tags=list(dict.fromkeys([*sweep.tags, *described["tags"]])),
        meta=meta | ({"title": described["title"]} if described["title"] else {}),
        project=repository_of(os.path.dirname(path)),
        author=sweep.source.id,
        source=sweep.source.id,
        created=stamp,
        updated=stamp,
    )


def _title(fields: Mapping[str, Any]) -> str:
    title = fields.get("title")
    return well_formed(title) if isinstance(title, str) else ""


def _tags(fields: Mapping[str, Any]) -> list[str]:
    tags = fields.get("tags", ())
    items = tags.split(",") if isinstance(tags, str) else tags
    names = (well_formed(item).strip().lstrip("#") for item in items if isinstance(item, str))
    return [name for name in names if name][: limits.TAGS]
