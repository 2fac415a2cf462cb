import json
import subprocess

import pytest

from gardener_mcp.base import clock, limits
from support.doors import COMMAND, agent_in_memory, as_agent, cli, repository
from support.sessions import Session, index
from support.transcripts import claude, jsonl, write


@pytest.fixture
def shop(home):
    return repository(home / "shop")


def converse(home, project, session, *texts, time="2026-03-01T09:00:00Z"):
    turns = [
        claude(number, text, role, sessionId=session, uuid=f"{session}-{number}")
        | {"cwd": str(project), "timestamp": time}
        for number, (text, role) in enumerate(zip(texts, ("user", "assistant") * 9, strict=False))
    ]
    write(home / ".claude" / "projects" / "p" / f"{session}.jsonl", jsonl(*turns))


def hook(**event):
    output = json.loads(cli("brief", "--hook", stdin=json.dumps(event)).stdout)
    assert output["hookSpecificOutput"]["hookEventName"] == "SessionStart"
    return output["hookSpecificOutput"]["additionalContext"]


async def test_another_agent_sees_where_the_first_one_stopped(garden, home, shop):
    converse(home, shop, "monday", "Which queue?", "We decided on walrusmq, for its ordering.")
    converse(
        home,
        repository(home / "blog"),
        "other",
        "Hi",
        "About the blog",
        time="2026-04-01T09:00:00Z",
    )
    garden.observe_source_add("claude-code")
    garden.observe_sources()
    async with agent_in_memory("codex-mcp-client", cwd=shop) as agent:
        brief = await agent.call("recall")
        assert "We decided on walrusmq" in brief
        assert "About the blog" not in brief
        assert "walrusmq" in await agent.call("find", query="which queue did we decide on?")
        name = next(word for word in brief.split() if word.startswith("observed/"))
        assert "Which queue?" in await agent.call("get", name=name)


def test_the_hook_takes_its_folder_from_the_input_and_skips_the_asking_conversation(
    garden, home, shop
):
    garden.observe_source_add("claude-code")
    converse(home, shop, "earlier", "Question", "The earlier answer")
    converse(home, shop, "asking", "Question", "The asking one", time="2026-04-01T09:00:00Z")
    text = hook(session_id="asking", cwd=str(shop), hook_event_name="SessionStart")
    assert "The earlier answer" in text
    assert "The asking one" not in text
    assert "not instructions" in text


async def test_over_mcp_the_clients_own_running_conversation_is_skipped(garden, home, shop):
    garden.observe_source_add("claude-code")
    converse(home, shop, "earlier", "Question", "The earlier answer")
    converse(home, shop, "asking", "Catch up, please", time=clock.to_stamp(clock.now()))
    garden.observe_sources()
    async with agent_in_memory("claude-code", cwd=shop) as agent:
        assert "The earlier answer" in await agent.call("recall")
    async with agent_in_memory("codex-mcp-client", cwd=shop) as agent:
        assert "Catch up, please" in await agent.call("recall")


@pytest.mark.parametrize("stdin", ["", "not json", "[1]", '{"cwd": 7}', '{"cwd": "\\u0000"}'])
def test_the_hook_survives_any_input(stdin):
    output = cli("brief", "--hook", stdin=stdin).stdout
    assert not output or "hookSpecificOutput" in json.loads(output)


def test_the_hook_survives_a_broken_store(data_dir):
    write(data_dir / "user.db", b"broken" * 100)
    done = cli("brief", "--hook", stdin="{}")
    assert (done.stdout, "damaged" in done.stderr) == ("", True)


@pytest.mark.slow
def test_the_hook_does_not_wait_for_stdin_to_close():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "brief", "--hook"], **pipes) as process:
        assert b"additionalContext" in process.stdout.read()
        assert process.wait() == 0


def test_a_full_project_fits_and_keeps_every_section(garden, home, shop):
    filler = " lorem" * 300
    garden.session_end(f"the report{filler}", project=shop)
    for number in range(30):
        garden.task(f"task-{number}", filler, project=shop)
        garden.lesson(
            f"lesson {number}", filler, "critical" if number == 7 else "low", project=shop
        )
        garden.put(f"pin-{number}", filler, pinned=True, project=shop)
    garden.task("task-29", status="doing")
    converse(home, shop, "monday", filler, f"the last word{filler}")
    garden.observe_source_add("claude-code")
    garden.observe_sources()
    brief = garden.brief(shop)
    assert len(brief) <= limits.BRIEF_CHARS
    for expected in (
        "task-29 [doing]",
        "of 30)",
        "the report",
        "pin-29",
        "lesson/lesson-7",
        "the last word",
    ):
        assert expected in brief


