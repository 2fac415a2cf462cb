"""Scan an agent's SQLite database."""

import os
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from gardener_mcp.sources.foreign_db import open_read_only
from gardener_mcp.sources.transcripts.containers.database import AgentDatabase
from gardener_mcp.sources.transcripts.events import Event
from gardener_mcp.sources.transcripts.reader import Reader, UnknownDatabaseError
from gardener_mcp.sources.transcripts.scan import Scan
from gardener_mcp.sources.transcripts.strays import Strays


class DatabaseScan(Scan):
    """A pass over a database. Its position is the reader's state."""

    def __init__(
        self,
        path: str,
        format_class: type[Reader],
        options: Mapping[str, Any],
        position: Mapping[str, Any] | None,
    ) -> None:
        super().__init__()
        self._path = path
        status = os.stat(path)
        self._size, self._inode = status.st_size, status.st_ino
        self.restarted = position is not None and position.get("inode") != self._inode
        resumed = position if position and not self.restarted else {}
        self.strays = Strays(resumed.get("strays", {}))
        self._reader = format_class(Path(path), options, resumed.get("state", {}), self.headings)

    def __iter__(self) -> Iterator[Event]:
        return self._resources.enter_context(closing(self._events()))

    def position(self) -> dict[str, Any]:
        return {
            "inode": self._inode,
            "state": self._reader.state.copy(),
            **self.strays.for_position(),
        }

    def _events(self) -> Generator[Event, None, None]:
        with open_read_only(self._path) as connection:
            try:
                for event in self._reader.database_events(AgentDatabase(connection, self)):
                    self.strays.event_came(event.role)
                    yield event
            except UnknownDatabaseError:
                if "preset" not in self._reader.options:
                    raise
                # A preset cannot have the wrong format, so its client has changed.
                self.strays = Strays({})
                self.strays.add_whole_file()
        self.bytes_read = self._size
