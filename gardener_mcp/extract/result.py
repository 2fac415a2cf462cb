"""What extraction gives, and the limits that it works under."""

from dataclasses import dataclass

READERS_VERSION = 2
"""Raise it when the readers give better text, and stored documents are read again."""


@dataclass(frozen=True, slots=True)
class Extracted:
    """A file's text. `problem` says why there is none, or why some is missing."""

    text: str = ""
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class Limits:
    """The most that reading one file may cost."""

    seconds: float = 60
    memory_bytes: int = 1 << 30
    unpacked_bytes: int = 256 << 20
    layout_bytes: int = 12 << 20
    """A document that unpacks to more gets only the plain reading, which needs less memory."""
    text_length: int = 5_000_000
    excerpt_length: int = 1_000_000
    """What is kept of a longer text: that is a log or a dump, and costly to index."""


class UnreadableError(Exception):
    """A file has no text to give. The message completes "It has no text, because ..."."""

    def as_result(self) -> Extracted:
        """A result without text, whose problem is this error."""
        return Extracted(problem=f"it has no searchable text, because {self}")


DAMAGED = "it is damaged or incomplete"
EMPTY = "it is empty"
IMAGE = "it is an image"
ENCRYPTED = "it is protected by a password"
NO_READER = "text cannot be read from this kind of file"
OUT_OF_MEMORY = "it is damaged, or reading it needs too much memory"
