import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gardener_mcp.base.paths import find_places
from gardener_mcp.clients.launch import Launch, hook_command, this_installation, throwaway_warning
from gardener_mcp.server.handshake import HandshakeError, probe

AWKWARD = "Jo's ‘new’ $HOME `id` %PATH% & (é); a=b" + ('"' if os.name == "posix" else "")
SHELLS = [
    pytest.param(name, marks=pytest.mark.skipif(not shutil.which(name), reason=f"needs {name}"))
    for name in (("sh", "bash", "pwsh") if os.name == "posix" else ("powershell",))
]


def run_hook(shell, launch):
    is_powershell = shell in ("pwsh", "powershell")
    flags = ["-NoProfile", "-Command"] if is_powershell else ["-c"]
    return subprocess.run(
        [shell, *flags, hook_command(launch, powershell=is_powershell)],
        input='{"cwd": "here"}',
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"},
    )


@pytest.mark.parametrize("shell", SHELLS)
def test_a_hook_carries_awkward_paths_and_its_input_through_the_shell(home, shell):
    script = home / AWKWARD / "echo.py"
    script.parent.mkdir()
    seen = "[os.environ['GARDENER_DATA'], sys.argv[1:], json.load(sys.stdin)]"
    script.write_text(f"import json, os, sys; print(json.dumps({seen}))", encoding="utf-8")
    done = run_hook(shell, Launch(sys.executable, (str(script),), {"GARDENER_DATA": AWKWARD}))
    assert json.loads(done.stdout) == [AWKWARD, ["brief", "--hook"], {"cwd": "here"}]


@pytest.mark.parametrize("shell", SHELLS)
def test_a_hook_exits_0_when_the_install_is_gone_or_broken(home, shell):
    deleted = Launch(str(home / "gone" / "gardener-mcp"), (), {})
    exits_2 = Launch(sys.executable, (str(home / "gone.py"),), {})
    for launch in (deleted, exits_2):
        done = run_hook(shell, launch)
        assert (done.returncode, done.stdout) == (0, "")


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
