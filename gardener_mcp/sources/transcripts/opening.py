"""Choose how a file is read, and say which other files bear on it."""

import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from gardener_mcp.errors import SourceError
from gardener_mcp.sources.transcripts.known_formats import reader_class

if TYPE_CHECKING:  # Events load msgspec, which a pass that finds nothing new does not need.
    from gardener_mcp.sources.transcripts.scan import Scan

DATABASE_SUFFIXES = (".db", ".vscdb", ".sqlite", ".sqlite3")
OTHER_SUFFIXES = (".jsonl", ".json", ".ndjson", ".zst", ".zip", ".txt")
SQLITE_MAGIC = b"SQLite format 3\0"


def open_scan(path: str, options: Mapping[str, Any], position: Mapping[str, Any] | None) -> "Scan":
    """Start reading a file, from `position` if the file still continues it."""
    format_class = reader_class(options.get("format") or "claude_code")
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise SourceError(f"{path} is not a regular file. Leave it out of the source's path.")
    if _is_database(path):
        from gardener_mcp.sources.transcripts.database_scan import DatabaseScan

        return DatabaseScan(path, format_class, options, position)
    from gardener_mcp.sources.transcripts.file_scan import FileScan

    return FileScan(path, format_class, options, position)


def rewound(position: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """A position at a file's start that still knows which conversation the file holds."""
    return {"state": position["state"]} if position and "file" in position else None


def companions(path: str) -> tuple[str, ...]:
    """Other files whose change means that this one changed."""
    return (f"{path}-wal",) if _is_database(path) else ()


def main_file(path: str) -> str:
    """The file whose companion this is, or else itself."""
    stem = path.removesuffix("-wal")
    return stem if stem != path and _is_database(stem) else path


def is_superseded(path: str) -> bool:
    """Whether a newer twin of this file is to be read instead."""
    stem, suffix = os.path.splitext(path)
    if suffix.lower() == ".txt":
        return os.path.isfile(f"{stem}.jsonl")
    return suffix.lower() == ".zst" and os.path.isfile(stem)


def _is_database(path: str) -> bool:
    name = path.lower()
    if name.endswith(DATABASE_SUFFIXES):
        return True
    if name.endswith(OTHER_SUFFIXES) or not os.path.isfile(path):
        return False
    with suppress(OSError), open(path, "rb") as file:
        return file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC
    return False
