"""An editor starts the server in the home folder, and it must still learn the project."""

import pytest
from mcp import Client
from mcp.types import ErrorData, ListRootsResult, Root

from gardener_mcp.clients.catalogue import known_clients
from gardener_mcp.server.local import LocalServer
from support.doors import Agent, agent_in_memory, agent_over_stdio, repository

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore:The roots capability")]


async def project_of_a_write(garden, agent, name="plan"):
    await agent.call("put", name=name, content="Ship in May")
    return garden.get(name).project


@pytest.mark.parametrize(
    ("filled", "is_known"),
    [("{shop}", True), ("~/shop", True), ("", False), ("${{workspaceFolder}}", False)],
)
async def test_cursor_names_its_folder_in_a_variable(home, garden, monkeypatch, filled, is_known):
    shop = repository(home / "shop")
    [file] = next(client.files for client in known_clients() if client.name == "cursor")
    for name, value in file.server_variables.items():
        monkeypatch.setenv(name, value.replace("${workspaceFolder}", filled.format(shop=shop)))
    async with agent_in_memory() as agent:
        assert await project_of_a_write(garden, agent) == (str(shop) if is_known else None)


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_vs_code_is_asked_once_for_its_roots(home, garden, mode):
    shop, asked = repository(home / "my café"), []

    async def roots(_):
        asked.append(True)
        return ListRootsResult(roots=[Root(uri=shop.as_uri()), Root(uri=home.as_uri())])

    async with agent_over_stdio(mode=mode, list_roots_callback=roots) as agent:
        assert await project_of_a_write(garden, agent) == str(shop)
        assert await project_of_a_write(garden, agent, "other") == str(shop)
    assert len(asked) == 1


@pytest.mark.parametrize(
    "answer",
    [
        ListRootsResult(roots=[]),
        ListRootsResult(roots=[Root(uri="file://desk.invalid/share")]),
        ErrorData(code=-32603, message="No window"),
    ],
    ids=["no folder is open", "a share", "an error"],
)
async def test_without_a_root_here_the_call_goes_on_with_no_project(garden, context, answer):
    async def roots(_):
        return answer

    async with Client(LocalServer(context), mode="legacy", list_roots_callback=roots) as client:
        assert await project_of_a_write(garden, Agent(client)) is None


async def test_a_server_that_starts_in_a_project_stays_there(home, garden, context, monkeypatch):
    shop, blog = repository(home / "shop"), repository(home / "blog")
    monkeypatch.chdir(shop)

    async def roots(_):
        return ListRootsResult(roots=[Root(uri=blog.as_uri())])

    async with Client(LocalServer(context), list_roots_callback=roots) as client:
        assert await project_of_a_write(garden, Agent(client)) == str(shop)


@pytest.mark.parametrize("is_named", [False, True])
async def test_outside_a_repository_the_roots_count_unless_a_folder_was_named(
    home, garden, context, monkeypatch, is_named
):
    shop, elsewhere = repository(home / "shop"), home / "agentPlugins"
    elsewhere.mkdir()
    monkeypatch.chdir(elsewhere)
    monkeypatch.setenv("GARDENER_WORKSPACE", str(elsewhere) if is_named else "")

    async def roots(_):
        return ListRootsResult(roots=[Root(uri=shop.as_uri())])

    async with Client(LocalServer(context), list_roots_callback=roots) as client:
        assert await project_of_a_write(garden, Agent(client)) == (None if is_named else str(shop))
