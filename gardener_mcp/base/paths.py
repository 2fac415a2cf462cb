"""Where the data folder, the config file and the garden are."""

import functools
import os
import posixpath
import re
import sys
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gardener_mcp.errors import InvalidInputError

APP = "gardener-mcp"
PLACE_VARIABLES = (
    "GARDENER_DATA",
    "GARDENER_CONFIG",
    "GARDENER_HOME",
    "XDG_DATA_HOME",
    "XDG_CONFIG_HOME",
)
"""The variables with which a user moves our places."""
_DEFAULT_GARDEN = "~/gardener"
PathLike = str | os.PathLike[str]
_WINDOWS_PATH = re.compile(r"(?:[\\/]{2}[?.][\\/]|/)?(?=[A-Za-z]:(?:[\\/]|$))|(?=\\\\)")
_SHARE = re.compile(r"[\\/](?:[\\/](?![?.][\\/][A-Za-z]:(?!.*[\\/]\.\.))|\?\?[\\/])", re.S)
ON_WINDOWS = sys.platform == "win32"
IGNORES_CASE = sys.platform in ("win32", "darwin")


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


def has_many_spellings(path: str) -> bool:
    """Whether this path means the same in other letter cases."""
    return IGNORES_CASE or is_windows_path(path)


@functools.lru_cache(4_096)
def path_key(path: str | None) -> str | None:
    """What all spellings of a path have in common. It is for comparing, and never shown."""
    if not path or not has_many_spellings(path):
        return path
    return unicodedata.normalize("NFC", comparable(path).lower())


def is_same_path(first: str | None, second: str | None) -> bool:
    """Whether two texts spell one path, such as `C:\\work` and `c:/Work`."""
    return path_key(first) == path_key(second)


def is_among(path: str | None, *others: str | None) -> bool:
    """Whether any of the others spells this path."""
    return path_key(path) in map(path_key, others)


def as_on_disk(path: Path) -> Path:
    """An absolute path as its folders list it. On macOS, `realpath` keeps the case as typed."""
    if not IGNORES_CASE or path == path.parent:
        return path
    folder = as_on_disk(path.parent)
    try:
        names = os.listdir(folder)
    except OSError:
        names = []
    if path.name in names or not os.path.lexists(folder / path.name):
        return folder / path.name
    return folder / next((name for name in names if is_same_path(name, path.name)), path.name)


def is_share(path: str) -> bool:
    """Whether a path may name another host. On Windows, a mere look there logs in to that host."""
    return bool(_SHARE.match(path))


def is_unnamed_share(path: PathLike, named: Iterable[PathLike]) -> bool:
    """Whether a path may lead to a host other than those of these paths, which the owner named."""
    if not is_share(os.fspath(path)):
        return False
    # A drive letter may stand for a share.
    forms = (form for item in named for form in (os.fspath(item), os.path.realpath(item)))
    return _host_of(os.fspath(path)) not in map(_host_of, filter(is_share, forms))


def _host_of(share: str) -> str:
    return re.sub(r"^//[?.]/unc/", "//", share.replace("\\", "/").lower())[2:].partition("/")[0]


def is_on_a_network(folder: PathLike) -> bool:
    """Whether a folder that the owner named lies on a share of Windows, `\\\\wsl$` included."""
    return ON_WINDOWS and is_share(os.path.realpath(folder))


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


DEVICES_KEY = ("devices", "key")
"""Where in the data folder the key lies. A store shares while it is there."""


class Places(NamedTuple):
    """The data folder, the config file and the garden that one process works with."""

    data_dir: Path
    config: Path
    home: Path
    """The garden."""

    @property
    def key_file(self) -> Path:
        return self.data_dir.joinpath(*DEVICES_KEY)

    @property
    def shares(self) -> bool:
        return os.path.exists(self.key_file)

    def environment(self) -> dict[str, str]:
        """The variables that lead another process to the same places."""
        return {
            "GARDENER_DATA": str(self.data_dir),
            "GARDENER_CONFIG": str(self.config),
            "GARDENER_HOME": str(self.home),
        }


def usual_data_dirs() -> list[Path]:
    """Where a store may lie if nobody chose a place. A new one goes to the first.

    On Windows, what Claude Desktop's children create in AppData lands in a folder of its own,
    where no other program looks. Release 1.0.0 made its store in one of those two.
    """
    import platformdirs

    of_the_system = absolute(platformdirs.user_data_dir(APP, appauthor=False))
    if not ON_WINDOWS:
        return [of_the_system]
    redirected = of_the_system.parent.glob(f"Packages/Claude_*/LocalCache/Local/{APP}")
    return [absolute(f"~/.{APP}"), of_the_system, *sorted(redirected)]


def holds_store(folder: Path) -> bool:
    return os.path.isfile(folder / "user.db")


def default_data_dir() -> Path:
    """The first usual folder that holds a store, or else the place for a new one."""
    folders = usual_data_dirs()
    return next(filter(holds_store, folders), folders[0])


def _default_config(data_dir: Path) -> Path:
    import platformdirs

    if not ON_WINDOWS:
        return platformdirs.user_config_path(APP, appauthor=False) / "config.toml"
    # The owner may have written one for 1.0.0 in AppData, though the store is not there.
    files = [folder / "config.toml" for folder in (data_dir, *usual_data_dirs())]
    return next(filter(os.path.isfile, files), files[0])


def variables_needed(places: Places) -> dict[str, str]:
    """The variables without which another process would work with other places."""
    usual_dir = default_data_dir()
    is_usual_dir = places.data_dir.resolve() == usual_dir.resolve()
    config = _default_config(usual_dir) if is_usual_dir else places.data_dir / "config.toml"
    usual = Places(usual_dir, config, absolute(_DEFAULT_GARDEN)).environment()
    return {
        name: path
        for name, path in places.environment().items()
        if os.path.realpath(path) != os.path.realpath(usual[name])
    }


def find_places(home: PathLike | None = None, data_dir: PathLike | None = None) -> Places:
    """Take each place from its argument, else from the environment, else from the defaults."""
    config: PathLike | None = os.environ.get("GARDENER_CONFIG")
    data_dir = data_dir or os.environ.get("GARDENER_DATA")
    if data_dir:
        config = config or absolute(data_dir) / "config.toml"
    else:
        data_dir = default_data_dir()
        config = config or _default_config(data_dir)
    home = home or os.environ.get("GARDENER_HOME") or _DEFAULT_GARDEN
    return Places(absolute(data_dir), absolute(config), absolute(home))
