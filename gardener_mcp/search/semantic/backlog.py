"""The entries that have no current vectors, and keeping the vectors in step with the store."""

import contextlib
import os
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from gardener_mcp.context import Context
from gardener_mcp.errors import ConfigError, StoreError
from gardener_mcp.search.semantic import model
from gardener_mcp.search.semantic.model import Model
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.db.failures import translated
from gardener_mcp.store.retrieval import vectors
from gardener_mcp.store.retrieval.parts import Kind, Part
from gardener_mcp.store.retrieval.selection import Selection

Backlog = list[tuple[Part, vectors.Due]]
_FileState = list[tuple[float, int]]

EMBEDDED = (Kind.WRITTEN, Kind.OBSERVED_NOTES, Kind.CONVERSATIONS)
"""The kinds of rows that have vectors. All others are found by their words alone."""

_TURNS_AT_ONCE = 16
_CATCH_UP_SECONDS = 3
_NOTE_CHARS, _TURN_CHARS = 40_000, 1_600
"""How much of a text is embedded."""
_SETTLED_SECONDS = 2
"""A file that changed more recently could change again and keep its time."""

_state_when_complete: dict[tuple[str, Kind], _FileState | None] = {}
"""By edition and kind, the state of the files when this process last found nothing to embed."""


def vector_file(context: Context) -> contextlib.AbstractContextManager[Database]:
    return vectors.opened(model.folder_of(context.places.data_dir))


def of_store(context: Context, database: Database, chosen: Model) -> Backlog:
    """All that is still to embed, written entries first."""
    return of_parts(_all_parts(context), database, chosen)


def of_parts(parts: Sequence[Part], database: Database, chosen: Model) -> Backlog:
    """What is still to embed in these parts. One that was complete and is unchanged is not read."""
    waiting: Backlog = []
    for part in parts:
        key = chosen.edition, part.kind
        state = _file_state(part.database.path, database.path)
        if state is None or _state_when_complete.get(key) != state:
            due = vectors.due(database, part, _TURNS_AT_ONCE)
            waiting += [(part, item) for item in due]
            _state_when_complete[key] = None if due else state
    return waiting


def size(waiting: Backlog) -> int:
    """The number of entries in a backlog."""
    return sum(item.size for _, item in waiting)


def embed(database: Database, chosen: Model, waiting: Backlog) -> Iterator[int]:
    """Work through a backlog, and yield the number of entries in each step."""
    if not waiting:
        return  # Loading the model is slow.
    from gardener_mcp.search.semantic import embedder

    passages = embedder.load(chosen.weights, chosen.tokenizer).passages
    for part, item in waiting:
        most_chars = _TURN_CHARS if part.kind is Kind.CONVERSATIONS else _NOTE_CHARS
        texts = vectors.texts(part, item, most_chars)
        rows = [(row_id, passages(title, text)) for row_id, title, text in texts]
        vectors.save(database, part.kind, item, rows)
        yield item.size


def catch_up(context: Context, stop: threading.Event) -> None:
    """Embed what is new for a few seconds. A model that cannot run is for `status` to report."""
    deadline = time.monotonic() + _CATCH_UP_SECONDS
    with contextlib.suppress(ConfigError):
        if chosen := model.chosen(context.places.data_dir):
            with vector_file(context) as database:
                for _ in embed(database, chosen, of_store(context, database, chosen)):
                    if stop.is_set() or time.monotonic() > deadline:
                        return


def erase_stale(context: Context) -> None:
    """Erase the vectors of rows that no longer exist; all of them, if a file cannot be read."""
    folder = model.folder_of(context.places.data_dir)
    if (folder / vectors.LAYOUT.file_name).exists():
        try:
            with vector_file(context) as database:
                vectors.erase_missing(database, _all_parts(context))
        except StoreError:
            with translated(folder):
                vectors.delete(folder)


def _file_state(entries_path: Path, vectors_path: Path) -> _FileState | None:
    """The times and sizes of both databases, or None while they are too fresh to be trusted."""
    state = []
    for path in (entries_path, f"{entries_path}-wal", vectors_path):
        with contextlib.suppress(OSError):
            found = os.stat(path)
            state.append((found.st_mtime, found.st_size))
    if not state:
        return None
    last_change = max(changed for changed, _ in state)
    return state if time.time() - last_change > _SETTLED_SECONDS else None


def _all_parts(context: Context) -> list[Part]:
    store = context.store
    return [
        Part(kind, store.user if kind is Kind.WRITTEN else store.observed, Selection())
        for kind in EMBEDDED
    ]
