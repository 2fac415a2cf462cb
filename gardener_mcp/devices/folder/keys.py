"""The key that all of the owner's devices share, and its form as text."""

import base64
import hashlib
import re
import secrets

from gardener_mcp.errors import InvalidInputError

_PREFIX = "gmcpkey_"
_KEY_BYTES = 32
_CHECK_BYTES = 3
_LETTERS = (_KEY_BYTES + _CHECK_BYTES) * 8 // 5
_WHERE_FROM = "`gardener-mcp devices key` shows it on a device that already shares."


def new_key() -> bytes:
    return secrets.token_bytes(_KEY_BYTES)


def as_text(key: bytes) -> str:
    """One word that a double click selects, with a checksum against slips."""
    return _PREFIX + base64.b32encode(key + _checksum(key)).decode().lower()


def from_text(text: object) -> bytes:
    """Read a key, whatever its letter case and line breaks. No error repeats any of it."""
    word = "".join(text.split()).lower() if isinstance(text, str) else ""
    if not word:
        raise InvalidInputError(f"No key was given. {_WHERE_FROM}")
    if not word.startswith(_PREFIX):
        raise InvalidInputError(f"That is not a key, which starts with {_PREFIX}. {_WHERE_FROM}")
    letters = word.removeprefix(_PREFIX)
    if re.fullmatch(f"[a-z2-7]{{{_LETTERS}}}", letters):
        decoded = base64.b32decode(letters, casefold=True)
        key, checksum = decoded[:_KEY_BYTES], decoded[_KEY_BYTES:]
        if checksum == _checksum(key):
            return key
    raise InvalidInputError(f"The key is mistyped or cut short. Copy it again: {_WHERE_FROM}")


def _checksum(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()[:_CHECK_BYTES]
