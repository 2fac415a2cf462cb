"""Reading `config.toml`, the only place where the owner grants permissions."""

import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gardener_mcp.base.decoding import decode_exactly
from gardener_mcp.base.paths import Places, absolute
from gardener_mcp.errors import ConfigError

MODES = ("selective", "always_absorb", "observe_only")


@dataclass(frozen=True, kw_only=True)
class Config:
    read_roots: tuple[Path, ...]
    mode: str = "selective"
    exclude_projects: tuple[Path, ...] = ()
    run_timeout: float = 50
    run_allow: Mapping[str, str] = field(default_factory=dict)
    files_inline_mb: float = 50
    """Larger files go to `blobs/` instead of `user.db`."""
    files_notice_mb: float = 1


def _mode(value: object) -> str:
    if not isinstance(value, str) or value not in MODES:
        raise ValueError(f"one of {', '.join(MODES)}")
    return value


def _folders(value: object) -> tuple[Path, ...]:
    # A relative path would mean another folder in each client's working directory.
    if not isinstance(value, list) or not all(
        isinstance(item, str) and "\0" not in item and os.path.isabs(os.path.expanduser(item))
        for item in value
    ):
        raise ValueError('a list of absolute folders, such as ["~/notes"]')
    return tuple(absolute(item) for item in value)


def _size(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise ValueError("a number, 0 or more")
    return value


def _seconds(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= 86_400:
        raise ValueError("a number of seconds above 0, up to 86400")
    return value


def _hashes(value: object) -> dict[str, str]:
    if not isinstance(value, dict) or not all(isinstance(item, str) for item in value.values()):
        raise ValueError('a table of name = "sha256:...", as `gardener-mcp allow` writes it')
    return value


_SETTINGS: dict[str, Callable[[object], Any]] = {
    "mode": _mode,
    "read_roots": _folders,
    "exclude_projects": _folders,
    "run.timeout": _seconds,
    "run.allow": _hashes,
    "files.inline_mb": _size,
    "files.notice_mb": _size,
}


def read_config_text(path: Path) -> str:
    try:
        return decode_exactly(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise _broken(path, f"cannot be read ({error.strerror})") from error
    except UnicodeError as error:
        raise _broken(path, "is not saved as UTF-8") from error


def load_config(places: Places) -> Config:
    """Read the file afresh, so that an approval or its withdrawal needs no restart."""
    values = {"read_roots": (places.home,), **_values_in(places.config)}
    # A restored backup brings its exclusions along in the data folder.
    restored = places.data_dir / "config.toml"
    if "exclude_projects" not in values and restored != places.config:
        values["exclude_projects"] = _values_in(restored).get("exclude_projects", ())
    return Config(**values)


def _values_in(path: Path) -> dict[str, Any]:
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
        if key in ("run", "files") and isinstance(value, dict):
            settings += [(f"{key}.{inner}", item) for inner, item in value.items()]
        else:
            settings.append((key, value))
    return settings


def _line_of(key: str, text: str) -> str:
    table, _, leaf = key.rpartition(".")
    start = max(text.find(f"[{table}"), 0) if table else 0
    pattern = re.compile(rf"""^[^#\n]*?(?<![\w-]){re.escape(leaf)}["']?[ \t]*[=.\]]""", re.M)
    found = pattern.search(text, start)
    return f" at line {text.count(chr(10), 0, found.start()) + 1}" if found else ""


def _broken(path: Path, fault: str) -> ConfigError:
    return ConfigError(
        f"{path}: {fault}. The owner must mend that file; until then notes and search work, "
        "and whatever needs a permission is refused."
    )
