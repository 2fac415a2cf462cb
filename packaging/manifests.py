"""The files that describe each package to its client."""

import json
from pathlib import Path

import tomlkit
from hook_files import hooks_of
from project import PROJECT, PYTHON_MINORS, ROOT

from gardener_mcp.base.paths import APP, PLACE_VARIABLES
from gardener_mcp.clients.plugins import CODEX_HOOKS, NAME
from gardener_mcp.clients.spare import CLIENT_VARIABLE
from gardener_mcp.clients.wiring import SERVER
from gardener_mcp.server.app import TOOLS
from gardener_mcp.version import __version__

PLUGIN = "packaging/plugin"
EXTENSION = "packaging/gemini"
SKILL = f"skills/{NAME}/SKILL.md"

_ABOUT = {"version": __version__, "description": PROJECT["description"]}
_CREDIT = {
    "author": PROJECT["authors"][0],
    "license": PROJECT["license"],
    "keywords": PROJECT["keywords"],
}
_REGISTRY_SCHEMA = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json"


def committed_files() -> dict[str, str]:
    """The text of each file that clients install straight from a clone, by its path."""
    plugin = {"name": NAME, **_ABOUT, **_CREDIT}
    claude_server = {"command": APP, "env": {CLIENT_VARIABLE: "claude-code"}}
    # Codex hides these from a server but not from a hook, which would then use another store.
    codex_server = {"command": APP, "env_vars": list(PLACE_VARIABLES)}
    documents = {
        ".claude-plugin/marketplace.json": {
            "name": NAME,
            "description": PROJECT["description"],
            "owner": _CREDIT["author"],
            "plugins": [{"name": NAME, "source": f"./{PLUGIN}"}],
        },
        f"{PLUGIN}/.claude-plugin/plugin.json": plugin,
        f"{PLUGIN}/.mcp.json": {"mcpServers": {SERVER: claude_server}},
        f"{PLUGIN}/hooks/hooks.json": hooks_of("claude-code"),
        f"{PLUGIN}/.codex-plugin/plugin.json": {
            **plugin,
            "skills": "./skills",
            "mcpServers": "./codex/mcp.json",
            "hooks": f"./{CODEX_HOOKS}",
        },
        f"{PLUGIN}/codex/mcp.json": {"mcpServers": {SERVER: codex_server}},
        f"{PLUGIN}/{CODEX_HOOKS}": hooks_of("codex"),
        f"{EXTENSION}/gemini-extension.json": {
            "name": NAME,
            **_ABOUT,
            "mcpServers": {SERVER: {"command": APP, "env": {CLIENT_VARIABLE: "gemini-cli"}}},
        },
        f"{EXTENSION}/hooks/hooks.json": hooks_of("gemini-cli"),
    }
    files = {path: as_json(document) for path, document in documents.items()}
    return files | {f"{EXTENSION}/{SKILL}": _text(ROOT / PLUGIN / SKILL)}


def bundle_files(wheel_name: str) -> dict[str, str]:
    """The text of each file that lies beside the wheel in the bundle for Claude Desktop."""
    # uv would take the newest Python that there is, for which wheels may still be lacking.
    pythons = f"{PROJECT['requires-python']},<3.{PYTHON_MINORS[-1] + 1}"
    environment = {
        "project": {
            "name": f"{APP}-bundle",
            "version": __version__,
            "requires-python": pythons,
            "dependencies": [APP],
        },
        "tool": {"uv": {"sources": {APP: {"path": wheel_name}}}},
    }
    return {
        "manifest.json": as_json(_bundle_manifest()),
        "pyproject.toml": tomlkit.dumps(environment),
        "server.py": _text(ROOT / "packaging/bundle/server.py"),
        "LICENSE": _text(ROOT / "LICENSE"),
    }


def _bundle_manifest() -> dict[str, object]:
    indexing = {
        "type": "boolean",
        "title": "Index my coding agents' conversations",
        "description": (
            "Makes what you did with Claude Code, Codex, Gemini CLI and others on this computer "
            "searchable. Indexed conversations are kept for good, even if you turn this off, and "
            "every connected agent can read them. Known kinds of secrets are masked."
        ),
        "default": False,
    }
    # No Python is named under `compatibility`, because uv fetches one.
    return {
        "manifest_version": "0.4",
        "name": APP,
        **_ABOUT,
        **_CREDIT,
        "server": {
            "type": "uv",
            "entry_point": "server.py",
            "mcp_config": {
                "command": "uv",
                "args": ["run", "--directory", "${__dirname}", "server.py"],
                "env": {
                    CLIENT_VARIABLE: "claude-desktop",
                    "GARDENER_INDEX_CONVERSATIONS": "${user_config.index_conversations}",
                },
            },
        },
        "tools": [{"name": tool.name, "description": tool.description} for tool in TOOLS],
        "user_config": {"index_conversations": indexing},
    }


def registry_entry(namespace: str, bundle_url: str, bundle_sha256: str) -> dict[str, object]:
    """The contents of server.json, which points the MCP registry at a released bundle."""
    package = {
        "registryType": "mcpb",
        "identifier": bundle_url,
        "fileSha256": bundle_sha256,
        "transport": {"type": "stdio"},
    }
    name = f"{namespace}/{APP}"
    return {"$schema": _REGISTRY_SCHEMA, "name": name, **_ABOUT, "packages": [package]}


def as_json(document: object) -> str:
    return json.dumps(document, indent=2) + "\n"


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")
