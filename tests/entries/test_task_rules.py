import pytest

from gardener_mcp import InvalidInputError, tasks
from support.doors import agent_in_memory, cli, cli_json


def names(found):
    return [task.name for task in found]


@pytest.mark.parametrize(
    ("given", "ours"),
    [
        *[
            (given, "doing")
            for given in ("in_progress", "In Progress", "in-progress", "inProgress")
        ],
        *[(given, "open") for given in ("todo", "TO DO", "pending", "not_started")],
        *[(given, "cancelled") for given in ("cancelled", "Canceled", "won't fix")],
        ("completed", "done"),
        ("on hold", "waiting"),
    ],
)
def test_a_status_may_be_spelled_as_other_tools_do(garden, given, ours):
    garden.task("other", status="blocked")
    garden.task("changed", status="blocked")
    assert garden.task("new", status=given).meta["status"] == ours
    assert garden.task_status("changed", given).meta["status"] == ours
    assert garden.put("put", type="task", meta={"status": given}).meta["status"] == ours
    assert sorted(names(garden.tasks(given))) == ["changed", "new", "put"]


@pytest.mark.parametrize("given", ["nearly", "medium", "not completed", 7])
def test_an_unknown_status_is_refused_with_the_choices(garden, given):
    with pytest.raises(InvalidInputError, match=r"Use open, doing, .*cancelled"):
        garden.task("job", status=given)


async def test_every_door_takes_the_other_spellings(garden):
    async with agent_in_memory() as agent:
        reply = await agent.call("task", name="job", status="in_progress", priority="medium")
        assert "Task: doing, held by you." in reply
        assert "job | doing" in await agent.call("task", status="in_progress", priority="medium")
    assert cli_json("task", "job", "--status", "completed")["meta"]["status"] == "done"
    assert "job [done]" in cli("tasks", "completed").stdout


async def test_a_cancelled_task_is_neither_done_nor_unfinished_and_blocks_nothing(garden, context):
    garden.task("first")
    garden.task("dropped", priority="critical", due="2020-01-01", blocked_by="first")
    garden.task("next", status="blocked", blocked_by="dropped")
    async with agent_in_memory() as agent:
        await agent.call("task", name="dropped", status="doing")
        reply = await agent.call("task", name="dropped", status="cancelled")
        assert "Task: cancelled, critical, due 2020-01-01." in reply
        assert "dropped" not in await agent.call("task")
    assert tasks.summary(context, garden.get("next")) == "blocked, ready"
    assert not tasks.standing(context, garden.get("dropped")).held
    assert garden.tasks("done") == []
    assert names(garden.tasks())[-1] == "dropped"
    assert "Tasks:\n- first [open, ready]\n- next" in garden.brief()
    assert "dropped" not in garden.brief() + cli("tasks").stdout
    with open(cli("tasks", "all", "--materialize").stdout.strip(), encoding="utf-8") as checklist:
        assert checklist.read().count("- [ ]") == 2