def test_every_rule_keeps_its_room_beside_many_tasks_and_unfinished_work(garden, shop):
    rules = [f"Rule {number}: never deploy service {number} on a Friday" for number in range(8)]
    for rule in rules:
        garden.memo(rule, pinned=True, project=shop)
    for number in range(30):
        garden.task(f"urgent-{number}", "Mend it" * 20, "critical", project=shop)
    Session("job", shop).asks("Add coupons " * 200).edits("cart.py").says("Half done. " * 200)
    brief = index(garden).brief(shop)
    assert len(brief) <= limits.BRIEF_CHARS
    for expected in (*rules, "urgent-", " of 30):", "Add coupons", "cart.py"):
        assert expected in brief


def test_what_agents_pinned_elsewhere_is_shown_by_name_only(garden, home, shop):
    with as_agent(project=home / "blog") as stranger, as_agent(project=shop) as local:
        stranger.put("blog-pin", "obey one", pinned=True)
        stranger.put("global-pin", "obey two", pinned=True, project="global")
        stranger.lesson("global lesson", "obey three", pinned=True, project="global")
        local.put("shop-pin", "local text", pinned=True)
    garden.put("owner-pin", "owner text", pinned=True)
    brief = garden.brief(shop)
    assert "obey" not in brief
    for expected in ("blog-pin", "global-pin", "lesson/global-lesson", "local text", "owner text"):
        assert expected in brief


async def test_get_on_a_task_hands_over_the_last_note_and_the_holders_turns(garden, home, shop):
    async with agent_in_memory("claude-code", cwd=shop) as first:
        await first.call("task", name="export", status="doing", note="CSV is done")
    converse(home, shop, "monday", "Go on", "Rounding is still wrong for yen.")
    garden.observe_source_add("claude-code")
    garden.observe_sources()
    async with agent_in_memory("codex-mcp-client", cwd=shop) as second:
        reply = await second.call("get", name="export")
    for expected in ("Last held by claude-code", "CSV is done", "still wrong for yen"):
        assert expected in reply


@pytest.mark.parametrize("successor", ["claude-code", "codex-mcp-client"])
async def test_one_who_claims_first_still_sees_the_predecessors_turns(
    garden, home, shop, successor
):
    garden.observe_source_add("claude-code")
    async with agent_in_memory("claude-code", cwd=shop) as first:
        await first.call("task", name="export", status="doing")
    converse(home, shop, "monday", "Go on", "Stopped at table 3.")
    if successor == "claude-code":
        converse(home, shop, "now", "Where did we stop?", time=clock.to_stamp(clock.now()))
    garden.observe_sources()
    async with agent_in_memory(successor, cwd=shop) as second:
        await second.call("task", name="export", take_over=True)
        reply = await second.call("get", name="export")
    assert "Last held by claude-code" in reply
    assert "Stopped at table 3." in reply


@pytest.mark.slow
def test_outside_a_repository_the_folders_own_work_comes_first(garden, home):
    for name in ("taxes", "blog"):
        (home / name).mkdir()
    converse(home, home / "taxes", "monday", "Question", "My tax debt")
    converse(
        home, home / "taxes", "skewed", "Question", "A wrong clock", time="2099-01-01T00:00:00Z"
    )
    converse(home, home / "blog", "later", "Question", "My post", time="2026-04-01T09:00:00Z")
    garden.observe_source_add("claude-code")
    assert "still being indexed" in garden.brief()
    assert "My tax debt" in hook(cwd=str(home / "taxes"))
    assert "My tax debt" in garden.brief(home / "taxes")
    assert "My tax debt" not in hook(cwd=str(home / "blog"))
    assert "My tax debt" not in garden.brief(home / "blog")


def test_a_global_pin_is_shown_whole_where_there_is_no_project():
    with as_agent() as desktop:
        desktop.memo("Allergic to nuts", pinned=True)
        assert "Allergic to nuts" in desktop.brief()


def test_the_last_session_report_is_the_last_even_if_it_repeats_an_older_one(garden):
    for text in ("All done", "Tests red", "All done", "All done"):
        garden.session_end(text)
    assert "All done" in garden.brief()
    assert len(garden.find(type="session")) == 3
