import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gardener_mcp import Gardener
from support.clients import cli_here, read_json, write_files
from support.doors import COMMAND, bytes_under, cli, write_config
from support.transcripts import copy_sample_home

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_clients")]

PROTOTYPE = Path(__file__).parents[1] / "fixtures" / "prototype-store" / "data"


def on_terminal(typed, *arguments):
    keyboard, terminal = os.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal, "rb") as stdin:
        keys.write(typed)
        return subprocess.run([*COMMAND, *arguments], stdin=stdin, capture_output=True, timeout=120)


def sources():
    with Gardener() as garden:
        return garden.observe_source_list()


def test_setup_twice_then_undo_leaves_everything_else_unchanged(lived_in):
    write_files(lived_in, {".cursor/mcp.json": '{"mcpServers": {"maps": '})
    before = bytes_under(lived_in)

    first = cli("setup", "--yes").stdout
    assert "kept for good" in first
    assert "every connected agent can read them" in first
    assert "exclude_projects" in first
    assert "sample search found" in first
    assert "mcp.json cannot be understood (Expecting value: line 1" in first
    connected = bytes_under(lived_in)
    assert connected[".cursor/mcp.json"] == before[".cursor/mcp.json"]
    assert set(sources()) == {"claude-code", "codex", "gemini-cli", "cursor"}

    assert cli("setup", "--yes").stdout.count("already connected") == 5
    assert bytes_under(lived_in) == connected

    cli("setup", "--undo", "--yes")
    assert bytes_under(lived_in) == before
    assert sources() == {}
    assert "nothing to undo" in cli("setup", "--undo").stdout


def test_a_dry_run_writes_nothing_at_all(lived_in, data_dir):
    before = sorted(lived_in.rglob("*")), bytes_under(lived_in)
    shown = cli_here("setup", "--dry-run", "--yes").stdout
    assert "config.toml" in shown
    assert "sample search found" in shown
    cli_here("setup", "--undo", "--dry-run")
    assert (sorted(lived_in.rglob("*")), bytes_under(lived_in)) == before
    assert not data_dir.exists()


def test_without_a_terminal_or_yes_nothing_changes(lived_in, data_dir):
    before = bytes_under(lived_in)
    done = cli_here("setup", stdin="y\n", code=1)
    assert "Nothing was changed" in done.stderr
    assert "--yes" in done.stderr
    assert bytes_under(lived_in) == before
    assert not data_dir.exists()


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("answer", "code"), [(b"y\n", 0), (b"\n", 1)])
def test_on_a_terminal_it_asks(home, answer, code):
    assert on_terminal(answer, "setup", "--client", "cursor").returncode == code
    assert (home / ".cursor/mcp.json").exists() == (code == 0)


def test_with_no_client_it_proves_the_server_and_says_how_to_connect_one(data_dir):
    shown = cli_here("setup").stdout
    assert "sample search found" in shown
    entry = json.loads(shown[shown.index("{") : shown.rindex("}") + 1])["mcpServers"]["gardener"]
    assert [entry["command"], *entry["args"]] == COMMAND
    assert entry["env"]["GARDENER_DATA"] == str(data_dir)


def test_a_named_client_is_the_only_one_touched(home):
    (home / ".claude").mkdir()
    cli_here("--data-dir", "my store", "setup", "--client", "gemini-cli", "--yes")
    entry = read_json(home / ".gemini/settings.json")["mcpServers"]["gardener"]
    assert entry["env"]["GARDENER_DATA"] == str(home / "my store")
    assert list((home / ".claude").iterdir()) == []
    with Gardener(data_dir="my store") as garden:
        assert list(garden.observe_source_list()) == ["gemini-cli"]
    assert "claude-desktop" in cli_here("setup", "--client", "notepad", code=2).stderr


def test_every_agent_with_a_home_is_indexed_and_the_owners_choices_stand(home):
    copy_sample_home(home)
    with Gardener() as garden:
        garden.observe_source_add("claude-code", include_sidechain=True)
        garden.observe_source_add("kimi")
        garden.observe_source_remove("kimi")
    cli_here("setup", "--yes")
    found = sources()
    assert found["claude-code"].options["include_sidechain"]
    assert "kimi" not in found
    assert {"codex", "gemini-cli", "antigravity", "copilot"} <= set(found)
    assert found["codex"].entries > 0

    cli_here("setup", "--undo", "--yes")
    assert list(sources()) == ["claude-code"]
    cli_here("setup", "--yes")
    assert set(sources()) == set(found)
    assert sources()["codex"].entries == found["codex"].entries


