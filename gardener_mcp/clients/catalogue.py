"""The clients that setup knows, and where each keeps its settings on this machine."""

import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gardener_mcp.base.paths import absolute
from gardener_mcp.sources.presets import preset

CLIENT_NAMES = ("claude-code", "codex", "gemini-cli", "claude-desktop", "cursor", "vscode")


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    servers: str | None = None
    """The key of its table of MCP servers, if it has one."""
    server_fields: Mapping[str, object] = field(default_factory=dict)
    hook_fields: Mapping[str, object] | None = None
    """What its SessionStart hook has besides a command; None if it holds no hook."""


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    files: tuple[SettingsFile, ...]
    is_installed: bool
    advice: str = ""
    """What its user must still do after it was connected."""
    expands_variables: bool = True
    """Whether it fills in `${NAME}` in a server's entry."""
    has_shell_path: bool = True


def known_clients() -> list[Client]:
    return [_claude_code(), _codex(), _gemini_cli(), _claude_desktop(), _cursor(), _vscode()]


def _is_installed(command: str, *places: Path) -> bool:
    """A command-line client makes its folder only when it first runs."""
    return any(map(os.path.exists, places)) or shutil.which(command) is not None


def _claude_code() -> Client:
    root = Path(preset("claude-code").root)
    is_moved = os.environ.get("CLAUDE_CONFIG_DIR", "").strip()
    state = (root if is_moved else Path.home()) / ".claude.json"
    # On Windows it would choose Git Bash or PowerShell, whichever is there.
    hook = {"shell": "powershell"} if sys.platform == "win32" else {}
    files = (
        SettingsFile(state, "mcpServers", {"type": "stdio"}),
        SettingsFile(root / "settings.json", hook_fields=hook),
    )
    return Client("claude-code", "Claude Code", files, _is_installed("claude", root, state))


def _codex() -> Client:
    root = Path(preset("codex").root)
    files = (
        SettingsFile(root / "config.toml", "mcp_servers"),
        SettingsFile(root / "hooks.json", hook_fields={}),
    )
    advice = "type /hooks once and trust the new hook."
    is_installed = _is_installed("codex", root)
    return Client("codex", "Codex", files, is_installed, advice, expands_variables=False)


def _gemini_cli() -> Client:
    root = Path(preset("gemini-cli").root)
    files = (SettingsFile(root / "settings.json", "mcpServers", hook_fields={}),)
    advice = "MCP servers run only in folders that you have trusted."
    return Client("gemini-cli", "Gemini CLI", files, _is_installed("gemini", root), advice)


def _claude_desktop() -> Client:
    packages = _folder("LOCALAPPDATA", "AppData/Local") / "Packages"
    folders = _application_folders("Claude")
    found = [*filter(os.path.isdir, folders)]
    found += sorted(packages.glob("Claude_*/LocalCache/Roaming/Claude"))
    files = tuple(
        SettingsFile(folder / "claude_desktop_config.json", "mcpServers")
        for folder in found or folders[:1]
    )
    advice = "quit it fully; closing its window is not enough."
    return Client(
        "claude-desktop",
        "Claude Desktop",
        files,
        bool(found),
        advice,
        expands_variables=False,
        has_shell_path=False,
    )


def _cursor() -> Client:
    root = Path.home() / ".cursor"
    is_installed = any(map(os.path.isdir, [root, *_application_folders("Cursor")]))
    return Client(
        "cursor", "Cursor", (SettingsFile(root / "mcp.json", "mcpServers"),), is_installed
    )


def _vscode() -> Client:
    folders = _application_folders("Code") + _application_folders("Code - Insiders")
    found = [*filter(os.path.isdir, folders)]
    files = tuple(
        SettingsFile(folder / "User" / "mcp.json", "servers", {"type": "stdio"})
        for folder in found or folders[:1]
    )
    return Client("vscode", "VS Code", files, bool(found))


def _application_folders(name: str) -> list[Path]:
    """Where a desktop application may keep its settings, this system's usual place first."""
    bases = {
        "darwin": Path.home() / "Library" / "Application Support",
        "win32": _folder("APPDATA", "AppData/Roaming"),
        "linux": _folder("XDG_CONFIG_HOME", ".config"),
    }
    usual = bases.get(sys.platform, bases["linux"])
    return [base / name for base in dict.fromkeys([usual, *bases.values()])]


def _folder(variable: str, default: str) -> Path:
    return absolute(os.environ.get(variable, "").strip() or Path.home() / default)
