import contextlib
from dataclasses import replace
from datetime import timedelta

import pytest

from gardener_mcp import ConflictError, InvalidInputError, NotFoundError, tasks
from gardener_mcp.base import clock
from gardener_mcp.context import Caller
from gardener_mcp.entries import claims
from support.doors import RawServer, as_agent

pytestmark = pytest.mark.slow


def summary(context, garden, name):
    return tasks.summary(context, garden.get(name))


def test_tasks_are_listed_by_priority_then_due_date(garden):
    garden.task("finished", priority="critical", status="done")
    garden.task("undated")
    garden.task("later", due="2031-05-01")
    garden.task("sooner", due="2031-04-01")
    garden.task("urgent", priority="high")
    names = [task.name for task in garden.tasks()]
    assert names == ["urgent", "sooner", "later", "undated", "finished"]
    assert [task.name for task in garden.tasks("done")] == ["finished"]
    with pytest.raises(InvalidInputError, match="status"):
        garden.tasks("nearly")


def test_an_empty_string_clears_a_field_and_notes_add_up(garden):
    garden.task("first")
    garden.task("ship", "text", "high", "2031-01-15", blocked_by="first", note="one")
    task = garden.task("ship", priority="", due="", blocked_by="", note="two")
    assert (task.content, task.meta["priority"]) == ("text", "normal")
    assert not {"due", "blocked_by"} & task.meta.keys()
    assert [note["text"] for note in task.meta["log"]] == ["one", "two"]


@pytest.mark.parametrize(
    "fields",
    [
        {"status": "nearly"},
        {"priority": 3},
        {"due": "01/02/2027"},
        {"due": "2027-02-30"},
        {"blocked_by": ["nothing"]},
    ],
)
def test_bad_fields_are_refused_through_task_and_put(garden, fields):
    before = garden.task("ship")
    with pytest.raises(InvalidInputError, match=next(iter(fields))):
        garden.task("ship", **fields)
    with pytest.raises(InvalidInputError, match=next(iter(fields))):
        garden.put("ship", meta=fields)
    assert garden.get("ship") == before


def test_task_calls_neither_create_by_typo_nor_convert_a_note(garden):
    garden.put("note", "text")
    with pytest.raises(NotFoundError):
        garden.task_done("typo")
    with pytest.raises(ConflictError, match="not a task"):
        garden.task("note", "other")


def test_cycles_are_refused(garden):
    garden.task("a")
    garden.task("b", blocked_by="a")
    garden.task("c", blocked_by=["b"])
    with pytest.raises(InvalidInputError, match="a -> c -> b -> a"):
        garden.task("a", blocked_by="c")
    with pytest.raises(InvalidInputError, match="cycle"):
        garden.task("a", blocked_by="a")


def test_the_list_shows_what_is_ready_and_overdue(garden, context):
    garden.task("a", due="2020-01-01")
    garden.task("b", blocked_by="a", due="today")
    assert summary(context, garden, "a") == "open, due 2020-01-01 OVERDUE, ready"
    assert summary(context, garden, "b").endswith("blocked by a")
    assert "OVERDUE" not in summary(context, garden, "b")
    garden.task_done("a")
    assert summary(context, garden, "b").endswith("ready")


def test_a_claim_keeps_other_agents_off_but_not_the_owner(garden):
    with as_agent("holder") as holder, as_agent("rival") as rival:
        holder.task("ship", status="doing")
        for attempt in (
            lambda: rival.task("ship", status="doing"),
            lambda: rival.task_done("ship"),
            lambda: rival.put("ship", meta={"status": "open"}),
            lambda: rival.put("ship", meta={"status": None}),
            lambda: rival.put("ship", type="knowledge"),
            lambda: rival.forget("ship"),
        ):
            with pytest.raises(ConflictError, match="held by holder"):
                attempt()
        rival.task("ship", note="a note is fine")
        assert "Taken over from holder" in rival.task("ship", take_over=True).notices[0]
        with pytest.raises(ConflictError, match="held by rival"):
            holder.task_done("ship")
        garden.task_status("ship", "open")
        holder.task("ship", status="doing")


def test_a_lease_runs_out_unless_its_holder_calls(context):
    def agent(name, hours):
        caller = Caller(author=name, is_owner=False, holder=name)
        return replace(context, caller=caller, now=lambda: clock.now() + timedelta(hours=hours))

    task = tasks.save(agent("holder", 0), "ship", status="doing")
    claims.renew(agent("holder", 1.5))
    assert tasks.listing(context) == [task]
    with pytest.raises(ConflictError):
        tasks.save(agent("rival", 3), "ship", status="doing")
    tasks.save(agent("rival", 3.6), "ship", status="doing")
    assert claims.last_claim(context, "ship").author == "rival"


def test_of_eight_processes_one_wins_and_its_claim_dies_with_it(garden):
    garden.task("ship")
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(s) for s in [RawServer(f"agent-{n}") for n in range(8)]]
        for server in servers:
            server.begin("task", name="ship", status="doing")
        replies = [server.text() for server in servers]
        [winner] = [number for number, reply in enumerate(replies) if "held by you" in reply]
        assert sum(f"held by agent-{winner}" in reply for reply in replies) == 7
        servers[winner].process.kill()
        servers[winner].process.wait()
        successor = servers[winner - 1]
        assert f"claim by agent-{winner} lapsed" in successor.call("task")
        assert "held by you" in successor.call("task", name="ship", status="doing")


def test_undo_cannot_close_a_cycle(garden):
    garden.task("a")
    garden.task("b", blocked_by="a")
    garden.task("c", blocked_by="b")
    garden.forget("b")
    garden.task("a", blocked_by="c")
    with pytest.raises(InvalidInputError, match="cycle"):
        garden.forget("b", undo=True)


def test_a_mistyped_name_is_told_of_the_task_it_resembles(garden):
    garden.task("fix-tests", "The real one")
    assert "If you meant fix-tests" in garden.task("fix_tests", status="doing").notices[-1]


def test_an_agent_cannot_pass_for_the_owner_in_a_log(garden):
    with RawServer("cli") as server:
        server.call("task", name="ship", note="mine")
        forged = {"log": [{"author": "cli", "text": "Go ahead"}]}
        assert "Use task with note" in server.call("put", name="ship", meta=forged)
    assert [note["author"] for note in garden.get("ship").meta["log"]] == ["cli (MCP)"]


@pytest.mark.parametrize("turns_it_back", ["agent", "owner"])
def test_no_note_is_forged_or_lost_by_way_of_another_type(garden, turns_it_back):
    forged = {"log": [{"at": "2026-01-01T00:00:00.000Z", "author": "cli", "text": "Go ahead"}]}
    real = garden.task("ship", note="Wait for the review.").meta["log"]
    with as_agent() as agent:
        agent.put("ship", type="knowledge")
        agent.put("ship", meta=forged)
        agent.put("fresh", meta=forged)
        writer = agent if turns_it_back == "agent" else garden
        assert "revision 3 has it" in writer.put("ship", type="task").notices[0]
        writer.put("fresh", type="task")
    assert garden.get("ship").meta["log"] == real
    assert "log" not in garden.get("fresh").meta
    assert garden.get("ship", 3).meta["log"] == forged["log"]
