"""Claude Code, Codex and Gemini CLI themselves, offline, with a scripted model.

Opt in with GARDENER_TEST_REAL_CLIENTS=1. It needs Linux, `unshare` and the three on PATH.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.doors import cli, cli_json, repository

pytestmark = pytest.mark.skipif(
    not os.environ.get("GARDENER_TEST_REAL_CLIENTS"), reason="set GARDENER_TEST_REAL_CLIENTS=1"
)

DRIVER = Path(__file__).parents[1] / "support" / "drive.py"


def converse(client, project, prompt, reply, *calls, trust_hooks=False):
    options = {"home": Path.home(), "cwd": project, "client": client, "prompt": prompt}
    options |= {"reply": reply, "calls": json.dumps(calls), "timeout": 300}
    arguments = [f"--{name}={value}" for name, value in options.items()]
    done = subprocess.run(
        [sys.executable, DRIVER, *arguments, *["--trust-hooks"] * trust_hooks],
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert seen["exit"] == 0, done.stderr
    assert reply in done.stderr
    assert len(seen["results"]) == len(calls), done.stderr
    return seen


def install(folder):
    """A script of our name that can be broken or deleted, in a folder that needs quoting."""
    script = folder / "Jo's tools" / "gardener-mcp"
    script.parent.mkdir()
    code = "from gardener_mcp.cli.main import main\nmain()\n"
    script.write_text(f"#!{sys.executable}\n{code}", encoding="utf-8")
    script.chmod(0o755)
    subprocess.run([script, "setup", "--yes"], check=True, capture_output=True)
    return script


def test_three_agents_pick_up_each_others_work(home):
    shop = repository(home / "shop")
    install(home)
    said = {
        "claude-code": [
            "Move the invoices to the new schema.",
            "The culprit is the zloty rounding.",
        ],
        "codex": ["Carry on where Claude stopped.", "I took over and backfilled March."],
        "gemini-cli": ["What is the state of things?", "Codex was last on the invoices."],
    }

    claude = converse(
        "claude",
        shop,
        *said["claude-code"],
        ["memo", {"text": "Staging listens on port 6432"}],
        ["task", {"name": "migrate-invoices", "content": "New schema", "status": "doing"}],
    )
    assert "Brief for ~/shop" in claude["first_request"]
    assert "doing" in claude["results"][1]

    takeover = {"status": "doing", "take_over": True, "note": "March is backfilled"}
    codex = converse(
        "codex",
        shop,
        *said["codex"],
        ["recall", {"query": "staging port"}],
        ["find", {"query": "zloty rounding"}],
        ["task", {"name": "migrate-invoices", **takeover}],
    )
    recalled, found, taken = codex["results"]
    assert "6432" in recalled
    assert "claude-code" in recalled
    assert "culprit" in found
    assert "held by you" in taken
    assert "revision 1 by claude-code" in taken

    gemini = converse("gemini", shop, *said["gemini-cli"], ["recall", {"wait_for_previous": True}])
    for brief in (gemini["first_request"], gemini["results"][0]):
        for fact in ("migrate-invoices", "March is backfilled", "6432", said["codex"][1]):
            assert fact in brief

    said["codex"] += ["Anything new?", "Gemini had a look."]
    codex = converse("codex", shop, *said["codex"][2:], trust_hooks=True)
    assert said["gemini-cli"][1] in codex["first_request"]

    cli("observe-source", "refresh")
    indexed = cli_json("find", "--type", "observed", "--limit", 100)
    assert sorted((turn["source"], turn["content"]) for turn in indexed) == sorted(
        (source, text) for source, texts in said.items() for text in texts
    )
    assert {turn["project"] for turn in indexed} == {str(shop)}

    # The clients have rewritten their settings meanwhile.
    assert cli("doctor").stdout.count("its hook gives the brief") == 3
    cli("setup", "--undo", "--yes")
    for name in (
        ".claude.json",
        ".claude/settings.json",
        ".codex/config.toml",
        ".codex/hooks.json",
    ):
        assert not (home / name).exists() or b"GARDENER_" not in (home / name).read_bytes()


@pytest.mark.parametrize("fate", ["deleted", "broken"])
def test_every_client_starts_without_a_working_install(home, fate):
    shop = repository(home / "shop")
    script = install(home)
    if fate == "deleted":
        script.unlink()
    else:
        script.write_text("#!/bin/sh\necho 'No module named click' >&2\nexit 2\n", encoding="utf-8")

    for client in ("claude", "codex", "gemini"):
        seen = converse(client, shop, "Are you there?", "Still here.", trust_hooks=True)
        assert "Are you there?" in seen["first_request"]
        assert "No module named" not in seen["first_request"]
