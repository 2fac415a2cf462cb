import json
import os
import shutil
import subprocess
import sys

import pytest

from support.devices import machines
from support.doors import COMMAND
from support.systems import not_on_windows

pytestmark = pytest.mark.slow


@pytest.fixture
def two(tmp_path):
    with machines(tmp_path, "laptop", "desk") as made:
        yield made


def test_from_init_to_leave(two):
    laptop, desk = two
    assert "does not share" in laptop.cli("devices").stdout
    assert "devices init" in laptop.cli("devices", "sync", code=1).stderr
    started = laptop.cli("devices", "init", laptop.folder, "--name", "laptop")
    [key] = started.stdout.splitlines()
    assert key not in started.stderr
    join = ("devices", "join", desk.folder, "--name", "desk")
    assert "mistyped" in desk.cli(*join, stdin=key[:-1], code=2).stderr
    joined = desk.cli(*join, stdin=f"\ufeff{key}\r\n")
    assert joined.stdout.startswith("Joined as desk.")
    assert "taking in" in joined.stderr
    assert desk.cli("devices", "key").stdout == started.stdout

    (laptop.folder / desk.id / "9-9-cut.gardener").write_bytes(b"")
    assert "Set aside" in laptop.cli("devices", "sync").stderr
    shown = json.loads(laptop.cli("devices", "--json").stdout)
    assert [(item["name"], item["is_this"]) for item in shown["devices"]] == [
        ("laptop", True),
        ("desk", False),
    ]
    assert shown["set_aside"][0]["path"].endswith("9-9-cut.gardener")
    desk.cli("devices", "leave")
    assert "desk    left; last heard" in laptop.cli("devices").stdout
    shutil.rmtree(laptop.folder)
    assert "Nothing is lost" in laptop.cli("devices", "sync", code=1).stderr


@not_on_windows("Windows has no pseudo-terminals of this kind")
def test_at_a_terminal_the_key_is_asked_for_and_not_shown(two):
    import pty

    laptop, desk = two
    key = laptop.init()
    screen, device = pty.openpty()
    with subprocess.Popen(
        [*COMMAND, "devices", "join", str(desk.folder)],
        env=os.environ | desk.environment,
        stdin=device,
        stdout=device,
        stderr=device,
        start_new_session=True,
    ) as process:
        os.close(device)
        shown = b""
        while b"Key:" not in shown:
            shown += os.read(screen, 4096)
        os.write(screen, f"{key}\n".encode())
        while b"Joined as" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == 0
    assert key.encode() not in shown


def test_the_overview_loads_nothing_heavy(two):
    laptop, _ = two
    laptop.init()
    script = (
        "import sys\n"
        "from gardener_mcp import Gardener\n"
        "from gardener_mcp.devices.overview import overview\n"
        "print(overview(Gardener()._context).devices[0].name)\n"
        "print(*{'cryptography', 'pydantic', 'zstandard'} & sys.modules.keys())"
    )
    command, environment = [sys.executable, "-c", script], os.environ | laptop.environment
    assert subprocess.check_output(command, env=environment).split() == [b"laptop"]
