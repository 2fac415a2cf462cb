"""Conversations and actions as an agent gets them through the SDK's client."""

import pytest

from support.doors import agent_in_memory, agent_over_stdio
from support.transcripts import claude, jsonl, write
from support.work import ERROR, GOAL, index_work

QUESTION = "Which database should it use?"


@pytest.fixture
def work(garden, home):
    return index_work(garden, home)


@pytest.mark.slow
async def test_a_hit_leads_to_its_error_its_conversation_and_its_hand_over(work, home):
    async with agent_over_stdio(cwd=home / "shop") as agent:
        assert work.name in await agent.call("recall")
        hit = (await agent.call("find", query="pytest", kind="command")).splitlines()[2]
        name, text = hit.strip().split(" | ")
        assert text == "command (failed, exit 1): pytest **/cart_*.py"
        reply = await agent.call("get", name=name, context=1)
        assert f"conversation: {work.name} ({GOAL})" in reply
        assert f"--- this command\npytest **/cart_*.py\n\nIts error:\n{ERROR}\n--- then" in reply
        assert ERROR in await agent.call("handover", conversation=name)
        assert "Announce it on the blog." in await agent.call("get", name=work.name)


async def test_a_neighbour_that_is_an_answer_has_its_question(garden, home):
    asking = {"type": "tool_use", "id": "q", "name": "AskUserQuestion", "input": {}}
    answer = {"type": "tool_result", "tool_use_id": "q", "content": "Answered."}
    records = [
        claude(1, [asking], "assistant"),
        claude(2, [answer], toolUseResult={"answers": {QUESTION: "The second"}}),
        claude(3, "Then it is SQLite.", "assistant"),
    ]
    write(home / "chat.jsonl", jsonl(*records))
    garden.observe_source_add("chats", "agent_transcripts", path="~/chat.jsonl")
    garden.observe_sources()
    async with agent_in_memory() as agent:
        reply = await agent.call("get", name=garden.find("SQLite", kind="turn")[0].name)
    assert f"(to: {QUESTION}) The second" in reply


async def test_a_list_of_conversations_obeys_type_and_tags(garden, work, home):
    write(home / "chat.jsonl", jsonl(claude(90, "Send the invoice.", sessionId="billing")))
    garden.observe_source_add(
        "chats", "agent_transcripts", path="~/chat.jsonl", extra_tags=["Office"]
    )
    garden.observe_sources()
    async with agent_in_memory() as agent:

        async def listed(**filters):
            reply = await agent.call("find", kind="conversation", **filters)
            return [title for title in (GOAL, "Send the invoice.") if title in reply]

        assert len(await listed()) == len(await listed(type="observed")) == 2
        assert await listed(tags=["office"]) == ["Send the invoice."]
        assert await listed(tags=["office", "home"]) == await listed(type="memory") == []


async def test_a_bad_argument_is_named(work):
    async with agent_in_memory() as agent:
        for tool, arguments, message in [
            ("find", {"kind": "poem"}, "kind cannot be 'poem'"),
            ("find", {"kind": "turn,conversation"}, "Give it alone"),
            ("find", {"conversation": "nope"}, "No conversation is known as 'nope'"),
            ("get", {"name": work.name, "revision": 3}, "has no other revisions"),
            ("handover", {"conversation": [1]}, "conversation must be text"),
            ("handover", {"task": [1]}, "task must be text"),
            ("handover", {"conversation": work.name, "query": "cart"}, "Give only one of"),
        ]:
            assert message in await agent.refused(tool, **arguments)
