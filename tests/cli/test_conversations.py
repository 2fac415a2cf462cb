"""Conversations and actions as the command line shows them."""

import pytest

from support.browser import write_conversation
from support.doors import cli, cli_json
from support.work import ERROR, GOAL, call, index_work, write_work


@pytest.fixture
def work(garden, home):
    return index_work(garden, home)


def test_the_list_says_how_each_ended_and_whether_there_are_more(work, home):
    write_conversation(home / "work" / "later.jsonl", ["What time is it?", "Noon."])
    first = cli("conversations", "--limit", 1)
    assert first.stdout.startswith("What time is it?\n  finished | claude-code")
    assert "More with --offset 1." in first.stderr
    second = cli("conversations", "--limit", 1, "--offset", 1)
    title, facts, name = second.stdout.strip().split("\n  ")
    assert (title, name) == (GOAL, work.name)
    assert facts.startswith("usage limit | claude-code | 2026-03-01")
    assert facts.endswith("shop | branch coupons | 5 turns | 6 actions")
    assert "More" not in second.stderr


def test_an_empty_list_says_why(work):
    assert "Try without --client." in cli("conversations", "--client", "codex").stdout
    assert "No more conversations." in cli("conversations", "--offset", 1).stdout


def test_each_hit_says_what_it_is(work):
    found = cli("find", "--kind", "command,error,edit,plan", "--conversation", work.session).stdout
    lines = [line for line in found.splitlines() if line.startswith("  observed/")]
    labels = {line.split(" | ")[1].partition(":")[0] for line in lines}
    assert labels == {"command (ok)", "command (failed, exit 1)", "error", "file changed", "plan"}
    found = cli("find", "checkout", "--kind", "conversation").stdout
    assert "conversation (usage limit)" in found
    assert found.count(GOAL) == 1


def test_a_conversation_reads_with_what_came_of_each_action(garden, work, home):
    lint = call("Bash", "Exit code 1\nerror: unused import", failed=True, command="make lint")
    build = call("Bash", "Exit code 2\nerror: no rule", failed=True, command="make build")
    refusal = "The user doesn't want to proceed with this tool use."
    plan = call("ExitPlanMode", refusal, failed=True, plan="Rewrite it all.")
    steps = [("user", "Check it.", {}), lint[0], build[0], build[1], lint[1], *plan]
    records = [(role, content, {"uuid": f"b{n}"}) for n, (role, content, _) in enumerate(steps)]
    write_work(home / "work" / "other.jsonl", records, sessionId="other")
    garden.observe_sources()
    assert cli("get", "other").stdout.splitlines()[1:] == [
        "Check it.",
        "  $ make lint -> failed, exit 1",
        "  $ make build -> failed, exit 2",
        "  error:",
        "    error: no rule",
        "  error of make lint:",
        "    error: unused import",
        "  plan (not approved):",
        "    Rewrite it all.",
    ]


def test_a_failed_command_comes_with_its_error_and_names_its_conversation(garden, work):
    got = cli("get", garden.find("pytest", kind="command")[0].name, "--context", 0)
    assert got.stdout == f"pytest **/cart_*.py\n\nIts error:\n{ERROR}"
    assert f"conversation: {work.name} ({GOAL})" in got.stderr


@pytest.mark.slow
def test_a_forgotten_conversation_counts_as_one_and_its_parts_lead_to_it(garden, work):
    action = garden.find(kind="edit")[0].name
    assert "5 observed; 1 conversation; 0 in the trash" in cli("status").stdout
    cli("forget", work.name)
    state = cli_json("status")
    assert (state["conversations"], state["trash"]) == (0, 1)
    assert f"part of {work.name}, which is in the trash" in cli("get", action, code=1).stderr
    assert "is in the trash" in cli("handover", work.session, code=1).stderr
    cli("forget", work.name, "--undo")
    assert [item["actions"] for item in cli_json("conversations")] == [6]
