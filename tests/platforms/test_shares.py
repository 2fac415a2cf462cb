"""A share is judged by its text: a look at it would make Windows log in to its host."""

import builtins
import io
import json
import ntpath
import os
import re

import pytest

from gardener_mcp import GardenerError, RefusedError
from gardener_mcp.base.paths import is_share, is_unnamed_share
from gardener_mcp.clients import continuing
from gardener_mcp.hook.events import Event
from gardener_mcp.projects import working_in
from gardener_mcp.run import harness
from gardener_mcp.transfer.exporting import export
from gardener_mcp.transfer.importing import import_path
from support.clients import cli_here
from support.doors import agent_in_memory, as_agent, checkout, write_config
from support.sessions import Session, index
from support.transcripts import write

SHARES = [
    r"\\nas.invalid\share\shop",
    "//nas.invalid/share/shop",
    r"\\?\UNC\nas.invalid\share\shop",
    "file://nas.invalid/share/shop",
]
LEAVES_THIS_MACHINE = re.compile(r"(?:[\\/]{2}|[\\/]\?\?[\\/]).*nas\.invalid", re.I)
QUESTIONS = ("isdir", "isfile", "exists", "lexists", "islink")
CALLS = [
    (os, ("stat", "lstat", "open", "scandir", "listdir", "access", "readlink", "chdir", "mkdir")),
    (os.path, (*QUESTIONS, "realpath")),
    (ntpath, ("_getfinalpathname", "_nt_readlink")),
    (io, ("open",)),
    (builtins, ("open",)),
]

each_share = pytest.mark.parametrize("share", SHARES)


@pytest.fixture
def contacts(monkeypatch):
    """The calls that would have gone to the host. None of them reaches the system."""
    made = []

    def intercepted(name, real):
        def call(*arguments, **options):
            path = arguments[0] if arguments else None
            if isinstance(path, str | os.PathLike) and LEAVES_THIS_MACHINE.match(os.fspath(path)):
                made.append((name, os.fspath(path)))
                if name == "realpath":
                    return os.fspath(path)
                if name in QUESTIONS:
                    return False
                raise FileNotFoundError(2, "No such host", os.fspath(path), 53)
            return real(*arguments, **options)

        return call

    for module, names in CALLS:
        for name in filter(vars(module).get, names):
            monkeypatch.setattr(module, name, intercepted(name, getattr(module, name)))
    return made


@pytest.mark.parametrize(
    "path", [*SHARES[:3], r"\/host/x", r"\\.\UNC\host\x", r"\??\UNC\h\x", r"\\.\C:\..\UNC\h\x"]
)
def test_what_may_name_a_host(path):
    assert is_share(path)


@pytest.mark.parametrize("path", [r"C:\work", r"\\?\C:\work", "/home/a", r"\work", "a//b"])
def test_what_names_no_host(path):
    assert not is_share(path)


def test_a_named_host_is_known_in_each_spelling_and_no_other_is(contacts):
    named = ["//NAS.invalid/other"]
    assert not any(is_unnamed_share(share, named) for share in SHARES)
    assert is_unnamed_share(r"\\nas.invalid.invalid\share", named)
    assert is_unnamed_share(r"\\nas.invalid@8080\share", named)


@each_share
async def test_what_an_agent_names(garden, contacts, share):
    async with agent_in_memory() as agent:
        await agent.refused("file", action="absorb", path=f"{share}/plan.md")
        await agent.client.call_tool("memo", {"text": "walrus", "project": share})
        await agent.client.call_tool("find", {"query": "walrus", "project": share})
        await agent.client.call_tool("handover", {"project": share})
    assert contacts == []


@pytest.mark.parametrize("share", SHARES[:3] if os.name == "nt" else SHARES[1:2])
def test_an_agents_source_waits_for_the_owner(garden, contacts, share):
    table = {"db_path": f"{share}/a.db", "table": "t", "columns": {"content": "c"}}
    with as_agent() as agent:
        assert agent.observe_source_add("notes", "markdown_dir", path=f"{share}/*/docs").waiting
        assert agent.observe_source_add("rows", "sqlite_table", **table).waiting
        agent.observe_sources()
        agent.find("walrus")
    cli_here("observe-source", "list")
    cli_here("status")
    assert contacts == []


def test_a_host_that_the_owner_named_is_contacted(garden, contacts):
    write_config("read_roots = ['//nas.invalid/share']")
    with as_agent() as agent, pytest.raises(GardenerError):
        agent.absorb("//nas.invalid/share/plan.md")
    assert any(path.endswith("plan.md") for _, path in contacts)


def test_a_tool_that_an_agent_runs_asks_by_the_text(home, contacts):
    job = {"base": None, "garden": str(home), "roots": [str(home)], "own_paths": []}
    with pytest.raises(PermissionError, match="outside read_roots"):
        harness._toolkit(job).readable_path("//nas.invalid/share/plan.md")
    assert contacts == []


@each_share
def test_a_transcripts_folder(garden, context, home, contacts, share):
    write_config("exclude_projects = ['~/private']")
    session = Session("0f0f0f0f-0000-4000-8000-000000000001", share).asks("Mend the walrus")
    session.starts("Edit", file_path=f"{share}/a.py").returns().runs(f"cat {share}/a.py")
    index(garden)
    (hit,) = garden.find("walrus")
    assert garden.find("walrus", project=hit.project)
    assert "Mend the walrus" in cli_here("handover", "--project", hit.project).stdout
    cli_here("brief", "--project", hit.project)
    export(context, home / "all.jsonl", observed=True)
    cli_here("--data-dir", home / "second", "import", home / "all.jsonl")
    import_path(context, home / "all.jsonl")
    assert contacts == []


@pytest.mark.parametrize("client", ["claude", "codex", "gemini"])
def test_continue_goes_to_no_host_of_its_own_accord(garden, context, contacts, client):
    name = "0f0f0f0f-0000-4000-8000-000000000001"
    Session(name, "//nas.invalid/share/shop").asks("Mend the walrus")
    handover = index(garden).handover(name)
    with pytest.raises(RefusedError, match="change to that folder"):
        continuing.plan(context, continuing.starter_of(client), handover)
    assert contacts == []


@each_share
def test_a_hooks_folder_and_transcript(garden, context, contacts, share):
    Session("earlier", share).asks("Mend the walrus")
    index(garden)
    caller = working_in(context.caller, share)
    assert caller.project == share or not is_share(share)
    event = Event("PostToolUse", {"transcript_path": f"{share}/rollout-1.jsonl"}, 0)
    assert event.transcript_tail(100) == b""
    assert contacts == []


@each_share
@pytest.mark.parametrize("pointer", [".git", ".git/worktrees/fix"])
def test_a_git_file_that_points_to_a_share(garden, home, contacts, share, pointer):
    folder = write(home / "work" / "shop" / ".git", f"gitdir: {share}/{pointer}".encode()).parent
    Session("there", folder).asks("Mend the walrus").edits("a.py")
    index(garden)
    assert "Mend the walrus" in cli_here("handover", "there").stdout
    cli_here("brief", "--project", folder)
    write_config("exclude_projects = ['~/work']")
    assert garden.find("walrus") == []
    assert contacts == []


@each_share
def test_a_worktree_that_a_repository_lists_on_a_share(garden, home, contacts, share):
    shop = checkout(home / "shop")
    write(shop / ".git" / "worktrees" / "fix" / "gitdir", f"{share}/.git".encode())
    write_config(f"exclude_projects = [{json.dumps(str(shop))}]")
    Session("there", shop).asks("Mend the walrus")
    assert index(garden).find("walrus") == []
    assert contacts == []
