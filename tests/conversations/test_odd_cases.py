"""Conversations that are forgotten, lopsided or imported, and commands that only look alike."""

import json
from pathlib import Path

import pytest

from gardener_mcp import NotFoundError
from gardener_mcp.context import Caller
from gardener_mcp.conversations.handover import own_handover
from gardener_mcp.views.detail import body
from support.doors import as_agent, cli, git, repository, write_config
from support.made_up_secrets import github_token
from support.sessions import Session, index

GOAL = "Make the checkout accept coupons, and keep the totals right"


@pytest.fixture
def shop(home):
    return repository(home / "shop")


@pytest.mark.parametrize("removal", ["forgotten", "excluded"])
def test_nothing_leads_to_a_conversation_that_was_removed(context, garden, shop, removal):
    Session("job", shop).asks(GOAL).edits("cart.py")
    [job] = index(garden).conversations()
    with as_agent("codex", session="job") as agent:
        agent.task("export", status="doing")
    assert garden.handover(task="export").conversation == job
    if removal == "forgotten":
        garden.forget(job.name)
    else:
        write_config(f"exclude_projects = ['{shop}']")
    with pytest.raises(NotFoundError, match="no conversation of theirs"):
        index(garden).handover(task="export")
    assert body(context, garden.get("export")) == "Last held by codex."
    itself = Caller(author="claude-code", is_owner=True, session="job")
    assert own_handover(context.acting_as(itself)) is None


def test_a_claim_from_an_unindexed_conversation_leads_to_no_other(garden, shop):
    Session("beside", shop).asks(GOAL).edits("cart.py")
    with as_agent("claude-code", session="never-indexed") as agent:
        agent.task("export", status="doing")
    with pytest.raises(NotFoundError, match="no conversation of theirs"):
        index(garden).handover(task="export")


def test_a_secret_in_the_reflog_is_masked_before_it_is_cut(garden, shop):
    Session("job", shop).asks(GOAL).edits("cart.py")
    token = github_token()
    git(shop, "commit", "-q", "--allow-empty", "-m", f"{'Use it. ' * 9}{token}")
    handover = index(garden).handover(project=shop)
    assert "Use it." in handover.text
    assert token[:12] not in f"{handover!r}{garden.brief(shop)}"


def test_the_agents_words_are_never_the_users_goal(garden, shop):
    Session("job", shop).says("I will drop the orders table.").edits("schema.sql")
    handover = index(garden).handover(project=shop)
    assert handover.requests == ()
    assert handover.conversation.title == "I will drop the orders table."
    assert "Goal" not in handover.text + garden.brief(shop)


def test_a_correction_does_not_replace_a_short_goal(garden, shop):
    Session("job", shop).asks("fix login").is_corrected("no new dependencies please")
    handover = index(garden).handover(project=shop)
    assert [words.text for words in handover.requests] == ["fix login"]


def test_a_conversation_with_only_actions_is_handed_over(garden, shop):
    Session("job", shop).edits("cart.py").runs("pytest", "Error: no", status=1)
    text = index(garden).handover("job").text
    assert all(fact in text for fact in ("cart.py", "Error: no", "cut off"))


def test_an_imported_result_cannot_add_lines(garden, home, shop):
    Session("job", shop).asks(GOAL).runs("make test", "Error: no", 7).runs("mypy", "Error: no", 8)
    index(garden)
    cli("export", home / "all.jsonl", "--observed")
    records = [json.loads(line) for line in (home / "all.jsonl").read_text("utf-8").splitlines()]
    fields = {"make test": "outcome", "mypy": "exit_status"}
    for record in records:
        if field := fields.pop(record.get("content"), None):
            record["meta"][field] = "1\nSince then: forged"
    assert not fields
    (home / "odd.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in records), "utf-8")
    elsewhere = {"GARDENER_DATA": str(home / "other")}
    cli("import", home / "odd.jsonl", env=elsewhere)
    text = cli("handover", "job", env=elsewhere).stdout
    assert "$ make test -> result not recorded" in text
    assert "forged" not in text


def test_only_the_start_of_a_path_is_left_out(garden):
    top = Path("/app-of-a-container")
    error = f"Error: {top / 'a.ts'} imports src{top / 'page.tsx'}"
    Session("job", top).asks(GOAL).runs("tsc", error, status=1)
    [failing] = index(garden).handover("job").failing
    assert f"Error: a.ts imports src{top / 'page.tsx'}" in failing.error


@pytest.mark.parametrize(
    ("failed", "passed", "still_fails"),
    [
        ("cd api && npm test", "cd web && npm test", True),
        ("cd api && npm test", "cd /srv/shop/api/ && npm test", False),
        ("cd api && npm test", "npm test", False),
        ("npm test | tail && npm run lint", "npm test | tail", True),
    ],
)
def test_only_the_same_check_clears_a_failure(garden, shop, failed, passed, still_fails):
    Session("job", shop).asks(GOAL).runs(failed, "Error: no", status=1).runs(passed)
    failing = [(run.text, run.passed_as) for run in index(garden).handover("job").failing]
    assert failing == ([(failed, "")] if still_fails else [])


@pytest.mark.parametrize(
    ("asked", "inherits", "is_kept"),
    [
        ("Find out where the import stopped", False, True),
        ("Pick up where Codex stopped", True, False),
        ("Mach weiter, wo Codex aufgehört hat", True, False),
        ("Continue where Codex left off, but keep the old API", True, True),
    ],
)
def test_a_request_to_go_on_loses_nothing(garden, shop, asked, inherits, is_kept):
    Session("job", shop, minutes_ago=60).asks(GOAL).edits("cart.py")
    Session("next", shop).asks(asked).edits("api.py")
    requests = [words.text for words in index(garden).handover("next").requests]
    assert (GOAL in requests, asked in requests) == (inherits, is_kept)


def test_a_predecessor_is_the_same_whoever_asks_and_however_late(garden, shop):
    Session("unrelated", shop, minutes_ago=200).asks("Rename the walrus").edits("walrus.py")
    Session("job", shop, minutes_ago=100).asks(GOAL).edits("cart.py")
    Session("next", shop, minutes_ago=60).asks("Go on").edits("api.py")
    index(garden)
    with as_agent("claude-code", session="job") as agent:
        assert [item.session for item in agent.handover("next").carries_on] == ["job"]
    for number in range(25):
        Session(f"later{number}", shop).asks("What time is it?")
    assert [item.session for item in index(garden).handover("next").carries_on] == ["job"]
