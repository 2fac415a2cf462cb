from datetime import UTC, datetime

import pytest

from gardener_mcp.conversations import lookup
from support.browser import write_conversation
from support.doors import git, repository


@pytest.mark.parametrize(
    ("day", "branch"),
    [
        pytest.param(1, None, id="before the checkout"),
        pytest.param(4, "first", id="left since"),
        pytest.param(6, None, id="detached"),
        pytest.param(8, "second", id="still there"),
    ],
)
def test_a_branch_that_the_client_does_not_record_comes_from_the_reflog(
    context, garden, home, monkeypatch, day, branch
):
    shop = repository(home / "shop", made=datetime(2026, 3, 2, tzinfo=UTC))
    for when, target in {3: ["-b", "first"], 5: ["--detach"], 7: ["-b", "second"]}.items():
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"2026-03-0{when}T00:00:00Z")
        git(shop, "checkout", "-q", *target)
    start = datetime(2026, 3, day, tzinfo=UTC)
    write_conversation(home / "chat.jsonl", ["Mend the till."], start=start, cwd=shop)
    garden.observe_source_add("chats", "agent_transcripts", path="~/*.jsonl")
    garden.observe_sources()
    assert lookup.get(context, "chat").branch == branch
