"""A set-up that release 1.0.0 itself made, under today's setup and doctor."""

import json
import shutil
import subprocess

import pytest

from gardener_mcp.clients.hooks import HOOKS, shell_arguments
from support import release_1
from support.clients import LIVED_IN, cli_here, findings, read_json
from support.doors import bytes_under, write_config

pytestmark = pytest.mark.slow

HOOK_FILES = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini-cli": ".gemini/settings.json",
}


@pytest.fixture
def upgraded_cli(lived_in, tmp_path):
    """The command of an installation that ran setup as 1.0.0, and then got today's code."""
    folder = tmp_path / "installation"
    installation = release_1.Release(folder)
    installation.cli("setup", "--yes")
    for part in ("gardener_mcp", "seeds"):
        shutil.rmtree(folder / part)
        shutil.copytree(release_1.ROOT / part, folder / part)
    return installation.cli


def test_it_is_upgraded_in_place_once_and_undone_to_the_byte(home, upgraded_cli):
    before = {name: read_json(home / file)["hooks"] for name, file in HOOK_FILES.items()}
    assert list(before["gemini-cli"]) == ["SessionStart"]
    report = upgraded_cli("doctor").stdout
    assert report.count("an upgrade alone adds no hook") == 3
    assert "no hook that gives the brief" not in " ".join(report.split())
    assert "has an obsolete SessionStart hook" in report
    assert "does not tell the server its project" in report

    plan = " ".join(upgraded_cli("setup", "--yes").stdout.split())
    for words in ("obsolete hook", "At a prompt", "At an error", "`prompt = false`", "--undo"):
        assert words in plan
    for client, file in HOOK_FILES.items():
        hooks = read_json(home / file)["hooks"]
        events = {hook.event for hook in HOOKS if hook.client == client}
        assert hooks.keys() - {"Stop"} == events
        if client != "gemini-cli":
            assert hooks["SessionStart"] == before[client]["SessionStart"]
    cursor = read_json(home / ".cursor/mcp.json")["mcpServers"]["gardener"]
    assert cursor["env"]["GARDENER_WORKSPACE"] == "${workspaceFolder}"

    upgraded = bytes_under(home)
    assert upgraded_cli("setup", "--yes").stdout.count("already connected") == 6
    assert bytes_under(home) == upgraded
    upgraded_cli("setup", "--undo", "--yes")
    assert bytes_under(home) == {name: text.encode() for name, text in LIVED_IN.items()}


def test_the_users_edits_since_outlast_the_upgrade_and_the_undo(home, upgraded_cli):
    mine = {"type": "command", "command": "date"}
    gemini = read_json(home / ".gemini/settings.json")
    gemini["hooks"]["SessionStart"][0]["hooks"].append(mine)
    (home / ".gemini/settings.json").write_text(json.dumps(gemini), encoding="utf-8")
    claude = home / ".claude/settings.json"
    claude.write_bytes(claude.read_bytes().replace(b"--hook", b"--hook --project global"))

    upgraded_cli("setup", "--yes")
    assert claude.read_bytes().count(b"brief --hook --project global") == 1
    assert claude.read_bytes().count(b"brief --hook") == 1
    kept = {"SessionStart": [{"hooks": [mine]}]}
    assert read_json(home / ".gemini/settings.json")["hooks"].items() > kept.items()

    upgraded_cli("setup", "--undo", "--yes")
    assert read_json(home / ".gemini/settings.json")["hooks"] == kept
    assert not any(b"gardener" in data for data in bytes_under(home).values())


@pytest.mark.usefixtures("no_clients")
def test_the_doctor_tries_each_hook_and_leaves_no_record(home, data_dir):
    cli_here("setup", "--client", "claude-code", "--client", "gemini-cli", "--yes")
    assert cli_here("doctor").stdout.count("its hook gives the") == 5
    record = data_dir / "hints.db"
    assert not record.exists()

    [group] = read_json(home / ".claude/settings.json")["hooks"]["SessionStart"]
    line = shell_arguments(group["hooks"][0]["command"])
    subprocess.run(line, input=b'{"session_id": "s"}', capture_output=True, check=True)
    assert record.exists()


@pytest.mark.usefixtures("no_clients")
def test_the_doctor_misses_no_hook_whose_hints_are_turned_off(home):
    cli_here("setup", "--client", "claude-code", "--yes")
    settings = read_json(home / ".claude/settings.json")
    del settings["hooks"]["UserPromptSubmit"], settings["hooks"]["PostToolUseFailure"]
    (home / ".claude/settings.json").write_text(json.dumps(settings), encoding="utf-8")
    write_config("[hooks]\nprompt = false\n")
    [note] = findings("Claude Code")["note"]
    assert note.startswith("has no hook that gives the hints for errors. Run")
