"""Scan a transcript file: JSON lines, a JSON document, plain text, or a zip of these."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import IO, Any

from msgspec.structs import replace

from gardener_mcp.errors import SourceError
from gardener_mcp.sources.transcripts.containers.content import Content, DamagedError
from gardener_mcp.sources.transcripts.containers.fingerprint import Fingerprint
from gardener_mcp.sources.transcripts.containers.json_document import DOCUMENT_START, split_document
from gardener_mcp.sources.transcripts.containers.lines import Lines
from gardener_mcp.sources.transcripts.events import Event
from gardener_mcp.sources.transcripts.reader import Reader
from gardener_mcp.sources.transcripts.scan import Scan
from gardener_mcp.sources.transcripts.strays import Strays
from gardener_mcp.sources.transcripts.values import (
    MAX_RECORD_BYTES,
    line_text,
    parse,
)

ZIP_MAGIC = b"PK\x03\x04"
LINE_SUFFIXES = (".jsonl", ".ndjson", ".jsonl.zst")
# A line's records, its number and its bytes. The position moves from one batch to the next.
Batch = tuple[Sequence[Any], int, bytes]


class FileScan(Scan):
    """A pass over a file. Its position names a zip member, a line or batch, and an event."""

    def __init__(
        self,
        path: str,
        format_class: type[Reader],
        options: Mapping[str, Any],
        position: Mapping[str, Any] | None,
    ) -> None:
        super().__init__()
        self._path = Path(path)
        self._format_class = format_class
        self._options = options
        self._member = 0
        self._appendable = False
        self._rewind({})
        with self._resources as resources:
            self._file = resources.enter_context(self._path.open("rb", buffering=0))
            # Taken before reading, so that a rewrite during this scan shows at the next.
            self._fingerprint = Fingerprint.of(self._file)
            if position:
                self._resume(position)
            self._resources = resources.pop_all()

    def __iter__(self) -> Iterator[Event]:
        return self._resources.enter_context(closing(self._events()))

    def position(self) -> dict[str, Any]:
        return {
            "file": list(self._fingerprint),
            "appendable": self._appendable,
            "member": self._member,
            "lines": self._lines.cursor(),
            "batches": self._batches_done,
            "events": self._events_done,
            "state": self._state | self._lasting(self._live_state),
            **self.strays.for_position(),
        }

    def _rewind(self, state: dict[str, Any]) -> None:
        """Go to the start of the file or member, with this state for its reader."""
        self._lines = Lines()
        self._batches_done = 0  # Counted where there is no offset to return to.
        self._events_done = 0  # Within the current batch.
        self._state = state  # The reader's, as it was before the current batch.
        self._live_state = state

    def _lasting(self, state: Mapping[str, Any]) -> dict[str, Any]:
        """The part of a reader's state that outlives a rewrite of the file."""
        return {key: state[key] for key in self._format_class.lasting_state if key in state}

    def _resume(self, position: Mapping[str, Any]) -> None:
        """Go on from `position` if the file still continues it, else start again."""
        if self._continues(position):
            self._appendable = position["appendable"]
            self._member = position["member"]
            self._lines = Lines(*position["lines"])
            self._batches_done = position["batches"]
            self._events_done = position["events"]
            self._state = dict(position["state"])
            self.strays = Strays(position.get("strays", {}))
            return
        self.restarted = True
        if not position.get("member"):
            self._rewind(self._lasting(position.get("state", {})))

    def _continues(self, position: Mapping[str, Any]) -> bool:
        """Whether the file is as it was at `position`, or has only gained lines since."""
        if "file" not in position:
            return False
        earlier = Fingerprint(*position["file"])
        if self._fingerprint.is_same(earlier):
            return True
        return bool(position["appendable"]) and self._fingerprint.extends(earlier, self._file)

    def _events(self) -> Generator[Event, None, None]:
        self._file.seek(0)
        try:
            if self._file.read(len(ZIP_MAGIC)) == ZIP_MAGIC or self._path.suffix.lower() == ".zip":
                yield from self._archive_events()
            else:
                yield from self._stream_events(self._file, self._fingerprint.size, self._path)
        except DamagedError as error:
            raise SourceError(
                f"{self._path} cannot be unpacked ({error}). Replace it with a complete copy."
            ) from error
        self.bytes_read = self._fingerprint.size

    def _archive_events(self) -> Iterator[Event]:
        from gardener_mcp.sources.transcripts.containers import archive

        patterns = self._options.get("zip_inner") or self._format_class.zip_members
        with archive.open_archive(self._file) as zipped:
            members = archive.matching_members(
                zipped, [patterns] if isinstance(patterns, str) else patterns
            )
            for member in members[self._member :]:
                place = {"member": member.filename}
                path = self._path / archive.member_path(member)
                try:
                    with archive.open_member(zipped, member) as stream:
                        for event in self._stream_events(stream, member.file_size, path):
                            yield replace(event, place=place)
                except DamagedError:
                    self.skipped += 1
                self._member += 1
                self._rewind({})

    def _stream_events(self, stream: IO[bytes], size: int, path: Path) -> Iterator[Event]:
        """The events of the file or of one member, without those that were already taken."""
        reader = self._format_class(path, self._options, self._state, self.headings)
        self._live_state = reader.state
        for records, line, raw in self._batches(reader, stream, size):
            taken = 0
            for record in records:
                for event in reader.events(record, line):
                    self.strays.event_came(event.role)
                    if taken >= self._events_done:
                        self._events_done = taken
                        yield event
                    taken += 1
            self._events_done = 0
            if not self._lines.unfinished:
                self._state = reader.state.copy()
                if taken or reader.knows(records[0]):
                    self.strays.has_known_record = True
                else:
                    self.strays.add(raw)

    def _batches(self, reader: Reader, stream: IO[bytes], size: int) -> Iterator[Batch]:
        """Split a stream into records, as plain text, one JSON document or JSON lines."""
        content = Content(stream, size)
        chunks = self._with_progress(content)
        records = reader.text_records(self._text_lines(chunks))
        if records is not None:
            return (([record], line, b"") for record, line in self._counted(records))
        is_lines = reader.path.name.lower().endswith(LINE_SUFFIXES)
        if not is_lines and not self._lines.offset and DOCUMENT_START.match(content.head):
            self._appendable = False
            return self._document_batches(chunks, unwrap=size > MAX_RECORD_BYTES)
        self._appendable = stream is self._file
        return self._line_batches(reader, chunks)

    def _with_progress(self, content: Content) -> Iterator[bytes]:
        for chunk in content.chunks(self._lines.offset):
            self.bytes_read = self._file.tell()
            yield chunk

    def _line_batches(self, reader: Reader, chunks: Iterable[bytes]) -> Iterator[Batch]:
        lines = self._lines
        for raw in lines.split(chunks):
            if raw is None:
                self.skipped += 1
            elif records := reader.records_in(raw):
                yield records, lines.number, raw
            elif records is None and (text := line_text(raw).strip()):
                if not lines.unfinished:
                    self.skipped += 1
                    self.strays.add_broken(raw)
                elif not lines.offset and not text.startswith(("{", "[")):
                    self.strays.add_whole_file()

    def _document_batches(self, chunks: Iterable[bytes], unwrap: bool) -> Iterator[Batch]:
        for raw, line in self._counted(split_document(chunks, unwrap)):
            if raw is not None and isinstance(record := parse(raw), dict):
                yield [record], line, raw
            else:
                self.skipped += 1

    def _text_lines(self, chunks: Iterable[bytes]) -> Iterator[str]:
        for raw in Lines().split(chunks):
            if raw is None:
                self.skipped += 1
            yield line_text(raw or b"").strip("\r\n")

    def _counted(self, items: Iterable[tuple[Any, int]]) -> Iterator[tuple[Any, int]]:
        """Leave out the batches that were done before, and count the others as they are done."""
        for item in islice(items, self._batches_done, None):
            yield item
            self._batches_done += 1
