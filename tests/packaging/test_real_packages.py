"""Our packages in their clients' own validators, and installed in the real clients.

Opt in with GARDENER_TEST_REAL_CLIENTS=1. docs/contributing.md lists the programs that it needs.
"""

import json
import os
import re
import subprocess
import sys
import zipfile

import make
import pytest
from mcp import Client, StdioServerParameters

from gardener_mcp.clients import plugins
from gardener_mcp.clients.catalogue import known_clients
from gardener_mcp.clients.plugins import State
from support.doors import cli, cli_json, repository
from support.packages import (
    ROOT,
    UNINSTALL,
    install_package,
    offline,
    path_without_our_program,
    write_program,
    write_transcript,
)
from support.real_clients import drive, opt_in

pytestmark = opt_in

CLIENTS = {"claude": "claude-code", "codex": "codex", "gemini": "gemini-cli"}
PLUGIN_SERVER = {"claude": "plugin_gardener_gardener", "codex": "gardener", "gemini": "gardener"}
FIND = ["find", {"query": "staging port"}]


@pytest.fixture
def shop(home, monkeypatch):
    """A project in a fresh home, with the store in its usual place and our program not on PATH."""
    monkeypatch.delenv("GARDENER_DATA")
    monkeypatch.setenv("PATH", f"{home / 'bin'}{os.pathsep}{path_without_our_program()}")
    # The mock answers at once. A real model's first turn gives a server the time to start.
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_bytes(b"mcp_optional_startup_grace_ms = 30000\n")
    return repository(home / "shop")


@pytest.fixture
def program(home, shop):
    cli("memo", "Staging listens on port 6432")
    return write_program(home / "bin")


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    out = tmp_path_factory.mktemp("dist")
    return make.pack_bundle(make.build_wheel(out), out)


def unpacked(bundle, folder):
    with zipfile.ZipFile(bundle) as archive:
        archive.extractall(folder)
    return folder


def converse(client, shop, *calls, server="gardener", prompt="Which port is it?"):
    seen = drive(client, shop, prompt=prompt, calls=calls, server=server, trust_hooks=True)
    assert seen["exit"] == 0, seen["shown"]
    assert prompt in seen["requests"][0]
    return seen


def state_in(client):
    return plugins.state(next(item for item in known_clients() if item.name == CLIENTS[client]))


@pytest.mark.parametrize(
    ("validator", "folder"),
    [
        ("claude plugin validate --strict", "."),
        ("claude plugin validate --strict", "packaging/plugin"),
        ("gemini extensions validate", "packaging/gemini"),
        ("agentskills validate", "packaging/plugin/skills/gardener"),
    ],
)
def test_a_validator_accepts(validator, folder):
    offline(*validator.split(), ROOT / folder)


def test_mcpb_accepts_the_bundle_and_would_pack_the_same_files(bundle, home):
    offline("mcpb", "unpack", bundle, home / "bundle")
    offline("mcpb", "validate", home / "bundle/manifest.json")
    offline("mcpb", "pack", home / "bundle", home / "theirs.mcpb")
    with zipfile.ZipFile(bundle) as ours, zipfile.ZipFile(home / "theirs.mcpb") as theirs:
        assert set(ours.namelist()) == set(theirs.namelist())


async def test_the_bundle_started_as_its_manifest_says_shares_the_store(bundle, home, shop):
    write_transcript(home, "The culprit is the zloty rounding.")
    folder = unpacked(bundle, home / "Claude Extensions" / "gardener")
    manifest = (folder / "manifest.json").read_text(encoding="utf-8")
    manifest = manifest.replace("${__dirname}", folder.as_posix())
    manifest = json.loads(manifest.replace("${user_config.index_conversations}", "true"))
    start = manifest["server"]["mcp_config"]
    start["env"] = os.environ | start["env"] | {"UV_PYTHON_DOWNLOADS": "never"}

    async with Client(StdioServerParameters(**start)) as client:
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == [tool["name"] for tool in manifest["tools"]]
        assert "culprit" in (await client.call_tool("find", {"query": "zloty"})).content[0].text
        await client.call_tool("memo", {"text": "Tax is due in May"})
    assert "Tax is due in May" in cli("find", "tax").stdout


@pytest.mark.parametrize("client", CLIENTS)
def test_a_package_alone_gives_tools_a_brief_and_the_skill(client, shop, program):
    install_package(client)
    assert state_in(client) is State.ENABLED
    seen = converse(client, shop, FIND, server=PLUGIN_SERVER[client])
    assert "6432" in seen["results"][0]
    first = seen["requests"][0]
    assert first.count("Brief for ~/shop") == 1
    assert "gardener-mcp setup" in first
    assert re.search(r"gardener:gardener|skills/gardener/SKILL\.md", first)
    assert "is not on PATH" not in first

    offline(client, *UNINSTALL[client])
    assert state_in(client) is State.ABSENT


@pytest.mark.parametrize(
    ("client", "command"),
    [("claude", "plugin disable gardener@gardener"), ("gemini", "extensions disable gardener")],
)
def test_a_disabled_package_is_seen_as_such(client, command, shop):
    install_package(client)
    offline(client, *command.split())
    assert state_in(client) is State.DISABLED


@pytest.mark.parametrize("client", CLIENTS)
def test_a_missing_program_is_told_once_and_blocks_nothing(client, shop):
    install_package(client)
    seen = converse(client, shop)
    assert seen["requests"][0].count("gardener-mcp is not on PATH") == 1
    assert "not found" not in seen["shown"]


@pytest.mark.parametrize("first", ["package", "setup"])
@pytest.mark.parametrize("client", CLIENTS)
def test_a_package_and_setup_give_one_server_and_one_brief(client, first, shop, program):
    def set_up():
        command = [program, "setup", "--yes", "--client", CLIENTS[client]]
        subprocess.run(command, check=True, capture_output=True)

    if first == "setup":
        set_up()
    install_package(client)
    if first == "package":
        set_up()
    server = PLUGIN_SERVER[client] if first == "package" else "gardener"
    seen = converse(client, shop, FIND, FIND, server=server)
    assert "6432" in seen["results"][0]
    assert seen["requests"][0].count("Brief for ~/shop") == 1
    # Claude Code does not hold its first request back for a server, so the last is counted.
    assert seen["requests"][-1].count("Memory shared by all the user's AI agents") == 1


def test_a_claim_through_the_plugins_renamed_tool_leads_to_its_conversation(shop, program):
    install_package("claude")
    cli("observe-source", "add", "claude-code")
    claim = ["task", {"name": "csv-export", "content": "Semicolons", "status": "doing"}]
    converse("claude", shop, claim, FIND, server=PLUGIN_SERVER["claude"], prompt="Do the export.")
    cli("observe-source", "refresh")
    assert "Do the export." in cli("handover", "--task", "csv-export").stdout
    indexed = cli_json("find", "--type", "observed")
    assert {turn["content"] for turn in indexed} == {"Do the export.", "That is all."}


def test_every_dependency_has_a_wheel_for_windows_and_macos():
    done = subprocess.run(
        [sys.executable, ROOT / "packaging/wheels.py"], capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stdout + done.stderr
