"""Use an installed copy as a new user would, on Linux, macOS or Windows, and print what it says.

Run it with the Python of a fresh environment that holds only the wheel. It works in a temporary
home folder. Under Wine, add `--wine`.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from mcp import Client, StdioServerParameters

PROGRAM = str(Path(sys.executable).with_name("gardener-mcp"))
OF_THE_SYSTEM = ("PATH", "SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "TMP", "LANG")
ERROR = "ModuleNotFoundError: No module named 'größe_rechner'"
TOOL = """Starts a child that would write a file for ever, and returns.

```python
def execute(input):
    import os, subprocess, sys, time
    loop = "import sys, time\\nwhile True: open(sys.argv[1], 'a').write('.'); time.sleep(0.05)"
    subprocess.Popen([sys.executable, "-c", loop, input["file"]])
    while not os.path.exists(input["file"]):
        time.sleep(0.05)
    return "Grüße 世界"
```
"""


def enter_fresh_home(home):
    """Leave only the variables that programs need to start, so no real setting is touched."""
    kept = {name: os.environ[name] for name in OF_THE_SYSTEM if name in os.environ}
    folders = {"APPDATA": home / "AppData/Roaming", "LOCAL_APPDATA": home / "AppData/Local"}
    os.environ.clear()
    os.environ.update(kept, HOME=str(home), USERPROFILE=str(home))
    if "--wine" in sys.argv:  # Its powershell.exe runs nothing, so `doctor` must not find it.
        os.environ["PATH"] = os.defpath
    os.environ["GARDENER_DEBUG"] = "1"  # Or a hook would keep its faults to itself.
    for name, folder in folders.items():
        os.environ[name.replace("_", "")] = os.environ[f"WIN_PD_OVERRIDE_{name}"] = str(folder)


def cli(*arguments, cwd, stdin="", expect=""):
    print(f"\n> gardener-mcp {' '.join(arguments)}", flush=True)
    began = time.monotonic()
    done = subprocess.run([PROGRAM, *arguments], input=stdin.encode(), capture_output=True, cwd=cwd)
    text = (done.stdout + done.stderr).decode()
    print(f"{text}({time.monotonic() - began:.1f} s)", flush=True)
    assert done.returncode == 0
    assert expect in text
    return done.stdout


def write_transcript(home, project):
    """A Claude Code session that mended an error and was cut off. It spells the drive as `c:`."""
    folder = project.drive.lower() + str(project).removeprefix(project.drive)

    def call(number, tool, result, *, failed=False, **arguments):
        name = f"toolu_{number:024}"
        use = {"type": "tool_use", "id": name, "name": tool, "input": arguments}
        answer = {"type": "tool_result", "tool_use_id": name, "content": result, "is_error": failed}
        return [("assistant", [use]), ("user", [answer])]

    steps = [
        ("user", "Round the Größe of each parcel to whole centimetres"),
        *call(1, "Bash", f"Exit code 1\n{ERROR}", failed=True, command="python -m pytest"),
        *call(2, "Edit", "Done.", file_path=os.path.join(folder, "src", "maße.py")),
        *call(3, "Bash", "3 passed", command="python -m pytest"),
        ("assistant", [{"type": "text", "text": "The import is mended. Next is the rounding."}]),
        ("user", "[Request interrupted by user]"),
    ]
    start = datetime.now(UTC) - timedelta(minutes=20)
    records = [
        {"type": role, "message": {"role": role, "content": content}, "uuid": f"u{number}"}
        | {"sessionId": "earlier", "cwd": folder, "gitBranch": "main"}
        | {"timestamp": (start + timedelta(seconds=number)).isoformat()}
        for number, (role, content) in enumerate(steps)
    ]
    path = home / ".claude" / "projects" / "shop" / "earlier.jsonl"
    path.parent.mkdir(parents=True)
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    path.write_text("".join(lines), encoding="utf-8")


def hook(project, name, expect, **fields):
    event = {"hook_event_name": name, "session_id": "now", "cwd": str(project), **fields}
    answer = cli("hook", cwd=project, stdin=json.dumps(event, ensure_ascii=False))
    assert answer, "The hook said nothing. On a very busy machine, it runs out of time."
    assert expect in json.loads(answer)["hookSpecificOutput"]["additionalContext"]


async def as_an_agent(home, project):
    """Start the server exactly as `setup` has registered it."""
    entry = json.loads((home / ".claude.json").read_bytes())["mcpServers"]["gardener"]
    server = StdioServerParameters(
        command=entry["command"], args=entry["args"], env=os.environ | entry["env"], cwd=project
    )
    pulse = home / "pulse.txt"
    calls = [
        ("memo", {"text": "Maße are whole centimetres"}, "Stored"),
        ("find", {"query": "Größe parcel"}, "whole centimetres"),
        ("handover", {}, "src/maße.py"),
        ("run", {"name": "greet", "input": {"file": str(pulse)}, "confirm": True}, "Grüße 世界"),
    ]
    async with Client(server) as client:
        for tool, arguments, expected in calls:
            reply = (await client.call_tool(tool, arguments)).content[0].text
            print(f"\n> {tool} {arguments}\n{reply}", flush=True)
            assert expected in reply
        time.sleep(0.5)
        beats = pulse.read_bytes()
        time.sleep(1)
        assert pulse.read_bytes() == beats, "The tool's child is still running."


def main():
    sys.stdout.reconfigure(encoding="utf-8")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        home = Path(scratch).resolve() / "Zoë Müller"
        project = home / "work" / "Büro shop"
        (project / ".git").mkdir(parents=True)
        (project / ".git" / "HEAD").write_bytes(b"ref: refs/heads/main\n")
        enter_fresh_home(home)
        write_transcript(home, project)

        cli("setup", "--client", "claude-code", "--yes", cwd=project)
        cli("find", "Größe", "--project", str(project), cwd=home, expect="whole centimetres")
        cli("handover", cwd=project, expect="Round the Größe")
        cli("put", "greet", "-", "--type", "tool", cwd=project, stdin=TOOL)
        cli("allow", "greet", "--yes", cwd=project)
        asyncio.run(as_an_agent(home, project))
        hook(project, "SessionStart", "Round the Größe", source="startup")
        failure = {"tool_input": {"command": "python -m pytest"}, "error": f"Exit code 1\n{ERROR}"}
        hook(project, "PostToolUseFailure", "maße.py", tool_name="Bash", **failure)
        cli("status", cwd=project)
        cli("doctor", cwd=project)
    print("All steps worked.")


if __name__ == "__main__":
    main()
