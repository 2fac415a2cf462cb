"""Finding our files among the carrier's, and putting one there."""

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gardener_mcp.base.atomic import create_private, patiently, replace_file
from gardener_mcp.base.deadline import within
from gardener_mcp.base.paths import shorten
from gardener_mcp.errors import SourceError

if TYPE_CHECKING:
    from gardener_mcp.devices.folder.envelope import Header

SUFFIX = ".gardener"
# A carrier may add to any name, as in "NAME (conflicted copy)".
_DEVICE_FOLDER = re.compile(r"[0-9a-f]{16}")
_UNDER_WAY = re.compile(
    r"^[.~]|\.(tmp|temp|part|partial|download|crdownload|!sync|bts|cloud|icloud)$", re.IGNORECASE
)
_PLACEHOLDER = re.compile(rf"-([0-9a-f]{{32}}){re.escape(SUFFIX)}\.i?cloud$")
_NAME = re.compile(r"\d+-\d+-([0-9a-f]{32})")
_PATIENCE_SECONDS = 5
_DRAFT = ".draft.tmp"
NOTHING_LOST = "Nothing is lost, and nothing was written there."


class Listing(NamedTuple):
    signatures: dict[str, str]
    """For each file's path inside the folder, a text that changes with the file."""
    in_the_cloud: set[str]
    """The ids of files that a cloud drive has taken off this disk to save room."""


def list_files(folder: Path) -> Listing:
    """Our files, none of which is opened. Raises OSError, also if the folder is not there."""
    listing = Listing({}, set())
    for path, entry in _entries(folder):
        if placeholder := _PLACEHOLDER.search(entry.name):
            listing.in_the_cloud.add(placeholder[1])
        elif SUFFIX in entry.name and not _UNDER_WAY.search(entry.name) and entry.is_file():
            # The carrier may remove it meanwhile. A name that is not text cannot be ours.
            with contextlib.suppress(FileNotFoundError, UnicodeError):
                listing.signatures[path.encode().decode()] = signature(folder / path)
    return listing


def list_or_refuse(folder: Path) -> Listing:
    """The folder's files. Raises SourceError if it has none: its drive may be away."""
    try:
        found = list_files(folder)
    except OSError as error:
        raise SourceError(
            f"The shared folder {shorten(folder)} cannot be read ({error.strerror}). "
            f"{NOTHING_LOST} Connect its drive; or, if it has moved, run "
            "`gardener-mcp devices join FOLDER` with its new place."
        ) from error
    if not (found.signatures or found.in_the_cloud):
        raise SourceError(
            f"The shared folder {shorten(folder)} is empty. {NOTHING_LOST} Connect its drive; "
            "or, if its files are gone for good, fill it again with "
            f"`gardener-mcp devices init {shorten(folder)}`."
        )
    return found


def list_in_time(folder: Path, seconds: float = _PATIENCE_SECONDS) -> Listing:
    """As `list_or_refuse`, but it also refuses a folder that hangs."""
    try:
        return within(seconds, lambda: list_or_refuse(folder), subject=folder)
    except TimeoutError:
        raise SourceError(
            f"The shared folder {shorten(folder)} does not answer. Nothing is lost. Check its "
            "drive, or the connection to it."
        ) from None


def is_one_devices(folder: Path) -> bool:
    """Whether it is a device's own subfolder of a shared folder."""
    return bool(_DEVICE_FOLDER.fullmatch(folder.name)) and any(folder.glob(f"*{SUFFIX}"))


def shared_folder_in(folder: Path) -> Path | None:
    """A shared folder that lies directly in this one."""
    return next((own.parent for own in folder.glob("*/*/") if is_one_devices(own)), None)


def _entries(folder: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    for entry in list(os.scandir(folder)):
        if _DEVICE_FOLDER.match(entry.name) and entry.is_dir():
            with contextlib.suppress(FileNotFoundError):
                inside = list(os.scandir(entry))
                yield from ((f"{entry.name}/{item.name}", item) for item in inside)
        else:
            yield entry.name, entry


def signature(path: Path) -> str:
    """Carriers keep a file's time of change, and network drives do not keep its inode."""
    status = os.stat(path)
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def path_for(header: "Header") -> str:
    return f"{header.device}/{header.first}-{header.last}-{header.id}{SUFFIX}"


def id_in(path: str) -> str | None:
    """The id that a file's name claims. It serves only where the header cannot be trusted."""
    match = _NAME.search(path)
    return match[1] if match else None


def try_writing(folder: Path) -> None:
    """Raise OSError if no file can be made there."""
    trial = folder / f".{os.urandom(4).hex()}.tmp"
    create_private(trial).close()
    patiently(trial.unlink)


def put_file(folder: Path, header: "Header", sealed: bytes) -> str:
    """Write a file so that it is whole and on the disk once it has its name. Returns its path."""
    own = folder / header.device
    own.mkdir(exist_ok=True)  # Never the folder itself, whose drive may be away.
    _keep_git_from_converting(own)
    draft = own / _DRAFT
    draft.unlink(missing_ok=True)  # Carriers bring links too, which could lead to any file.
    try:
        with draft.open("xb") as file:
            file.write(sealed)
            file.flush()
            os.fsync(file.fileno())
        replace_file(draft, folder / path_for(header))
    finally:
        draft.unlink(missing_ok=True)
    _sync_names(own)
    return path_for(header)


def remove_draft(folder: Path, device: str) -> None:
    """Remove what a killed round was writing."""
    (folder / device / _DRAFT).unlink(missing_ok=True)


def _keep_git_from_converting(own: Path) -> None:
    """A repository's `* text` would otherwise have git convert line endings even in our files."""
    attributes = own / ".gitattributes"
    if any((above / ".git").exists() for above in own.parents) and not os.path.lexists(attributes):
        attributes.write_bytes(b"* binary\n")


def _sync_names(folder: Path) -> None:
    if sys.platform == "win32":
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # Many network drives cannot.
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
