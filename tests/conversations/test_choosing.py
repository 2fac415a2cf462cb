from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from gardener_mcp.base.clock import to_stamp
from gardener_mcp.context import Caller
from gardener_mcp.conversations.handover import likeliest
from support.browser import write_conversation
from support.doors import (
    agent_in_memory,
    agent_over_stdio,
    as_agent,
    cli,
    cli_json,
    git,
    repository,
)
from support.sessions import Session, index

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)


def minutes_ago(minutes):
    return NOW - timedelta(minutes=minutes)


@pytest.fixture
def latest(context, garden, home):
    """Which conversation a caller is shown. Each is given as (turns, minutes since the last)."""

    def shown_to(client, conversations, **traits):
        for session, (turns, minutes) in conversations.items():
            start = minutes_ago(minutes + turns - 1)
            write_conversation(home / f"{session}.jsonl", ["Hello."] * turns, start=start, cwd=home)
        garden.observe_source_add("chats", "agent_transcripts", path="~/*.jsonl")
        garden.observe_sources()
        caller = Caller(author=client, is_owner=False, folder=str(home), **traits)
        candidates = likeliest(replace(context, caller=caller, now=lambda: NOW), None)
        return candidates[0].conversation.session

    return shown_to


@pytest.mark.parametrize(
    ("client", "turns", "minutes", "connected", "expected"),
    [
        pytest.param("claude-code", 2, 5, 10, "old", id="answered since it connected"),
        pytest.param("claude-code", 2, 1, 0, "new", id="answered before it connected"),
        pytest.param("claude-code", 1, 1, 0, "old", id="asked just before it connected"),
        pytest.param("claude-code", 1, 5, 0, "new", id="asked long before it connected"),
        pytest.param("codex-mcp-client", 2, 5, 10, "new", id="another client's"),
    ],
)
def test_the_conversation_that_a_client_is_having_is_skipped(
    latest, client, turns, minutes, connected, expected
):
    conversations = {"old": (2, 60), "new": (turns, minutes)}
    assert latest(client, conversations, connected=to_stamp(minutes_ago(connected))) == expected


def test_only_one_conversation_is_taken_for_the_callers(latest):
    conversations = {"old": (2, 60), "beside": (2, 3), "new": (2, 1)}
    assert latest("claude-code", conversations, connected=to_stamp(minutes_ago(10))) == "beside"


def test_a_client_that_names_its_conversation_is_believed(latest):
    traits = {"session": "old", "connected": to_stamp(minutes_ago(10))}
    assert latest("claude-code", {"old": (2, 60), "new": (2, 1)}, **traits) == "new"


@pytest.fixture
def shop(home):
    return repository(home / "shop")


def chosen_in(folder):
    """The conversation that `handover` takes there. The brief must lead with the same."""
    conversation = cli_json("handover", cwd=folder)["conversation"]
    assert (
        cli("brief", cwd=folder)
        .stdout.split("observed/")[1]
        .startswith(conversation["name"].removeprefix("observed/"))
    )
    return conversation["session"]


@pytest.mark.slow
def test_each_worktree_gets_its_own_job(garden, home, shop):
    git(shop, "worktree", "add", "-q", "-b", "search", home / "search")
    Session("cart", shop, minutes_ago=60).asks("Mend the cart").edits("cart.py")
    Session("search", home / "search", branch="search").asks("Mend the search").edits("find.py")
    index(garden)
    assert (chosen_in(shop), chosen_in(home / "search")) == ("cart", "search")


@pytest.mark.slow
def test_a_worktree_is_not_lost_among_many_later_conversations(garden, home, shop):
    git(shop, "worktree", "add", "-q", "-b", "search", home / "search")
    Session("search", home / "search", minutes_ago=90).asks("Mend the search").edits("find.py")
    for number in range(25):
        Session(f"busy{number}", shop).asks("Mend the cart").edits("cart.py")
    index(garden)
    assert chosen_in(home / "search") == "search"


def test_an_interrupted_job_leads_a_later_chat_which_is_named(garden, shop):
    Session("job", shop, minutes_ago=120).chats(40).is_interrupted()
    Session("chat", shop).asks("What time is it?").says("Noon.")
    index(garden)
    assert chosen_in(shop) == "job"
    assert [other.session for other in garden.handover(project=shop).others] == ["chat"]
    assert "What time is it?" in garden.brief(shop)


