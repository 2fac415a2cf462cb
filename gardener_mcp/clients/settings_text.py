"""Reading and writing a client's settings file in the encoding and syntax that it has."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from gardener_mcp.base.decoding import BYTE_ORDER_MARK, decode_exactly
from gardener_mcp.base.paths import shorten
from gardener_mcp.clients.jsonc import JsonDocument
from gardener_mcp.clients.toml_text import TomlDocument
from gardener_mcp.errors import ConfigError

Document = JsonDocument | TomlDocument

_WRITABLE_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be")


@contextlib.contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn whatever is wrong with this file into an error that names it."""
    try:
        yield
    except OSError as error:
        raise ConfigError(f"{shorten(path)} cannot be used ({error.strerror}).") from error
    except (ValueError, RecursionError) as error:
        reason = "it is not saved as UTF-8" if isinstance(error, UnicodeError) else error
        raise ConfigError(f"{shorten(path)} cannot be understood ({reason}).") from error


def read(path: Path) -> bytes | None:
    """The file's bytes; None if it does not exist."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def parse(path: Path, data: bytes | None) -> Document:
    """The document that these bytes hold; an empty one for a file that does not exist."""
    text = decode_exactly(data or b"")
    return TomlDocument(text) if path.suffix == ".toml" else JsonDocument(text)


def edited(path: Path, data: bytes | None, edit: Callable[[Document], None]) -> bytes | None:
    """The bytes of the file after `edit`; `data` itself if that changes nothing."""
    document = parse(path, data)
    before = document.text
    edit(document)
    if document.text == before:
        return data
    return _encoded_like(data or b"", document.text)


def _encoded_like(original: bytes, text: str) -> bytes:
    """Encode `text` in the way, with or without a mark, that gives back the original's bytes."""
    original_text = decode_exactly(original)
    for encoding in _WRITABLE_ENCODINGS:
        for mark in ("", BYTE_ORDER_MARK):
            if (mark + original_text).encode(encoding) == original:
                return (mark + text).encode(encoding)
    raise UnicodeError


def require_writable(path: Path) -> None:
    """Refuse a read-only file, which an atomic replacement would overwrite all the same."""
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & stat.S_IWUSR):
        raise ConfigError(f"{shorten(path)} is read-only.")
