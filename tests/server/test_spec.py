"""Calls in which a model fills in the arguments that it has no use for."""

import pytest

from gardener_mcp.server.app import TOOLS
from support.doors import agent_in_memory

TYPED = {"string": "", "array": [], "object": {}, "boolean": False, "integer": 0}
AS_TEXT = {"string": "", "array": "[]", "object": "{}", "boolean": "false", "integer": "0"}
BLANK = dict.fromkeys(TYPED, "")


@pytest.fixture(params=[TYPED, AS_TEXT, BLANK], ids=["typed", "as text", "blank"])
def filled(request):
    """Calls a tool with an empty value for each argument that is not given."""

    async def call(agent, tool, /, **given):
        [spec] = [spec for spec in TOOLS if spec.name == tool]
        rest = {
            name: request.param[argument.type]
            for name, argument in spec.arguments.items()
            if name not in given
        }
        reply = await agent.call(tool, **given, **rest)
        assert (f"Ignored as empty: {', '.join(rest)}." in reply) == (len(rest) > 1)
        return reply

    return call


@pytest.fixture
def job(garden):
    garden.task("first")
    garden.task("job", "Feed the walrus", "high", "2099-01-01", ["zoo"], blocked_by="first")
    return garden.put("job", pinned=True)


async def test_filled_in_writes_erase_nothing(garden, job, filled):
    async with agent_in_memory() as agent:
        assert "only empty one in its call" in await filled(
            agent, "task", name="job", status="waiting"
        )
        await filled(agent, "put", name="job", meta={"size": 3}, if_revision=None)
        await filled(agent, "memo", text="Walruses eat clams")
        await filled(agent, "forget", name="first")
    now = garden.get("job")
    assert (now.content, now.tags, now.pinned) == (job.content, job.tags, True)
    assert now.meta == {**job.meta, "status": "waiting", "size": 3}
    assert garden.recall("clams")
    assert garden.get("first") is None


async def test_filled_in_reads_answer(garden, job, filled):
    garden.memo("The walrus is called Wanda")
    async with agent_in_memory() as agent:
        assert "Wanda" in await filled(agent, "find", query="walrus")
        assert "Wanda" in await filled(agent, "find")
        assert "Wanda" in await filled(agent, "recall", query="walrus")
        assert "Brief for" in await filled(agent, "recall")
        assert "Feed the walrus" in await filled(agent, "get", name="job")
        assert "Feed the walrus" in await filled(agent, "task")
        assert "no sources" in await filled(agent, "observe-source", action="list")
        await filled(agent, "file", action="sync")


async def test_a_lone_empty_value_that_means_nothing_is_the_default(job):
    async with agent_in_memory() as agent:
        assert "walrus" in await agent.call("get", name="job", revision=0)
        assert "walrus" in await agent.call("find", query="walrus", limit=0)
        assert "Task: open, high" in await agent.call("task", name="job", priority="")


async def test_two_fields_can_be_cleared_together(garden, job):
    async with agent_in_memory() as agent:
        assert "Ignored" not in await agent.call("task", name="job", due="", blocked_by=[])
    assert garden.get("job").meta == {"status": "open", "priority": "high"}


async def test_a_guard_against_overwriting_counts_beside_other_empty_values(garden, job):
    async with agent_in_memory() as agent:
        refusal = await agent.refused(
            "put", name="job", content="new", if_revision=0, append=False, tags=[]
        )
    assert "not 0" in refusal
    assert garden.get("job").content == "Feed the walrus"


async def test_one_empty_value_alone_counts(garden, job):
    async with agent_in_memory() as agent:
        for field, empty in {"content": "", "due": "", "tags": [], "blocked_by": []}.items():
            reply = await agent.call("task", name="job", project=None, **{field: empty})
            assert "Ignored" not in reply
        await agent.call("put", name="job", pinned=False)
        assert "not 0" in await agent.refused("put", name="job", content="new", if_revision=0)
        await agent.call("put", name="count", content=0, tags=[])
    now = garden.get("job")
    assert (now.content, now.tags, now.pinned) == ("", [], False)
    assert now.meta == {"status": "open", "priority": "high"}
    assert garden.get("count").content == "0"
