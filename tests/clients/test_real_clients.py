"""Claude Code, Codex and Gemini CLI themselves, offline, with a scripted model.

Opt in with GARDENER_TEST_REAL_CLIENTS=1. It needs Linux, `unshare` and the three on PATH.
"""

import pytest

from support.doors import cli, cli_json, repository
from support.real_clients import drive, install, opt_in

pytestmark = opt_in


def converse(client, project, prompt, reply, *calls, trust_hooks=False):
    seen = drive(client, project, prompt=prompt, reply=reply, calls=calls, trust_hooks=trust_hooks)
    assert seen["exit"] == 0, seen["shown"]
    assert reply in seen["shown"]
    assert len(seen["results"]) == len(calls), seen["shown"]
    return seen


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
    assert "Brief for ~/shop" in claude["requests"][0]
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
    for brief in (gemini["requests"][0], gemini["results"][0]):
        for fact in ("migrate-invoices", "March is backfilled", "6432", said["codex"][1]):
            assert fact in brief

    said["codex"] += ["Anything new?", "Gemini had a look."]
    codex = converse("codex", shop, *said["codex"][2:], trust_hooks=True)
    assert said["gemini-cli"][1] in codex["requests"][0]

    cli("observe-source", "refresh")
    indexed = cli_json("find", "--type", "observed", "--limit", 100)
    assert sorted((turn["source"], turn["content"]) for turn in indexed) == sorted(
        (source, text) for source, texts in said.items() for text in texts
    )
    assert {turn["project"] for turn in indexed} == {str(shop)}

    # The clients have rewritten their settings meanwhile.
    report = cli("doctor").stdout
    assert report.count("its hook gives the brief") == 2
    assert report.count("hooks that you have not trusted") == 1  # Codex only went round the check.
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
        assert "Are you there?" in seen["requests"][0]
        assert "No module named" not in seen["requests"][0]
