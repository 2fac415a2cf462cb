"""A file's content as chunks of UTF-8, however it is compressed or encoded."""

import codecs
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import IO

from gardener_mcp.base.decoding import wide_encoding

CHUNK_BYTES = 128 << 10
HEAD_BYTES = 4096
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class DamagedError(Exception):
    """Compressed data cannot be unpacked."""


class Content:
    """A seekable stream's content, to be read once. `head` is its start, after any conversion.

    Of a stream that needs no conversion, only the first `size` bytes are read.
    """

    def __init__(self, stream: IO[bytes], size: int) -> None:
        self._stream = stream
        self._size = size
        self._converted: Iterator[bytes] | None = None
        stream.seek(0)
        self.head = stream.read(HEAD_BYTES)
        if self.head.startswith(ZSTD_MAGIC):
            self._convert(_decompressed(stream))
        if encoding := wide_encoding(self.head):
            texts = codecs.iterdecode(self.chunks(), encoding, "replace")
            self._convert(text.encode() for text in texts)

    def chunks(self, offset: int = 0) -> Iterator[bytes]:
        """The content from `offset` on, which counts converted bytes."""
        if self._converted is None:
            return self._plain(offset)
        return _after(self._converted, offset)

    def _convert(self, chunks: Iterator[bytes]) -> None:
        """Take these chunks as the content from now on."""
        self.head = next(chunks, b"")
        self._converted = chain((self.head,), chunks)

    def _plain(self, offset: int) -> Iterator[bytes]:
        self._stream.seek(offset)
        while chunk := self._stream.read(min(CHUNK_BYTES, max(self._size - offset, 0))):
            offset += len(chunk)
            yield chunk


def _decompressed(stream: IO[bytes]) -> Iterator[bytes]:
    import zstandard

    stream.seek(0)
    reader = zstandard.ZstdDecompressor().stream_reader(
        stream, read_across_frames=True, closefd=False
    )
    try:
        yield from iter(partial(reader.read, CHUNK_BYTES), b"")
    except zstandard.ZstdError as error:
        raise DamagedError(error) from error


def _after(chunks: Iterator[bytes], offset: int) -> Iterator[bytes]:
    """The chunks without their first `offset` bytes."""
    for chunk in chunks:
        if offset < len(chunk):
            yield chunk[offset:]
        offset = max(offset - len(chunk), 0)
