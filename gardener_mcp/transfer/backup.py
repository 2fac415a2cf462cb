"""Backup: a second data folder, copied while others go on writing."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from gardener_mcp.context import Context
from gardener_mcp.describe import count
from gardener_mcp.errors import ConfigError, InvalidInputError, NotFoundError, StoreError
from gardener_mcp.paths import PathLike, absolute, shorten
from gardener_mcp.policy.never_index import is_within
from gardener_mcp.store import blobs, copies, erasure, observed, written
from gardener_mcp.store.folder import Store
from gardener_mcp.transfer.folders import filling, require_outside_stores, write_new
from gardener_mcp.transfer.records import Progress

_WAIT_SECONDS = 600


@dataclass
class BackupReport:
    path: str
    problems: list[str]
    entries: int = 0
    observed: int = 0
    files: int = 0
    bytes: int = 0

    def lines(self) -> list[str]:
        return [
            f"Backed up to {self.path}: {count(self.entries, 'entry', 'entries')}, "
            f"{self.observed:,} observed, {count(self.files, 'file')}, {self.bytes / 1e6:,.1f} MB.",
            "It is a data folder of its own (--data-dir), without approvals or tokens.",
            *self.problems,
        ]


def backup(context: Context, path: PathLike, progress: Progress | None = None) -> BackupReport:
    """A damaged index or file is reported and does not keep the notes from being saved."""
    context.require_owner("backup DIR")
    store, path = context.store, absolute(path)
    require_outside_stores(context, path)
    if is_within(str(path), [str(context.places.home)]):
        raise InvalidInputError(
            f"{shorten(path)} is in the garden, where sync would index or absorb it. "
            "Choose a place outside."
        )
    if not store.user.path.exists():
        raise NotFoundError(f"There is no store in {shorten(store.data_dir)}. Check --data-dir.")
    report = BackupReport(shorten(path), [])
    with store.lock(erasure.LOCK).holding(_WAIT_SECONDS), filling(path) as draft:
        _copy_store(store, draft, report, progress or (lambda *_: None))
        _keep_exclusions(context, draft, report)
        report.bytes = sum(file.stat().st_size for file in draft.rglob("*") if file.is_file())
    return report


def _copy_store(store: Store, draft: Path, report: BackupReport, progress: Progress) -> None:
    with contextlib.ExitStack() as snapshots:
        # The first query fixes a snapshot, so both files are taken at the same moment.
        user, index = snapshots.enter_context(store.user.read()), None
        try:
            connection = snapshots.enter_context(store.observed.read())
            report.observed, index = observed.count(store), connection
        except StoreError as error:
            report.problems.append(f"The observed entries are not in this backup: {error}")
        report.entries = sum(written.count_by_type(store.user).values())
        stored = [blobs.find(store, sha256) for sha256 in blobs.referenced(store)]
        steps = 2 + len(stored)
        progress("backup", 0, steps)
        copies.copy_to(user, draft / store.user.path.name)
        progress("backup", 1, steps)
        if index:
            copies.copy_to(index, draft / store.observed.path.name)
    for copy in sorted(draft.glob("*.db")):
        if not copies.is_sound(copy):
            report.problems.append(
                f"{copy.name} is damaged, and so is its copy. Keep your older backups, and run "
                "`gardener-mcp doctor`."
            )
    copies.strip_authority(draft / store.user.path.name)
    for done, blob in enumerate(filter(None, stored), 2):
        progress("backup", done, steps)
        try:
            if blob.external:
                target = draft / blobs.external_path(store, blob.sha256).relative_to(store.data_dir)
                write_new(target, blobs.read(store, blob.sha256))
            report.files += 1
        except blobs.DamagedBlobError as error:
            report.problems.append(str(error))


def _keep_exclusions(context: Context, draft: Path, report: BackupReport) -> None:
    """The one setting that a copy needs: without it, it would index what the owner ruled out."""
    import tomlkit

    try:
        excluded = [shorten(folder) for folder in context.config().exclude_projects]
    except ConfigError as error:
        report.problems.append(f"exclude_projects is not in this backup: {error}")
        return
    if excluded:
        write_new(draft / "config.toml", [tomlkit.dumps({"exclude_projects": excluded}).encode()])
