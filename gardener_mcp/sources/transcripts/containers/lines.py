"""Split chunks into lines, in bounded memory."""

from collections.abc import Iterable, Iterator
from io import BytesIO

from gardener_mcp.sources.transcripts.values import MAX_RECORD_BYTES

NEWLINE = ord("\n")


class Lines:
    """Splits chunks into lines. Its attributes describe the current line."""

    def __init__(self, offset: int = 0, number: int = 1, oversized: bool = False) -> None:
        self.offset = offset
        self.number = number
        self.oversized = oversized  # `offset` lies within a line that is being passed over.
        self.unfinished = False  # No newline yet, so the next scan reads this line again.

    def cursor(self) -> list[int]:
        """The arguments with which a new `Lines` goes on from here."""
        return [self.offset, self.number, self.oversized]

    def split(self, chunks: Iterable[bytes]) -> Iterator[bytes | None]:
        """Yield each line, or None for an oversized one."""
        pending = bytearray()
        for chunk in chunks:
            for line in BytesIO(chunk):
                ended = line[-1] == NEWLINE
                if self.oversized or (pending and len(pending) + len(line) > MAX_RECORD_BYTES):
                    if not self.oversized:
                        yield None
                    self.offset += len(pending) + len(line)
                    if ended:
                        self.number += 1
                    self.oversized = not ended
                    pending.clear()
                elif ended:
                    if pending:
                        pending += line
                        line = bytes(pending)
                        pending.clear()
                    yield line
                    self.offset += len(line)
                    self.number += 1
                else:
                    pending += line
        if pending:
            self.unfinished = True
            yield bytes(pending)
