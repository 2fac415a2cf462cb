"""Reading a data folder of the gardener prototype, without changing a byte of it."""

import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from gardener_mcp.base import limits
from gardener_mcp.base.decoding import decode_text
from gardener_mcp.base.paths import shorten, signature_at
from gardener_mcp.context import Context
from gardener_mcp.errors import SourceError
from gardener_mcp.exclusions.decision import Exclusions
from gardener_mcp.exclusions.ledger import Settings
from gardener_mcp.files.absorb import text_digest
from gardener_mcp.files.names import readable
from gardener_mcp.models import GARDEN_SOURCE, OBSERVED_PREFIX, WRITTEN_TYPES, Attachment, Entry
from gardener_mcp.sources.event_rows import RowMaker
from gardener_mcp.sources.foreign_db import open_read_only
from gardener_mcp.sources.transcripts.events import Event
from gardener_mcp.sources.transcripts.keys import is_global
from gardener_mcp.transfer.admission import stamp_or
from gardener_mcp.transfer.folders import chunks_within, require_within
from gardener_mcp.transfer.records import Item, Record, Skip

AUTHOR = "prototype"
# The user's file comes first, because its entry won where both had a name.
DATABASES = ("user.db", "gardener.db")
_COLUMNS = ("name", "type", "content", "tags", "meta", "pinned", "created", "updated")


def read(context: Context, folder: Path) -> Iterator[Item]:
    for path in filter(Path.exists, (folder / name for name in DATABASES)):
        try:
            for row in _rows(require_within(folder, path)):
                yield from _items(context, path, row)
        except SourceError as error:
            yield Skip(path.name, str(error))


def _rows(path: Path) -> Iterator[dict[str, str]]:
    """The rows of a copy of the file, since even a reader would write beside the original."""
    columns = ", ".join(f"CAST(ifnull({column}, '') AS BLOB)" for column in _COLUMNS)
    with tempfile.TemporaryDirectory() as scratch:
        parts = [Path(f"{path}{suffix}") for suffix in ("", "-wal")]
        before = [signature_at(str(part)) for part in parts]
        for part in filter(Path.exists, parts):
            shutil.copyfile(require_within(path.parent, part), Path(scratch, part.name))
        if before != [signature_at(str(part)) for part in parts]:
            raise SourceError("It changed while it was read. Stop the prototype and import again.")
        try:
            with open_read_only(Path(scratch, path.name)) as connection:
                for row in connection.execute(f"SELECT {columns} FROM everything ORDER BY id"):
                    texts = (decode_text(cell, keep_line_ends=True) for cell in row)
                    yield dict(zip(_COLUMNS, texts, strict=True))
        except SourceError as error:
            raise SourceError(str(error).replace(scratch, shorten(path.parent))) from error


def _items(context: Context, path: Path, row: dict[str, str]) -> Iterator[Item]:
    meta = _meta(row["meta"])
    updated = stamp_or(context, row["updated"], context.stamp())
    entry = Entry(
        name=readable(row["name"]),
        type=row["type"],
        content=row["content"],
        tags=[tag[: limits.TAG_CHARS] for tag in row["tags"].split(",")][: limits.TAGS],
        pinned=row["pinned"] not in ("", "0"),
        author=AUTHOR,
        created=stamp_or(context, row["created"], updated),
        updated=updated,
    )
    record = Record(entry, where=f"{path.name}, {entry.name}", is_ours=False)
    if entry.type == "observed":
        yield replace(record, entry=_observed(context, entry, meta))
        return
    if entry.type not in WRITTEN_TYPES:
        meta["imported_type"], entry = entry.type, replace(entry, type="knowledge")
    if entry.name.lower().startswith(OBSERVED_PREFIX):
        entry = replace(entry, name=f"imported/{entry.name}")
    meta.pop("blob_path", None)
    entry = replace(entry, meta=meta | {"source_ref": {"path": readable(str(path))}})
    record = replace(record, entry=entry)
    if meta.get("blob_hash"):
        try:
            record = _with_blob(record, path.parent)
        except (SourceError, OSError) as error:
            yield Skip(f"the bytes of {entry.name}", str(error))
    yield record


def _meta(text: str) -> dict[str, Any]:
    try:
        meta = json.loads(text or "{}", parse_constant=str)
    except (ValueError, RecursionError):
        meta = text
    if isinstance(meta, dict):
        return {key: value for key, value in meta.items() if value is not None}
    return {} if meta is None else {"imported_meta": meta}


def _with_blob(record: Record, folder: Path) -> Record:
    """The record with its file, found by hash: the stored path goes stale, and could name any."""
    entry, start = record.entry, str(record.entry.meta["blob_hash"])
    is_hash = re.fullmatch("[0-9a-f]{16}", start)
    for path in sorted((folder / "blobs").glob(f"{start}*")) if is_hash else ():
        with require_within(folder, path).open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        if sha256.startswith(start):
            break
    else:
        raise SourceError("They are missing from blobs/ or damaged, so only its text came in.")
    filename = str(entry.meta.get("original_name") or path.name)
    attachment = Attachment(sha256, filename, path.stat().st_size, text_digest(entry.content))
    entry = replace(entry, attachment=attachment)
    return replace(record, entry=entry, read_bytes=lambda _: chunks_within(folder, path))


def _observed(context: Context, entry: Entry, meta: dict[str, Any]) -> Entry:
    key = entry.name.removeprefix(OBSERVED_PREFIX)
    source = str(meta.get("source_id") or GARDEN_SOURCE)
    if "source_id" in meta:
        key = key.removeprefix(f"{source}/")
    source = re.sub(r"[^\w.-]", "-", source)[:64]
    ref = meta["source_ref"] if isinstance(meta.get("source_ref"), dict) else {}
    place = {"path": str(ref.get("path") or ref.get("db_path") or meta.get("path") or "")}
    place |= {name: ref[name] for name in ("line", "table", "row_id") if ref.get(name)}
    if not ref.get("role"):
        kept = {"source_ref": place} | ({"title": meta["title"]} if "title" in meta else {})
        return replace(entry, name=f"{OBSERVED_PREFIX}{source}/{key}", source=source, meta=kept)
    said = stamp_or(context, meta.get("timestamp"), entry.created)
    session = str(ref.get("session") or place["path"])
    # Under the name that indexing gives it, so that reading its file again adds no second copy.
    key = ref["uuid"] if is_global(ref.get("uuid")) else key
    turn = Event(key, str(ref["role"]), entry.content, session, said, None, None)
    row = RowMaker(source, Exclusions(Settings())).row(turn, said)
    name = row.name if row else f"{OBSERVED_PREFIX}{source}/{key}"
    meta = {"role": turn.role, "session": session, "source_ref": place}
    return replace(entry, name=name, source=source, meta=meta, created=said, updated=said)
