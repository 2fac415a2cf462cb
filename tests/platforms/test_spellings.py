"""Windows and macOS take a project's path in any letter case."""

import os
import unicodedata

import pytest

from gardener_mcp import Gardener, InvalidInputError
from gardener_mcp.base import paths
from gardener_mcp.files.kept import standing
from gardener_mcp.policy.never_index import is_within
from support.clients import cli_here
from support.doors import agent_in_memory, as_agent, checkout
from support.release_1 import Release
from support.sessions import Session, index

SPELLINGS = [r"C:\work\Büro", r"c:\work\büro", "C:/WORK/BÜRO/"]


def two_spellings_and_another_project():
    Session("upper", r"C:\work\Büro", minutes_ago=50).asks("The walrus rounds up").says("Yes.")
    Session("lower", r"c:\work\büro", minutes_ago=40).asks("The walrus rounds down").says("No.")
    Session("other", r"c:\work\blog").asks("The walrus writes posts").says("Well.")


def texts(hits):
    return {hit.content for hit in hits}


@pytest.fixture
def as_on_a_mac(monkeypatch):
    monkeypatch.setattr(paths, "IGNORES_CASE", True)
    paths.path_key.cache_clear()
    yield
    paths.path_key.cache_clear()


@pytest.mark.parametrize("project", SPELLINGS)
async def test_each_door_takes_each_spelling_and_shows_the_original(garden, project):
    two_spellings_and_another_project()
    hits = index(garden).find("walrus", project=project)
    assert texts(hits) == {"The walrus rounds up", "The walrus rounds down"}
    assert {hit.project for hit in hits} == set(SPELLINGS[:2])
    async with agent_in_memory() as agent:
        replies = [
            await agent.call("find", query="walrus", project=project),
            await agent.call("handover", project=project),
        ]
    for command in (["handover"], ["brief"], ["conversations"], ["find", "today or yesterday"]):
        replies.append(cli_here(*command, "--project", project).stdout)
    for reply in replies[:-1]:
        assert "rounds down" in reply
    assert not any("writes posts" in reply for reply in replies)


def test_what_was_written_in_one_spelling_belongs_to_the_other(garden):
    with as_agent(project=SPELLINGS[0]) as first:
        first.put("rule", "Round half to even", pinned=True)
        first.task("mend", "Mend the rounding")
    with as_agent(project=SPELLINGS[1]) as second:
        assert second.put("rule", "Round half up").project == SPELLINGS[0]
        assert [task.name for task in second.tasks(project=SPELLINGS[2])] == ["mend"]
        brief = second.brief()
        assert "Round half up" in brief
        assert "mend" in brief
        assert "other project" not in brief
        second.forget("rule")


def test_a_move_takes_all_spellings_along(garden, home):
    two_spellings_and_another_project()
    index(garden)
    new = checkout(home / "office")
    cli_here("move-project", SPELLINGS[2], new)
    assert [hit.project for hit in garden.find("walrus", project=new)] == [str(new)] * 2


@pytest.mark.slow
def test_the_spellings_that_the_first_release_stored(tmp_path):
    two_spellings_and_another_project()
    Release(tmp_path / "release").cli("observe-source", "add", "claude-code")
    with Gardener() as garden:
        assert len(garden.find("walrus", project=SPELLINGS[2])) == 2


def test_a_mac_ignores_case_and_how_an_accent_is_encoded(garden, home, as_on_a_mac):
    Session("one", home / unicodedata.normalize("NFD", "Büro")).asks("The walrus rounds up")
    Session("two", home / "büro").asks("The walrus rounds down")
    for project in (home / "BÜRO", "~/Büro", "büro"):
        assert len(index(garden).find("walrus", project=project)) == 2


@pytest.mark.skipif(paths.IGNORES_CASE, reason="this system ignores case")
def test_linux_keeps_two_folders_that_differ_in_case_apart(garden, home):
    Session("one", home / "Shop").asks("The walrus rounds up")
    Session("two", home / "shop").asks("The walrus rounds down")
    assert texts(index(garden).find("walrus", project="Shop")) == {"The walrus rounds up"}
    with pytest.raises(InvalidInputError):
        garden.find("walrus", project="SHOP")


@pytest.mark.skipif(paths.IGNORES_CASE, reason="it needs two folders that differ only in case")
def test_a_root_holds_another_spelling_only_if_the_disk_says_so(home, monkeypatch):
    root = home / "Büro"
    root.mkdir()
    (home / "BÜRO").mkdir()
    assert not is_within(str(home / "BÜRO" / "a.md"), [str(root)])
    # As on a Mac, where both names open one folder, and realpath changes neither.
    decomposed = home / unicodedata.normalize("NFD", "büro")
    decomposed.symlink_to(root)
    monkeypatch.setattr(os.path, "realpath", str)
    assert is_within(str(decomposed / "a.md"), [str(root)])


def test_a_kept_file_is_recorded_as_the_garden_lists_it(context, as_on_a_mac, monkeypatch):
    """Or a sync would not know it for a kept one, and absorb it."""
    garden = context.places.home.resolve()
    (garden / "Büro").mkdir(parents=True)
    typed = garden.with_name(garden.name.upper()) / unicodedata.normalize("NFD", "büro")
    monkeypatch.setattr(os.path, "lexists", lambda path: path.name != "New.md")
    assert standing.stored_path(context, typed / "New.md") == "Büro/New.md"
