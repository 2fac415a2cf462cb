"""From file names to entry names, and back."""

import hashlib
import itertools
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import PurePosixPath

from gardener_mcp.base.decoding import decode_text
from gardener_mcp.policy.secrets import mask

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_ON_WINDOWS = re.compile(r'[\\:*?"<>|]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.I)
_LONGEST_FILENAME_BYTES = 255
_LONGEST_SUFFIX = 16


def readable(filename: str) -> str:
    """A file name or path as storable text: any bytes may be in one, also a secret."""
    if _SURROGATE.search(filename):
        filename = decode_text(os.fsencode(filename))
    return mask(_CONTROL.sub("_", filename)).text


def entry_name(filename: str) -> str:
    """The entry name for a file name, with accents composed as people type them, unlike macOS."""
    return unicodedata.normalize("NFC", readable(filename)).strip() or "file"


def distinct_entry_name(filename: str) -> str:
    """Like `entry_name`, but different files never share one."""
    name = entry_name(filename)
    if name == unicodedata.normalize("NFC", filename):
        return name
    return with_file_digest(name, filename)


def with_file_digest(name: str, filename: str) -> str:
    """`name` with a short hash of the file's exact name, to tell look-alikes apart."""
    return f"{name}~{hashlib.sha256(os.fsencode(filename)).hexdigest()[:8]}"


def safe_filename(wish: str, *, portable: bool = True) -> str:
    """One path segment. A `portable` one is also valid on systems other than this one."""
    name = _CONTROL.sub("_", wish).replace("/", "_")
    if portable or os.name == "nt":
        name = _NOT_ON_WINDOWS.sub("_", name)
    return tagged(name if name.strip(".") else "file", "")


def tagged(name: str, tag: str) -> str:
    """`tag` put before the suffix, with the last segment cut to what file systems take."""
    folder, slash, filename = name.rpartition("/")
    suffix = PurePosixPath(filename).suffix
    if re.search(r"\.tar\.\w+$", filename):
        suffix = ".tar" + suffix
    if len(suffix) > _LONGEST_SUFFIX:
        suffix = ""
    room = _LONGEST_FILENAME_BYTES - len((tag + suffix).encode())
    stem = filename.removesuffix(suffix).encode()[:room].decode(errors="ignore")
    return f"{folder}{slash}{stem}{tag}{suffix}"


def numbered(name: str) -> Iterator[str]:
    """invoice.pdf, invoice-2.pdf, invoice-3.pdf and so on."""
    yield name
    for number in itertools.count(2):
        yield tagged(name, f"-{number}")
