"""Parse JSON, and take values out of it without trusting its shape."""

import json
import re
import stat
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from gardener_mcp.base.clock import epoch_stamp, to_stamp
from gardener_mcp.base.decoding import decode_text

Record = dict[str, Any]

MAX_RECORD_BYTES = 16 << 20
EPOCH = re.compile(r"\d{9,19}(\.\d+)?", re.ASCII)
# As seconds, this lies in the year 5138, so a larger number is in a finer unit.
LARGEST_EPOCH = 1e11
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
"""What msgspec raises for bytes that are not the JSON which it expects."""


def parse(raw: bytes) -> Any:
    """The JSON value, or None if there is none."""
    try:
        return msgspec.json.decode(raw)
    except UNREADABLE:
        pass
    try:
        value = json.loads(line_text(raw).strip("\0"), strict=False)
        # JavaScript leaves half a surrogate pair where it cuts a string; SQLite refuses those.
        return json.loads(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return None


def line_text(raw: bytes) -> str:
    """Decode a line or record. One is too short to tell code pages apart, so cp1252 is assumed."""
    return decode_text(raw, "cp1252", keep_line_ends=True)


def read_sidecar(path: Path) -> bytes:
    """The bytes of a small file that describes a transcript; empty if it cannot be read."""
    try:
        status = path.lstat()  # A link could lead to a file that must never be read.
        if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_RECORD_BYTES:
            return path.read_bytes()
    except (OSError, ValueError):
        pass
    return b""


def sidecar_record(path: Path) -> Record:
    """The JSON object in such a file; empty if there is none."""
    return as_record(parse(read_sidecar(path)))


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_record(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_records(value: object) -> list[Record]:
    """The objects in a list; empty for any other value."""
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_stamp(value: object) -> str | None:
    """A stored time from ISO 8601 text, or from Unix seconds or any thousandth of them."""
    try:
        if isinstance(value, str):
            if value[4:20:3] == "--T::." and value[23:] == "Z":  # As in 2026-03-01T10:00:00.000Z.
                datetime.fromisoformat(value)  # Checking is far cheaper than formatting anew.
                return value
            if not EPOCH.fullmatch(value):
                return to_stamp(datetime.fromisoformat(value))
        elif isinstance(value, bool) or not isinstance(value, int | float):
            return None
        seconds = float(value)
        for _ in ("milli", "micro", "nano"):
            if seconds > LARGEST_EPOCH:
                seconds /= 1000
        return epoch_stamp(seconds) if seconds > 0 else None
    except (ValueError, OverflowError, OSError):
        return None
