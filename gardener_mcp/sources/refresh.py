"""Bringing sources up to date, wholly or within a time budget."""

import contextlib
import copy
import math
import time
from collections.abc import Callable, Iterable

from gardener_mcp.base.paths import signature_at
from gardener_mcp.base.progress import Progress
from gardener_mcp.context import Context
from gardener_mcp.errors import ConfigError, StoreError
from gardener_mcp.models import Refresh
from gardener_mcp.policy.read_access import read_policy
from gardener_mcp.sources import backlog, liveness, registry, transcripts
from gardener_mcp.sources.globs import Subtrees
from gardener_mcp.sources.sweep import Survey, Sweep
from gardener_mcp.store.db.locks import Lock
from gardener_mcp.store.tables import sources as table
from gardener_mcp.store.tables.sources import Definition

_MOST_ERRORS = 20
_LOCK_SECONDS = 0.1
_WRITER_SECONDS = 2
"""How long a search waits to write what is new: about as long as another pass's batch takes."""
_MOST_SHARES = 3
"""Into how many parts a budget is split. Smaller ones would be too short to read anything."""


def refresh(
    context: Context,
    source_id: str | None = None,
    *,
    seconds: float | None = None,
    progress: Progress | None = None,
) -> dict[str, Refresh]:
    """Read one source, or all. With `seconds`, stop about then; the next pass resumes."""
    if source_id is None:
        definitions = list(table.definitions(context.store).values())
    else:
        definitions = [registry.require(context, source_id)]
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)
    return {
        definition.id: refresh_source(context, definition, deadline, progress=progress)
        for definition in definitions
    }


def refresh_source(
    context: Context,
    source: Definition,
    deadline: float,
    *,
    progress: Progress | None = None,
    survey: Survey | None = None,
    only: Iterable[str] | None = None,
) -> Refresh:
    """Make one pass over a source, until `deadline`, while no other process reads it.

    `survey` is filled with the paths that are worth watching. With `only`, the pass looks at those
    paths alone, which must hold all that is new since the last pass.
    """
    lock = _lock(context, source)
    while not lock.acquire(_LOCK_SECONDS):
        if time.monotonic() > deadline or context.store.patience <= _LOCK_SECONDS:
            lock.note_wanted(True)
            return Refresh(id=source.id, kind=source.kind, complete=False)
    try:
        lock.note_wanted(False)
        # It may have been removed, or purged, while this process waited.
        if table.definitions(context.store).get(source.id) != source:
            return Refresh(id=source.id, kind=source.kind, complete=False)
        started, before = time.time(), table.state(context.store, source.id)
        sweep = Sweep(
            context,
            source,
            copy.deepcopy(before),
            read_policy(context.places, confined=False),
            deadline,
            progress or (lambda *_: None),
            survey or Survey(),
            None if only is None else Subtrees(map(transcripts.main_file, only)),
        )
        if sweep.has_deadline:
            sweep.set_aside = liveness.read_record(context.places.data_dir).set_aside
        was_allowed = _sweep(sweep)
        if sweep.survey.is_partial:
            sweep.state.listed_to = sweep.state.listed_to if sweep.complete else before.listed_to
            sweep.complete = False
        errors = _bounded(sweep.errors)
        if was_allowed:
            _record(sweep, before, errors)
        context.store.failed_passes.pop(source.id, None)
        if sweep.complete:
            backlog.mark(context.store, source.id, "read", started)
    except StoreError as error:
        context.store.failed_passes[source.id] = str(error)
        raise
    finally:
        lock.release()
    return Refresh(
        id=source.id,
        kind=source.kind,
        indexed=sweep.indexed,
        removed=sweep.removed,
        skipped=sweep.skipped + sweep.skipped_lines,
        complete=sweep.complete,
        errors=tuple(errors),
        cloud_alerts=sweep.cloud_alerts,
    )


def _sweep(sweep: Sweep) -> bool:
    """Read the source. False if it waits for the owner's approval instead."""
    source = sweep.source
    try:
        if registry.is_waiting(sweep.context, source):
            sweep.complete = False
            sweep.errors.append(
                "It reads outside read_roots, and waits until the owner runs "
                f"`gardener-mcp observe-source approve {source.id}`."
            )
            return False
        sweep.policy = read_policy(sweep.context.places, confined=source.confined)
        guard = sweep.context.exclusions
        with guard.admitting():
            sweep.looked_at.update((path, signature_at(path)) for path in guard.worktree_lists())
            _reader_for(source.kind)(sweep)
    except ConfigError as error:
        sweep.complete = False
        sweep.errors.append(str(error))
    return True


def _reader_for(kind: str) -> Callable[[Sweep], None]:
    if kind == "agent_transcripts":
        from gardener_mcp.sources.transcript_indexing import index_conversations

        return index_conversations
    if kind == "sqlite_table":
        from gardener_mcp.sources.tables import index_table

        return index_table
    from gardener_mcp.sources.notes import index_folders

    return index_folders


def _bounded(errors: list[str]) -> list[str]:
    more = len(errors) - _MOST_ERRORS
    return errors if more <= 0 else [*errors[:_MOST_ERRORS], f"and {more:,} more errors"]


def _record(sweep: Sweep, before: table.State, errors: list[str]) -> None:
    """Save how the source stands. A pass that found nothing new writes nothing."""
    state = sweep.state
    state.behind = not sweep.complete or (sweep.only is not None and before.behind)
    state.behind_since = (before.behind_since or sweep.context.stamp()) if state.behind else None
    state.files_left, state.bytes_left = sweep.files_left, sweep.bytes_left
    if sweep.only is None:
        state.errors, state.skipped = errors, sweep.skipped
    else:  # What is wrong elsewhere still is.
        state.errors = _bounded(list(dict.fromkeys([*before.errors, *errors])))
    state.cloud_alerts += sweep.cloud_alerts
    has_news = sweep.indexed or sweep.removed or state.refreshed is None
    if sweep.complete and has_news:
        state.refreshed = sweep.context.stamp()
    if state != before:
        table.save_state(sweep.context.store, sweep.source.id, state)


def catch_up(context: Context, seconds: float = 0.5) -> None:
    """Before a process's first search: read what is new, as far as a small budget allows."""
    if not context.store.follows_sources:
        return
    # An unwritable or damaged index must not stop the search, which reports it.
    with contextlib.suppress(StoreError), context.store.observed.waiting_at_most(_WRITER_SECONDS):
        sources = table.definitions(context.store).values()
        for source in sources:
            if not _is_in_other_hands(context, source):
                deadline = time.monotonic() + seconds / min(len(sources), _MOST_SHARES)
                survey = Survey()
                refresh_source(context, source, deadline, survey=survey)
                # It has finished an earlier listing. Only a whole one shows that nothing is new.
                if survey.is_partial and time.monotonic() < deadline:
                    refresh_source(context, source, deadline)


def _is_in_other_hands(context: Context, source: Definition) -> bool:
    """Whether another process is working off a backlog, or the worker has read all there is."""
    data_dir = context.places.data_dir
    if is_behind(context, source):
        return _lock(context, source).is_held()
    return liveness.is_vouched_for(data_dir, source)


def is_behind(context: Context, source: Definition) -> bool:
    """Whether a source's last pass was incomplete, or it has had none."""
    state = table.state(context.store, source.id)
    return state.behind or not state.refreshed


def _lock(context: Context, source: Definition) -> Lock:
    return liveness.source_lock(context.places.data_dir, source.id)
