import json
import os
import shutil
import subprocess
import sys

import pytest

from gardener_mcp.base.paths import find_places
from gardener_mcp.clients import catalogue, installer
from gardener_mcp.clients.hooks import HOOKS, Hook, Job
from gardener_mcp.clients.launch import Launch
from gardener_mcp.clients.ledger import Ledger
from support.clients import read_json, write_json
from support.doors import bytes_under
from support.systems import ON_WINDOWS

AWKWARD = "Jo's ‘new’ $HOME `id` %PATH% & (é); a=b" + ('"' if os.name == "posix" else "")
SHELLS = [
    pytest.param(name, marks=pytest.mark.skipif(not shutil.which(name), reason=f"needs {name}"))
    for name in ("sh", "bash", "pwsh")
]
if ON_WINDOWS:
    # Wine's powershell.exe is a stub that prints nothing.
    answer = subprocess.run(["powershell", "-NoProfile", "-Command", "1"], capture_output=True)
    works = pytest.mark.skipif(not answer.stdout, reason="needs a real PowerShell")
    SHELLS = [pytest.param("powershell", marks=works)]


def run_hook(shell, launch):
    is_powershell = shell in ("pwsh", "powershell")
    flags = ["-NoProfile", "-Command"] if is_powershell else ["-c"]
    return subprocess.run(
        [shell, *flags, HOOKS[0].line(launch, powershell=is_powershell)],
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


def client_named(name):
    [client] = [client for client in catalogue.known_clients() if client.name == name]
    return client


def connect(name, launch):
    ledger = Ledger.load(find_places().data_dir)
    return installer.connect(client_named(name), launch, ledger, dry_run=False)


def undo(name):
    installer.disconnect(client_named(name), Ledger.load(find_places().data_dir), dry_run=False)


def session_start(line):
    return {"SessionStart": [{"hooks": [{"type": "command", "command": line}]}]}


@pytest.mark.skipif(os.name != "posix", reason="the line is for sh")
@pytest.mark.parametrize(
    ("client", "file"),
    [
        ("claude-code", ".claude/settings.json"),
        ("codex", ".codex/hooks.json"),
    ],
)
def test_the_hook_that_release_1_0_0_wrote_is_kept_upgraded_and_undone(home, client, file):
    written = (
        "GARDENER_DATA=/d GARDENER_CONFIG=/d/config.toml GARDENER_HOME='/my garden' "
        "/old/gardener-mcp brief --hook || true"
    )
    places = {
        "GARDENER_DATA": "/d",
        "GARDENER_CONFIG": "/d/config.toml",
        "GARDENER_HOME": "/my garden",
    }
    write_json(home / file, {"theme": "dark", "hooks": session_start(written)})
    connect(client, Launch("/old/gardener-mcp", (), places))
    assert read_json(home / file)["hooks"].items() >= session_start(written).items()
    connect(client, Launch("/new/gardener-mcp", (), places))
    moved = session_start(written.replace("/old", "/new"))
    assert read_json(home / file)["hooks"].items() >= moved.items()
    undo(client)
    assert "gardener" not in (home / file).read_text(encoding="utf-8")
    assert read_json(home / file)["theme"] == "dark"


def test_a_further_row_is_registered_and_undone(home, monkeypatch):
    job = Job("advise", gives="advice")
    row = Hook("codex", "hooks.json", "Stop", job, matcher="Bash", fields={"timeout": 5})
    monkeypatch.setattr(catalogue, "HOOKS", (*HOOKS, row))
    launch = Launch("/opt/gardener-mcp", (), find_places().environment())
    connect("codex", launch)
    registered = read_json(home / ".codex/hooks.json")["hooks"]
    assert list(registered)[-1] == "Stop"
    [group] = registered["Stop"]
    [handler] = group["hooks"]
    assert (group["matcher"], handler["timeout"]) == ("Bash", 5)
    assert " advise" in handler["command"]
    assert not connect("codex", launch).changed
    undo("codex")
    assert bytes_under(home) == {}
