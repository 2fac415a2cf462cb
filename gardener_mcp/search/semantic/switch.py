"""Turning search by meaning on and off, and saying which it is."""

import contextlib
import json
import os
from collections.abc import Callable
from pathlib import Path

from gardener_mcp.base.paths import absolute
from gardener_mcp.context import Context
from gardener_mcp.errors import ConfigError, SourceError, StoreError
from gardener_mcp.search.semantic import backlog, model
from gardener_mcp.search.semantic.model import ENABLE, Model
from gardener_mcp.store.db.failures import translated
from gardener_mcp.store.retrieval import vectors


def status(context: Context) -> str:
    """Say in one line that search by meaning is on, or why it is not."""
    try:
        chosen = model.chosen(context.places.data_dir)
        if chosen is None:
            if problem := model.missing_extra():
                return f"off: {problem}, then run {ENABLE}"
            return f"off; turn it on with {ENABLE}"
        with backlog.vector_file(context) as database:
            waiting = backlog.size(backlog.of_store(context, database, chosen))
    except (ConfigError, StoreError) as error:
        return f"off: {explain(error)}"
    if waiting:
        return f"on, with {chosen.names}; {waiting:,} entries are still to embed"
    return f"on, with {chosen.names}"


def explain(error: ConfigError | StoreError) -> str:
    """Say why search by meaning cannot run, in words that end a sentence."""
    if isinstance(error, StoreError) and vectors.LAYOUT.file_name in str(error):
        return f"its vectors cannot be read; run {ENABLE} to build them again"
    return str(error).rstrip(".")


def enable(
    context: Context,
    name: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    reranker: str | None = None,
) -> tuple[Model, int]:
    """Fetch the models and embed what is stored. Returns the model and the number embedded."""
    context.require_owner("semantic enable")
    if problem := model.missing_extra():
        raise ConfigError(f"Search by meaning stays off, because {problem} and try again.")
    context.store.user.open()
    chosen = _choose(context, name, reranker)
    with backlog.vector_file(context) as database:
        waiting = backlog.of_store(context, database, chosen)
        done, total = 0, backlog.size(waiting)
        for count in backlog.embed(database, chosen, waiting):
            done += count
            progress(done, total)
    return chosen, done


def _choose(context: Context, name: str | None, reranker: str | None) -> Model:
    """Record the choice of models. The vectors stay if they are whole and of this model."""
    from gardener_mcp.base.atomic import write_atomically
    from gardener_mcp.search.semantic import embedder

    folder = model.folder_of(context.places.data_dir)
    current = None
    with contextlib.suppress(ConfigError):
        current = model.chosen(context.places.data_dir)
    wanted = current if current and not name else model.locate(name or model.DEFAULT)
    baseline = embedder.load(wanted.weights, wanted.tokenizer).baseline()
    reranker = _choose_reranker(folder, reranker, current.reranker if current else None, wanted)
    with translated(folder):
        if current and current.weights == wanted.weights and _has_whole_vectors(context):
            wanted = current
        else:
            wanted = wanted._replace(baseline=baseline, edition=os.urandom(8).hex())
            (folder / model.SETTINGS).unlink(missing_ok=True)
            vectors.delete(folder)
        wanted = wanted._replace(reranker=reranker)
        write_atomically(folder / model.SETTINGS, json.dumps(wanted._asdict(), indent=2).encode())
    return wanted


def _has_whole_vectors(context: Context) -> bool:
    with contextlib.suppress(StoreError), backlog.vector_file(context) as database:
        return vectors.is_whole(database)
    return False


def _choose_reranker(
    folder: Path, asked: str | None, current: str | None, embedding: Model
) -> str | None:
    """Install the reranker that is asked for, or keep the current one. Returns its name."""
    from gardener_mcp.search.semantic import reranker

    if asked == model.NO_RERANKER:
        reranker.remove(folder)
        return ""
    if asked:
        reranker.install(asked, folder)
        return str(absolute(asked)) if absolute(asked).is_dir() else asked
    if current:
        try:
            reranker.load(folder)
        except ConfigError:
            reranker.install(current, folder)
    elif current is None and embedding.name == model.DEFAULT:
        # Search works without it, so an owner who is offline is only told.
        with contextlib.suppress(SourceError):
            reranker.install(model.DEFAULT_RERANKER, folder)
            return model.DEFAULT_RERANKER
    return current


def disable(context: Context) -> None:
    """Delete the vectors and the choice of models. What was downloaded stays."""
    import shutil

    context.require_owner("semantic disable")
    folder = model.folder_of(context.places.data_dir)
    with translated(folder):
        (folder / model.SETTINGS).unlink(missing_ok=True)
        vectors.delete(folder)
    shutil.rmtree(folder, ignore_errors=True)
