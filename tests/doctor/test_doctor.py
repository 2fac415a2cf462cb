import json
import shutil
import sys

import pytest

from gardener_mcp import Gardener
from support.clients import cli_here, read_json, write_files, write_json
from support.doors import COMMAND, cli, write_config

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_clients")]

TOOL = "```python\ndef execute(input):\n    return 1\n```"


def faults():
    report = json.loads(cli_here("doctor", "--json", code=1).stdout)
    found = [finding for finding in report["findings"] if finding["level"] == "fault"]
    assert not report["ok"]
    assert all(finding["remedy"] for finding in found)
    return found


def test_before_setup_there_is_no_fault_and_nothing_is_created(home, data_dir):
    (home / ".codex").mkdir()
    assert "setup --client codex" in cli("doctor").stdout
    assert not data_dir.exists()


def test_a_deleted_install_is_found_and_its_remedy_works(home):
    cli_here("setup", "--client", "claude-code", "--yes")
    gone = str(home / "gone" / "python")
    state, settings = read_json(home / ".claude.json"), read_json(home / ".claude/settings.json")
    state["mcpServers"]["gardener"]["command"] = gone
    hook = settings["hooks"]["SessionStart"][0]["hooks"][0]
    hook["command"] = hook["command"].replace(sys.executable, gone)
    write_json(home / ".claude.json", state)
    write_json(home / ".claude/settings.json", settings)

    server, hook = faults()
    assert "cannot be started" in server["text"]
    assert "hook gives no brief" in hook["text"]
    assert "setup --client claude-code" in server["remedy"]

    cli_here("setup", "--client", "claude-code", "--yes")
    shown = cli_here("doctor").stdout
    assert "sample search found" in shown
    assert "hook gives the brief" in shown
    assert "No faults" in shown


def test_stale_approvals_and_a_lost_folder_are_faults(home):
    write_files(home, {"notes/a.md": "Tax is due in May"})
    with Gardener() as garden:
        for name in ("changed", "forgotten", "sound"):
            garden.put(name, TOOL, "tool")
            garden.allow(name)
        garden.put("changed", "\nMore.", append=True)
        garden.forget("forgotten")
        garden.observe_source_add("notes", "markdown_dir", path=str(home / "notes"))
        garden.observe_sources()
    shutil.rmtree(home / "notes")
    remedies = {fault["text"].split()[0]: fault["remedy"] for fault in faults()}
    assert list(remedies) == ["notes:", "changed", "forgotten"]
    assert "allow changed" in remedies["changed"]
    assert "deny forgotten" in remedies["forgotten"]
    cli_here("deny", "forgotten")


def test_it_reports_when_store_config_and_a_clients_file_are_all_broken(home, data_dir):
    write_config("mode = \n")
    (data_dir / "user.db").write_bytes(b"not a database" * 100)
    write_files(home, {".cursor/mcp.json": "{"})
    texts = {fault["subject"]: fault["text"] for fault in faults()}
    assert "user.db" in texts["Store"]
    assert "line 1" in texts["Config"]
    assert "mcp.json" in texts["Cursor"]
    assert (data_dir / "user.db").read_bytes() == b"not a database" * 100


def test_repair_mends_the_store_and_keeps_its_entries(data_dir):
    with Gardener() as garden:
        garden.put("tax", "Tax is due in May")
        garden.find("tax")
    (data_dir / "gardener.db").write_bytes(b"")
    assert "--repair" in faults()[0]["remedy"]
    assert "gardener.db" in cli_here("doctor", "--repair").stdout
    assert "May" in cli_here("find", "tax").stdout


def test_settings_that_keep_a_sound_server_from_its_client_are_noted(home):
    entry = {"command": COMMAND[0], "args": COMMAND[1:], "disabled": True}
    entry["env"] = {"GARDENER_DATA": str(home / "other")}
    settings = {"mcpServers": {"gardener": entry}, "mcp": {"allowed": ["maps"]}}
    write_json(home / ".gemini/settings.json", settings)
    shown = cli_here("doctor").stdout
    for note in ("another store", "switched off", "mcp.allowed", "has no hook"):
        assert note in shown


def test_variables_in_an_entry_are_filled_in_as_its_client_would(home, data_dir, monkeypatch):
    monkeypatch.setenv("MY_PYTHON", COMMAND[0])
    env = {"GARDENER_DATA": f"${{UNSET:-{data_dir}}}", "GARDENER_HOME": "${userHome}/g"}
    entry = {"command": "${env:MY_PYTHON}", "args": COMMAND[1:], "env": env}
    write_json(home / ".cursor/mcp.json", {"mcpServers": {"gardener": entry}})
    entry = {"command": "${workspaceFolder}/.venv/bin/gardener-mcp"}
    write_json(home / ".config/Code/User/mcp.json", {"servers": {"gardener": entry}})
    shown = cli_here("doctor").stdout
    assert "sample search found" in shown
    assert "another store" not in shown
    assert "only it knows ${workspaceFolder}" in shown


def test_a_server_on_the_network_is_not_taken_for_another_program(home):
    entry = {"url": "https://desk.invalid/mcp"}
    write_json(home / ".cursor/mcp.json", {"mcpServers": {"gardener": entry}})
    assert "over the network" in cli_here("doctor").stdout
    assert "over the network" in cli_here("setup", "--yes", code=1).stdout
    assert read_json(home / ".cursor/mcp.json") == {"mcpServers": {"gardener": entry}}


def test_a_bare_command_is_noted_for_a_client_without_the_shells_path(home):
    settings = {"mcpServers": {"gardener": {"command": "not-installed-gardener-mcp"}}}
    write_json(home / ".config/Claude/claude_desktop_config.json", settings)
    write_json(home / ".cursor/mcp.json", settings)
    assert cli_here("doctor", code=1).stdout.count("no shell's PATH") == 1


@pytest.mark.parametrize("place", ["file", "file/data"])
def test_a_file_in_place_of_the_data_folder_is_a_fault(home, monkeypatch, place):
    (home / "file").touch()
    monkeypatch.setenv("GARDENER_DATA", str(home / place))
    assert "is not a folder" in faults()[0]["text"]


def test_damaged_tokens_are_a_fault(data_dir):
    write_files(data_dir, {"tokens.json": "{"})
    assert "no token works" in faults()[0]["text"]
