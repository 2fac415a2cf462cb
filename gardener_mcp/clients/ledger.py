"""What setup did, kept in the data folder with its backups, so that it can be taken back."""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from gardener_mcp.base.atomic import write_atomically
from gardener_mcp.store.db.locks import Lock


@dataclass
class FileRecord:
    client: str
    backup: str | None
    """The name of the copy from before setup; None if setup created the file."""
    written: str | None
    """The digest of what setup left, as long as that differs from the copy by our edits alone."""


@dataclass
class Ledger:
    folder: Path
    files: dict[str, FileRecord] = field(default_factory=dict)
    created_folders: list[str] = field(default_factory=list)
    added_sources: list[str] = field(default_factory=list)
    withdrawn_sources: list[str] = field(default_factory=list)
    """Removed by an undo. Any other removed source is the owner's choice, and stays removed."""
    imported: bool = False

    @classmethod
    def load(cls, data_dir: Path) -> Self:
        """Read the ledger, or give an empty one. An undo then works, but not byte for byte."""
        folder = data_dir / "setup"
        try:
            saved = json.loads((folder / "ledger.json").read_bytes())
            files = {path: FileRecord(**record) for path, record in saved["files"].items()}
            return cls(folder, **saved | {"files": files})
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            return cls(folder)

    @classmethod
    @contextlib.contextmanager
    def locked(cls, data_dir: Path) -> Iterator[Self]:
        """Load the ledger afresh, and keep any other setup waiting until the block ends."""
        with Lock(data_dir, "setup").holding():
            yield cls.load(data_dir)

    def save(self) -> None:
        saved = {key: value for key, value in asdict(self).items() if key != "folder"}
        write_atomically(self.folder / "ledger.json", json.dumps(saved, indent=2).encode())

    def back_up(self, client: str, path: Path, data: bytes) -> str:
        """Keep a copy of a settings file, and return the copy's name."""
        name = f"{client}-{digest(data)[:12]}-{path.name.lstrip('.')}"
        write_atomically(self.folder / name, data)
        return name

    def original(self, record: FileRecord) -> bytes | None:
        """The file from before setup; None if there was none. Raises if the copy was deleted."""
        return (self.folder / record.backup).read_bytes() if record.backup else None


def digest(data: bytes | None) -> str:
    return hashlib.sha256(data or b"").hexdigest()
