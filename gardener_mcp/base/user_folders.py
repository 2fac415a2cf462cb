"""Where other programs keep their files in the user's home."""

import os
import sys
from pathlib import Path

from gardener_mcp.base.paths import absolute


def folder_from(variable: str, default: str) -> Path:
    """The folder that an environment variable names, or else `default` in the user's home."""
    return absolute(os.environ.get(variable, "").strip() or Path.home() / default)


def xdg_config() -> Path:
    return folder_from("XDG_CONFIG_HOME", ".config")


def application_folders(name: str) -> list[Path]:
    """Where a desktop application may keep its settings, this system's usual place first."""
    bases = {
        "darwin": Path.home() / "Library" / "Application Support",
        "win32": folder_from("APPDATA", "AppData/Roaming"),
        "linux": xdg_config(),
    }
    usual = bases.get(sys.platform, bases["linux"])
    return [base / name for base in dict.fromkeys([usual, *bases.values()])]
