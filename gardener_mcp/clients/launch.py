"""The command that starts this installation from any folder, with no PATH and no environment."""

import os
import re
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gardener_mcp.base.paths import APP, Places, is_inside, shorten

_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>[^}]*?)(?::-(?P<default>[^}]*))?\}")


@dataclass(frozen=True)
class Launch:
    """How a client starts a server."""

    command: str
    args: tuple[str, ...]
    env: Mapping[str, str] = field(hash=False)

    def as_entry(self) -> dict[str, object]:
        return {"command": self.command, "args": list(self.args), "env": dict(self.env)}


Probe = Callable[[Launch], str]
"""Starts a server, shakes hands and searches. Says what it saw, or raises GardenerError."""


def this_installation(places: Places) -> Launch:
    """The launch that starts the very program that is running now, on these places."""
    env = places.environment()
    if user_base := os.environ.get("PYTHONUSERBASE"):
        env["PYTHONUSERBASE"] = os.path.abspath(user_base)
    root = str(Path(__file__).parents[2])
    search_path = [
        os.path.abspath(folder)
        for folder in os.getenv("PYTHONPATH", "").split(os.pathsep)
        if folder
    ]
    if root in search_path or not _is_installed():
        env["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([root, *search_path]))
    # Links stay unresolved: pipx's and Homebrew's outlive an upgrade, and a venv's Python is one.
    script = os.path.abspath(sys.argv[0]).removesuffix(".exe")
    if os.path.basename(script) == APP:
        for candidate in (f"{script}.exe", script):
            if os.path.isfile(candidate):
                return Launch(candidate, (), env)
    # -P keeps a project's own modules from shadowing ours.
    return Launch(os.path.abspath(sys.executable), ("-P", "-m", "gardener_mcp"), env)


def _is_installed() -> bool:
    from importlib.metadata import distributions

    return any(True for _ in distributions(name=APP))


def with_variables_filled(launch: Launch) -> Launch:
    """Fill in `${NAME}`, `${NAME:-default}`, `${env:NAME}` and `${userHome}`, as clients do.

    Raises KeyError for one that only the client knows.
    """

    def value(found: re.Match[str]) -> str:
        name, default = found["name"], found["default"]
        known = str(Path.home()) if name == "userHome" else os.environ.get(name, default)
        if known is None:
            raise KeyError(found[0])
        return known

    command, *args = (_VARIABLE.sub(value, word) for word in (launch.command, *launch.args))
    env = {name: _VARIABLE.sub(value, text) for name, text in launch.env.items()}
    return Launch(command, tuple(args), env)


def throwaway_warning(launch: Launch) -> str | None:
    """A warning if the command lies in a cache, as with uvx, or in a temporary folder."""
    if not os.path.isabs(launch.command):
        return None
    real = Path(os.path.realpath(os.path.dirname(launch.command)))
    is_cached = any(re.fullmatch(r"\.?caches?|archive-v\d+", part, re.I) for part in real.parts)
    if not is_cached and not is_inside(real, os.path.realpath(tempfile.gettempdir())):
        return None
    return (
        f"{shorten(launch.command)} is in a cache or temporary folder, and your agents lose their "
        "memory tools when that is cleaned. Run `pipx install .` in a clone of gardener-mcp, "
        "then run setup again."
    )
