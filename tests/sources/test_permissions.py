import os

import pytest

from gardener_mcp import ConflictError, RefusedError
from gardener_mcp.sources import registry
from support.doors import agent_in_memory, as_agent, cli, write_config
from support.systems import CAN_MAKE_LINKS, link_if_possible, needs_links
from support.transcripts import write


def found(garden):
    return sorted(hit.name.rpartition("/")[2] for hit in garden.find("walrus", limit=100))


async def test_an_agents_source_outside_read_roots_waits_for_the_owner(garden, home):
    write(home / "private" / "a.md", b"walrus")
    write(home / "private" / "secret-plans" / "b.md", b"text")
    source = {"id": "notes", "kind": "markdown_dir", "options": {"path": "~/private"}}
    async with agent_in_memory() as agent:
        reply = await agent.call("observe-source", action="add", **source)
        assert "observe-source approve notes" in reply
        assert "secret-plans" not in reply
        assert "waits" in await agent.call("observe-source", action="refresh")
        assert "waiting" in await agent.call("observe-source", action="list")
    garden.observe_sources()
    assert "private" in cli("observe-source", "approve", "notes", stdin="n\n", code=1).stdout
    assert found(garden) == []
    cli("observe-source", "approve", "notes", "--yes")
    assert found(garden) == ["a.md"]


def test_approval_is_the_owners_and_binds_what_was_shown(garden, context, home):
    with as_agent() as agent:
        agent.observe_source_add("notes", "markdown_dir", path=home)
        shown = registry.require(context, "notes")
        with pytest.raises(RefusedError, match="owner"):
            registry.approve(agent._context, shown)
    garden.observe_source_add("notes", "markdown_dir", path=home, patterns="*.txt")
    with pytest.raises(ConflictError, match="changed while"):
        registry.approve(context, shown)


@needs_links
def test_read_roots_hold_for_each_file_at_each_refresh(garden, home):
    write(home / "gardener" / "inside.md", b"walrus")
    with as_agent() as agent:
        agent.observe_source_add("notes", "markdown_dir", path="~/gardener", patterns="**/*.md")
    (home / "gardener" / "link.md").symlink_to(write(home / "private" / "a.md", b"walrus"))
    (home / "gardener" / "folder").symlink_to(home / "private")
    assert garden.observe_sources()["notes"].skipped == 2
    assert found(garden) == ["inside.md"]
    write_config("read_roots = []")
    write(home / "gardener" / "later.md", b"walrus")
    garden.observe_sources()
    assert found(garden) == ["inside.md"]
    assert garden.observe_source_list()["notes"].waiting


def test_an_agent_cannot_reuse_an_id_or_remove_the_owners_source(garden, home):
    (home / "gardener").mkdir()
    garden.observe_source_add("owners", "markdown_dir", path=home)
    with as_agent() as agent:
        agent.observe_source_add("agents", "markdown_dir", path="~/gardener")
        agent.observe_source_remove("agents")
        for source_id in ("owners", "agents"):
            with pytest.raises(ConflictError, match="in use"):
                agent.observe_source_add(source_id, "markdown_dir", path="~/gardener")
        with pytest.raises(RefusedError, match="owner"):
            agent.observe_source_remove("owners")
        with pytest.raises(RefusedError, match="kept for the garden"):
            agent.observe_source_add("garden", "markdown_dir", path="~/gardener")
        assert agent.observe_source_add("codex").waiting


def test_the_never_index_list_holds_for_the_owner_too(garden, home, data_dir):
    forbidden = [
        *("credentials/a.md", ".SSH/a.md", "x/node_modules/a.md", "venv/a.md", ".output/a.md"),
        *(".env", ".ENV.local", ".netrc", "auth.json", "id_ed25519", "server.PEM", "a.p12"),
    ]
    for name in (*forbidden, "credentials-howto.md", "environment.md", "monkey.md"):
        write(home / "n" / name, f"walrus {name}".encode())
    link_if_possible(home / "n" / "link.md", write(home / ".ssh" / "config", b"walrus"))
    link_if_possible(home / "n" / "keys", home / ".ssh")
    link_if_possible(home / "n" / "own", write(data_dir / "own.md", b"walrus").parent)
    garden.observe_source_add("notes", "markdown_dir", path="~/n", patterns=["**", "venv/a.md"])
    garden.observe_sources()
    assert found(garden) == ["credentials-howto.md", "environment.md", "monkey.md"]
    links = [home / "n" / "keys"] if CAN_MAKE_LINKS else []
    for path in (home / ".ssh", data_dir, *links):
        with pytest.raises(RefusedError, match="never-index"):
            garden.observe_source_add("keys", "markdown_dir", path=path)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no colon in file names")
def test_the_never_index_list_judges_whole_names(garden, home):
    fine = ["Credentials: how we rotate.md", "id_rsa-howto.md"]
    for name in (*fine, "localhost:8443.key", "id_rsa_work", "id_ed25519.bak"):
        write(home / "n" / name, f"walrus {name}".encode())
    garden.observe_source_add("notes", "markdown_dir", path="~/n", patterns="*")
    garden.observe_sources()
    assert found(garden) == fine
