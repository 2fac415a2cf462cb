"""Whether this data folder shares, where, and as which device.

It lies beside the databases, so that no backup or export holds any of it.
"""

import json
import os
import platform
import secrets
from pathlib import Path
from typing import NamedTuple

from gardener_mcp.base.atomic import write_atomically
from gardener_mcp.base.paths import DEVICES_KEY, shorten
from gardener_mcp.devices.folder import keys
from gardener_mcp.errors import ConfigError, InvalidInputError

LOCK = "devices"
"""Whoever runs a round, or changes the membership, holds it."""
_FOLDER, _KEY = DEVICES_KEY
_RECORD = "device.json"


class Home(NamedTuple):
    """Where a data folder is, to tell it from a copy."""

    inode: int
    path: str
    host: str


class Membership(NamedTuple):
    """This device's part in one shared folder."""

    folder: Path
    id: str
    name: str
    joined: str
    start: str
    """A database without this mark has yet to count all that it holds as unsent."""
    home: Home


def new_id() -> str:
    return secrets.token_hex(8)


def is_sharing(data_dir: Path) -> bool:
    """It costs one look at the disk."""
    return (data_dir / _FOLDER / _KEY).exists()


def current(data_dir: Path) -> Membership | None:
    """None unless the data folder shares."""
    if not is_sharing(data_dir):
        return None
    if member := latest(data_dir):
        return member
    raise _damaged(data_dir / _FOLDER / _RECORD)


def latest(data_dir: Path) -> Membership | None:
    """The last membership, which stays after `leave`. None if there is none to be read."""
    try:
        values = json.loads((data_dir / _FOLDER / _RECORD).read_bytes())
        member = Membership(**values)
        return member._replace(folder=Path(member.folder), home=Home(*member.home))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def save(data_dir: Path, member: Membership) -> None:
    values = member._asdict() | {"folder": str(member.folder)}
    write_atomically(data_dir / _FOLDER / _RECORD, json.dumps(values, indent=2).encode())


def home_of(data_dir: Path) -> Home:
    own = data_dir / _FOLDER
    own.mkdir(mode=0o700, exist_ok=True)
    return Home(own.stat().st_ino, os.path.realpath(data_dir), platform.node())


def is_copy(data_dir: Path, member: Membership) -> bool:
    """Whether the membership was made in another data folder.

    A move keeps the inode, and so does a new name for the host. Some drives change inodes by
    themselves, so that alone proves nothing.
    """
    then, now = member.home, home_of(data_dir)
    return then.inode != now.inode and (then.path, then.host) != (now.path, now.host)


def read_key(data_dir: Path) -> bytes:
    path = data_dir / _FOLDER / _KEY
    try:
        return keys.from_text(path.read_text(encoding="utf-8", errors="replace"))
    except InvalidInputError:
        raise _damaged(path) from None


def save_key(data_dir: Path, text: str) -> None:
    """From now on the data folder shares. Only its owner can read the file."""
    write_atomically(data_dir / _FOLDER / _KEY, f"{text}\n".encode())


def delete_key(data_dir: Path) -> None:
    (data_dir / _FOLDER / _KEY).unlink(missing_ok=True)


def _damaged(path: Path) -> ConfigError:
    return ConfigError(
        f"{shorten(path)} is damaged, so this device cannot share. Run `gardener-mcp devices join "
        "FOLDER` with the key from another device, or `gardener-mcp devices leave`."
    )
