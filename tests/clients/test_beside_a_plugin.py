"""Our plugin and setup together register nothing twice, whichever comes first."""

import os
import shutil
import sys

import pytest

from gardener_mcp import Gardener
from support.clients import cli_here, findings, install_package, remove_package, write_json
from support.doors import bytes_under

pytestmark = pytest.mark.slow

TITLES = {"claude-code": "Claude Code", "codex": "Codex", "gemini-cli": "Gemini CLI"}


@pytest.fixture(autouse=True)
def program(no_clients, tmp_path, monkeypatch):
    """The command that the packages call, alone on PATH. Nothing here runs it."""
    path = tmp_path / ("gardener-mcp.exe" if sys.platform == "win32" else "gardener-mcp")
    path.touch(0o755)
    folders = [str(tmp_path), *filter(lacks_our_program, os.environ["PATH"].split(os.pathsep))]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))
    return path


def lacks_our_program(folder):
    return shutil.which("gardener-mcp", path=folder) is None


def registrations(home):
    return sum(data.count(b"GARDENER_DATA") for data in bytes_under(home).values())


def test_after_the_plugin_setup_adds_only_the_histories(home):
    for client in TITLES:
        install_package(home, client)
    shown = cli_here("setup", "--yes").stdout
    assert shown.count("so setup registers no server or hook") == 3
    assert registrations(home) == 0
    with Gardener() as garden:
        assert garden.observe_source_list().keys() == TITLES.keys()
    for title in TITLES.values():
        said = findings(title)
        assert said["note"] == []
        assert said["ok"][0].startswith("is connected by its")


def test_setup_gives_way_to_a_later_plugin_and_returns_when_that_is_gone(home):
    named = [word for client in TITLES for word in ("--client", client)]
    cli_here("setup", *named, "--yes")
    registered = registrations(home)
    for client, title in TITLES.items():
        install_package(home, client)
        notes = findings(title)["note"]
        assert notes
        assert all("twice" in note and f"setup --client {client}`" in note for note in notes)

    cli_here("setup", "--yes")
    assert registrations(home) == 0
    assert not (home / ".codex/hooks.json").exists()
    without = bytes_under(home)
    assert "twice" not in cli_here("doctor").stdout
    cli_here("setup", "--yes")
    assert bytes_under(home) == without

    for client in TITLES:
        remove_package(home, client)
    cli_here("setup", "--yes")
    assert registrations(home) == registered
    cli_here("setup", "--undo", "--yes")
    assert registrations(home) == 0
    assert b"enabledPlugins" in bytes_under(home)[".claude/settings.json"]


@pytest.mark.parametrize(
    ("options", "variable", "needed"),
    [
        ((), None, None),
        (("--data-dir", "mine"), None, "GARDENER_DATA"),
        ((), "GARDENER_DATA", "GARDENER_DATA"),
        ((), "GARDENER_CONFIG", "GARDENER_CONFIG"),
    ],
)
def test_places_that_a_plugin_does_not_know_are_pointed_out(
    home, monkeypatch, options, variable, needed
):
    monkeypatch.delenv("GARDENER_DATA")
    if variable:
        monkeypatch.setenv(variable, str(home / "mine"))
    install_package(home, "claude-code")
    for command in (("setup", "--yes"), ("doctor",)):
        shown = " ".join(cli_here(*options, *command).stdout.split())
        assert shown.count("only if it is started with") == bool(needed)
        assert needed is None or f"started with {needed}=" in shown
    assert ("Export that" in shown) == bool(options)


def test_the_doctor_says_that_giving_way_to_a_plugin_would_change_the_store(home):
    cli_here("--data-dir", home / "mine", "setup", "--client", "gemini-cli", "--yes")
    install_package(home, "gemini-cli")
    [note] = findings("Gemini CLI")["note"]
    assert f"uses another store, {os.path.join('~', 'mine')}" in note


def test_a_plugin_without_the_program_is_not_called_connected(home, program):
    install_package(home, "claude-code")
    program.unlink()
    said = findings("Claude Code")
    assert said["ok"] == []
    assert "pipx ensurepath" in said["note"][0]


def test_an_entry_that_the_user_wrote_is_theirs_to_remove(home):
    entry = {"command": "uvx", "args": ["gardener-mcp"]}
    write_json(home / ".gemini/settings.json", {"mcpServers": {"gardener": entry}})
    install_package(home, "gemini-cli")
    before = bytes_under(home)
    cli_here("setup", "--yes")
    assert bytes_under(home) == before
    [note] = findings("Gemini CLI")["note"]
    assert "Remove your own entries" in note
