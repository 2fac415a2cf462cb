"""Codex takes hooks in two places, and runs only those that its user has trusted."""

import tomllib

import pytest

from gardener_mcp.base.paths import find_places
from gardener_mcp.clients import catalogue, codex_trust, installer
from gardener_mcp.clients.launch import Launch
from gardener_mcp.clients.ledger import Ledger
from support.clients import cli_here, findings, is_subsequence, read_json, write_files
from support.doors import bytes_under

pytestmark = pytest.mark.usefixtures("no_clients")

EVENTS = {"SessionStart", "UserPromptSubmit", "PostToolUse"}
MINE = {"hooks": [{"type": "command", "command": "date"}]}
TABLES = """model = "large"

# Mine
[[hooks.SessionStart]]

[[hooks.SessionStart.hooks]]
type = "command"
command = "date"

# Trusted folders
[projects."/src/shop"]
trust_level = "trusted"
"""
LAYOUTS = {
    "tables": TABLES,
    "tables with CRLF": TABLES.replace("\n", "\r\n"),
    "handlers inline": '[[hooks.SessionStart]]\nhooks = [{ type = "command", command = "date" }]\n',
    "list": '[hooks]\nSessionStart = [\n  {hooks = [{type = "command", command = "date"}]},\n]\n',
    "one line": 'hooks = {SessionStart = [{hooks = [{type = "command", command = "date"}]}]}\n',
    "dotted": 'hooks.SessionStart = [{hooks = [{type = "command", command = "date"}]}]\n',
}
TRUST_RECORD = '[hooks.state]\n\n[hooks.state."/a/hooks.json:stop:0:0"]\ntrusted_hash = "x"\n'


def codex():
    return next(client for client in catalogue.known_clients() if client.name == "codex")


def connect(command="/opt/gardener-mcp"):
    places = find_places()
    launch, ledger = Launch(command, (), places.environment()), Ledger.load(places.data_dir)
    outcome = installer.connect(codex(), launch, ledger, dry_run=False)
    assert outcome.problems == ()
    return outcome


def undo():
    ledger = Ledger.load(find_places().data_dir)
    assert installer.disconnect(codex(), ledger, dry_run=False).problems == ()


def text_of_config(home):
    return (home / ".codex/config.toml").read_bytes().decode()


def add_to_config(home, text):
    write_files(home, {".codex/config.toml": text_of_config(home) + text})


@pytest.mark.parametrize("layout", LAYOUTS)
def test_our_hooks_join_the_users_in_the_config(home, layout):
    write_files(home, {".codex/config.toml": LAYOUTS[layout]})
    connect()
    assert list(bytes_under(home)) == [".codex/config.toml"]
    hooks = tomllib.loads(text_of_config(home))["hooks"]
    assert hooks.keys() == EVENTS
    assert hooks["SessionStart"][0] == MINE  # Its trust is tied to its position.
    assert hooks["PostToolUse"][0]["matcher"] == "Bash"
    assert is_subsequence("".join(LAYOUTS[layout].split()), text_of_config(home))
    assert not connect().changed

    add_to_config(home, "\n[tui]\nbell = true\n")
    before = text_of_config(home)
    connect("/new/gardener-mcp")
    assert text_of_config(home) == before.replace("/opt/", "/new/")
    undo()
    expected = LAYOUTS[layout] + "[tui]\nbell = true"
    assert "".join(text_of_config(home).split()) == "".join(expected.split())


@pytest.mark.parametrize(
    "files",
    [
        {".codex/config.toml": TRUST_RECORD},
        {
            ".codex/config.toml": TABLES,
            ".codex/hooks.json": '{"hooks": {"Stop": [{"hooks": [{}]}]}}',
        },
    ],
    ids=["a record of trust is no hook", "the user has both"],
)
def test_otherwise_they_get_the_file_of_hooks(home, files):
    write_files(home, files)
    connect()
    assert read_json(home / ".codex/hooks.json")["hooks"].keys() >= EVENTS
    assert "brief --hook" not in text_of_config(home)


@pytest.mark.slow
def test_they_are_not_moved_unasked_and_the_doctor_says_how_to(home):
    cli_here("setup", "--client", "codex", "--yes")
    add_to_config(home, LAYOUTS["handlers inline"])
    assert any("two files" in note and "--undo" in note for note in findings("Codex")["note"])
    connect()
    assert "brief --hook" not in text_of_config(home)
    undo()
    connect()
    assert list(bytes_under(home)) == [".codex/config.toml"]
    assert "brief --hook" in text_of_config(home)


@pytest.mark.slow
def test_the_doctor_says_how_to_trust_them_and_setup_never_does(home):
    cli_here("setup", "--client", "codex", "--yes")
    said = findings("Codex")
    [note] = said["note"]
    assert "not trusted" in note
    assert "type /hooks" in note
    assert not any("hook" in line for line in said["ok"])
    assert "trusted_hash" not in text_of_config(home)


# As Codex 0.177.3 recorded it.
TRUSTED = {"matcher": "Bash", "hooks": [{"type": "command", "command": "echo é", "timeout": 10}]}
DIGEST = "sha256:c9ecfd65fcc9a6b209cebc5eed433eb04a57526bf01646a3e4da60792a0ba8c6"


@pytest.mark.parametrize(
    ("groups", "record", "expected"),
    [
        ([TRUSTED], {"trusted_hash": DIGEST}, True),
        ([TRUSTED], {"trusted_hash": DIGEST, "enabled": False}, False),
        ([TRUSTED], "odd", False),
        ([TRUSTED | {"matcher": "Edit"}], {"trusted_hash": DIGEST}, False),
        ([MINE, TRUSTED], {"trusted_hash": DIGEST}, False),
    ],
    ids=["trusted", "switched off", "malformed", "changed", "moved"],
)
def test_trust_holds_for_a_hook_as_and_where_it_was(groups, record, expected):
    config = {"hooks": {"state": {"/c/hooks.json:post_tool_use:0:0": record}}}
    settings = {"hooks": {"PostToolUse": groups}}
    handler = ("hooks", "PostToolUse", len(groups) - 1, "hooks", 0)
    assert codex_trust.is_trusted(config, "/c/hooks.json", settings, handler) is expected
