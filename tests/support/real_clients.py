"""Running the real clients from a test, and a piece of work in each one's own tools."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.mock_model import BUILT_IN

opt_in = pytest.mark.skipif(
    not os.environ.get("GARDENER_TEST_REAL_CLIENTS"), reason="set GARDENER_TEST_REAL_CLIENTS=1"
)

DRIVER = Path(__file__).with_name("drive.py")


def drive(client, project, *, reply="That is all.", calls=(), **options):
    """Run drive.py with these options. What the client showed is added to its answer."""
    options |= {"home": Path.home(), "cwd": project, "client": client, "timeout": 120}
    options |= {"reply": reply, "calls": calls}
    arguments = []
    for name, value in options.items():
        option = f"--{name.replace('_', '-')}"
        text = json.dumps(value) if isinstance(value, list | tuple) else value
        if value is not False:
            arguments.append(option if value is True else f"{option}={text}")
    done = subprocess.run(
        [sys.executable, DRIVER, *arguments],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    assert done.returncode == 0, done.stderr[-5_000:]
    return json.loads(done.stdout) | {"shown": done.stderr}


def install(folder):
    """A script of our name that can be broken or deleted, in a folder that needs quoting."""
    script = folder / "Jo's tools" / "gardener-mcp"
    script.parent.mkdir()
    code = "from gardener_mcp.__main__ import main\nmain()\n"
    script.write_text(f"#!{sys.executable}\n{code}", encoding="utf-8")
    script.chmod(0o755)
    subprocess.run([script, "setup", "--yes"], check=True, capture_output=True)
    return script


def plan_calls(client, steps):
    """The calls that lay down a plan, which is given as {step: status}."""
    if client == "claude":
        calls = [_call("TaskCreate", subject=step, description=step) for step in steps]
        for number, status in enumerate(steps.values(), 1):
            calls.append(_call("TaskUpdate", taskId=str(number), status=status))
        return calls
    tool, items, text = {
        "codex": ("update_plan", "plan", "step"),
        "gemini": ("write_todos", "todos", "description"),
    }[client]
    return [_call(tool, **{items: [{text: step, "status": steps[step]} for step in steps]})]


def write_call(client, path, line):
    if client == "codex":
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch"
        return [f"{BUILT_IN}apply_patch", patch]
    tool = {"claude": "Write", "gemini": "write_file"}[client]
    return _call(tool, file_path=str(path), content=f"{line}\n")


def shell_call(client, command):
    if client == "codex":
        return _call("exec_command", cmd=command)
    return _call({"claude": "Bash", "gemini": "run_shell_command"}[client], command=command)


def _call(tool, **arguments):
    return [BUILT_IN + tool, arguments]
