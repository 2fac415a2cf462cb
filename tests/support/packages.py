"""Installing our packages in the real clients, with the commands that the manual gives."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

INSTALL = {
    "claude": [
        ["plugin", "marketplace", "add", ROOT],
        ["plugin", "install", "gardener@gardener"],
    ],
    "codex": [["plugin", "marketplace", "add", ROOT], ["plugin", "add", "gardener@gardener"]],
    "gemini": [["extensions", "install", ROOT / "packaging" / "gemini", "--consent"]],
}
UNINSTALL = {
    "claude": ["plugin", "uninstall", "gardener@gardener"],
    "codex": ["plugin", "remove", "gardener@gardener"],
    "gemini": ["extensions", "uninstall", "gardener"],
}


def offline(*command):
    """Run another maker's program in the test's home, with no network. It must succeed."""
    isolation = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() != 0:
        isolation.append("--map-root-user")
    environment = {
        "HOME": str(Path.home()),
        "PATH": os.environ["PATH"],
        "LANG": "C.UTF-8",
        "NO_COLOR": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "METADATA_SERVER_DETECTION": "none",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }
    done = subprocess.run(
        [*isolation, *command],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def install_package(client):
    for arguments in INSTALL[client]:
        offline(client, *arguments)


def path_without_our_program():
    folders = os.environ["PATH"].split(os.pathsep)
    return os.pathsep.join(item for item in folders if not Path(item, "gardener-mcp").exists())


def write_program(folder):
    """A script of our name, as pipx would make it."""
    script = folder / "gardener-mcp"
    code = "from gardener_mcp.__main__ import main\nmain()\n"
    folder.mkdir(exist_ok=True)
    script.write_text(f"#!{sys.executable}\n{code}", encoding="utf-8")
    script.chmod(0o755)
    return script


def write_transcript(home, text):
    """A past conversation of Claude Code, in which the user said this."""
    record = {
        "type": "user",
        "uuid": "u1",
        "sessionId": "earlier",
        "timestamp": "2026-01-05T10:00:00Z",
        "cwd": str(home / "shop"),
        "message": {"role": "user", "content": text},
    }
    path = home / ".claude" / "projects" / "shop" / "earlier.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(record) + "\n", encoding="utf-8")
