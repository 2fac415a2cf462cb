"""Where the data folder, the config file and the garden are."""

import os
import posixpath
import re
from pathlib import Path
from typing import NamedTuple

from gardener_mcp.errors import InvalidInputError

APP = "gardener-mcp"
PathLike = str | os.PathLike[str]
_WINDOWS_PATH = re.compile(r"(?:[\\/]{2}[?.][\\/]|/)?(?=[A-Za-z]:(?:[\\/]|$))|(?=\\\\)")
_SHARE = re.compile(r"[\\/](?:[\\/](?![?.][\\/][A-Za-z]:)|\?\?[\\/])")


def absolute(path: PathLike) -> Path:
    """Make a path absolute. `~` is expanded, `$VAR` is not, and links stay as they are."""
    text = os.fspath(path) if isinstance(path, str | os.PathLike) else ""
    if not text or "\0" in text or not _can_encode(text):
        raise InvalidInputError(f"{path!r} is not a path. Give one such as ~/notes.")
    return Path(os.path.abspath(os.path.expanduser(text)))


def _can_encode(text: str) -> bool:
    try:
        os.fsencode(text)
    except UnicodeError:
        return False
    return True


def is_inside(path: PathLike, folder: PathLike) -> bool:
    """Whether an absolute path is the folder or lies under it. Links are not resolved."""
    path, folder = os.path.normcase(path), os.path.normcase(folder)
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def is_windows_path(path: str) -> bool:
    """Whether a path starts with a drive or a share, on whatever system it is read."""
    return bool(_WINDOWS_PATH.match(path))


def comparable(path: str) -> str:
    """One spelling for a path, by its text alone. One of Windows gets slashes and small letters."""
    prefix = _WINDOWS_PATH.match(path)
    if prefix or os.name == "nt":
        path = path[prefix.end() if prefix else 0 :].replace("\\", "/").lower()
        path = path.replace("//?/unc/", "//", 1)
    return posixpath.normpath(path)


def is_share(path: str) -> bool:
    """Whether a path may name another host. On Windows, a mere look there logs in to that host."""
    return bool(_SHARE.match(path))


def is_local(path: str) -> bool:
    """Whether a path from a transcript or an agent may be looked at. Others are only text."""
    return os.path.isabs(path) and "\0" not in path and not is_share(path)


def is_local_folder(path: str) -> bool:
    return is_local(path) and os.path.isdir(path)


def shorten(path: PathLike) -> str:
    """A path as it is shown, with `~` for the home folder. `absolute` reverses it."""
    text, home = os.fspath(path), os.path.expanduser("~").rstrip(os.sep)
    return "~" + text[len(home) :] if home and is_inside(text, home) else text


def signature(status: os.stat_result) -> str:
    """A text that changes when the file is written to or replaced."""
    return f"{status.st_mtime_ns}:{status.st_size}:{status.st_ino}"


def signature_at(path: PathLike) -> str | None:
    """The signature of what is at a path; None if nothing can be seen there."""
    try:
        return signature(os.stat(path))
    except OSError:
        return None


class Places(NamedTuple):
    """The data folder, the config file and the garden that one process works with."""

    data_dir: Path
    config: Path
    home: Path
    """The garden."""

    def environment(self) -> dict[str, str]:
        """The variables that lead another process to the same places."""
        return {
            "GARDENER_DATA": str(self.data_dir),
            "GARDENER_CONFIG": str(self.config),
            "GARDENER_HOME": str(self.home),
        }


def default_data_dir() -> Path:
    """The platform's folder for this program's data."""
    import platformdirs

    return absolute(platformdirs.user_data_dir(APP, appauthor=False))


def find_places(home: PathLike | None = None, data_dir: PathLike | None = None) -> Places:
    """Take each place from its argument, else from the environment, else from the defaults."""
    config: PathLike | None = os.environ.get("GARDENER_CONFIG")
    data_dir = data_dir or os.environ.get("GARDENER_DATA")
    if data_dir:
        config = config or absolute(data_dir) / "config.toml"
    else:
        import platformdirs

        data_dir = default_data_dir()
        config = config or platformdirs.user_config_path(APP, appauthor=False) / "config.toml"
    home = home or os.environ.get("GARDENER_HOME") or "~/gardener"
    return Places(absolute(data_dir), absolute(config), absolute(home))
