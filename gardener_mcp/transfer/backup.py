"""Backup: a second data folder, copied while others go on writing."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from gardener_mcp.base.paths import PathLike, absolute, shorten
from gardener_mcp.base.progress import Progress
from gardener_mcp.context import Context
from gardener_mcp.describe import count
from gardener_mcp.errors import StoreError
from gardener_mcp.exclusions.ledger import FILE_NAME as LEDGER
from gardener_mcp.store.assembly import make_store
from gardener_mcp.store.db import copies, snapshot
from gardener_mcp.store.db.failures import DamagedError
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import blobs, kept_files, observed, sharing, written
from gardener_mcp.store.upkeep import erasure
from gardener_mcp.transfer.folders import filling, require_place_for_copy, require_store, write_new

_WAIT_SECONDS = 600


@dataclass
class BackupReport:
    path: str
    problems: list[str]
    entries: int = 0
    observed: int = 0
    files: int = 0
    bytes: int = 0
    notices: tuple[str, ...] = ()

    def lines(self) -> list[str]:
        return [
            f"Backed up to {self.path}: {count(self.entries, 'entry', 'entries')}, "
            f"{self.observed:,} observed, {count(self.files, 'file')}, {self.bytes / 1e6:,.1f} MB.",
            "It is a data folder of its own (--data-dir), without approvals or tokens.",
            *self.problems,
        ]


def backup(context: Context, path: PathLike, progress: Progress | None = None) -> BackupReport:
    """Copy the store to a new folder. A damaged part is reported, and the rest is saved."""
    context.require_owner("backup DIR")
    store, path = context.store, absolute(path)
    require_place_for_copy(context, path)
    require_store(store)
    report = BackupReport(shorten(path), [])
    with store.lock(erasure.LOCK).holding(_WAIT_SECONDS), filling(path) as draft:
        _copy_store(context, draft, report, progress or (lambda *_: None))
        _keep_exclusions(context, draft, report)
        write_new(draft / snapshot.MARK, [snapshot.mark_of(store.data_dir)])
        report.bytes = sum(file.stat().st_size for file in draft.rglob("*") if file.is_file())
    if sharing.peers(store):
        report.notices = (
            "The devices' key is not in it. After a restore, run `gardener-mcp devices join` with "
            "the key, and it takes part as a new device.",
        )
    if not all(kept.in_output for kept in kept_files.listing(store.user)):
        report.notices += (
            "After a restore, run `gardener-mcp materialize --keep` again for the files that you "
            "keep outside .output/.",
        )
    return report


def _copy_store(context: Context, draft: Path, report: BackupReport, progress: Progress) -> None:
    store = context.store
    with contextlib.ExitStack() as snapshots:
        # The first query fixes a snapshot, so both files are taken at the same moment.
        user, index = snapshots.enter_context(store.user.read()), None
        try:
            connection = snapshots.enter_context(store.observed.read())
            excluded = context.exclusions.hidden()
            # Deleted notes linger in the file, and nothing tells any more whose they were.
            has_traces = context.exclusions.current().folders and erasure.has_traces(store)
            report.observed, index = observed.count(store), connection
        except StoreError as error:
            report.problems.append(f"The observed entries are not in this backup: {error}")
        report.entries = sum(written.count_by_type(store.user).values())
        stored = blobs.expected(store)
        steps = 2 + len(stored)
        progress("backup", 0, steps)
        copies.copy_to(user, draft / store.user.path.name)
        progress("backup", 1, steps)
        if index:
            copies.copy_to(index, draft / store.observed.path.name)
    if index and (excluded or has_traces):
        _erase_from_copy(draft, excluded, report)
    for copy in sorted(draft.glob("*.db")):
        if not copies.is_sound(copy):
            report.problems.append(
                f"{copy.name} is damaged, and so is its copy. Keep your older backups, and run "
                "`gardener-mcp doctor`."
            )
    copies.strip_authority(draft / store.user.path.name)
    for done, sha256 in enumerate(stored, 2):
        progress("backup", done, steps)
        try:
            _copy_blob(store, sha256, draft)
            report.files += 1
        except blobs.DamagedBlobError as error:
            report.problems.append(f"{', '.join(blobs.holders(store, sha256))}: {error}")


def _erase_from_copy(draft: Path, excluded: set[str], report: BackupReport) -> None:
    """Leave no word of the excluded rows in the copy. If that fails, the copy goes."""
    copy = make_store(draft)
    try:
        with contextlib.closing(copy):
            erasure.erase_from_copy(copy, excluded)
    except StoreError as error:
        copies.remove(copy.observed.path)
        report.observed = 0
        report.problems.append(f"The observed entries are not in this backup: {error}")


def _copy_blob(store: Store, sha256: str, draft: Path) -> None:
    blob, chunks = blobs.find(store, sha256), blobs.read(store, sha256)
    if blob and blob.external:
        write_new(draft / blobs.external_path(store, sha256).relative_to(store.data_dir), chunks)
        return
    # These came with user.db, but none of SQLite's checks looks into them.
    with contextlib.suppress(DamagedError):  # The file as a whole is reported.
        sum(map(len, chunks))


def _keep_exclusions(context: Context, draft: Path, report: BackupReport) -> None:
    """Copy what the backup needs so as not to index what the owner ruled out."""
    import tomlkit

    with contextlib.suppress(FileNotFoundError):
        write_new(draft / LEDGER, [(context.store.data_dir / LEDGER).read_bytes()])
    try:
        exclusions = context.exclusions.current()
    except StoreError as error:
        report.problems.append(f"exclude_projects is not in this backup: {error}")
        return
    settings: dict[str, object] = {}
    if exclusions.folders:
        settings["exclude_projects"] = list(map(shorten, exclusions.folders))
    if exclusions.actions:
        settings["conversations"] = {"actions": False}
    if settings:
        write_new(draft / "config.toml", [tomlkit.dumps(settings).encode()])
