"""Reading whether our package is installed. The files are as the real clients wrote them."""

import json

import pytest

from gardener_mcp.clients import plugins
from gardener_mcp.clients.catalogue import CLIENT_NAMES, known_clients
from gardener_mcp.clients.plugins import State


def client(name):
    return next(item for item in known_clients() if item.name == name)


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(value if isinstance(value, str) else json.dumps(value), encoding="utf-8")


@pytest.mark.parametrize("name", CLIENT_NAMES)
def test_a_fresh_home_has_no_package(name):
    assert plugins.state(client(name)) is State.ABSENT


@pytest.mark.parametrize(
    ("scopes", "enabled", "expected"),
    [
        (["user"], {"gardener@gardener": True}, State.ENABLED),
        (["project", "user"], {"gardener@gardener": True}, State.ENABLED),
        (["user"], {"gardener@gardener": False}, State.DISABLED),
        (["user"], {"gardener@allotments": True}, State.DISABLED),
        (["project"], {}, State.ABSENT),
        ([], {"gardener@gardener": True}, State.ABSENT),
    ],
)
def test_claude_code(home, scopes, enabled, expected):
    installs = {"gardener@gardener": [{"scope": scope, "version": "1.0.0"} for scope in scopes]}
    write(home / ".claude/plugins/installed_plugins.json", {"version": 2, "plugins": installs})
    write(home / ".claude/settings.json", {"enabledPlugins": enabled})
    assert plugins.state(client("claude-code")) is expected
    assert plugins.is_enabled(client("claude-code")) == (expected is State.ENABLED)


@pytest.mark.parametrize(
    ("config", "has_files", "expected"),
    [
        ('[plugins."gardener@gardener"]\nenabled = true', True, State.ENABLED),
        ('[plugins."gardener@gardener"]\nenabled = false', True, State.DISABLED),
        ('[plugins."gardener@gardener"]\nenabled = true', False, State.ABSENT),
        ('[marketplaces.gardener]\nsource_type = "local"', True, State.ABSENT),
        ("plugins = 3", True, State.ABSENT),
        ("[plugins", True, State.ABSENT),
    ],
)
def test_codex(home, monkeypatch, config, has_files, expected):
    root = home / "moved"
    monkeypatch.setenv("CODEX_HOME", str(root))
    write(root / "config.toml", config)
    if has_files:
        write(root / "plugins/cache/gardener/gardener/1.0.0/.mcp.json", {})
    assert plugins.state(client("codex")) is expected


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([], State.ENABLED),
        (["{home}/*"], State.ENABLED),
        (["!{home}/*"], State.DISABLED),
        (["{home}/*", "!{home}/shop/*"], State.ENABLED),
        (["!{home}/*", "{home}/shop/*"], State.DISABLED),
    ],
)
def test_gemini_cli(home, rules, expected):
    extensions = home / ".gemini/extensions"
    overrides = [rule.format(home="/" + home.as_posix().lstrip("/")) for rule in rules]
    write(extensions / "extension-enablement.json", {"gardener": {"overrides": overrides}})
    assert plugins.state(client("gemini-cli")) is State.ABSENT
    write(extensions / "gardener/.gemini-extension-install.json", {"type": "link"})
    assert plugins.state(client("gemini-cli")) is expected


def test_claude_desktop(home):
    folder = client("claude-desktop").files[0].path.parent
    write(folder / "Claude Extensions/local.mcpb.jo.roses/manifest.json", {"name": "roses"})
    assert plugins.state(client("claude-desktop")) is State.ABSENT
    write(folder / "Claude Extensions/local.mcpb.ours/manifest.json", {"name": "gardener-mcp"})
    assert plugins.state(client("claude-desktop")) is State.ENABLED
    write(folder / "Claude Extensions Settings/local.mcpb.ours.json", {"isEnabled": False})
    assert plugins.state(client("claude-desktop")) is State.DISABLED
