"""Stream the transcripts inside a zip. Nothing is unpacked to disk."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import IO

from gardener_mcp.sources.transcripts.containers.content import DamagedError

MAX_MEMBER_BYTES = 4 << 30
# Transcripts pack about tenfold. A large member that packs far better is a bomb.
MAX_RATIO = 200
HARMLESS_BYTES = 32 << 20
# The library unpacks the other methods without a bound on memory.
STREAMED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# RuntimeError is how the library reports a password or an unknown feature.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def open_archive(file: IO[bytes]) -> zipfile.ZipFile:
    """Open a zip, or raise `DamagedError`."""
    try:
        return zipfile.ZipFile(file)
    except ZIP_ERRORS as error:
        raise DamagedError(error) from error


def matching_members(archive: zipfile.ZipFile, patterns: Iterable[str]) -> list[zipfile.ZipInfo]:
    """The members whose path ends in one of the patterns, leaving out macOS's resource forks."""
    endings = [f"*/{pattern.removeprefix('**/').lower()}" for pattern in patterns]
    members = []
    for member in archive.infolist():
        name = f"/{member_path(member).lower()}"
        is_content = not member.filename.endswith("/") and "/__macosx/" not in name
        if is_content and any(fnmatchcase(name, ending) for ending in endings):
            members.append(member)
    return members


def member_path(member: zipfile.ZipInfo) -> str:
    """The member's name, without anything that could lead out of the archive."""
    steps = re.split(r"[/\\:]", member.filename)
    return "/".join(step for step in steps if step.strip(". "))


@contextmanager
def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    """Open a member as a stream. Raises `DamagedError` if it is damaged or unsafe to unpack."""
    limit = min(MAX_MEMBER_BYTES, max(HARMLESS_BYTES, member.compress_size * MAX_RATIO))
    if member.file_size > limit or member.compress_type not in STREAMED_METHODS:
        raise DamagedError(f"{member.filename} cannot be unpacked safely")
    try:
        with archive.open(member) as stream:
            yield stream
    except ZIP_ERRORS as error:
        raise DamagedError(error) from error
