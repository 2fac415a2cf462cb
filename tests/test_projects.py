import json
import os
import shutil

import pytest

from gardener_mcp import ConflictError, InvalidInputError
from gardener_mcp.base.checkouts import checkout_of
from gardener_mcp.projects import label, repository_of
from gardener_mcp.transfer.exporting import export
from gardener_mcp.transfer.importing import import_path
from support import stores
from support.doors import agent_in_memory, as_agent, cli, cli_json, git, repository, write_config


def test_worktrees_and_subfolders_are_one_project_and_a_namesake_is_another(garden, home):
    shop, namesake = repository(home / "work" / "shop"), repository(home / "play" / "shop")
    git(shop, "worktree", "add", home / "shop-fix")
    (shop / "src").mkdir()
    memo = cli_json("memo", "walrus rounding", cwd=shop / "src")
    assert memo["project"] == str(shop)
    for project in (home / "shop-fix", shop / "src", label(memo["project"]), "shop"):
        assert [hit.name for hit in garden.recall("walrus", project=project)] == [memo["name"]]
    assert garden.recall("walrus", project=namesake) == []

    garden.memo("walrus elsewhere", project=namesake)
    with pytest.raises(InvalidInputError, match="several projects"):
        garden.recall("walrus", project="shop")


def test_a_search_favours_the_current_project_and_a_filter_keeps_global_entries(garden, home):
    shop, blog = repository(home / "shop"), repository(home / "blog")
    for name, project in {"a": shop, "b": blog, "c": "global"}.items():
        garden.put(name, "walrus", project=project)
    with as_agent(project=shop) as agent:
        assert agent.find("walrus")[0].name == "a"
        assert {hit.name for hit in agent.find("walrus")} == {"a", "b", "c"}
        assert {hit.name for hit in agent.find("walrus", project=blog)} == {"b", "c"}


async def test_a_name_in_another_project_is_not_overwritten(garden, home):
    shop, blog = repository(home / "shop"), repository(home / "blog")
    async with agent_in_memory(cwd=shop) as first, agent_in_memory(cwd=blog) as second:
        await first.call("task", name="fix-tests", content="the shop's")
        refusal = await second.refused("task", name="fix-tests", content="the blog's")
        assert "another project" in refusal
        assert f'project="{label(str(shop))}"' in refusal
        assert "another project" in await second.refused("forget", name="fix-tests")
        assert garden.get("fix-tests").content == "the shop's"
        await second.call("task", name="fix-tests", note="meant it", project=label(str(shop)))
    assert garden.get("fix-tests").project == str(shop)


def test_an_update_never_moves_an_entry(garden, home):
    shop = repository(home / "shop")
    garden.put("plan", "one")
    with as_agent(project=shop) as agent:
        assert agent.put("plan", "two").project is None
        assert "stays in global" in agent.put("plan", "three", project=shop).notices[-1]


def test_replaces_keeps_to_its_project(garden, home):
    old = garden.memo("port 1", project=repository(home / "shop"))
    with as_agent() as agent, pytest.raises(ConflictError, match="another project"):
        agent.memo("port 2", replaces=old.name)


async def test_outside_a_repository_writes_are_global_and_say_so(home):
    shop = repository(home / "shop")
    async with agent_in_memory(cwd=home.anchor) as agent:
        assert "global" in await agent.call("memo", text="one")
        assert f"project {label(str(shop))}" in await agent.call(
            "memo", text="two", project=str(shop)
        )


def test_the_owner_moves_a_renamed_repositorys_entries_and_turns(garden, home):
    shop, blog = repository(home / "shop"), repository(home / "blog")
    garden.put("plan", "Plan one", project=shop)
    garden.put("plan", "Plan two")
    garden.put("other", "Plan three", project=blog)
    turn = {"type": "user", "cwd": str(shop), "message": {"role": "user", "content": "Plan four"}}
    (home / "chat.jsonl").write_text(json.dumps(turn) + "\n", encoding="utf-8")
    cli("observe-source", "add", "chat", "agent_transcripts", "path=~/chat.jsonl")
    store = shop.rename(home / "store")

    assert "Moved 1 entry and 1 observed" in cli("move-project", "~/shop", "store").stdout
    hits = garden.find("plan", type="knowledge,observed", project=store)
    assert {hit.content for hit in hits if hit.project} == {"Plan two", "Plan four"}
    assert {entry.project for entry in garden.history("plan")} == {str(store)}
    assert garden.get("other").project == str(blog)
    assert garden.handover(project=store).conversation.folder == str(store)
    assert "Nothing can move" in cli("move-project", "global", "store", code=2).stderr


@pytest.mark.parametrize("litter", [".git/", ".git", ".hg/", ".jj/"])
def test_an_empty_marker_above_the_working_folder_makes_no_repository(home, litter):
    folder = home / "outer" / "inner"
    folder.mkdir(parents=True)
    marker = folder.parent / litter
    marker.mkdir() if litter.endswith("/") else marker.touch()
    assert (repository_of(str(folder)), checkout_of(str(folder))) == (None, None)
    repository(home)
    assert (repository_of(str(folder)), checkout_of(str(folder))) == (str(home), str(home))


def test_a_pruned_worktree_still_belongs_to_its_repository(home):
    shop = repository(home / "shop")
    git(shop, "worktree", "add", "-q", home / "fix")
    shutil.rmtree(shop / ".git" / "worktrees")
    assert repository_of(str(home / "fix")) == str(shop)


@pytest.mark.parametrize("share", [r"\\nas.invalid\work\shop", "//nas.invalid/work/shop"])
def test_a_share_that_a_transcript_or_an_agent_names_is_never_looked_at(
    garden, home, monkeypatch, share
):
    def watched(look):
        def look_unless_remote(path, *arguments, **options):
            if str(path).lstrip("/\\").startswith("nas.invalid"):
                pytest.fail(f"{path} was looked at")
            return look(path, *arguments, **options)

        return look_unless_remote

    for name in ("stat", "lstat", "scandir", "listdir"):
        monkeypatch.setattr(os, name, watched(getattr(os, name)))
    write_config('exclude_projects = ["~/diary"]')
    stores.conversation(home / ".claude" / "projects" / "p", ["Count the walruses."], cwd=share)
    garden.observe_source_add("claude-code")
    garden.observe_sources()
    assert garden.handover("garden").conversation.project == share
    export(garden._context, "out.jsonl", observed=True)
    lines = (home / "out.jsonl").read_text(encoding="utf-8")
    moved = lines.replace(json.dumps(str(home))[1:-1], json.dumps(share)[1:-1])
    (home / "out.jsonl").write_text(moved, encoding="utf-8")
    assert import_path(garden._context, "out.jsonl").unchanged == 1
    with as_agent() as agent:
        assert agent.find("walruses", project=share)
        assert agent.handover(project=share).conversation.project == share
        assert "nas.invalid" in agent.memo("Mind the seals.", project="//nas.invalid/new").project
