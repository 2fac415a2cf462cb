"""The worker's job of sharing: a round whenever the store or the shared folder has changed."""

import os
import time
from pathlib import Path

from gardener_mcp.background.vitals import Job
from gardener_mcp.base.paths import ON_WINDOWS, signature_at
from gardener_mcp.base.watching import Pace, Watcher
from gardener_mcp.context import Context
from gardener_mcp.devices import membership, rounds
from gardener_mcp.devices.folder import listing

_REST_SECONDS = 2
"""After it wrote a file. What a busy agent does meanwhile goes into the next one together.

A file from another device ends the rest, so that the delays of two busy devices do not add up.
"""
_SLICE_SECONDS = 5
"""A long round lets go of its lock so often, so that a command gets its turn."""
_BETWEEN_SLICES_SECONDS = 0.2
_LOCK_SECONDS = 1
_IDLE_ROUND_SECONDS = 60
"""Some news changes no file, such as the death of the server that held a claim."""
_POLL_SECONDS = 1.5
"""Cloud drives and network folders send no events. One that is slow to list is polled less."""
_PAUSE_PER_SECOND_LISTING = 300
_PAUSE_PER_SECOND_FAILING = 20
_LONGEST_PAUSE_SECONDS = 30
_PACE = Pace(busy=0.3, unwatched=1, idle=_IDLE_ROUND_SECONDS)


class Sharer:
    """Runs rounds for as long as the store shares."""

    def __init__(self, context: Context, job: Job) -> None:
        self._context, self._job = context, job
        places, store = context.places, context.store
        journals = [f"{database.path}-wal" for database in (store.user, store.observed)]
        self._own_files = [*journals, str(places.config)]
        self._watcher = Watcher(places.config, _PACE, recursive=ON_WINDOWS)
        self._store_before: list[str | None] = []
        """As it was before the last whole round, so that a write during that is not missed."""
        self._folder_before: dict[str, str] = {}
        self._next_poll = 0.0
        self._rest_ends = 0.0
        self._next_round = 0.0
        """Zero until a round has come to its end."""

    def step(self) -> None:
        """Run a round if one is due. Then wait for a change, about a second at most."""
        member = membership.current(self._context.places.data_dir)
        if member is None:
            return
        now = time.monotonic()
        changed = self._look(member.folder) if now >= self._next_poll else set()
        if now < self._rest_ends:
            is_due = bool(changed - {member.id})
        else:
            is_due = bool(changed) or self._store_state() != self._store_before
        if is_due or now >= self._next_round:
            self._round(member.folder)
        if self._next_round and self._watcher.wait() and self._watcher.has_events:
            self._next_poll = 0

    def close(self) -> None:
        self._watcher.close()

    def _store_state(self) -> list[str | None]:
        return [signature_at(path) for path in self._own_files]

    def _look(self, folder: Path) -> set[str]:
        """List the folder, and name the subfolders in which something has changed."""
        started = time.monotonic()
        before, self._folder_before = self._folder_before, listing.list_or_refuse(folder).signatures
        pause = max(_POLL_SECONDS, _pause_after(started, _PAUSE_PER_SECOND_LISTING))
        self._next_poll = time.monotonic() + pause
        # On Windows a watched folder cannot be renamed, and one watch covers the tree.
        inner = set() if ON_WINDOWS else {os.path.dirname(path) for path in self._folder_before}
        self._watcher.watch({str(folder), *(str(folder / name) for name in inner)})
        return {os.path.dirname(path) for path, _ in self._folder_before.items() ^ before.items()}

    def _round(self, folder: Path) -> None:
        started, store_before = time.monotonic(), self._store_state()
        self._next_round = 0
        try:
            self._look(folder)
            done = rounds.run_round(
                self._context,
                lambda *_: self._job.show_life(),
                seconds=_SLICE_SECONDS,
                patience=_LOCK_SECONDS,
            )
        except rounds.BusyError:
            return
        except Exception:
            # A round that fails late, as on a full disk, must not keep a core busy.
            time.sleep(_pause_after(started, _PAUSE_PER_SECOND_FAILING))
            raise
        self._job.note_backlog(not done.is_complete)
        if not done.is_complete:
            time.sleep(_BETWEEN_SLICES_SECONDS)
            return
        self._store_before = store_before
        self._next_round = time.monotonic() + _IDLE_ROUND_SECONDS
        if done.files_written:
            self._rest_ends = time.monotonic() + _REST_SECONDS


def _pause_after(started: float, factor: float) -> float:
    return min((time.monotonic() - started) * factor, _LONGEST_PAUSE_SECONDS)
