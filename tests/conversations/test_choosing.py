from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from gardener_mcp.base.clock import to_stamp
from gardener_mcp.context import Caller
from gardener_mcp.conversations.handover import likeliest
from support.browser import write_conversation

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
