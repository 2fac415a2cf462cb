"""Find a format's reader by name."""

import os
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from gardener_mcp.errors import InvalidInputError
from gardener_mcp.sources.transcripts import formats

if TYPE_CHECKING:  # Readers load msgspec, which most commands do not need.
    from gardener_mcp.sources.transcripts.reader import Reader

# Not through pkgutil, whose imports would slow every command's start.
FORMATS = tuple(
    name
    for name in sorted(file.removesuffix(".py") for file in os.listdir(formats.__path__[0]))
    if name.isidentifier() and not name.startswith("_")
)
ALIASES = {"gemini": "gemini_antigravity", "antigravity": "gemini_antigravity"}
# Raise a version when what a reader yields changes, and its files are read again. They stand here
# so that a pass which finds nothing new need load no reader.
SHARED_VERSION = 2
_OWN_VERSIONS = {"claude_code": 2, "codex": 2, "gemini_cli": 2}


def canonical_format(name: str) -> str:
    """A format's own name, from any spelling or alias. An unknown one is an error."""
    spelled = str(name).strip().lower().replace("-", "_")
    canonical = ALIASES.get(spelled, spelled)
    if canonical not in FORMATS:
        raise InvalidInputError(
            f"Unknown transcript format {name!r}. Use one of: {', '.join(FORMATS)}."
        )
    return canonical


@cache
def reader_class(name: str) -> "type[Reader]":
    """Import a format's module, and return its reader."""
    reader: type[Reader] = import_module(f"{formats.__name__}.{canonical_format(name)}").Format
    return reader


def author_of(format: str) -> str:
    """The author of a format's events; empty if it names none."""
    return reader_class(format).author


def reader_version(format: str) -> str:
    """The version of a format's reader. When it changes, its files are read again."""
    return f"{SHARED_VERSION}.{_OWN_VERSIONS.get(canonical_format(format), 1)}"
