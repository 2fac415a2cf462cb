"""Rows read straight from the pages of a damaged file (https://sqlite.org/fileformat2.html).

SQLite stops at the first bad page on the way to a row, and reads nothing without page 1. Its own
recovery extension is not part of apsw.
"""

import contextlib
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

_PAGE = 4096
_TABLE_LEAF = 13
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_LOG_HEADER, _FRAME_HEADER = 32, 24


def records(path: Path) -> Iterator[tuple[int, list[Any]]]:
    """The rowid and values of each whole row of any table. Nobody else may have the file open."""
    with contextlib.ExitStack() as stack:
        pages = _Pages(stack.enter_context(path.open("rb")), path.stat().st_size)
        if (log := Path(f"{path}-wal")).exists():
            pages.overlay(stack.enter_context(log.open("rb")))
        for number in sorted(pages.places.keys() - pages.free()):
            page = pages.read(number)
            if page[0] == _TABLE_LEAF:
                cells = min(int.from_bytes(page[3:5]), _PAGE // 2 - 4)
                for start in struct.unpack_from(f">{cells}H", page, 8):
                    with contextlib.suppress(LookupError, ValueError):
                        yield _cell(pages, page, start)


class _Pages:
    def __init__(self, file: IO[bytes], size: int) -> None:
        self.places = {index + 1: (file, index * _PAGE) for index in range(size // _PAGE)}

    def overlay(self, log: IO[bytes]) -> None:
        """Committed frames of the write-ahead log are newer than the file's pages."""
        salt, pending = log.read(_LOG_HEADER)[16:24], {}
        while len(frame := log.read(_FRAME_HEADER + _PAGE)) == _FRAME_HEADER + _PAGE:
            if frame[8:16] != salt:
                break
            pending[int.from_bytes(frame[:4])] = log, log.tell() - _PAGE
            if any(frame[4:8]):
                self.places |= pending
                pending = {}

    def read(self, number: int) -> bytes:
        file, offset = self.places[number]
        file.seek(offset)
        return file.read(_PAGE)

    def free(self) -> set[int]:
        """Pages that hold only what was deleted."""
        free: set[int] = set()
        header = self.read(1) if 1 in self.places else b""
        trunk = int.from_bytes(header[32:36]) if header.startswith(b"SQLite format 3") else 0
        while trunk in self.places and trunk not in free:
            following, count, *leaves = struct.unpack(f">{_PAGE // 4}I", self.read(trunk))
            free |= {trunk, *(leaves[:count] if count <= len(leaves) else ())}
            trunk = following
        return free


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index in range(at, at + 8):
        value = value << 7 | data[index] & 0x7F
        if data[index] < 0x80:
            return value, index + 1
    return value << 8 | data[at + 8], at + 9


def _cell(pages: _Pages, page: bytes, at: int) -> tuple[int, list[Any]]:
    size, at = _varint(page, at)
    rowid, at = _varint(page, at)
    if size > len(pages.places) * _PAGE or rowid >> 63:
        raise ValueError("no cell")
    most, least = _PAGE - 35, (_PAGE - 12) * 32 // 255 - 23
    local = size if size <= most else least + (size - least) % (_PAGE - 4)
    local = local if local <= most else least
    payload, link = bytearray(page[at : at + local]), page[at + local : at + local + 4]
    while len(payload) < size:
        overflow = pages.read(int.from_bytes(link))
        link = overflow[:4]
        payload += overflow[4:]
    return rowid, _values(bytes(payload[:size]))


def _values(payload: bytes) -> list[Any]:
    """Raises ValueError for floats and blobs too, which no table worth rescuing holds."""
    header_end, at = _varint(payload, 0)
    start = header_end
    values: list[Any] = []
    while at < header_end:
        kind, at = _varint(payload, at)
        size = _INTEGER_BYTES.get(kind, max(kind - 13, 0) // 2)
        data, start = payload[start : start + size], start + size
        if kind in _CONSTANTS:
            values.append(_CONSTANTS[kind])
        elif kind in _INTEGER_BYTES:
            values.append(int.from_bytes(data, signed=True))
        elif kind >= 13 and kind % 2:
            values.append(data.decode())
        else:
            raise ValueError("neither text nor an integer")
    if start != len(payload):
        raise ValueError("no record")
    return values
