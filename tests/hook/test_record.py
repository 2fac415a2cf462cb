import os

import pytest

from gardener_mcp import InvalidInputError, RefusedError
from gardener_mcp.base import limits
from gardener_mcp.hints.telling import Listener
from gardener_mcp.hints.values import Hint
from support.doors import as_agent, bytes_under, cli, cli_json, write_config
from support.hooks import REMEDY, command, hook, prompt
from support.sessions import Session
from support.transcripts import write


def on_disk(data_dir):
    return b"".join(data for name, data in bytes_under(data_dir).items() if "hints" in name)


@pytest.mark.slow
def test_the_owner_sees_what_was_told_to_whom_and_why(shop, garden, data_dir):
    assert "No hints yet" in cli("hints").stdout
    Session("asking", shop).asks("Migrate")
    memo = garden.memo("The staging database uses port 6432, behind pgbouncer.", project=shop)
    hook(prompt("codex", shop, "Which port does the staging database use, I wonder?"))
    hook(command("gemini-cli", shop))
    error, answer = garden.hints()
    assert (error.occasion, error.client, error.project) == ("error", "gemini-cli", str(shop))
    assert garden.get(error.conversation).content.endswith("Migrate")
    assert (answer.occasion, answer.client, answer.names) == ("prompt", "codex", (memo.name,))
    assert [hint["text"] for hint in cli_json("hints", "--limit", 1)] == [error.text]
    shown = cli("hints").stdout
    assert f"| error | gemini-cli | {os.path.join('~', 'shop')} | {error.conversation}\n" in shown
    assert f"  Then it ran: {REMEDY}\n" in shown
    assert b"wonder" not in on_disk(data_dir)


def test_only_the_owner_sees_it(garden):
    with as_agent() as agent, pytest.raises(RefusedError):
        agent.hints()
    with pytest.raises(InvalidInputError):
        garden.hints(0)


@pytest.mark.slow
def test_a_purge_leaves_no_trace_in_it(shop, garden, data_dir):
    hook(command("codex", shop))
    [name] = garden.hints()[0].names
    [earlier] = garden.conversations()
    assert REMEDY.encode() in on_disk(data_dir)
    done = cli("purge", earlier.name, "--yes")
    assert "past hints" in done.stdout + done.stderr
    assert garden.hints() == []
    assert not [text for text in (REMEDY, name) if text.encode() in on_disk(data_dir)]


@pytest.mark.slow
def test_an_exclusion_leaves_no_trace_in_it_and_no_new_one(shop, garden, data_dir):
    hook(command("codex", shop))
    write_config(f"exclude_projects = ['{shop}']\n")
    assert garden.hints() == []
    garden.lesson("No module named 'walrus_orm'", "Activate the environment first.")
    text = hook(command("codex", shop))
    assert ("Activate" in text, REMEDY in text) == (True, False)
    assert not [
        text for text in (REMEDY, "observed/", "shop") if text.encode() in on_disk(data_dir)
    ]


def test_a_damaged_record_is_begun_afresh(shop, garden, data_dir):
    write(data_dir / "hints.db", b"broken" * 100)
    assert hook(command("codex", shop))
    assert len(garden.hints()) == 1


def test_it_keeps_only_the_latest(garden, context, monkeypatch):
    monkeypatch.setattr(limits, "HINTS_KEPT", 3)
    for name in "abcde":
        assert Listener(context, "codex", 0).hears("prompt", Hint(name, (name,), (name,)))
    monkeypatch.setattr(limits, "HINTS_KEPT", 20)
    assert [hint.names for hint in garden.hints()] == [("e",), ("d",), ("c",)]
