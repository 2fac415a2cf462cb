"""Reading `config.toml`, the only place where the owner grants permissions."""

import math
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

from gardener_mcp.base.decoding import decode_exactly
from gardener_mcp.base.frozen import FrozenDict
from gardener_mcp.base.paths import Places, absolute, is_windows_path
from gardener_mcp.errors import ConfigError

MODES = ("selective", "always_absorb", "observe_only")
_LONGEST_TIMEOUT = 86_400


class Config(NamedTuple):
    """The settings of `config.toml`. A key such as `run.timeout` is the field `run_timeout`."""

    read_roots: tuple[Path, ...]
    mode: str = "selective"
    exclude_projects: tuple[Path, ...] = ()
    run_timeout: float = 50
    run_allow: Mapping[str, str] = FrozenDict()
    files_inline_mb: float = 50
    """Larger files go to `blobs/` instead of `user.db`."""
    files_notice_mb: float = 1
    conversations_actions: bool = True
    hooks_prompt: bool = True
    hooks_error: bool = True


def _mode(value: object) -> str:
    if not isinstance(value, str) or value not in MODES:
        raise ValueError(f"one of {', '.join(MODES)}")
    return value


def _folders(value: object) -> tuple[Path, ...]:
    # A relative path would mean another folder in each client's working directory.
    if not isinstance(value, list) or not all(map(_is_absolute_path, value)):
        raise ValueError('a list of absolute folders, such as ["~/notes"]')
    return tuple(absolute(item) for item in value)


def _excluded_folders(value: object) -> tuple[Path, ...]:
    # Transcripts and exports from Windows are read on other systems too.
    if not isinstance(value, list):
        return _folders(value)
    foreign = [item for item in value if isinstance(item, str) and is_windows_path(item)]
    return *_folders([item for item in value if item not in foreign]), *map(Path, foreign)


def _is_absolute_path(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value and os.path.isabs(os.path.expanduser(value))


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def _size(value: object) -> float:
    if not _is_number(value) or not 0 <= value < math.inf:
        raise ValueError("a number, 0 or more")
    return value


def _seconds(value: object) -> float:
    if not _is_number(value) or not 0 < value <= _LONGEST_TIMEOUT:
        raise ValueError(f"a number of seconds above 0, up to {_LONGEST_TIMEOUT}")
    return value


def _hashes(value: object) -> dict[str, str]:
    if not isinstance(value, dict) or not all(isinstance(item, str) for item in value.values()):
        raise ValueError('a table of name = "sha256:...", as `gardener-mcp allow` writes it')
    return value


# Each check returns the clean value, or raises ValueError with what the value must be.
_SETTINGS: dict[str, Callable[[object], Any]] = {
    "mode": _mode,
    "read_roots": _folders,
    "exclude_projects": _excluded_folders,
    "run.timeout": _seconds,
    "run.allow": _hashes,
    "files.inline_mb": _size,
    "files.notice_mb": _size,
    "conversations.actions": _flag,
    "hooks.prompt": _flag,
    "hooks.error": _flag,
}
_TABLES = {key.partition(".")[0] for key in _SETTINGS if "." in key}


def read_config_text(path: Path) -> str:
    """The file's text; empty if there is no such file."""
    try:
        return decode_exactly(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise _broken(path, f"cannot be read ({error.strerror})") from error
    except UnicodeError as error:
        raise _broken(path, "is not saved as UTF-8") from error


def config_files(places: Places) -> list[Path]:
    """The config, and then the file in which a restored backup brings its exclusions along."""
    return list(dict.fromkeys([places.config, places.data_dir / "config.toml"]))


def load_config(places: Places) -> Config:
    """Read the settings. Nothing is cached, so an approval or its withdrawal needs no restart."""
    values = {"read_roots": (places.home,), **_values_in(places.config)}
    restored = config_files(places)[-1]
    unset = {"exclude_projects", "conversations_actions"} - values.keys()
    if unset and restored != places.config:
        values |= {key: value for key, value in _values_in(restored).items() if key in unset}
    return Config(**values)


def _values_in(path: Path) -> dict[str, Any]:
    """The file's checked values, by the names of `Config`'s fields."""
    text = read_config_text(path)
    values = {}
    for key, value in _settings_in(path, text):
        if key not in _SETTINGS:
            known = ", ".join(_SETTINGS)
            raise _broken(path, f"unknown key {key}{_line_of(key, text)} (known: {known})")
        try:
            values[key.replace(".", "_")] = _SETTINGS[key](value)
        except ValueError as error:
            raise _broken(path, f"{key}{_line_of(key, text)} must be {error}") from None
    return values


def _settings_in(path: Path, text: str) -> list[tuple[str, object]]:
    """The file's dotted keys with their values, not yet checked."""
    if not text:
        return []
    import tomllib

    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        last_line = f"line {len(text.splitlines())}"
        raise _broken(path, str(error).replace("end of document", last_line)) from error
    settings: list[tuple[str, object]] = []
    for key, value in document.items():
        if key in _TABLES and isinstance(value, dict):
            settings += [(f"{key}.{inner}", item) for inner, item in value.items()]
        else:
            settings.append((key, value))
    return settings


def _line_of(key: str, text: str) -> str:
    """The words " at line N" for an error about this key; empty if it is not found."""
    table, _, leaf = key.rpartition(".")
    start = max(text.find(f"[{table}"), 0) if table else 0
    pattern = re.compile(rf"""^[^#\n]*?(?<![\w-]){re.escape(leaf)}["']?[ \t]*[=.\]]""", re.M)
    found = pattern.search(text, start)
    if not found:
        return ""
    line = text.count("\n", 0, found.start()) + 1
    return f" at line {line}"


def _broken(path: Path, fault: str) -> ConfigError:
    return ConfigError(
        f"{path}: {fault}. The owner must mend that file; until then notes and search work, "
        "and whatever needs a permission is refused."
    )
