"""Clients' settings as people have them, and a machine on which no client is installed."""

import io
import json
import os
import shutil
import subprocess
import sys
from unittest import mock

import pytest

from gardener_mcp.cli.main import main
from gardener_mcp.clients.jsonc import JsonDocument

CLAUDE_STATE = """{
  "numStartups": 41,
  "projects": {"/src/café": {"allowedTools": [], "mcpServers": {}}},
  "mcpServers": {
    "github": {"type": "http", "url": "https://example.invalid/mcp"}
  }
}"""
CLAUDE_SETTINGS = """{
    "permissions": {"allow": ["Bash(ls:*)"]},
    "hooks": {
        "SessionStart": [
            {"matcher": "startup", "hooks": [{"type": "command", "command": "echo hello"}]}
        ],
        "Stop": []
    }
}
"""
CODEX = """#:schema https://example.invalid/codex.json
# My models
model = "large"   # the good one

# Documentation lookup
[mcp_servers.docs]
command = 'docs-server'

# Trusted folders
[projects."/src/shop"]
trust_level = "trusted"
"""
GEMINI = """// My Gemini settings
{
\t"theme": "dark", /* see https://example.invalid */
\t"mcpServers": {
\t\t"maps": {"command": "maps"} // rarely used
\t}
}
"""
VSCODE = '\ufeff{\r\n\t"servers": {\r\n\t\t// none yet\r\n\t},\r\n\t"inputs": [],\r\n}\r\n'

LIVED_IN = {
    ".claude.json": CLAUDE_STATE,
    ".claude/settings.json": CLAUDE_SETTINGS,
    ".codex/config.toml": CODEX,
    ".gemini/settings.json": GEMINI,
    ".cursor/mcp.json": '{"mcpServers":{"maps":{"command":"maps"}}}',
    ".config/Code/User/mcp.json": VSCODE,
    "Library/Application Support/Claude/claude_desktop_config.json": "",
}


PACKAGES = {
    "claude-code": {
        ".claude/plugins/installed_plugins.json": (
            '{"plugins": {"gardener@gardener": [{"scope": "user"}]}}'
        )
    },
    "codex": {".codex/plugins/cache/gardener/gardener/1.0.0/.mcp.json": "{}"},
    "gemini-cli": {".gemini/extensions/gardener/gemini-extension.json": "{}"},
}


def install_package(home, client):
    """Leave what the client does when it installs our plugin or extension."""
    write_files(home, PACKAGES[client])
    if client == "claude-code":
        path = home / ".claude/settings.json"
        settings = read_json(path) if path.exists() else {}
        write_json(path, settings | {"enabledPlugins": {"gardener@gardener": True}})
    if client == "codex":
        with open(home / ".codex/config.toml", "a", encoding="utf-8") as config:
            config.write('\n[plugins."gardener@gardener"]\nenabled = true\n')


def remove_package(home, client):
    shutil.rmtree(home.joinpath(*next(iter(PACKAGES[client])).split("/")[:2]))


def findings(subject):
    """What the doctor says of one subject, by level. Each text ends with its remedy."""
    report = json.loads(cli_here("doctor", "--json").stdout)
    said = {"ok": [], "note": []}
    for finding in report["findings"]:
        if finding["subject"] == subject:
            said[finding["level"]].append(f"{finding['text']} {finding['remedy'] or ''}".strip())
    return said


def cli_here(*arguments, code=0, stdin=""):
    """Like `doors.cli`, but it imports the SDK only once. Its servers are real processes."""
    out, err, argv = io.StringIO(), io.StringIO(), ["__main__.py", *map(str, arguments)]
    with (
        mock.patch.multiple(sys, argv=argv, stdin=io.StringIO(stdin), stdout=out, stderr=err),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    done = subprocess.CompletedProcess(argv, ending.value.code, out.getvalue(), err.getvalue())
    assert done.returncode == code, done.stdout + done.stderr
    assert "Error: unexpected" not in done.stderr
    return done


def hide_installed_clients(monkeypatch):
    folders = os.environ["PATH"].split(os.pathsep)
    clients = ("claude", "codex", "gemini")
    kept = [path for path in folders if not any(shutil.which(name, path=path) for name in clients)]
    monkeypatch.setenv("PATH", os.pathsep.join(kept))


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def read_json(path):
    return JsonDocument(path.read_text(encoding="utf-8-sig")).data


def write_json(path, value):
    write_files(path.parent, {path.name: json.dumps(value, indent=2)})


def is_subsequence(part, whole):
    """Whether `whole` is `part` with insertions only."""
    rest = iter(whole)
    return all(item in rest for item in part)
