"""Tell whether a file still begins with the bytes that were read from it."""

import os
from typing import IO, NamedTuple

from zlib_ng.zlib_ng import crc32  # The same sum as zlib's, several times as fast.

WHOLE_BYTES = 8 << 20
BLOCK_BYTES = 256 << 10
SAMPLES = 64
SAMPLE_BYTES = 4096


class Fingerprint(NamedTuple):
    """A file's size, checksum and time of change."""

    size: int
    checksum: int
    modified: int

    @classmethod
    def of(cls, file: IO[bytes]) -> "Fingerprint":
        status = os.fstat(file.fileno())
        return cls(status.st_size, _checksum(file, status.st_size), status.st_mtime_ns)

    def is_same(self, earlier: "Fingerprint") -> bool:
        """Whether the file is unchanged since `earlier`."""
        if self.size > WHOLE_BYTES:
            return self == earlier  # Samples can miss an edit, which the time gives away.
        return (self.size, self.checksum) == (earlier.size, earlier.checksum)

    def extends(self, earlier: "Fingerprint", file: IO[bytes]) -> bool:
        """Whether the file has only been appended to since `earlier`."""
        return self.size > earlier.size and _checksum(file, earlier.size) == earlier.checksum


def _checksum(file: IO[bytes], size: int) -> int:
    """A checksum of the first `size` bytes: of all up to `WHOLE_BYTES`, and of samples beyond."""
    whole = min(size, WHOLE_BYTES)
    spans = [(start, min(BLOCK_BYTES, whole - start)) for start in range(0, whole, BLOCK_BYTES)]
    if size > whole:
        ends = (whole + (size - whole) * sample // SAMPLES for sample in range(1, SAMPLES + 1))
        spans += [(end - SAMPLE_BYTES, SAMPLE_BYTES) for end in ends]
    checksum = 0
    for start, length in spans:
        file.seek(start)
        checksum = crc32(file.read(length), checksum)
    return checksum
