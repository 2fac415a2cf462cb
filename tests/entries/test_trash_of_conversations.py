"""Forgetting and restoring a whole conversation, or one action of it."""

import pytest

from gardener_mcp import ConflictError, NotFoundError
from gardener_mcp.store.upkeep import health
from support import stores
from support.doors import agent_in_memory, repository, write_config
from support.worklog import JOB, JOBS_TURNS, Worklog, actions, lines_of, story


@pytest.fixture
def log(garden, home):
    log = Worklog(repository(home / "shop")).job()
    stores.index_chats(garden, home / "chats")
    return log


async def test_a_forgotten_conversation_stays_gone_until_it_is_restored(garden, context, log):
    [before] = garden.conversations()
    async with agent_in_memory("codex") as agent:
        await agent.call("forget", name=log.name)
        assert "in the trash" in await agent.refused("get", name=before.name)
    [listed] = garden.trash()
    assert (listed.name, listed.forgotten_by) == (before.name, "codex")
    assert listed.excerpt == JOB[0]
    log.asks("And now the PDF.")
    log.read_again(garden)
    assert (garden.conversations(), actions(garden)) == ([], {})
    assert not garden.find(source="chats")

    garden.forget(before.name, undo=True)
    garden.observe_sources()
    assert story(garden) == [*lines_of(JOB), "And now the PDF."]
    assert not any(hit.meta.get("gone") for hit in garden.find(source="chats"))
    assert (garden.conversations()[0].title, garden.trash()) == ("Quokka ledger", [])
    assert health.check(context.store) == []


def test_the_trash_shows_no_excluded_turn_of_a_conversation(garden, log, home):
    log.folder = home / "garden"
    log.asks("Feed the walrus.")
    write_config('exclude_projects = ["~/shop"]')
    garden.observe_sources()
    name = garden.forget(log.name).name
    assert [(item.name, item.excerpt) for item in garden.trash()] == [(name, "Feed the walrus.")]


def test_a_forgotten_action_stays_gone_and_returns_to_its_place(garden, log):
    name = garden.forget(actions(garden)["pip install x"].name).name
    log.read_again(garden)
    assert story(garden) == lines_of(JOB[:4] + JOB[5:])
    assert not garden.find("pip")
    garden.forget(name, undo=True)
    assert story(garden) == lines_of(JOB)


def test_what_was_forgotten_on_its_own_does_not_return_with_its_conversation(garden, log):
    name = garden.forget(actions(garden)["export.py"].name).name
    garden.forget(log.name)
    with pytest.raises(ConflictError, match="forgotten whole"):
        garden.forget(name, undo=True)
    garden.forget(log.name, undo=True)
    garden.observe_sources()
    assert story(garden) == lines_of(JOB[:3] + JOB[4:])


def test_what_is_excluded_does_not_return_with_its_conversation(garden, log):
    write_config("[conversations]\nactions = false")
    garden.observe_sources()
    garden.forget(log.name)
    garden.forget(log.name, undo=True)
    assert story(garden) == JOBS_TURNS

    garden.forget(log.name)
    write_config('exclude_projects = ["~/shop"]')
    with pytest.raises(NotFoundError, match="all of it is excluded"):
        garden.forget(log.name, undo=True)
    assert garden.conversations() == []
    write_config("")
    garden.observe_sources()
    assert story(garden) == lines_of(JOB)
