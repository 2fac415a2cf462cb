"""The mark of a backup, which keeps it as it was taken for as long as it is not restored."""

import json
from pathlib import Path

from gardener_mcp.base.paths import default_data_dir, shorten

MARK = "backup.json"


def mark_of(original: Path) -> bytes:
    """The content of the mark for a backup of this data folder."""
    about = "While this file is here, sources and the garden are not read into this folder unasked."
    return json.dumps({"about": about, "backup_of": str(original)}, indent=2).encode()


def is_snapshot(data_dir: Path) -> bool:
    """Whether this is a backup. One in its original's place, or the usual one, was restored."""
    try:
        original = json.loads((data_dir / MARK).read_bytes())["backup_of"]
    except (OSError, ValueError, TypeError, KeyError):
        return False
    return str(data_dir) != original and data_dir != default_data_dir()


def notice(data_dir: Path) -> tuple[str, str]:
    """What a backup has to say of its sources, and the way out."""
    return (
        "This is a backup, so it shows its sources as they were then.",
        f"To make it a live store, delete {shorten(data_dir / MARK)}.",
    )