def test_it_fails_when_no_client_could_be_connected(home):
    write_files(home, {".codex/config.toml": "model = "})
    assert "config.toml cannot be understood" in cli_here("setup", "--yes", code=1).stdout
    assert bytes_under(home) == {".codex/config.toml": b"model = "}


@pytest.mark.skipif(os.name != "posix", reason="needs a script with a shebang")
def test_a_command_that_does_not_work_is_never_registered(home):
    script = home / "gardener-mcp"
    code = "#!/gone/python\nfrom gardener_mcp.cli.main import main\nmain()\n"
    script.write_text(code, encoding="utf-8")
    command = [sys.executable, script, "setup", "--client", "cursor", "--yes"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 1
    assert "No client was changed" in done.stderr
    assert not (home / ".cursor").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_an_earlier_gardener_is_imported_on_request_and_offered_no_more(home):
    shutil.copytree(PROTOTYPE, home / ".gardener")
    assert "gardener-mcp import" in cli_here("setup", "--yes").stdout
    with Gardener() as garden:
        assert not garden.find(type="memory")
        assert on_terminal(b"y\n", "setup").returncode == 0
        assert garden.find(type="memory")
    assert "gardener-mcp import" not in cli_here("setup", "--yes").stdout


def test_a_preset_whose_id_came_only_with_an_import_is_added(home):
    copy_sample_home(home)
    with Gardener(data_dir=home / "old") as old:
        old.observe_source_add("codex")
        old.observe_sources()
        entries = old.observe_source_list()["codex"].entries
    cli_here("--data-dir", "old", "export", "old.jsonl", "--observed")
    cli_here("import", "old.jsonl")
    assert sources() == {}
    cli_here("setup", "--client", "codex", "--yes")
    assert sources()["codex"].entries == entries > 0


def test_a_broken_config_is_named_once_and_no_index_is_claimed(home):
    copy_sample_home(home)
    write_config("mode = \n")
    shown = cli_here("setup", "--yes").stdout
    assert shown.count("line 1") == 1
    assert "turns and notes" not in shown
    assert not any(source.entries for source in sources().values())


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_an_undo_that_waited_for_its_answer_keeps_what_another_setup_recorded(home):
    cli_here("setup", "--client", "cursor", "--yes")
    keyboard, terminal = os.openpty()
    command = [*COMMAND, "setup", "--undo", "--client", "cursor"]
    with (
        open(terminal, "rb") as stdin,
        subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE) as undo,
        open(keyboard, "wb", buffering=0) as keys,
    ):
        assert b"Disconnect" in undo.stdout.readline()
        cli_here("setup", "--client", "codex", "--yes")
        keys.write(b"y\n")
        assert undo.wait(120) == 0
    cli_here("setup", "--undo", "--yes")
    assert sources() == {}
    assert bytes_under(home) == {}


def test_an_undo_disconnects_the_clients_of_a_damaged_store(home, data_dir):
    cli_here("setup", "--client", "cursor", "--yes")
    for path in data_dir.glob("user.db*"):
        path.write_bytes(b"not a database" * 100)
    assert "user.db" in cli_here("setup", "--undo", "--yes").stdout
    assert bytes_under(home) == {}


def test_an_undo_leaves_a_prototypes_folder_as_it_is(home, data_dir):
    cli_here("--data-dir", "new", "setup", "--client", "cursor", "--yes")
    shutil.copytree(PROTOTYPE, data_dir)
    assert "prototype" in cli_here("setup", "--undo", "--yes", code=1).stderr
    assert bytes_under(data_dir) == bytes_under(PROTOTYPE)


def test_a_preset_follows_its_agent_to_a_new_home(home, monkeypatch):
    copy_sample_home(home)
    (home / ".claude").rename(home / "old")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "old"))
    with Gardener() as garden:
        garden.observe_source_add("claude-code")
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    (home / "old").rename(home / ".claude")
    cli_here("setup", "--yes", "--client", "claude-code")
    with Gardener() as garden:
        assert garden.observe_source_list()["claude-code"].entries