def test_work_on_this_branch_goes_first(garden, shop):
    git(shop, "checkout", "-q", "-B", "coupons")
    Session("here", shop, minutes_ago=120, branch="coupons").asks("Add coupons").edits("cart.py")
    Session("there", shop, branch="hotfix").asks("Mend the footer").edits("footer.py")
    index(garden)
    assert chosen_in(shop) == "here"


@pytest.mark.slow
@pytest.mark.parametrize(("later_edit", "expected"), [("footer.py", "cut"), ("cart.py", "done")])
def test_unfinished_work_leads_unless_a_later_conversation_carried_it_on(
    garden, shop, later_edit, expected
):
    Session("cut", shop, minutes_ago=120).asks("Add coupons").edits("cart.py")
    Session("done", shop).asks("Do this too").edits(later_edit).says("All done.")
    index(garden)
    assert chosen_in(shop) == expected


async def test_a_task_leads_to_the_conversation_that_claimed_it(garden, shop):
    async with agent_in_memory("claude-code", cwd=shop) as agent:
        await agent.call("task", name="export", status="doing")
    claiming = Session("claiming", shop, minutes_ago=20).asks("Take the export task")
    claiming.starts("mcp__gardener__task", name="export", status="doing").returns().edits("csv.py")
    Session("beside", shop, minutes_ago=0).asks("Mend the footer").edits("footer.py").says("Done.")
    assert index(garden).handover(task="export").conversation.session == "claiming"
    async with agent_in_memory("codex-mcp-client", cwd=shop) as agent:
        assert "csv.py" in await agent.call("handover", task="export")


@pytest.mark.slow
@pytest.mark.parametrize("start", ["root", "home"])
async def test_outside_a_repository_the_latest_work_of_all_projects_is_shown(
    garden, home, shop, start
):
    Session("blog", repository(home / "blog"), minutes_ago=90).asks("Write the post").edits("a.md")
    Session("job", shop).asks("Add coupons to the cart").edits("cart.py")
    index(garden)
    folder = home if start == "home" else home.anchor
    async with agent_over_stdio("claude-ai", cwd=folder) as agent:
        brief, handover = await agent.call("recall"), await agent.call("handover")
    assert all(fact in brief for fact in ("Add coupons", "shop", "cart.py", "Write the post"))
    assert "Hand-over: Add coupons" in handover


def connected_agent(folder):
    """Claude Code, whose server was started in this folder an hour ago."""
    connected = to_stamp(datetime.now(UTC) - timedelta(hours=1))
    return as_agent("claude-code", str(folder), folder=str(folder), connected=connected)


def test_after_clear_a_query_finds_the_conversation_before_it(garden, shop):
    Session("before", shop).asks("Add coupons to the cart").edits("cart.py")
    Session("cleared", shop, minutes_ago=1).asks("What was that about?")
    index(garden)
    with connected_agent(shop) as agent:
        assert agent.handover(query="coupons").conversation.session == "before"


def test_the_same_client_in_another_project_is_not_the_caller(garden, home, shop):
    blog = repository(home / "blog")
    Session("post", blog).asks("Write the post").edits("a.md")
    index(garden)
    with connected_agent(shop) as agent:
        assert agent.handover(project=blog).conversation.session == "post"


def test_of_two_busy_worktrees_the_caller_is_the_one_here(garden, home, shop):
    git(shop, "worktree", "add", "-q", "-b", "search", home / "search")
    Session("calling", shop, minutes_ago=1).asks("What is the other one doing?").edits("a.py")
    Session("beside", home / "search", minutes_ago=0.5).asks("Mend the search").edits("find.py")
    index(garden)
    with connected_agent(shop) as agent:
        assert agent.handover().conversation.session == "beside"


def test_a_projects_name_is_not_taken_for_a_folder_here(garden, home, shop, monkeypatch):
    api = repository(home / "api")
    git(api, "worktree", "add", "-q", "-b", "side", home / "side")
    Session("main", api, minutes_ago=90).asks("Add the route").edits("route.py")
    Session("side", home / "side").asks("Mend the search").edits("find.py")
    (shop / "api").mkdir()
    monkeypatch.chdir(shop)
    assert index(garden).handover(project="api").conversation.session == "main"


async def test_after_clear_the_running_server_hands_over_the_conversation_before_it(garden, shop):
    async with agent_in_memory("claude-code", cwd=shop) as agent:
        Session("before", shop, minutes_ago=0).asks("Add coupons").edits("cart.py").says("Half.")
        index(garden)
        await agent.call("recall")
        Session("cleared", shop, minutes_ago=-0.5).asks("Go on")
        assert "cart.py" in await agent.call("handover")
