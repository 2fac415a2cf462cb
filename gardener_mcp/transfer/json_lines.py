"""The export as JSON Lines: a header, a line per entry and per megabyte of a file, and an end."""

import base64
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from gardener_mcp.errors import InvalidInputError
from gardener_mcp.models import Attachment
from gardener_mcp.transfer import records
from gardener_mcp.transfer.admission import is_sha256
from gardener_mcp.transfer.records import Item, ReadBytes, Record, Skip, Tombstone
from gardener_mcp.version import __version__

FORMAT = "gardener-mcp-export"
# Some readers split lines at these too.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def header_line(stamp: str) -> bytes:
    version = records.FORMAT_VERSION
    return _line(kind="header", format=FORMAT, version=version, by=__version__, exported=stamp)


def item_line(item: Record | Tombstone) -> bytes:
    if isinstance(item, Tombstone):
        return _line(kind="tombstone", digest=item.digest)
    return _line(kind="entry", **records.record_to_json(item))


def bytes_lines(sha256: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        yield _line(kind="bytes", sha256=sha256, base64=base64.b64encode(chunk).decode())


def end_line() -> bytes:
    return _line(kind="end")


def _line(**values: Any) -> bytes:
    text = json.dumps(values, ensure_ascii=False)
    return (text if text.isascii() else text.translate(_LINE_BREAKS)).encode() + b"\n"


def parsed(line: bytes | str) -> dict[str, Any]:
    try:
        values = json.loads(line)
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, dict):
        raise InvalidInputError("It is no JSON object.")
    return values


def read(path: Path, read_bytes: ReadBytes | None = None) -> Iterator[Item]:
    """The items of an export. Files' bytes come from it too, unless `read_bytes` is given."""
    with path.open("rb") as file:
        read_bytes = read_bytes or _Chunks(path, file).read
        file.seek(0)
        is_whole = False
        for number, line in enumerate(file, 1):
            if not line.strip() or line.startswith(b'{"kind": "bytes"'):
                continue
            where = f"{path.name} line {number}"
            try:
                values = parsed(line)
                kind = values.get("kind")
                if kind == "entry":
                    yield records.record_from_json(values, where, read_bytes)
                elif kind == "tombstone" and is_sha256(values.get("digest")):
                    yield Tombstone(values["digest"])
                elif kind not in ("header", "bytes", "end"):
                    raise InvalidInputError("It is no record of an export.")
            except InvalidInputError as error:
                yield Skip(where, str(error))
                continue
            if kind == "header":
                records.require_known_version(values.get("version"), path.name)
            is_whole = kind == "end"
        if not is_whole:
            yield Skip(f"the end of {path.name}", "It is cut short, so entries may be missing.")


class _Chunks:
    """Where each file's lines are, so that its bytes can be streamed when they are needed."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self._path = path
        self._offsets: dict[str, list[int]] = {}
        offset, last = 0, None
        for line in file:
            sha256 = self._hash_in(line)
            if sha256 and sha256 != last:  # Exports that were joined hold a file twice.
                self._offsets[sha256] = []
            if sha256:
                self._offsets[sha256].append(offset)
            offset, last = offset + len(line), sha256

    @staticmethod
    def _hash_in(line: bytes) -> str | None:
        try:
            values = parsed(line) if b'"base64"' in line else {}
        except InvalidInputError:
            return None
        return str(values.get("sha256")) if values.get("kind") == "bytes" else None

    def read(self, attachment: Attachment) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            for offset in self._offsets.get(attachment.sha256, ()):
                file.seek(offset)
                try:
                    yield base64.b64decode(parsed(file.readline())["base64"])
                except (InvalidInputError, KeyError, TypeError, ValueError):
                    return  # The hash will not match.
