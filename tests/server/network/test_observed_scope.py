"""Without the observed scope, a token cannot tell a store with an index from one without."""

import re

import pytest
from mcp.shared.exceptions import MCPError
from mcp.types import ResourceTemplateReference

from support.doors import bytes_under, repository
from support.network import Server, add_token
from support.transcripts import claude, jsonl, write

pytestmark = pytest.mark.slow

# Each is in what was indexed, and in nothing that the probes send.
HIDDEN = re.compile(r"zeppelin|marzipan|skunkworks|diary", re.I)
ENTRY = ResourceTemplateReference(uri="gardener://entry/{+name}")
EVERY_NAME = {"name": "name", "value": ""}


async def reply_to(request):
    try:
        return (await request).model_dump_json()
    except MCPError as error:
        return str(error)


async def probe(client, turn, project):
    """The reply on each path by which indexed text, or a trace of it, could come out."""
    calls = {
        "find": ("find", {"query": "airship"}),
        "find newest": ("find", {"limit": 100, "since": "2020-01-01"}),
        "find by type": ("find", {"type": "observed"}),
        "find by source": ("find", {"source": "talks"}),
        "find by project": ("find", {"project": project, "query": "airship"}),
        "find a prefix": ("find", {"query": "zepp*"}),
        "find a typo": ("find", {"query": "zepelin"}),
        "find in no project": ("find", {"project": "unheard-of"}),
        "get": ("get", {"name": turn}),
        "get a revision": ("get", {"name": turn, "revision": 1}),
        "get padded": ("get", {"name": f" {turn}"}),
        "brief": ("recall", {}),
        "project's brief": ("recall", {"project": project}),
        "hand-over": ("get", {"name": "launch"}),
        "materialize": ("file", {"action": "materialize", "name": turn}),
        "forget": ("forget", {"name": turn}),
        "undo": ("forget", {"name": turn, "undo": True}),
    }
    replies = {path: await reply_to(client.call_tool(*call)) for path, call in calls.items()}
    completion = client.complete(ENTRY, {"name": "name", "value": "observed/"})
    return replies | {
        "entry resource": await reply_to(client.read_resource(f"gardener://entry/{turn}")),
        "brief resource": await reply_to(client.read_resource("gardener://brief")),
        "prompt": await reply_to(client.get_prompt("catch-up")),
        "completion": await reply_to(completion),
    }


@pytest.fixture
def indexed(home, garden):
    """The name of an indexed turn, and its project."""
    project = repository(home / "shared")
    for number, cwd in enumerate((project, home, repository(home / "skunkworks"))):
        turn = claude(
            number,
            "The airship is a zeppelin",
            cwd=str(cwd),
            sessionId=f"session-{number}",
            timestamp="2026-01-05T10:00:00Z",
        )
        write(home / "talks" / f"{number}.jsonl", jsonl(turn))
    write(home / "notes" / "diary.md", b"The airship is made of marzipan")
    write(home / "talks" / "diary.jsonl", b'{"no": "turns"}\n')
    garden.observe_source_add("talks", "agent_transcripts", path=str(home / "talks" / "*.jsonl"))
    garden.observe_source_add("notes", "markdown_dir", path=str(home / "notes"))
    garden.observe_sources()
    return garden.find("zeppelin", project=project, source="talks")[0].name, str(project)


async def test_nothing_indexed_comes_out_by_any_path(home, indexed):
    seeing, blind = add_token("seeing"), add_token("blind", "read,write,run,sources")
    with Server() as server:
        async with server.agent(add_token("claude-code")) as agent:
            await agent.call("task", name="launch", status="doing", project=indexed[1])
        async with server.agent(blind) as agent:
            refused = await probe(agent.client, *indexed)
            assert "find has more" not in await agent.call("recall", query="airship")
            assert not HIDDEN.search(await agent.call("memo", text="The airship is a"))
            assert not HIDDEN.search(await reply_to(agent.client.complete(ENTRY, EVERY_NAME)))
        assert not (home / "gardener").exists() or bytes_under(home / "gardener") == {}
        async with server.agent(seeing) as agent:
            shown = await probe(agent.client, *indexed)
            assert "find has more" in await agent.call("recall", query="airship")
    assert [path for path, reply in refused.items() if HIDDEN.search(reply)] == []
    # Each probe does reach the index with the scope; these three act on it and quote nothing.
    quiet = [path for path, reply in shown.items() if not HIDDEN.search(reply)]
    assert quiet == ["materialize", "forget", "undo"]
    assert all("`observed` scope" in refused[path] for path in quiet)


async def test_the_sources_report_names_no_indexed_file(indexed):
    secret = add_token("blind", "read,write,sources")
    with Server() as server:
        async with server.agent(secret) as agent:
            for action in ("list", "refresh"):
                call = agent.client.call_tool("observe-source", {"action": action})
                assert not HIDDEN.search(await reply_to(call))


async def test_the_file_tool_is_no_way_to_a_note_in_the_garden(home, garden):
    note = write(home / "gardener" / "plan.md", b"The airship is made of marzipan")
    garden.observe()
    secret = add_token("blind", "read,write")
    with Server() as server:
        async with server.agent(secret) as agent:
            assert "`observed` scope" in await agent.refused("file", action="sync")
            await agent.client.call_tool("file", {"action": "absorb", "path": str(note)})
            assert not HIDDEN.search(await agent.call("find", query="airship"))
