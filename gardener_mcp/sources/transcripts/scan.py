"""What the indexer sees of a transcript: a resumable pass over its events."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, Self

from gardener_mcp.sources.transcripts.events import Event, Heading
from gardener_mcp.sources.transcripts.strays import Strays


class Scan(ABC):
    """One pass over a file. Failing to read it raises `SourceError` or `OSError`."""

    def __init__(self) -> None:
        self.restarted = False  # The file does not continue the position that was given.
        self.bytes_read = 0
        self.skipped = 0  # Bad or oversized lines, rows and members.
        self.strays = Strays({})
        self.headings: defaultdict[str, Heading] = defaultdict(Heading)
        """By session. The reader fills them in, and the indexer takes them out."""
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @abstractmethod
    def __iter__(self) -> Iterator[Event]: ...

    @abstractmethod
    def position(self) -> dict[str, Any]:
        """Where to resume, as JSON. Before the end, resuming repeats the latest event."""
