"""Work from another device shows in a new clone at once, through every door."""

import contextlib
import json
import shutil

import apsw
import pytest

from gardener_mcp import projects
from support import hooks
from support.clones import SHOP, clone
from support.devices import settle, sharing
from support.doors import agent_in_memory
from support.sessions import Session

LABEL = "remote:example.com/acme/shop"


@pytest.fixture
def pair(tmp_path):
    with sharing(tmp_path.resolve(), "laptop", "desk") as made:
        yield made


def work_on(laptop, remote=SHOP):
    shop = clone(laptop.home / "shop", remote)
    (shop / "src").mkdir()
    with laptop.at_home():
        Session("first", shop / "src").asks("Round the walrus prices").edits(shop / "a.py")
        laptop.garden.observe_source_add("claude-code")
        laptop.garden.observe_sources()
    laptop.garden.task("round-prices", "For the heron sale", project=shop)


@pytest.fixture
def desk(pair):
    """It has the laptop's work, and has never seen a clone."""
    work_on(pair[0])
    settle(*pair)
    with pair[1].at_home():
        yield pair[1]


def test_work_without_a_clone_has_a_label_and_is_found_by_its_name(desk):
    for word in ("walrus", "heron"):
        assert {hit.project for hit in desk.garden.find(word, project="shop")} == {LABEL}


@pytest.mark.slow
@pytest.mark.parametrize(
    "door",
    [
        lambda desk, own: desk.cli("handover", cwd=own).stdout,
        lambda desk, own: desk.cli("brief", cwd=own).stdout,
        lambda desk, own: hooks.hook(hooks.event("SessionStart", own, source="startup")),
        lambda desk, own: desk.garden.handover(project=own).text,
        lambda desk, own: desk.garden.brief(own),
        lambda desk, own: desk.garden.conversations(project=own)[0].title,
    ],
    ids=["handover", "brief", "hook", "handover()", "brief()", "conversations()"],
)
def test_the_first_call_in_a_new_clone_adopts_the_work(desk, door):
    own = clone(desk.home / "code" / "web", "git@example.com:acme/shop")
    (own / "src").mkdir()
    assert "walrus" in door(desk, own)
    [conversation] = desk.garden.conversations()
    assert (conversation.project, conversation.folder) == (str(own), str(own / "src"))
    assert desk.garden.get("round-prices").project == str(own)
    assert desk.sync().files_written == 0


async def test_a_running_server_shows_what_arrives_later(pair):
    laptop, desk = pair
    with desk.at_home():
        async with agent_in_memory(cwd=clone(desk.home / "web")) as agent:
            assert "No earlier conversation" in await agent.call("handover")
            work_on(laptop)
            settle(laptop, desk)
            assert "walrus" in await agent.call("handover")


async def test_a_read_only_server_shows_the_work_where_it_lies(desk):
    async with agent_in_memory(cwd=clone(desk.home / "web"), read_only=True) as agent:
        assert "walrus" in await agent.call("handover")
    assert desk.garden.get("round-prices").project == LABEL


@pytest.mark.parametrize("file", ["user.db", "observed.db"])
def test_a_locked_store_shows_the_work_and_adopts_it_later(desk, file):
    own = clone(desk.home / "web")
    with contextlib.closing(apsw.Connection(str(desk.data_dir / file))) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "walrus" in desk.garden.handover(project=own).text
    assert desk.garden.handover(project=own).conversation.project == str(own)


def test_a_second_clone_finds_the_work_and_its_own(desk):
    first, second = clone(desk.home / "first"), clone(desk.home / "second")
    assert all("walrus" in desk.garden.handover(project=own).text for own in (first, second))
    Session("later", second, minutes_ago=5).asks("Count the otters").edits(second / "b.py")
    desk.garden.observe_source_add("claude-code")
    desk.garden.observe_sources()
    with contextlib.chdir(second):
        assert desk.garden.handover().conversation.folder == str(second)


def test_a_move_sends_nothing_and_later_work_follows_it(pair, desk):
    laptop, blog = pair[0], clone(desk.home / "blog", "example.com:blog", 1)
    projects.move(desk.context, "shop", blog)
    assert desk.sync().files_written == 0
    laptop.garden.task("round-prices", note="Half done")
    laptop.garden.put("later", "text", project=laptop.home / "shop")
    settle(*pair)
    assert {desk.garden.get(name).project for name in ("round-prices", "later")} == {str(blog)}
    assert laptop.garden.get("round-prices").project == str(laptop.home / "shop")


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@pytest.mark.parametrize("remote", [SHOP, None])
def test_conversations_are_set_aside_when_an_excluded_clone_appears(pair, remote):
    laptop, desk = pair
    desk.configure(f"exclude_projects = {json.dumps([str(desk.home / 'private')])}")
    work_on(laptop, remote)
    settle(*pair)
    assert desk.garden.find("walrus")
    clone(desk.home / "private" / "shop", remote)
    laptop.garden.put("later", "text", project=laptop.home / "shop")
    settle(*pair)
    assert not desk.garden.find("walrus")
    assert desk.garden.get("later") is None
