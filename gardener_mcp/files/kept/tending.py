"""One pass over the kept files: bring back the deleted ones, and update those that are behind."""

import contextlib
import logging
import math
import os
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from gardener_mcp.base.atomic import is_held_open
from gardener_mcp.context import Context
from gardener_mcp.entries.reading import require
from gardener_mcp.errors import ConflictError, GardenerError
from gardener_mcp.files import names
from gardener_mcp.files.kept import standing
from gardener_mcp.files.materialize import EntryFile, file_of
from gardener_mcp.files.originals import shown_path
from gardener_mcp.files.output import digest_of, write_draft
from gardener_mcp.files.report import Action, Change
from gardener_mcp.files.swapping import Swap
from gardener_mcp.files.writers import is_open_for_writing
from gardener_mcp.results import KeptState
from gardener_mcp.store.tables import kept_files
from gardener_mcp.store.tables.kept_files import Record

LOCK = "kept-files"
_LOCK_SECONDS = 0.2
_PATIENCE_AFTER_A_WRITE = 10
_SAVING_SECONDS = 1.0
"""A file that is gone for less may be one that an editor is saving."""
_IN_USE = "Another program is writing it. It is updated when that is done."
_HELD_OPEN = "Another program has it open. Close it there, and `gardener-mcp sync` updates it."

_log = logging.getLogger(__name__)


def tend_changed(context: Context) -> list[Change]:
    """Tend only the files whose entries have changed, and whose places can be written."""
    paths = {
        record.path
        for record in kept_files.listing(context.store.user)
        if standing.version_of(context, record.name) not in (None, record.version)
        and not _is_out_of_reach(context, record)
    }
    return Tending(context, patience=_PATIENCE_AFTER_A_WRITE).run(paths) if paths else []


def _is_out_of_reach(context: Context, record: Record) -> bool:
    with contextlib.suppress(OSError):
        return standing.obstacle(context, record) in ("unreachable", "blocked")
    return False


