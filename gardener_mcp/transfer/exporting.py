"""Export: one snapshot of the store as a JSON Lines file or as a folder of Markdown."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gardener_mcp.base.atomic import replace_file
from gardener_mcp.base.paths import PathLike, absolute, shorten
from gardener_mcp.base.progress import Progress
from gardener_mcp.context import Context
from gardener_mcp.describe import count, is_action, is_counted
from gardener_mcp.errors import ConflictError, InvalidInputError
from gardener_mcp.models import Attachment
from gardener_mcp.store.tables import blobs
from gardener_mcp.transfer import json_lines, markdown_layout, records
from gardener_mcp.transfer.folders import (
    filling,
    require_place_for_copy,
    require_store,
    write_errors,
    write_new,
)
from gardener_mcp.transfer.records import Record, Tombstone


@dataclass
class ExportReport:
    path: str
    entries: int = 0
    revisions: int = 0
    trash: int = 0
    files: int = 0
    observed: int = 0
    """Turns and observed notes."""
    actions: int = 0
    problems: list[str] = field(default_factory=list)
    files_elsewhere: int = 0
    """Documents of which only the text is here, as their bytes are on another device."""

    def lines(self) -> list[str]:
        parts = [count(self.entries, "entry", "entries"), count(self.revisions, "earlier revision")]
        parts += [f"{self.trash:,} in the trash", count(self.files, "file")]
        parts += [f"{self.observed:,} observed"]
        if self.actions:
            parts.append(count(self.actions, "action"))
        if self.files_elsewhere:
            parts.append(f"only the text of {count(self.files_elsewhere, 'file')} on other devices")
        return [f"Exported to {self.path}: {', '.join(parts)}.", *self.problems]


def export(
    context: Context,
    path: PathLike,
    *,
    markdown: bool = False,
    observed: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> ExportReport:
    """Write the store to a file or folder. Only a file is replaced, once the new one is whole."""
    context.require_owner("export FILE")
    if path == "-":
        raise InvalidInputError("export does not write to standard output. Name a file.")
    path = absolute(path)
    require_place_for_copy(context, path)
    require_store(context.store)
    writer = _Writer(context, ExportReport(shorten(path)))
    items = records.stored_items(
        context.store, observed, progress or (lambda *_: None), context.exclusions.hidden
    )
    with context.store.user.read(), contextlib.closing(items):
        if markdown:
            with filling(path) as folder:
                write_new(folder / markdown_layout.REST, writer.markdown(items, folder))
        else:
            _write_file(path, writer.json_lines(items), overwrite)
    return writer.report


def _write_file(path: Path, lines: Iterable[bytes], overwrite: bool) -> None:
    def require_free() -> None:
        if os.path.lexists(path) and not (overwrite and path.is_file()):
            flag = "--markdown" if path.is_dir() else "--overwrite"
            hint = f", or pass {flag}" if path.is_dir() or path.is_file() else ""
            raise ConflictError(f"{shorten(path)} is already there. Name a new file{hint}.")

    require_free()
    draft = path.with_name(f".gardener-{os.urandom(8).hex()}.part")
    with write_errors(path):
        try:
            write_new(draft, lines)
            require_free()
            replace_file(draft, path)
        finally:
            with contextlib.suppress(OSError):
                draft.unlink()


class _Writer:
    def __init__(self, context: Context, report: ExportReport) -> None:
        self._context, self.report = context, report

    def json_lines(self, items: Iterable[Record | Tombstone]) -> Iterator[bytes]:
        yield json_lines.header_line(self._context.stamp())
        written: set[str] = set()
        for item in items:
            yield json_lines.item_line(item)
            if isinstance(item, Record):
                self._count(item)
                for sha256 in (attachment.sha256 for attachment in self._files_here(item)):
                    if sha256 not in written:
                        written.add(sha256)
                        yield from json_lines.bytes_lines(sha256, self._bytes(item, sha256))
        yield json_lines.end_line()

    def markdown(self, items: Iterable[Record | Tombstone], folder: Path) -> Iterator[bytes]:
        """Writes the files of live entries, and yields the lines for all the rest."""
        yield json_lines.header_line(self._context.stamp())
        names = markdown_layout.FileNames()
        for item in items:
            if isinstance(item, Tombstone) or item.forgotten:
                yield json_lines.item_line(item)
            else:
                text = markdown_layout.to_markdown(item.entry)
                write_new(folder / names.claim(item.entry), [text], durable=False)
                if item.history:
                    past = json.dumps(records.record_to_json(item)["history"], indent=1)
                    path = folder / markdown_layout.history_path(item.entry.name)
                    write_new(path, [past.encode()], durable=False)
            if isinstance(item, Record):
                self._count(item)
                for attachment in self._files_here(item):
                    path = folder / markdown_layout.attachment_path(attachment)
                    if not path.exists():
                        write_new(path, self._bytes(item, attachment.sha256))
        yield json_lines.end_line()

    def _count(self, record: Record) -> None:
        self.report.revisions += len(record.history)
        if not is_counted(record.entry):
            if is_action(record.entry) and not record.forgotten:
                self.report.actions += 1
        elif record.forgotten:
            self.report.trash += 1
        elif record.entry.type == "observed":
            self.report.observed += 1
        else:
            self.report.entries += 1

    def _files_here(self, record: Record) -> Iterator[Attachment]:
        """A record's files, but for those whose bytes are only on another device."""
        for attachment in record.attachments:
            if blobs.device_with(self._context.store, attachment.sha256):
                self.report.files_elsewhere += 1
            else:
                yield attachment

    def _bytes(self, record: Record, sha256: str) -> Iterator[bytes]:
        """A stored file's bytes. A damaged one is reported, and keeps nothing else from leaving."""
        try:
            yield from blobs.read(self._context.store, sha256)
            self.report.files += 1
        except blobs.DamagedBlobError as error:
            self.report.problems.append(f"{record.entry.name}: {error}")
