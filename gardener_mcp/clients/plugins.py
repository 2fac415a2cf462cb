"""Whether a client has our plugin, extension or bundle, by the files that the client writes.

A package brings the server and the hooks, so setup must not register them again. Only one that
is installed for all of the user's projects counts.
"""

from __future__ import annotations

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gardener_mcp.base.paths import APP, Places, comparable, find_places, variables_needed
from gardener_mcp.clients import settings_text
from gardener_mcp.errors import ConfigError
from gardener_mcp.sources.presets import preset

if TYPE_CHECKING:
    from gardener_mcp.clients.catalogue import Client

NAME = "gardener"
"""Of the plugin, its marketplace and the extension. The bundle has the program's name."""
PLUGIN_ID = f"{NAME}@{NAME}"
CODEX_HOOKS = "codex/hooks.json"
"""Inside the plugin. The usual place holds Claude Code's, which has other events."""
KINDS = {
    "claude-code": "plugin",
    "codex": "plugin",
    "gemini-cli": "extension",
    "claude-desktop": "extension",
}
"""What each client calls our package."""
_PLACE_NAMES = {"GARDENER_DATA": "store", "GARDENER_CONFIG": "config", "GARDENER_HOME": "garden"}


class State(Enum):
    ABSENT = "absent"
    DISABLED = "disabled"
    ENABLED = "enabled"


class OtherPlaces(NamedTuple):
    """A warning that a package does not find the owner's store, config or garden by itself."""

    text: str
    remedy: str
    is_met_here: bool
    """Whether a client that is started from this shell does find them."""


def other_places(client: Client, places: Places) -> OtherPlaces | None:
    """A package records no paths. None if the usual ones, which it takes, are the owner's."""
    needed = variables_needed(places)
    if not (client.package and needed):
        return None
    what = " and ".join(_PLACE_NAMES[name] for name in needed)
    settings = " and ".join(f"{name}={path}" for name, path in needed.items())
    instead = f"remove the {client.package} and run setup with these places"
    if not client.has_shell_path:
        text = f"its {client.package} uses the usual {what}, not yours."
        return OtherPlaces(text, f"To use yours, {instead}.", is_met_here=False)
    text = f"its {client.package} uses your {what} only if it is started with {settings}."
    remedy = f"Export that in your shell's profile, or {instead}."
    return OtherPlaces(text, remedy, is_met_here=find_places() == places)


def is_enabled(client: Client) -> bool:
    return state(client) is State.ENABLED


def state(client: Client) -> State:
    """The state of our package in a client."""
    match client.name:
        case "claude-code":
            return _in_claude_code(Path(preset(client.name).root))
        case "codex":
            return _in_codex(Path(preset(client.name).root))
        case "gemini-cli":
            return _in_gemini_cli(Path(preset(client.name).root) / "extensions")
        case "claude-desktop":
            return _in_claude_desktop([file.path.parent for file in client.files])
    return State.ABSENT


def _in_claude_code(root: Path) -> State:
    installs = _value(root / "plugins" / "installed_plugins.json", list, "plugins", PLUGIN_ID)
    if not any(isinstance(item, dict) and item.get("scope") == "user" for item in installs or ()):
        return State.ABSENT
    is_on = _value(root / "settings.json", bool, "enabledPlugins", PLUGIN_ID)
    return State.ENABLED if is_on else State.DISABLED


def _in_codex(root: Path) -> State:
    entry = _value(root / "config.toml", dict, "plugins", PLUGIN_ID)
    # A config that was copied from another machine names a plugin whose files are not here.
    if entry is None or not (root / "plugins" / "cache" / NAME / NAME).is_dir():
        return State.ABSENT
    return State.ENABLED if entry.get("enabled", True) else State.DISABLED


def _in_gemini_cli(extensions: Path) -> State:
    if not (extensions / NAME).is_dir():
        return State.ABSENT
    # A rule is a folder, with `/*` for all below it and `!` to disable. The last one decides.
    rules = _value(extensions / "extension-enablement.json", list, NAME, "overrides") or []
    whole_home = comparable(f"{Path.home()}/*")
    for rule in map(str, reversed(rules)):
        if comparable(rule.removeprefix("!")) == whole_home:
            return State.DISABLED if rule.startswith("!") else State.ENABLED
    return State.ENABLED


def _in_claude_desktop(folders: list[Path]) -> State:
    for folder in folders:
        for manifest in sorted(folder.glob("Claude Extensions/*/manifest.json")):
            if _value(manifest, str, "name") == APP:
                settings = folder / "Claude Extensions Settings" / f"{manifest.parent.name}.json"
                is_off = _value(settings, bool, "isEnabled") is False
                return State.DISABLED if is_off else State.ENABLED
    return State.ABSENT


def _value(path: Path, kind: type, *keys: str) -> Any:
    """The value of this type at these keys of a file; None if the client would find none either."""
    try:
        with settings_text.blaming(path):
            value: Any = settings_text.parse(path, settings_text.read(path)).data
    except ConfigError:
        return None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, kind) else None