@dataclass
class Tending:
    """One pass. A file that fails does not stop the others."""

    context: Context
    dry_run: bool = False
    retries: bool = True
    """Whether a file that failed is tried again though its entry is the same."""
    stop: threading.Event = field(default_factory=threading.Event)
    patience: float = math.inf
    """How many seconds it waits for another pass."""
    has_postponed: bool = field(default=False, init=False)
    """Whether a file was in use, so that another pass should follow soon."""
    _gone: dict[str, float] = field(default_factory=dict, init=False)

    def run(self, paths: set[str] | None = None) -> list[Change]:
        """Tend these files, or all. Returns the changes that the caller may know of."""
        store = self.context.store
        # A backup that is only looked into must not write its old versions into the garden.
        if not (store.follows_sources and kept_files.listing(store.user)):
            return []
        changes = []
        with self._alone():
            records = kept_files.listing(store.user)
            records = [record for record in records if paths is None or record.path in paths]
            for record in records:  # First, so that one wait serves all that are missing.
                if not os.path.lexists(standing.path_of(self.context, record)):
                    self._gone_since(record)
            for record in records:
                if self.stop.is_set():
                    break
                change = self.tend(record)
                if change and standing.is_shown(self.context, record):
                    changes.append(change)
        return changes

    def tend(self, record: Record) -> Change | None:
        """Tend one file, with the lock held. None if there is nothing to tell."""
        version = standing.version_of(self.context, record.name)
        if version is None:
            return None
        try:
            return self._preview(record, version) if self.dry_run else self._tend(record, version)
        except GardenerError as error:
            problem = str(error)
        except FileNotFoundError:  # It went while we looked, as when an editor saves.
            return self._postpone(record)
        except OSError as error:
            problem = _HELD_OPEN if is_held_open(error) else _not_written(error)
        except Exception as error:
            _log.exception("Rendering a kept file failed")
            problem = f"It could not be rendered ({type(error).__name__}). Check its entry."
        problem = names.readable(problem)
        if not self.dry_run:
            self._note_failure(record.path, version, problem)
        return self._change("failed", record, problem)

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        """Hold the lock. If another process's pass outlasts the patience, this one stops."""
        lock, deadline = self.context.store.lock(LOCK), time.monotonic() + self.patience
        while not (self.dry_run or self.stop.is_set() or lock.acquire(_LOCK_SECONDS)):
            if time.monotonic() > deadline:
                self.stop.set()
        try:
            yield
        finally:
            lock.release()

    def _preview(self, record: Record, version: str) -> Change | None:
        if _is_settled(record, version) and not standing.obstacle(self.context, record):
            return None
        state = standing.state_of(self.context, record)
        # A sync would make the garden first.
        if state == "deleted" or (state == "unreachable" and record.in_output):
            return self._change("restored", record)
        if state == "failed":
            return self._change("failed", record, str(record.problem))
        if state == "behind":
            return self._change("updated", record)
        return None if state == "current" else self._left(record, state)

    def _tend(self, record: Record, version: str) -> Change | None:
        swap = Swap(standing.path_of(self.context, record), self.context.places.data_dir)
        obstacle = self._lasting_obstacle(record)
        if obstacle and obstacle != "deleted":
            return self._left(record, obstacle)
        if not obstacle and _is_settled(record, version):
            return None
        if record.problem and version == record.version and not self.retries:
            return self._change("failed", record, record.problem)
        if record.in_output:
            swap.path.parent.mkdir(exist_ok=True)
        swap.tidy((record.written, record.rendered))
        if os.path.lexists(swap.path) and is_open_for_writing(swap.path):
            return self._postpone(record)
        found = digest_of(swap.path)
        if found and version == record.version and not record.problem:
            if found == record.rendered:
                self._save(record._replace(written=found))
                return None
            if found != record.written:
                return self._left(record, "differs")
        if found == record.rendered:
            record = record._replace(written=record.rendered)
        try:
            return self._write(record, swap)
        finally:
            swap.tidy((record.written,))

    def _lasting_obstacle(self, record: Record) -> KeptState | None:
        """A deletion counts only once an editor that saves has had the time to fill the gap."""
        obstacle = standing.obstacle(self.context, record)
        if obstacle != "deleted":
            return obstacle
        time.sleep(max(0, self._gone_since(record) + _SAVING_SECONDS - time.monotonic()))
        return standing.obstacle(self.context, record)

    def _gone_since(self, record: Record) -> float:
        """The latest moment at which a missing file can have gone: its folder's last change."""
        if record.path not in self._gone:
            try:
                changed = standing.path_of(self.context, record).parent.stat().st_mtime
            except OSError:
                changed = 0
            self._gone[record.path] = time.monotonic() - max(0, time.time() - changed)
        return self._gone[record.path]

    def _write(self, record: Record, swap: Swap) -> Change | None:
        """Render the entry, and put that in the file's place unless the file was edited.

        An edited file's entry is rendered too, since the edit may have been put into it.
        """
        with self.context.store.user.read():
            version = standing.version_of(self.context, record.name)
            if version is None:
                return None
            file = _file_as_kept(self.context, record)
            rendered = write_draft(swap.draft, file.read())
        record = record._replace(version=version, rendered=rendered, problem=None)
        if not self._save(record):
            return None
        # Rendering may have taken seconds.
        obstacle = self._lasting_obstacle(record)
        if obstacle and obstacle != "deleted":
            return self._left(record, obstacle)
        found = digest_of(swap.path)
        if found not in (None, record.written, rendered):
            return self._left(record, "differs")
        if found != rendered and not (swap.replace((found,)) if found else swap.create()):
            return self._postpone(record)
        self._save(record._replace(written=rendered))
        if found == rendered:
            return None
        return self._change("updated" if found else "restored", record, *file.notices)

    def _save(self, record: Record) -> bool:
        return kept_files.update(self.context.store.user, record)

    def _note_failure(self, path: str, version: str, problem: str) -> None:
        """Save it in the record as that is now, since the try may have changed its hashes."""
        for record in kept_files.listing(self.context.store.user):
            if record.path == path and (record.version, record.problem) != (version, problem):
                self._save(record._replace(version=version, problem=problem))

    def _postpone(self, record: Record) -> Change:
        self.has_postponed = True
        return self._change("skipped", record, _IN_USE)

    def _left(self, record: Record, state: KeptState) -> Change:
        return self._change("skipped", record, standing.ADVICE[state])

    def _change(self, action: Action, record: Record, *notices: str) -> Change:
        is_outside = os.path.isabs(record.path)
        path = standing.path_of(self.context, record)
        label = shown_path(path) if is_outside else names.readable(record.path)
        return Change(action, label, record.name, notices)


def _not_written(error: OSError) -> str:
    return (
        f"It could not be written ({error.strerror}). Check its permissions, and that its folder "
        "is writable and has free space."
    )


def _is_settled(record: Record, version: str) -> bool:
    """Whether this version of the entry was written to the file."""
    return version == record.version and record.written == record.rendered and not record.problem


def _file_as_kept(context: Context, record: Record) -> EntryFile:
    """The entry in the format in which it was kept, whatever it asks for now."""
    entry = require(context, record.name)
    file = file_of(context, replace(entry, meta={**entry.meta, "filename": record.filename}))
    suffix = PurePath(record.filename).suffix.lower()
    for candidate in filter(None, (file, file.original)):
        if PurePath(candidate.name).suffix.lower() == suffix:
            return candidate
    raise ConflictError(
        " ".join(
            (
                f"Its entry now comes out as {file.name}, which is another kind of file.",
                *file.notices,
                "To follow that, use `unkeep`, and then `materialize --keep` again.",
            )
        )
    )
