"""One pass over the garden: absorb what the mode says, and observe the rest."""

import contextlib
import os
import threading
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from gardener_mcp import projects
from gardener_mcp.base.paths import PathLike, absolute, is_inside, signature
from gardener_mcp.base.progress import Progress
from gardener_mcp.context import Context
from gardener_mcp.errors import GardenerError, InvalidInputError, NotFoundError, SourceError
from gardener_mcp.files import absorb, garden, names, observing, rereading
from gardener_mcp.files.kept import standing
from gardener_mcp.files.originals import (
    MissingFileError,
    StillWrittenError,
    reading_errors,
    require_closed,
    shown_path,
)
from gardener_mcp.files.report import Action, Change, SyncReport
from gardener_mcp.models import GARDEN_SOURCE, Entry
from gardener_mcp.policy.checks import check_flag
from gardener_mcp.store.tables import observed, tombstones

QUIET_SECONDS = 1.0
"""How long a file must have stayed the same before it is taken for complete."""
_LOCK_SECONDS = 0.2


def sync(
    context: Context,
    *,
    dry_run: bool = False,
    progress: Progress | None = None,
    stop: threading.Event | None = None,
) -> SyncReport:
    """Tend the kept files, sync the garden (made if need be), and read older documents again.

    A file that fails does not stop the others.
    """
    run = Pass(context, check_flag(dry_run, "dry_run"), progress, stop or threading.Event())
    prepare_garden(context, create=not dry_run)
    run.tend_kept_files()
    report = run.sync(may_empty_garden=context.caller.is_owner)
    return report if dry_run else replace(report, reread=rereading.reread(context, run.stop))


def observe(context: Context, directory: PathLike | None = None) -> list[Entry]:
    """Index the garden, or one of its folders, absorb nothing, and return the files' entries."""
    context.require_observed()
    top = _observed_folder(context, directory)
    run = Pass(context)
    said = {change.name: change.notices for change in run.observe(top).changes}
    entries = (observed.get(context.store, name) for name in run.observed_names)
    return [entry.noting(*said.get(entry.name, ())) for entry in entries if entry]


def observe_report(
    context: Context, directory: PathLike | None = None, progress: Progress | None = None
) -> SyncReport:
    """`observe`, reporting what changed instead of loading every entry."""
    return Pass(context, progress=progress).observe(_observed_folder(context, directory))


