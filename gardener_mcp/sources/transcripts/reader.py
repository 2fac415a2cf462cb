"""The interface that each format implements."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from gardener_mcp.errors import SourceError
from gardener_mcp.sources.transcripts.actions import Actions
from gardener_mcp.sources.transcripts.containers.database import AgentDatabase
from gardener_mcp.sources.transcripts.events import Event, Heading
from gardener_mcp.sources.transcripts.values import Record, as_records, parse


class UnknownDatabaseError(SourceError):
    """A database lacks the tables of its format."""


class Reader(ABC):
    """Finds the events in the records of one file. A record may hold any JSON at any key."""

    author: ClassVar[str]
    zip_members: ClassVar[tuple[str, ...]] = ("*.jsonl",)
    lasting_state: ClassVar[tuple[str, ...]] = ()  # Keys of `state` that outlive a rewrite.

    def __init__(
        self,
        path: Path,
        options: Mapping[str, Any],
        state: Mapping[str, Any],
        headings: defaultdict[str, Heading],
    ) -> None:
        self.path = path  # For a zip member, a path below the archive's.
        self.options = options
        self.include_sidechain = bool(options.get("include_sidechain"))
        # Saved with the position: small, JSON, and its values are replaced, never mutated.
        # Text from the conversation may lie only under the keys in `models.STATE_WITH_TEXT`.
        self.state = dict(state)
        self.actions = Actions(self.state)
        # By session. One is dropped if its conversation has no event yet, so state it again.
        self.headings = headings
        self.file_label = printable(Path(path.name.removesuffix(".zst")).stem)

    @abstractmethod
    def events(self, record: Record, line: int | None) -> Iterable[Event]:
        """The events that one record holds. `line` is where it starts in the file."""

    def knows(self, record: Record) -> bool:
        """Whether a record that gave no event is meant to give none. See `strays`."""
        return True

    def records_in(self, raw: bytes) -> Sequence[Any] | None:
        """What `events` is to be given of a line. None if it holds no JSON object.

        A format may give nothing for a line that surely holds no event and no state, unparsed.
        """
        value = parse(raw)
        return [value] if isinstance(value, dict) else as_records(value) or None

    def text_records(self, lines: Iterable[str]) -> Iterator[tuple[Record, int]] | None:
        """The records, with their line numbers, if this file is plain text and not JSON."""
        return None

    def database_events(self, database: AgentDatabase) -> Iterable[Event]:
        """Read a SQLite file. `state` must move past an event only after it has been yielded."""
        raise self.foreign_database()

    def foreign_database(self) -> SourceError:
        """The error for a database without the tables that this format has."""
        return UnknownDatabaseError(
            f"{self.path} is a database that this format does not know. "
            "Change the source's format, or add the file as a sqlite_table source."
        )


def printable(name: str) -> str:
    """A file name as text that can be stored, even if its bytes were not UTF-8."""
    return name.encode("utf-8", "replace").decode()
