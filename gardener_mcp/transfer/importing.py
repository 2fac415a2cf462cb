"""Import: recognise what a path holds, and merge it into the store in batches."""

import contextlib
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from gardener_mcp.base.decoding import decode_text
from gardener_mcp.base.paths import PathLike, absolute, shorten
from gardener_mcp.base.progress import Progress
from gardener_mcp.context import Context
from gardener_mcp.errors import InvalidInputError, NotFoundError, SourceError
from gardener_mcp.store.assembly import make_store
from gardener_mcp.transfer import json_lines, memory_graph, prototype
from gardener_mcp.transfer.admission import admitted
from gardener_mcp.transfer.folders import is_data_folder
from gardener_mcp.transfer.markdown_reading import SUFFIXES, MarkdownFolder
from gardener_mcp.transfer.merging import Merger
from gardener_mcp.transfer.merging_observed import ObservedMerger
from gardener_mcp.transfer.records import Item, Record, Skip, Tombstone
from gardener_mcp.transfer.report import ImportReport

# A batch of written entries holds up other writers, so they weigh more.
_BATCH_CHARS = 4_000_000
_WRITTEN_CHARS, _OBSERVED_CHARS = 40_000, 500
_HEAD_BYTES = 1 << 22


def import_path(
    context: Context, path: PathLike, *, dry_run: bool = False, progress: Progress | None = None
) -> ImportReport:
    """Merge what `path` holds into the store. It is safe to repeat, also after an interruption."""
    context.require_owner("import PATH")
    path = absolute(path)
    try:
        kind, items = _recognise(context, path)
        report = ImportReport(shorten(path), kind, dry_run)
        with _target(context, dry_run) as target:
            _merge(target, items, report, progress or (lambda *_: None))
    except OSError as error:
        raise SourceError(
            f"{shorten(error.filename or path)} cannot be read ({error.strerror}). Check the "
            "path and its permissions, and import again."
        ) from error
    return report


@contextlib.contextmanager
def _target(context: Context, dry_run: bool) -> Iterator[Context]:
    """The context to merge into. A dry run on a missing store gets a temporary one."""
    if not dry_run or context.store.user.path.exists():
        yield context
        return
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(make_store(Path(folder))) as empty,
    ):
        yield replace(context, store=empty)


def _recognise(context: Context, path: Path) -> tuple[str, Iterable[Item]]:
    """The name of the format at this path, and its items."""
    if not path.exists():
        raise NotFoundError(f"There is nothing at {shorten(path)}. Check the path.")
    folder = path.parent if path.name in prototype.DATABASES else path
    if is_data_folder(folder):
        raise InvalidInputError(
            f"{shorten(folder)} is a gardener-mcp data folder. Use it as it is with --data-dir, or "
            f"run `gardener-mcp --data-dir {shorten(folder)} export FILE` and import that file."
        )
    if any((folder / name).is_file() for name in prototype.DATABASES):
        return "prototype data folder", prototype.read(context, folder)
    context.read_policy().require(path)
    if path.is_dir() or path.suffix.lower() in SUFFIXES:
        notes = MarkdownFolder(context, path)
        if notes.files or notes.is_export:
            return "Markdown export" if notes.is_export else "Markdown", notes.items()
        path = path / "memory.jsonl" if (path / "memory.jsonl").is_file() else path
        context.read_policy().require(path)
    if path.is_file():
        with path.open("rb") as file:
            head = decode_text(file.read(_HEAD_BYTES))
        for line in head.split("\n", 20)[:20]:
            with contextlib.suppress(InvalidInputError):
                values = json_lines.parsed(line)
                if values.get("format") == json_lines.FORMAT or values.get("kind") == "entry":
                    return "export", json_lines.read(path)
                if values.get("type") in memory_graph.RECORD_TYPES:
                    return "MCP memory server", memory_graph.read(path)
    raise InvalidInputError(
        f"{shorten(path)} holds nothing that import knows. Give a gardener-mcp export, a folder "
        "of Markdown, a memory.jsonl or a prototype data folder. A ChatGPT or Claude export is "
        "a source (`observe-source add ID agent_transcripts format=chatgpt_export path=...`, "
        "or claude_export); for other files use absorb."
    )


def _merge(
    context: Context, items: Iterable[Item], report: ImportReport, progress: Progress
) -> None:
    written, observed = Merger(context, report), ObservedMerger(context, report)
    tombstones: set[str] = set()
    done = 0
    for batch in _batches(_records(context, items, report, tombstones)):
        written.add([record for record in batch if record.entry.type != "observed"])
        if seen := [record for record in batch if record.entry.type == "observed"]:
            observed.add(seen)
        done += len(batch)
        progress("import", done, 0)
    observed.finish(tombstones)


def _records(
    context: Context, items: Iterable[Item], report: ImportReport, tombstones: set[str]
) -> Iterator[Record]:
    for item in items:
        if isinstance(item, Tombstone):
            tombstones.add(item.digest)
        elif isinstance(item, Skip):
            report.skipped.append(f"{item.where}: {item.reason}")
        else:
            try:
                yield admitted(context, item)
            except InvalidInputError as error:
                report.skipped.append(f"{item.where}: {error}")


def _batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    size = 0
    for record in records:
        batch.append(record)
        weight = _OBSERVED_CHARS if record.entry.type == "observed" else _WRITTEN_CHARS
        size += sum(weight + len(version.content) for version in record.versions)
        if size > _BATCH_CHARS:
            yield batch
            batch, size = [], 0
    yield batch
