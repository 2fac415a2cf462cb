"""Recognising a folder that a sync program carries, by its marker or by its usual place."""

import os
import re
from pathlib import Path

_MARKERS = {
    ".stfolder": "Syncthing",
    ".dropbox.cache": "Dropbox",
    ".tmp.drivedownload": "Google Drive",
    ".shortcut-targets-by-id": "Google Drive",
    ".nextcloudsync.log": "Nextcloud",
    ".owncloudsync.log": "Nextcloud",
    ".sync_*.db": "Nextcloud",
    "._sync_*.db": "Nextcloud",
}
# Paths from the home folder. A name may end in the account, as in "OneDrive - Firm".
_USUAL_PLACES = {
    r"(Library/CloudStorage/)?Dropbox( \(.*\)|-.*)?": "Dropbox",
    r"OneDrive( - .*)?|Library/CloudStorage/OneDrive.*": "OneDrive",
    r"iCloud ?Drive|Library/Mobile Documents": "iCloud",
    r"Google ?Drive|My Drive|Library/CloudStorage/GoogleDrive.*": "Google Drive",
    r"Nextcloud\d*|Library/CloudStorage/Nextcloud.*": "Nextcloud",
}
_ONEDRIVE_VARIABLES = ("OneDrive", "OneDriveConsumer", "OneDriveCommercial")
_ICLOUD_DRIVE = "Library/Mobile Documents/com~apple~CloudDocs"


def synced_folder_around(path: Path) -> tuple[Path, str] | None:
    """The nearest synced folder that holds this path, and the program that carries it."""
    real = _real(path)
    for folder in (real, *real.parents):
        if program := _by_marker(folder) or _by_place(folder):
            return folder, program
    return None


def _by_marker(folder: Path) -> str | None:
    # The folder ~/.dropbox has the program's settings. Only a file of that name is a marker.
    if os.path.isfile(folder / ".dropbox"):
        return "Dropbox"
    return next((name for marker, name in _MARKERS.items() if any(folder.glob(marker))), None)


def _by_place(folder: Path) -> str | None:
    if folder in map(_real, filter(None, map(os.environ.get, _ONEDRIVE_VARIABLES))):
        return "OneDrive"
    home = _real(Path.home())
    if not folder.is_relative_to(home):
        return None
    place = folder.relative_to(home).as_posix()
    if place in ("Desktop", "Documents") and os.path.lexists(home / _ICLOUD_DRIVE / place):
        return "iCloud"
    return next((name for usual, name in _USUAL_PLACES.items() if re.fullmatch(usual, place)), None)


def _real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))
