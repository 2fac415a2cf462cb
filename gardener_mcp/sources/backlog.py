"""Which of a source's files have changed since its last complete pass, found without reading them.

A pass that finds nothing new writes nothing to the store, so its time is kept as an empty file's.
"""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from gardener_mcp.sources.globs import GlobSearch
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables.sources import Definition

_MOST_SECONDS = 0.5

IsWanted = Callable[[str], bool]


class Backlog(NamedTuple):
    """What has not been read: how many files of what whole size, and since when."""

    files: int = 0
    size: int = 0
    since: float = 0


def mark(store: Store, source_id: str, what: str, moment: float) -> None:
    """Keep when something was last done to a source."""
    path = _mark_path(store, source_id, what)
    with contextlib.suppress(OSError):  # Without the mark, it only seems longer ago.
        path.touch()
        os.utime(path, (moment, moment))


def marked(store: Store, source_id: str, what: str) -> float | None:
    """The moment that `mark` kept. One in the future comes from a wrong clock, and is none."""
    with contextlib.suppress(OSError):
        if (moment := _mark_path(store, source_id, what).stat().st_mtime) <= time.time():
            return moment
    return None


def _mark_path(store: Store, source_id: str, what: str) -> Path:
    return store.data_dir / "locks" / f"source-{source_id}.{what}"


def changed_after(source: Definition, moment: float, is_wanted: IsWanted) -> Backlog:
    """The wanted files that have changed after a moment. Of a huge tree, some may be missed."""
    now = time.time()
    changes = []
    for path, status in _files(source):
        # A file that was copied or moved here may have kept its old time of writing.
        times = [when for when in (status.st_mtime, status.st_ctime) if moment < when <= now]
        if times and status.st_size and is_wanted(path):
            changes.append((min(times), status.st_size))
    if not changes:
        return Backlog()
    return Backlog(len(changes), sum(size for _, size in changes), min(changes)[0])


def _files(source: Definition) -> Iterator[tuple[str, os.stat_result]]:
    from gardener_mcp.sources import notes, transcript_indexing, transcripts

    options, deadline = source.options, time.monotonic() + _MOST_SECONDS
    search = GlobSearch(lambda: time.monotonic() > deadline)
    if source.kind == "sqlite_table":
        search.add(options["db_path"])
    elif source.kind == "agent_transcripts":
        for glob in transcript_indexing.globs_of(options):
            search.add(*glob)
        for pattern in options.get("notes", ()):
            search.add(pattern)
    else:
        for path in options["path"]:
            search.add(path, options["patterns"])
        search.files = notes.without_excluded(search.files, options)
    for path, status in search.files.items():
        for journal in transcripts.companions(path):
            with contextlib.suppress(OSError):
                if (written := os.stat(journal)).st_size:
                    status = written
        yield path, status
