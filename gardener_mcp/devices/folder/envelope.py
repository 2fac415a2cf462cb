"""The form of a file in the shared folder. `docs/reference/shared-folder.md` has each byte.

Released files must be read for ever. Add keys to the manifest; for more, raise `VERSION`.
"""

import os
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import zstandard
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from gardener_mcp.base import clock, limits
from gardener_mcp.devices import names

VERSION = 1
# Git takes a file with a NUL near its start for binary, and leaves its line endings alone.
_MAGIC = b"\0gardener\0"
_OPENING = struct.Struct(f">{len(_MAGIC)}sH")
_HEADER = struct.Struct(f">{len(_MAGIC)}sH8s8s16sQQQ")
_LENGTH = struct.Struct(">I")
_NONCE = bytes(12)  # Each file has a key of its own.
_MOST_NUMBER = 2**53
_CUT = "is cut short or was changed"


class UnopenedError(Exception):
    """A file cannot be opened. The message ends a sentence that starts with the file's name."""


class NewerError(UnopenedError):
    """A newer release wrote it."""


class OtherKeyError(UnopenedError):
    """It was sealed with another key."""


def _checked_name(name: str) -> str:
    if not names.PATTERN.fullmatch(name):
        raise ValueError("not a device's name")
    return name


_Name = Annotated[str, AfterValidator(_checked_name)]
_Time = Annotated[str, AfterValidator(lambda text: clock.to_stamp(clock.from_stamp(text)))]
_Id = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
_CargoName = Annotated[str, Field(pattern=r"^[\w.-]{1,40}$")]
_Number = Annotated[int, Field(ge=0, le=_MOST_NUMBER)]


class Known(BaseModel):
    """What the writer knows of another device."""

    id: _Id
    name: _Name
    joined: _Time
    last: _Number


class Manifest(BaseModel):
    """Who wrote a file, and what that device knew."""

    name: _Name
    joined: _Time
    wrote: _Time
    left: bool = False
    knows: list[Known] = []


class _Index(Manifest):
    parcels: list[tuple[_Id, _CargoName, _Number]] = []
    """The id, the cargo and the length of each."""


class Header(NamedTuple):
    """The plain start of a file. It is authenticated with the rest."""

    device: str
    id: str
    """Random, and the salt of the file's key."""
    serial: int
    """Counts all files that the device has written, also those that replace others."""
    first: int
    last: int
    """With `first`, the numbers that it covers. Only a file with news takes a new number."""


class Packed(NamedTuple):
    """A parcel as it lies in a file."""

    id: str
    """Random. It stays when the parcel is sifted, or moves to another file."""
    cargo: str
    content: bytes


class Letter(NamedTuple):
    """All that one file holds."""

    header: Header
    manifest: Manifest
    parcels: Sequence[Packed]


def seal(letter: Letter, key: bytes) -> bytes:
    """The bytes of the file."""
    header = letter.header
    device, file_id = bytes.fromhex(header.device), bytes.fromhex(header.id)
    numbers = header.serial, header.first, header.last
    plain_start = _HEADER.pack(_MAGIC, VERSION, _key_id(key), device, file_id, *numbers)
    sizes = [(parcel.id, parcel.cargo, len(parcel.content)) for parcel in letter.parcels]
    index = _Index.model_validate(dict(letter.manifest, parcels=sizes)).model_dump_json().encode()
    contents = (parcel.content for parcel in letter.parcels)
    body = zstandard.compress(b"".join([_LENGTH.pack(len(index)), index, *contents]))
    return plain_start + _cipher(key, file_id).encrypt(_NONCE, body, plain_start)


def unseal(path: Path, key: bytes) -> Letter:
    """Read a file. Raises UnopenedError for what is wrong with it, and OSError."""
    header, body = _authenticated(path, key)
    try:
        if not 0 <= zstandard.frame_content_size(body) <= limits.DEVICE_EXPANDED_BYTES:
            raise UnopenedError(f"expands to more than {limits.DEVICE_EXPANDED_BYTES:,} bytes")
        if not 1 <= header.first <= header.last <= header.serial <= _MOST_NUMBER:
            raise UnopenedError("has impossible numbers")
        return _letter(header, zstandard.decompress(body))
    except (zstandard.ZstdError, struct.error, ValidationError, OverflowError) as error:
        raise UnopenedError("is not laid out as our files are") from error


def _authenticated(path: Path, key: bytes) -> tuple[Header, bytes]:
    with path.open("rb") as file:
        plain_start = file.read(_HEADER.size)
        if not _MAGIC.startswith(plain_start[: len(_MAGIC)]):
            raise UnopenedError("does not start as our files do")
        if len(plain_start) >= _OPENING.size and _OPENING.unpack_from(plain_start)[1] > VERSION:
            raise NewerError("was written by a newer release")
        if len(plain_start) < _HEADER.size:
            raise UnopenedError(_CUT)
        _, _, key_id, device, file_id, *numbers = _HEADER.unpack(plain_start)
        if key_id != _key_id(key):
            raise OtherKeyError("was sealed with another key")
        size = os.fstat(file.fileno()).st_size
        if size > limits.DEVICE_FILE_BYTES:
            raise UnopenedError(f"is larger than {limits.DEVICE_FILE_BYTES:,} bytes")
        sealed = file.read(size)
    try:
        body = _cipher(key, file_id).decrypt(_NONCE, sealed, plain_start)
    except InvalidTag:
        raise UnopenedError(f"fails authentication: it {_CUT}") from None
    return Header(device.hex(), file_id.hex(), *numbers), body


def _letter(header: Header, body: bytes) -> Letter:
    position = _LENGTH.size + _LENGTH.unpack_from(body)[0]
    index = _Index.model_validate_json(body[_LENGTH.size : position])
    parcels = []
    for parcel_id, cargo, length in index.parcels:
        parcels.append(Packed(parcel_id, cargo, body[position : position + length]))
        position += length
    if position != len(body):
        raise UnopenedError("does not hold what it lists")
    return Letter(header, index, parcels)


def _key_id(key: bytes) -> bytes:
    """Tells a wrong key from a damaged file, and nothing of the key."""
    return HKDF(SHA256(), 8, salt=None, info=b"gardener-mcp key id").derive(key)


def _cipher(key: bytes, file_id: bytes) -> AESGCM:
    return AESGCM(HKDF(SHA256(), 32, salt=file_id, info=b"gardener-mcp file").derive(key))
