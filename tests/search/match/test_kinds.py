"""The filters `kind` and `conversation`."""

import pytest

from gardener_mcp import InvalidInputError, NotFoundError
from support import stores
from support.doors import agent_in_memory, cli_json, repository
from support.worklog import JOB, JOBS_TURNS, Worklog


@pytest.fixture(autouse=True)
def logs(garden, home):
    job = Worklog(repository(home / "shop")).job()
    another = Worklog(job.folder, "another", minutes_ago=20)
    another.asks("Is pip there?")
    another.runs("pip show x")
    stores.index_chats(garden, home / "chats")
    garden.put("tables", "We use pip nowhere.")


def texts(hits):
    return sorted(hit.content for hit in hits)


def test_a_query_finds_actions_and_a_kind_narrows_it(garden):
    commands = ["pip install x", "pip show x"]
    assert texts(garden.find("pip")) == sorted([*commands, "Is pip there?", "We use pip nowhere."])
    assert texts(garden.find("pip", kind="command")) == commands
    assert texts(garden.find("pip", kind="turn")) == ["Is pip there?"]
    assert texts(garden.find("pip", kind=["edit", "turn"])) == ["Is pip there?"]
    assert not garden.find("pip", kind="command", type="knowledge")
    assert texts(garden.find("Quokka")) == ["Quokka ledger"]
    assert not garden.find("Quokka", kind=["turn", "command"])
    assert texts(garden.find("Quokka", kind="conversation")) == ["Quokka ledger"]


def test_each_conversation_that_changed_a_file_comes_before_repeats_of_one(garden, home):
    for name, times in (("often", 8), ("once", 1)):
        log = Worklog(repository(home / "shop"), name)
        log.asks("Go on.")
        for _ in range(times):
            log.edits("src/tariff.py")
    garden.observe_sources()
    hits = garden.find("who changed tariff.py?")
    assert {hit.meta["session"] for hit in hits[:2]} == {"often", "once"}


@pytest.mark.parametrize(("kind", "text"), [("plan", JOB[1]), ("edit", JOB[3]), ("error", JOB[7])])
def test_a_kind_alone_lists_those_actions(garden, kind, text):
    [hit] = garden.find(kind=kind)
    assert (hit.content, hit.type, hit.meta["role"]) == (text, "observed", "action")
    assert hit.name.startswith("observed/chats/")
    assert hit.meta["source_ref"]["path"].endswith("export-job.jsonl")


def test_with_neither_a_query_nor_a_kind_no_action_or_heading_is_listed(garden):
    turns = ["Is pip there?", *reversed(JOBS_TURNS)]
    assert [hit.content for hit in garden.find(limit=6)] == ["We use pip nowhere.", *turns]
    assert [hit.content for hit in garden.find(type="observed", limit=50)] == turns
    assert [hit.content for hit in garden.find(conversation="export-job")] == turns[1:]


async def test_a_conversation_is_meant_by_any_of_its_names_at_every_door(garden):
    [whole] = garden.find("Quokka", kind="conversation")
    parts = [garden.find(kind=kind, conversation=whole.name)[0].name for kind in ("turn", "edit")]
    for name in (whole.name, "export-job", *parts):
        assert texts(garden.find("pip", conversation=name)) == ["pip install x"]
    printed = str(cli_json("find", "pip", "--kind", "command", "--conversation", "another"))
    async with agent_in_memory() as agent:
        reply = await agent.call("find", query="pip", kind="command", conversation="another")
    for found in (printed, reply):
        assert ("pip show" in found, "pip install" in found) == (True, False)


def test_an_unknown_kind_or_conversation_is_refused(garden):
    with pytest.raises(InvalidInputError, match="command"):
        garden.find(kind="commands")
    with pytest.raises(NotFoundError, match="No conversation is known"):
        garden.find("pip", conversation="nobody-knows")
