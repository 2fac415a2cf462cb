"""A server that a package starts: beside setup's, and with the bundle's switch."""

import json
import os
import sys

import pytest
from mcp import Client, StdioServerParameters

from gardener_mcp.clients.catalogue import known_clients
from gardener_mcp.clients.spare import CLIENT_VARIABLE, is_spare
from support.doors import cli, cli_json
from support.packages import ROOT, write_transcript

OFF = "Indexing of conversations is off"


def register(name, command):
    (file, *_) = next(client for client in known_clients() if client.name == name).files
    entry = {"command": command, "args": ["-m", "gardener_mcp"]}
    file.path.parent.mkdir(parents=True, exist_ok=True)
    file.path.write_text(json.dumps({"mcpServers": {"gardener": entry}}), encoding="utf-8")
    return file.path


def bundle(switch, client="claude-desktop"):
    variables = {CLIENT_VARIABLE: client, "GARDENER_INDEX_CONVERSATIONS": switch}
    script = str(ROOT / "packaging/bundle/server.py")
    return Client(
        StdioServerParameters(command=sys.executable, args=[script], env=os.environ | variables)
    )


async def reply(switch, tool, **arguments):
    async with bundle(switch) as client:
        return (await client.call_tool(tool, arguments)).content[0].text


def sources():
    return {source["id"] for source in cli_json("observe-source", "list")}


@pytest.mark.parametrize("name", ["claude-code", "claude-desktop"])
def test_a_packages_server_is_spare_only_beside_an_entry_that_works(monkeypatch, home, name):
    path = register(name, sys.executable)
    assert not is_spare()  # This is how the entry's own server starts.
    monkeypatch.setenv(CLIENT_VARIABLE, "codex")
    assert not is_spare()
    monkeypatch.setenv(CLIENT_VARIABLE, name)
    assert is_spare()
    register(name, str(home / "deleted" / "python"))
    assert not is_spare()
    path.write_text("{", encoding="utf-8")
    assert not is_spare()


@pytest.mark.slow
@pytest.mark.parametrize(("name", "has_tools"), [("claude-desktop", False), ("gemini-cli", True)])
async def test_a_spare_server_offers_nothing_that_would_be_doubled(name, has_tools):
    register(name, sys.executable)
    async with bundle("false", name) as client:
        assert bool((await client.list_tools()).tools) == has_tools
        assert not client.instructions


@pytest.mark.slow
async def test_the_switch_adds_sources_and_takes_back_only_its_own(home):
    write_transcript(home, "The culprit is the zloty rounding.")
    (home / ".codex").mkdir()
    assert OFF in await reply("false", "recall")
    assert sources() == set()

    cli("observe-source", "add", "codex")
    assert "culprit" in await reply("true", "find", query="zloty")
    assert sources() == {"claude-code", "codex"}

    assert "culprit" in await reply("false", "find", query="zloty")
    assert sources() == {"codex"}
    await reply("true", "recall")
    assert sources() == {"claude-code", "codex"}


@pytest.mark.slow
async def test_the_switch_leaves_what_setup_added(home, no_clients):
    cli("setup", "--client", "codex", "--yes")
    await reply("false", "recall")
    assert sources() == {"codex"}


@pytest.mark.slow
async def test_the_bundle_still_answers_over_a_damaged_store(data_dir):
    data_dir.mkdir()
    (data_dir / "user.db").write_bytes(b"not a database" * 500)
    assert "user.db" in await reply("true", "recall")


def test_the_brief_says_how_to_turn_indexing_on_until_the_owner_has_chosen(garden):
    assert OFF in garden.brief()
    garden.observe_source_add("codex")
    assert OFF not in garden.brief()
    garden.observe_source_remove("codex")
    assert OFF not in garden.brief()
