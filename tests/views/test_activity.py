from dataclasses import replace
from datetime import UTC, datetime, timedelta

from gardener_mcp.core import garden_over
from gardener_mcp.views.activity import activity_chart
from support.browser import write_conversation
from support.doors import as_agent
from support.work import index_work


def test_activity_is_counted_by_agent_and_period(context, home):
    noon = datetime(2026, 3, 4, 12).astimezone().astimezone(UTC)  # A Wednesday.
    context = replace(context, now=lambda: noon)
    for days, turns in ((0, 3), (3, 2), (40, 4)):
        start = noon - timedelta(days)
        write_conversation(home / f"{days}.jsonl", ["Hello."] * turns, start=start)
    garden_over(context).observe_source_add("chats", "agent_transcripts", path="~/*.jsonl")
    garden_over(context).observe_sources()
    client = context.acting_as(replace(context.caller, author="claude-code-mcp-client"))
    for text in ("first", "second"):
        garden_over(client).put("note", text)
    for unit, latest, turns in [
        ("days", [2, 0, 0, 5], 5),
        ("weeks", [0, 0, 2, 5], 9),
        ("months", [0, 4, 0, 7], 9),
    ]:
        [row] = activity_chart(context, unit).rows
        assert (row.agent, row.counts[-4:], row.turns, row.writes) == (
            ("claude-code", latest, turns, 2)
        )


def test_actions_and_headings_are_no_turns(context, garden, home):
    index_work(garden, home)
    then = replace(context, now=lambda: datetime(2026, 3, 4, tzinfo=UTC))
    assert [row.turns for row in activity_chart(then, "days").rows] == [5]


def test_many_agents_share_the_last_row(context):
    for number in range(10):
        with as_agent(f"agent-{number}") as agent:
            agent.memo(f"Memo {number}")
    rows = activity_chart(context, "days").rows
    assert (len(rows), rows[-1].agent, rows[-1].writes) == (8, "3 others", 3)