@dataclass
class Pass:
    """One pass over the garden, which gathers its changes for a report."""

    context: Context
    dry_run: bool = False
    progress: Progress | None = None
    stop: threading.Event = field(default_factory=threading.Event)
    """Ends the pass before its next file."""

    def __post_init__(self) -> None:
        self.observed_names: list[str] = []
        self._mode = self.context.config().mode
        self._policy = garden.sync_policy(self.context)
        self._changes: list[Change] = []
        self._unchanged = self._unsettled = 0

    def sync(self, *, may_empty_garden: bool) -> SyncReport:
        home = self.context.places.home
        with self._alone():
            if self.stop.is_set():
                return self._report()
            mailbox = self._list(home / garden.MAILBOX)
            if self._mode == "observe_only":
                for path in mailbox.files:
                    self._record("skipped", path, "The mode observe_only absorbs nothing.")
            else:
                self._absorb(mailbox, home / garden.MAILBOX)
            rest = self._list(home)
            if self._mode == "always_absorb" and may_empty_garden:
                self._absorb(rest, home)
            if not self.stop.is_set():
                self._observe(rest, home)
        return self._report()

    def tend_kept_files(self) -> None:
        from gardener_mcp.files.kept.tending import Tending

        self._changes += Tending(self.context, self.dry_run, stop=self.stop).run()

    def observe(self, top: Path) -> SyncReport:
        with self._alone():
            self._observe(self._list(top), top)
        return self._report()

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        """Hold the garden's lock. Wait for another process's pass, however long, until `stop`."""
        lock = self.context.store.lock("garden")
        while not self.dry_run and not self.stop.is_set():
            if lock.acquire(_LOCK_SECONDS):
                break
        try:
            yield
        finally:
            lock.release()

    def _list(self, top: Path) -> garden.Listing:
        listing = garden.list_files(self.context, self._policy, top)
        # Its entry has its text already, and to absorb it would only bring it back.
        for path in standing.in_garden(self.context):
            listing.files.pop(path, None)
        for path, reason in (listing.skipped | listing.unreadable).items():
            self._record("skipped", path, reason)
        return listing

    def _absorb(self, listing: garden.Listing, top: Path) -> None:
        """Absorb the listed files, once they have been quiet, and take those out of `listing`."""
        if listing.files and not self.dry_run:
            youngest = max(status.st_mtime for status in listing.files.values())
            self.stop.wait(min(QUIET_SECONDS, youngest + QUIET_SECONDS - time.time()))
        forgotten = tombstones.load(self.context.store)
        paths = list(listing.files)
        for done, path in enumerate(paths):
            if self.stop.is_set():
                return
            self._show("Absorbing", done, len(paths))
            if tombstones.of_name(observing.note_name(self.context, path)) in forgotten:
                continue  # Observing reports it.
            try:
                self._absorb_file(path, listing, path.relative_to(top).as_posix())
            except MissingFileError:
                del listing.files[path]
            except StillWrittenError:
                self._unsettled += 1
                self._record("skipped", path, "It is still being written.")
            except GardenerError as error:
                self._record("failed", path, str(error))
            else:
                del listing.files[path]
                if top.name == garden.MAILBOX and not self.dry_run:
                    _remove_empty_folders(path, top)

    def _absorb_file(self, path: Path, listing: garden.Listing, label: str) -> None:
        with reading_errors(path):
            if signature(path.stat()) != signature(listing.files[path]):
                raise StillWrittenError(path)
        require_closed(path)
        if self.dry_run:
            self._record("absorbed", path)
            return
        # The garden belongs to no repository, wherever this process happens to run.
        entry = absorb.store_file(self.context, path, self._policy, label, project=projects.GLOBAL)
        absorb.remove_stored(self.context, path, entry)
        self._record("absorbed", path, *entry.notices, name=entry.name)

    def _observe(self, listing: garden.Listing, top: Path) -> None:
        self.observed_names = list(observing.note_names(self.context, listing.files))
        for change in observing.update_index(
            self.context,
            listing,
            top,
            dry_run=self.dry_run,
            should_stop=self.stop.is_set,
            progress=self._show,
        ):
            if change:
                self._changes.append(change)
            else:
                self._unchanged += 1

    def _record(self, action: Action, path: Path, *notices: str, name: str | None = None) -> None:
        label = names.readable(garden.relative(self.context, path))
        self._changes.append(Change(action, label, name, tuple(map(names.readable, notices))))

    def _show(self, label: str, done: int, total: int) -> None:
        if self.progress:
            self.progress(label, done, total)

    def _report(self) -> SyncReport:
        counts: dict[str, int] = Counter(change.action for change in self._changes)
        return SyncReport(
            mode=self._mode,
            garden=shown_path(self.context.places.home),
            dry_run=self.dry_run,
            unchanged=self._unchanged,
            unsettled=self._unsettled,
            complete=not self.stop.is_set(),
            changes=tuple(self._changes),
            **counts,
        )


def _observed_folder(context: Context, directory: PathLike | None) -> Path:
    """The folder to observe. Raises unless it is the garden or a visible folder in it."""
    home = context.places.home
    top = home if directory is None else absolute(directory)
    if not is_inside(top, home) and is_inside(top.resolve(), home.resolve()):
        top = home / top.resolve().relative_to(home.resolve())
    if not is_inside(top, home) or _is_hidden(top.relative_to(home)):
        raise InvalidInputError(
            f"{shown_path(top)} is not a visible folder of the garden, {shown_path(home)}. Move "
            "its files there, or index its notes with `gardener-mcp observe-source add`."
        )
    prepare_garden(context)
    if not top.is_dir():
        raise NotFoundError(f"There is no folder {shown_path(top)}. Check the path.")
    return top


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def prepare_garden(context: Context, *, create: bool = True) -> None:
    """Make the garden's folders, but raise if a garden that was indexed is not there.

    A drive that is not mounted must not look as if every file had been deleted.
    """
    home = context.places.home
    if not os.path.isdir(home) and observed.count(context.store, GARDEN_SOURCE):
        raise SourceError(
            f"The garden {shown_path(home)} is not there, so its index was left as it is. Bring "
            "it back or set GARDENER_HOME; to start afresh, make an empty folder in its place."
        )
    if create:
        garden.create(context)


def _remove_empty_folders(path: Path, top: Path) -> None:
    with contextlib.suppress(OSError):
        for folder in path.relative_to(top).parents[:-1]:
            (top / folder).rmdir()
