"""Search by meaning: turning it on and off, and keeping its vectors in step with the store."""

import contextlib
import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from gardener_mcp.context import Context
from gardener_mcp.errors import ConfigError, StoreError
from gardener_mcp.search.semantic import model
from gardener_mcp.search.semantic.model import ENABLE, Model
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.db.failures import translated
from gardener_mcp.store.retrieval import vectors
from gardener_mcp.store.retrieval.selection import Kind, Part, Selection

Backlog = list[tuple[Part, vectors.Due]]

_RUN = 16
_STEP_SECONDS = 3
_NOTE_CHARS = 40_000
_SETTLED_SECONDS = 2
_complete: dict[tuple[str, Kind], object] = {}
"""The state of each file when this process last found nothing in it to embed."""


def status(context: Context) -> str:
    """One line: that it is on, or why it is not."""
    try:
        chosen = model.chosen(context.places.data_dir)
        if chosen is None:
            problem = model.missing_extra()
            return (
                f"off: {problem}, then run {ENABLE}"
                if problem
                else f"off; turn it on with {ENABLE}"
            )
        with _vectors(context) as database:
            waiting = size(backlog(database, chosen, _all_parts(context)))
    except (ConfigError, StoreError) as error:
        return f"off: {explain(error)}"
    return f"on, with {chosen.name}" + f"; {waiting:,} entries are still to embed" * bool(waiting)


def explain(error: ConfigError | StoreError) -> str:
    if isinstance(error, StoreError) and vectors.LAYOUT.file_name in str(error):
        return f"its vectors cannot be read; run {ENABLE} to build them again"
    return str(error).rstrip(".")


def enable(
    context: Context,
    name: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> tuple[Model, int]:
    """Fetch the model and embed what is stored. Returns the model and the number embedded."""
    context.require_owner("semantic enable")
    if problem := model.missing_extra():
        raise ConfigError(f"Search by meaning stays off, because {problem} and try again.")
    context.store.user.open()
    chosen = _choose(context, name)
    with _vectors(context) as database:
        waiting = backlog(database, chosen, _all_parts(context))
        done, total = 0, size(waiting)
        for count in embed(database, chosen, waiting):
            done += count
            progress(done, total)
    return chosen, done


def _choose(context: Context, name: str | None) -> Model:
    """Keep the model in use and its vectors if they still serve; else start anew."""
    from gardener_mcp.base.atomic import write_atomically
    from gardener_mcp.search.semantic import embedder

    current = None
    with contextlib.suppress(ConfigError):
        current = model.chosen(context.places.data_dir)
    wanted = current if current and not name else model.locate(name or model.DEFAULT)
    baseline = embedder.load(wanted.weights, wanted.tokenizer).baseline()
    if current and current.weights == wanted.weights:
        with contextlib.suppress(StoreError), _vectors(context) as database:
            if database.rows("PRAGMA quick_check") == [("ok",)]:
                return current
    wanted = wanted._replace(baseline=baseline, edition=os.urandom(8).hex())
    disable(context)
    path = model.folder_of(context.places.data_dir) / model.SETTINGS
    with translated(path):
        write_atomically(path, json.dumps(wanted._asdict(), indent=2).encode())
    return wanted


def disable(context: Context) -> None:
    """Delete the vectors and the choice of model. The model's own files stay."""
    import shutil

    context.require_owner("semantic disable")
    folder = model.folder_of(context.places.data_dir)
    with translated(folder):
        (folder / model.SETTINGS).unlink(missing_ok=True)
        vectors.delete(folder)
    shutil.rmtree(folder, ignore_errors=True)


def catch_up(context: Context, stop: threading.Event) -> None:
    """Embed what is new for a few seconds, written entries first. `status` reports any fault."""
    deadline = time.monotonic() + _STEP_SECONDS
    with contextlib.suppress(ConfigError):
        if chosen := model.chosen(context.places.data_dir):
            with _vectors(context) as database:
                for _ in embed(database, chosen, backlog(database, chosen, _all_parts(context))):
                    if stop.is_set() or time.monotonic() > deadline:
                        return


def erase_stale(context: Context) -> None:
    """Erase the vectors of rows that no longer exist; all of them, if a file cannot be read."""
    folder = model.folder_of(context.places.data_dir)
    if (folder / vectors.LAYOUT.file_name).exists():
        try:
            with _vectors(context) as database:
                vectors.erase_missing(database, _all_parts(context))
        except StoreError:
            with translated(folder):
                vectors.delete(folder)


def backlog(database: Database, chosen: Model, parts: Sequence[Part]) -> Backlog:
    waiting: Backlog = []
    for part in parts:
        key, state = (chosen.edition, part.kind), _state(part.database.path, database.path)
        if state is None or _complete.get(key) != state:
            due = vectors.due(database, part, _RUN)
            waiting += [(part, item) for item in due]
            _complete[key] = None if due else state
    return waiting


def size(waiting: Backlog) -> int:
    return sum(item.size for _, item in waiting)


def embed(database: Database, chosen: Model, waiting: Backlog) -> Iterator[int]:
    """Work through a backlog, and yield the number of entries in each step."""
    for part, item in waiting:
        from gardener_mcp.search.semantic import embedder

        passages = embedder.load(chosen.weights, chosen.tokenizer).passages
        most = 2 * embedder.PASSAGE_CHARS if part.kind is Kind.TURNS else _NOTE_CHARS
        rows = [
            (id_, passages(title, text)) for id_, title, text in vectors.texts(part, item, most)
        ]
        vectors.save(database, part.kind, item, rows)
        yield item.size


def _state(file: Path, vector_file: Path) -> object:
    """Changes when a database does; None while it is too fresh for its times to be trusted."""
    marks = []
    for path in (str(file), f"{file}-wal", str(vector_file)):
        with contextlib.suppress(OSError):
            found = os.stat(path)
            marks.append((found.st_mtime, found.st_size))
    return marks if marks and time.time() - max(marks)[0] > _SETTLED_SECONDS else None


def _vectors(context: Context) -> contextlib.AbstractContextManager[Database]:
    return vectors.opened(model.folder_of(context.places.data_dir))


def _all_parts(context: Context) -> list[Part]:
    store = context.store
    files = {Kind.WRITTEN: store.user, Kind.NOTES: store.observed, Kind.TURNS: store.observed}
    return [Part(kind, file, Selection()) for kind, file in files.items()]
