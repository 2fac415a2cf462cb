from dataclasses import asdict

import pytest

from gardener_mcp import InvalidInputError
from support import release_1
from support.doors import as_agent, cli, cli_json, write_config
from support.transcripts import claude, jsonl, write


@pytest.fixture
def turn(garden, home):
    """The name of one of two indexed turns."""
    (home / "shop").mkdir()
    turns = (claude(n, text, cwd=str(home / "shop")) for n, text in enumerate(["Hi", "A walrus"]))
    write(home / ".claude" / "projects" / "p" / "chat.jsonl", jsonl(*turns))
    garden.observe_source_add("claude-code")
    garden.observe_sources()
    return garden.find("walrus", type="observed")[0].name


@pytest.mark.slow
def test_a_memo_whose_name_is_not_known_is_found_and_restored(garden):
    assert "Nothing forgotten" in cli("trash").stdout
    with as_agent("codex") as agent:
        agent.forget(agent.memo("The staging port is 6432").name)
    name, facts, excerpt = cli("trash").stdout.strip().splitlines()
    assert facts.startswith("  memory | global | forgotten by codex, 20")
    assert excerpt == "  The staging port is 6432"
    cli("forget", name, "--undo")
    assert garden.recall("staging port")[0].name == name
    assert garden.trash() == []


@pytest.mark.slow
def test_written_and_observed_entries_are_listed_together_latest_first(garden, turn):
    old = garden.memo("word " * 500).name
    new = garden.memo("Shorter", replaces=old).name
    with as_agent("codex") as agent:
        agent.forget(turn)
    cli("forget", new)
    listed = garden.trash()
    assert [(item.name, item.forgotten_by, item.replaced_by) for item in listed] == [
        (new, "cli", None),
        (turn, "codex", None),
        (old, "python", new),
    ]
    assert (listed[1].excerpt, len(listed[2].excerpt)) == ("A walrus", 160)
    assert cli_json("trash") == [asdict(item) for item in listed]
    assert garden.trash(2) == listed[:2]
    limited = cli("trash", "--limit", 2)
    assert (old in limited.stdout, "higher --limit" in limited.stderr) == (False, True)
    with as_agent(scopes=frozenset({"read"})) as reader:
        assert turn not in [item.name for item in reader.trash()]

    assert garden.forget(turn, undo=True).content == "A walrus"
    assert [item.name for item in garden.trash()] == [new, old]
    garden.forget(turn)
    assert (garden.trash()[0].name, garden.trash()[0].forgotten_by) == (turn, "python")


def test_a_forgotten_conversation_is_listed_once_and_restored(garden, turn):
    [conversation] = garden.conversations()
    garden.forget(conversation.name)
    [listed] = garden.trash()
    assert (listed.name, listed.excerpt, listed.forgotten_by) == (conversation.name, "Hi", "python")
    garden.forget(listed.name, undo=True)
    assert (garden.trash(), garden.get(turn).content) == ([], "A walrus")


def test_turns_of_an_excluded_project_are_not_listed(garden, turn):
    write_config('exclude_projects = ["~/shop"]')
    garden.observe_sources()
    assert garden.get(turn) is None
    assert garden.trash() == []


@pytest.mark.slow
def test_what_release_1_forgot_is_listed_and_can_be_restored(data_dir):
    release_1.copy_store(data_dir)
    listed = cli_json("trash")
    assert "draft" in [item["name"] for item in listed]
    assert (listed[-1]["type"], listed[-1]["forgotten"]) == ("observed", None)
    assert "at an unknown time" in cli("trash").stdout
    cli("forget", listed[-1]["name"], "--undo")
    assert cli_json("trash") == listed[:-1]


def test_a_limit_that_shows_nothing_is_refused(garden):
    with pytest.raises(InvalidInputError, match="limit must be"):
        garden.trash(0)
