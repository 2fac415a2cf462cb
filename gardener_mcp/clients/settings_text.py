"""Reading and writing a client's settings file in the encoding and syntax that it has."""

import codecs
import contextlib
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from gardener_mcp.base.paths import shorten
from gardener_mcp.clients.jsonc import JsonDocument
from gardener_mcp.clients.toml_text import TomlDocument
from gardener_mcp.errors import ConfigError

Document = JsonDocument | TomlDocument

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "utf-8",
}


@contextlib.contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn whatever is wrong with this file into an error that names it."""
    try:
        yield
    except OSError as error:
        raise ConfigError(f"{shorten(path)} cannot be used ({error.strerror}).") from error
    except (ValueError, RecursionError) as error:
        reason = "it is not saved as UTF-8" if isinstance(error, UnicodeDecodeError) else error
        raise ConfigError(f"{shorten(path)} cannot be understood ({reason}).") from error


def read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def parse(path: Path, data: bytes | None) -> Document:
    data = data or b""
    mark = next(filter(data.startswith, _MARKS))
    text = data.removeprefix(mark).decode(_MARKS[mark])
    return TomlDocument(text) if path.suffix == ".toml" else JsonDocument(text)


def edited(path: Path, data: bytes | None, edit: Callable[[Document], None]) -> bytes | None:
    document = parse(path, data)
    before = document.text
    edit(document)
    if document.text == before:
        return data
    mark = next(filter((data or b"").startswith, _MARKS))
    return mark + document.text.encode(_MARKS[mark])


def require_writable(path: Path) -> None:
    """An atomic replacement would succeed even on a file that its owner made read-only."""
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & stat.S_IWUSR):
        raise ConfigError(f"{shorten(path)} is read-only.")
