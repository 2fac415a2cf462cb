"""The same work through every transport, and whose work it is."""

import json
import re

import pytest

from gardener_mcp import Gardener, access
from support.doors import COMMAND, agent_over_stdio, bytes_under, repository, wait_for
from support.network import TRANSPORTS, Server, add_token
from support.processes import workers_of
from support.tools import wait_until_gone

pytestmark = pytest.mark.slow

READING_TOOLS = ["find", "get", "recall", "handover"]
VARYING = re.compile(r"gardener-data-\w+|memo/\S+|\d{4}-\d\d-\d\d( \d\d:\d\dZ)?|in [\d.]+ s")


async def a_days_work(agent, garden_folder):
    """Everything that came back, from every tool, resource and prompt."""
    client = agent.client
    listed = (await client.list_tools()).model_dump(mode="json", include={"tools"})
    replies = [json.dumps(listed, sort_keys=True)]
    for tool, arguments in (
        ("put", {"name": "ports", "content": "Staging läuft auf 6432 🌱", "tags": ["ops"]}),
        ("put", {"name": "ports", "content": "Live is 5432", "append": True}),
        ("get", {"name": "ports"}),
        ("find", {"query": "staging", "tags": "ops"}),
        ("memo", {"text": "The invoice is due in May"}),
        ("recall", {"query": "invoice"}),
        ("task", {"name": "renew", "content": "Renew it", "status": "doing"}),
        ("task", {}),
        ("forget", {"name": "ports"}),
        ("forget", {"name": "ports", "undo": True}),
        ("file", {"action": "materialize", "name": "ports"}),
        ("observe-source", {"action": "list"}),
        ("run", {"name": "text-stats", "input": {"text": "two words"}, "confirm": True}),
    ):
        replies.append(await agent.call(tool, **arguments))
    replies.append(await agent.refused("get", name="missing"))
    replies.append((await client.read_resource("gardener://entry/ports")).contents[0].text)
    replies.append((await client.get_prompt("catch-up")).messages[0].content.text)
    return [VARYING.sub("...", reply.replace(str(garden_folder), "")) for reply in replies]


async def test_the_sdk_client_does_the_same_work_over_every_transport(tmp_path, monkeypatch):
    days = {}
    for transport in ("stdio", *TRANSPORTS):
        folder = tmp_path / transport / "garden"
        monkeypatch.setenv("GARDENER_DATA", str(folder.with_name("data")))
        monkeypatch.setenv("GARDENER_HOME", str(folder))
        with Gardener() as garden:
            garden.allow("text-stats")
        if transport == "stdio":
            async with agent_over_stdio("laptop", command=[*COMMAND, "serve"]) as agent:
                days[transport] = await a_days_work(agent, folder)
            continue
        secret = add_token("laptop")
        with Server(transport=transport[:4]) as server:
            assert server.printed.endswith("/sse" if transport == "sse" else "/mcp")
            async with server.agent(secret, transport) as agent:
                days[transport] = await a_days_work(agent, folder)
    assert "Staging läuft auf 6432 🌱" in days["stdio"][3]
    for transport in TRANSPORTS:
        assert days[transport] == days["stdio"]


async def test_the_token_is_the_author_and_the_servers_folder_is_no_project(home, garden):
    secret, project = add_token("laptop"), repository(home / "repo")
    with Server(cwd=project) as server:
        for transport in TRANSPORTS:
            async with server.agent(secret, transport) as agent:
                await agent.call("put", name=transport, content="from afar")
                await agent.call("put", name=f"{transport}-2", project=str(project))
            entry = garden.get(transport)
            assert (entry.author, entry.project, entry.by_agent) == ("laptop", None, True)
            assert garden.get(f"{transport}-2").project == str(project)


async def test_a_claim_is_held_by_the_token_across_its_connections(server):
    laptop, desk = server.add_token("laptop"), server.add_token("desk")
    async with server.agent(laptop, "sse") as agent:
        await agent.call("task", name="shared", status="doing")
    async with server.agent(desk) as agent:
        assert "held by laptop" in await agent.refused("task", name="shared", status="done")
    async with server.agent(laptop) as agent:
        assert "held by you" in await agent.call("task")
        await agent.call("task", name="shared", status="done")


async def test_a_read_only_server_offers_only_the_reading_tools(home, garden, data_dir):
    garden.put("ports", "Staging runs on 6432")
    garden.memo("Staging is slow on Mondays")
    (home / "notes").mkdir()
    (home / "notes" / "unread.md").write_text("Staging is unread", encoding="utf-8")
    garden.observe_source_add("notes", "markdown_dir", path=str(home / "notes"))
    waiting = home / "gardener" / ".absorber" / "waiting.txt"
    waiting.parent.mkdir(parents=True)
    waiting.write_text("Not yet", encoding="utf-8")
    secret = add_token("laptop")
    garden.close()
    before = bytes_under(data_dir)

    async def only_reads(agent):
        assert [tool.name for tool in (await agent.client.list_tools()).tools] == READING_TOOLS
        assert "6432" in await agent.call("find", query="staging")
        assert "Mondays" in await agent.call("recall", query="staging")
        assert "read-only" in await agent.refused("put", name="ports", content="changed")

    with Server("--read-only") as server:
        for transport in TRANSPORTS:
            async with server.agent(secret, transport) as agent:
                await only_reads(agent)
        async with agent_over_stdio(command=[*COMMAND, "serve", "--read-only"]) as agent:
            await only_reads(agent)
        assert workers_of(server) == []
    after = bytes_under(data_dir)
    assert all(after[name] == before[name] for name in ("user.db", access.FILE_NAME))
    assert waiting.exists()
    assert garden.get("observed/notes/unread.md") is None


async def test_one_indexer_serves_all_connections_and_ends_with_the_server(home, garden):
    notes = home / "notes"
    notes.mkdir()
    garden.observe_source_add("notes", "markdown_dir", path=str(notes))
    secret = add_token("laptop")
    with Server() as server:
        async with server.agent(secret, "sse") as first, server.agent(secret, "sse"):
            [worker] = wait_for(lambda: workers_of(server))
            await first.call("recall")
        (notes / "late.md").write_text("Written after the streams closed", encoding="utf-8")
        wait_for(lambda: garden.get("observed/notes/late.md"))
        assert workers_of(server) == [worker]
    wait_until_gone([worker.pid])


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_token_that_is_stored_by_mistake_is_masked(server, transport):
    async with server.agent(server.secret, transport) as agent:
        await agent.call("put", name="setup", content=f"Use {server.secret} here")
        assert "gmcp_***REDACTED***" in await agent.call("get", name="setup")
