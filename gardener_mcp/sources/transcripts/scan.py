"""What the indexer sees of a transcript: a resumable pass over its turns."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple, Self


class Turn(NamedTuple):
    """One thing said. A later turn with the same key replaces it."""

    key: str  # The same in a fork and in a moved, compressed or rewritten file.
    role: str
    text: str
    session: str
    time: str | None
    cwd: str | None
    line: int | None
    place: dict[str, str] | None = None  # Table and row, or zip member.
    provisional: bool = False  # A cut copy, which must not replace a fuller one.


class Scan(ABC):
    """One pass over a file. Failing to read it raises `SourceError` or `OSError`."""

    def __init__(self) -> None:
        self.restarted = False  # The file does not continue the position that was given.
        self.bytes_read = 0
        self.skipped = 0  # Bad or oversized lines, rows and members.
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @abstractmethod
    def __iter__(self) -> Iterator[Turn]: ...

    @abstractmethod
    def position(self) -> dict[str, Any]:
        """Where to resume, as JSON. Before the end, resuming repeats the latest turn."""
