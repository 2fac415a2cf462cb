import json
import os
import sys
from pathlib import Path

import pytest

from gardener_mcp.base.paths import find_places
from gardener_mcp.clients.launch import Launch, this_installation, throwaway_warning
from gardener_mcp.server.handshake import HandshakeError, probe


@pytest.mark.parametrize("name", ["gardener-mcp", "gardener-mcp.exe"])
def test_the_script_that_was_started_is_registered_absolute(home, monkeypatch, name):
    (home / "bin").mkdir()
    (home / "bin" / name).touch()
    monkeypatch.setattr(sys, "argv", [os.path.join("bin", "gardener-mcp")])
    launch = this_installation(find_places())
    assert (launch.command, launch.args) == (str(home / "bin" / name), ())


@pytest.mark.parametrize(
    ("command", "is_warned"),
    [
        ("/home/jo/.cache/uv/archive-v0/x1/bin/gardener-mcp", True),
        ("/Users/jo/Library/Caches/pipx/1f/bin/gardener-mcp", True),
        ("/home/jo/.local/share/uv/tools/gardener-mcp/bin/gardener-mcp", False),
        ("/home/jo/.local/bin/gardener-mcp", False),
    ],
)
def test_a_throwaway_install_is_warned_about(command, is_warned):
    assert bool(throwaway_warning(Launch(os.path.abspath(command), (), {}))) == is_warned


@pytest.mark.parametrize(
    ("code", "seconds", "reason"),
    [
        ("import no_such_module", 60, "No module named 'no_such_module'"),
        ("print('Welcome!')", 60, "failed the MCP handshake"),
        ("import sys; sys.stdin.read()", 0.5, "did not answer"),
    ],
)
def test_a_command_that_is_no_server_fails_with_its_reason(code, seconds, reason):
    with pytest.raises(HandshakeError, match=reason):
        probe(Launch(sys.executable, ("-c", code), {}), seconds)


def test_the_example_for_claude_desktop_names_our_command():
    example = Path(__file__).parents[2] / "claude_desktop_config.example.json"
    entry = json.loads(example.read_bytes())["mcpServers"]["gardener"]
    assert entry["command"].endswith("/gardener-mcp")
