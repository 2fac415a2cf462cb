"""Indexing text files whose original wins: Markdown, `.remember` and agents' rule files."""

import hashlib
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import PurePath
from typing import Any

from gardener_mcp import clones
from gardener_mcp.base import limits
from gardener_mcp.base.decoding import decode_text
from gardener_mcp.base.front_matter import split_front_matter
from gardener_mcp.base.paths import is_inside, path_key, signature
from gardener_mcp.entries.mirroring import Original, observed_note
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import well_formed
from gardener_mcp.policy.secrets import mask_observed, mask_observed_json
from gardener_mcp.projects import repository_of
from gardener_mcp.sources.globs import matcher, split_glob
from gardener_mcp.sources.sweep import Sweep, storable
from gardener_mcp.store.tables import observed

_MOST_BYTES = 2 * limits.CONTENT_CHARS


def index_folders(sweep: Sweep) -> None:
    """Index the files of a `markdown_dir` or `remember_files` source."""
    options = sweep.source.options
    folders = _folders(options)
    sweep.check_roots(folders)
    files = sweep.list_files((path, options["patterns"]) for path in options["path"])
    index_files(sweep, without_excluded(files, options), _shared_folder(options["path"], folders))


def without_excluded(
    files: Mapping[str, os.stat_result], options: Mapping[str, Any]
) -> dict[str, os.stat_result]:
    """The files that a source's `exclude_patterns` leave."""
    folders, patterns = _folders(options), options.get("exclude_patterns", ())
    return {path: files[path] for path in files if not _is_left_out(path, folders, patterns)}


def _folders(options: Mapping[str, Any]) -> list[str]:
    bases = [split_glob(path)[0] for path in options["path"]]
    return [os.path.dirname(base) if os.path.isfile(base) else base for base in bases]


def _is_left_out(path: str, folders: list[str], exclude_patterns: Iterable[str]) -> bool:
    return any(
        matcher(pattern.replace("**/", "*"))(form)
        for pattern in exclude_patterns
        for form in _relative_forms(path, folders)
    )


def _shared_folder(globs: list[str], folders: list[str]) -> str:
    """Where names start. With several paths that is home, so that names cannot collide."""
    return folders[0] if len(globs) == 1 else os.path.expanduser("~")


def _relative_forms(path: str, folders: Iterable[str]) -> set[str]:
    """What a pattern may match: the path under its folder, a folder on it, or any one name."""
    base = next((folder for folder in folders if is_inside(path, folder)), os.path.dirname(path))
    parts = PurePath(os.path.relpath(path, base)).parts
    prefixes = ["/".join(parts[:length]) for length in range(1, len(parts) + 1)]
    return {*parts, *prefixes, *(f"{prefix}/" for prefix in prefixes[:-1])}


def index_files(sweep: Sweep, files: Mapping[str, os.stat_result], base: str) -> None:
    """Make the source's observed notes follow these files, named by their paths under `base`."""

    def is_deleted(name: str) -> bool:
        entry = observed.get(sweep.context.store, name)
        return entry is not None and sweep.is_deleted(entry.meta["source_ref"]["path"])

    exclusions = sweep.context.exclusions.current()
    if exclusions.folders:
        files = {path: files[path] for path in files if not exclusions.still_covers_file(path)}
    names = {path: _name(sweep.source.id, path, base) for path in files}
    in_question = None if sweep.is_listed_whole else list(names.values())
    known = observed.note_signatures(sweep.context.store, sweep.source.id, in_question)
    sweep.mirror(_originals(sweep, files, names, known), is_deleted, known)


def _originals(
    sweep: Sweep,
    files: Mapping[str, os.stat_result],
    names: Mapping[str, str],
    known: Mapping[str, str],
) -> Iterator[Original]:
    """The files as originals, the newest first where time is short. It counts what is left."""
    settings = zlib.crc32(repr(sweep.tags).encode())
    signatures = {path: f"{signature(status)}:{settings}" for path, status in files.items()}
    changed = {path for path in files if known.get(names[path]) != signatures[path]}
    total = sum(files[path].st_size for path in changed)
    sweep.files_left, sweep.bytes_left = len(changed), total
    paths = list(files)
    if sweep.has_deadline:
        paths.sort(key=lambda path: -files[path].st_mtime)
    for path in paths:
        # `read_roots` may have shrunk, so an agent's source is checked even where nothing changed.
        if not sweep.source.confined or sweep.may_read(path):
            read = partial(_read, sweep, names[path], path, files[path])
            yield Original(names[path], signatures[path], path, read)
        if path in changed:
            sweep.files_left -= 1
            sweep.bytes_left -= files[path].st_size
            sweep.progress(sweep.source.id, total - sweep.bytes_left, total)


def _name(source_id: str, path: str, base: str) -> str:
    relative = path[len(base) :].lstrip(os.sep) if is_inside(path, base) else path
    relative = relative.replace(os.sep, "/")
    shown = " ".join(storable(relative).split())
    if shown != relative:  # Two files must not end up under one name.
        shown += "-" + hashlib.sha256(os.fsencode(relative)).hexdigest()[:8]
    return f"observed/{source_id}/{shown}"


def _read(sweep: Sweep, name: str, path: str, status: os.stat_result) -> Entry | None:
    if sweep.policy.refusal(path) or sweep.context.exclusions.current().meets_file(path):
        return None
    if status.st_size > _MOST_BYTES:
        sweep.fail(path, f"is over {_MOST_BYTES // 10**6} MB. Split it, or exclude it")
        return None
    with sweep.reading(path):
        return _note(sweep, name, path, status)


def _note(sweep: Sweep, name: str, path: str, status: os.stat_result) -> Entry:
    with open(path, "rb") as file:
        original = well_formed(decode_text(file.read(_MOST_BYTES)))
    text = mask_observed(original)
    fields, _ = split_front_matter(original)  # A masked value is no longer valid YAML.
    described, in_fields = mask_observed_json({"tags": _tags(fields), "title": _title(fields)})
    if families := text.families + in_fields:
        sweep.found_secrets(path, families)
    meta: dict[str, Any] = {"source_ref": {"path": storable(path), "line": 1}}
    if described["title"]:
        meta["title"] = described["title"]
    repository = repository_of(os.path.dirname(path))
    return observed_note(
        sweep.context,
        sweep.source.id,
        name,
        text.text,
        meta,
        tags=[*sweep.tags, *described["tags"]],
        project=clones.homes(sweep.context.store).get(path_key(repository), repository),
        modified=status.st_mtime,
    )


def _title(fields: Mapping[str, Any]) -> str:
    title = fields.get("title")
    return well_formed(title) if isinstance(title, str) else ""


def _tags(fields: Mapping[str, Any]) -> list[str]:
    tags = fields.get("tags", ())
    items = tags.split(",") if isinstance(tags, str) else tags
    names = (well_formed(item).strip().lstrip("#") for item in items if isinstance(item, str))
    return [name for name in names if name]
