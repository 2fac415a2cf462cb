"""The clients that setup knows, and where each keeps its settings on this machine."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from gardener_mcp.base.user_folders import application_folders, folder_from
from gardener_mcp.clients.hooks import HOOKS, RETIRED_HOOKS, Hook
from gardener_mcp.projects import WORKSPACE_VARIABLE
from gardener_mcp.sources.presets import preset

CLIENT_NAMES = ("claude-code", "codex", "gemini-cli", "claude-desktop", "cursor", "vscode")

# Cursor starts a server outside the folder that it has open. So does VS Code, but that refuses to
# start one whose variable it cannot fill in, as with no or several folders. The server asks it.
_WORKSPACE = {WORKSPACE_VARIABLE: "${workspaceFolder}"}


@dataclass(frozen=True)
class SettingsFile:
    """A file of a client's settings, and what of ours belongs in it."""

    path: Path
    servers: str | None = None
    """The key of its table of MCP servers, if it has one."""
    server_fields: Mapping[str, object] = field(default_factory=dict)
    server_variables: Mapping[str, str] = field(default_factory=dict)
    """What the server's environment gets in this client alone."""
    wants_server: bool = True
    hooks: tuple[Hook, ...] = ()
    unwanted_hooks: tuple[Hook, ...] = ()
    """Hooks that setup may once have put here, and now takes out."""

    @property
    def possible_hooks(self) -> tuple[Hook, ...]:
        return (*self.hooks, *self.unwanted_hooks)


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
    package: str | None = None
    """What it calls our plugin, if that brings the server and hooks. `placing` finds this out."""


def known_clients() -> list[Client]:
    return [_claude_code(), _codex(), _gemini_cli(), _claude_desktop(), _cursor(), _vscode()]


def _is_installed(command: str, *places: Path) -> bool:
    """Whether a client has a folder or is on PATH. It makes its folder only when it first runs."""
    return any(map(os.path.exists, places)) or shutil.which(command) is not None


def _with_hook_files(client: str, root: Path, servers: SettingsFile) -> tuple[SettingsFile, ...]:
    """A client's file of servers, then the files of its hooks. One file may hold both."""
    files = {servers.path: servers}
    for hook in (*HOOKS, *RETIRED_HOOKS):
        if hook.client == client:
            path = root / hook.file
            file = files.get(path, SettingsFile(path))
            if hook in HOOKS:
                files[path] = replace(file, hooks=(*file.hooks, hook))
            else:
                files[path] = replace(file, unwanted_hooks=(*file.unwanted_hooks, hook))
    return tuple(files.values())


def _claude_code() -> Client:
    root = Path(preset("claude-code").root)
    is_moved = os.environ.get("CLAUDE_CONFIG_DIR", "").strip()
    state = (root if is_moved else Path.home()) / ".claude.json"
    servers = SettingsFile(state, "mcpServers", {"type": "stdio"})
    files = _with_hook_files("claude-code", root, servers)
    return Client("claude-code", "Claude Code", files, _is_installed("claude", root, state))


def _codex() -> Client:
    root = Path(preset("codex").root)
    config = SettingsFile(root / "config.toml", "mcp_servers")
    _, hooks_file = _with_hook_files("codex", root, config)
    # It also takes hooks in its config, and `placing` may choose that.
    files = (replace(config, unwanted_hooks=hooks_file.hooks), hooks_file)
    advice = "type /hooks once and trust the new hooks."
    is_installed = _is_installed("codex", root)
    return Client("codex", "Codex", files, is_installed, advice, expands_variables=False)


def _gemini_cli() -> Client:
    root = Path(preset("gemini-cli").root)
    files = _with_hook_files("gemini-cli", root, SettingsFile(root / "settings.json", "mcpServers"))
    advice = "MCP servers run only in folders that you have trusted."
    return Client("gemini-cli", "Gemini CLI", files, _is_installed("gemini", root), advice)


def _claude_desktop() -> Client:
    packages = folder_from("LOCALAPPDATA", "AppData/Local") / "Packages"
    folders = application_folders("Claude")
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
    is_installed = any(map(os.path.isdir, [root, *application_folders("Cursor")]))
    file = SettingsFile(root / "mcp.json", "mcpServers", server_variables=_WORKSPACE)
    return Client("cursor", "Cursor", (file,), is_installed)


def _vscode() -> Client:
    folders = application_folders("Code") + application_folders("Code - Insiders")
    found = [*filter(os.path.isdir, folders)]
    files = tuple(
        SettingsFile(folder / "User" / "mcp.json", "servers", {"type": "stdio"})
        for folder in found or folders[:1]
    )
    return Client("vscode", "VS Code", files, bool(found))
