"""A small write costs little, however large its entry or long its history."""

import sys

import pytest

from gardener_mcp.base import limits
from gardener_mcp.core import garden_over
from gardener_mcp.transfer.exporting import export
from gardener_mcp.transfer.importing import import_path
from support import stores
from support.doors import agent_in_memory

pytestmark = pytest.mark.slow

WRITES = 1_100
LINES = [
    f"Step {number}: checked the invoices of that day, and all is well." for number in range(WRITES)
]


def megabytes(garden, data_dir):
    garden.close()
    return sum(path.stat().st_size for path in data_dir.glob("user.db*")) / 1e6


def test_appends_cost_their_own_size_and_every_revision_is_read(garden, data_dir):
    for line in LINES:
        garden.put("journal", line, append=True)
    assert megabytes(garden, data_dir) < 3
    texts = ["\n".join(LINES[:count]) for count in range(WRITES, 0, -1)]
    assert [version.content for version in garden.history("journal")] == texts
    assert garden.get("journal", 500).content == "\n".join(LINES[:500])


def test_task_notes_cost_their_own_size_and_every_revision_is_read(garden, data_dir):
    garden.task("audit", "Check the invoices. " * 1_000)
    for line in LINES:
        garden.task("audit", note=line)
    assert megabytes(garden, data_dir) < 3
    for version in garden.history("audit"):
        assert [note["text"] for note in version.meta.get("log", ())] == LINES[
            : version.revision - 1
        ]
    assert len(garden.get("audit", 501).meta["log"]) == 500


async def test_notes_go_on_past_the_size_limit_of_meta(garden, context, home):
    notes = [f"note-{number} " + "filler " * 2_800 for number in range(55)]
    assert len("".join(notes)) > limits.META_CHARS
    for note in notes:
        garden.task("audit", note=note)
    async with agent_in_memory() as agent:
        await agent.call("task", name="audit", note="All is checked.", status="done")
        first_page = await agent.call("get", name="audit")
        assert "Last note: All is checked." in first_page
        assert "offset=" in first_page
        assert "note-0 " in await agent.call("get", name="audit", offset=54 * len(notes[0]))
    assert garden.get("audit").meta["status"] == "done"

    export(context, "out")
    with stores.opened(home / "copy") as copy:
        assert import_path(copy, "out").skipped == []
        assert stores.contents(copy) == stores.contents(context)


def calls_made_by(function):
    """A measure of work that does not depend on the machine."""
    calls = []
    sys.setprofile(lambda *_: calls.append(None))
    try:
        function()
    finally:
        sys.setprofile(None)
    return len(calls)


def test_the_brief_does_no_more_work_for_1000_tasks_than_for_20(garden, context):
    def add_tasks(numbers, status):
        with context.store.user.write():
            for number in numbers:
                garden_over(context).task(f"task-{number}", "Do it.", status=status)

    add_tasks(range(20), "open")
    garden.brief()
    with_few = calls_made_by(garden.brief)
    add_tasks(range(20, 510), "open")
    add_tasks(range(510, 1_000), "done")
    garden.task("task-400", priority="high")
    assert calls_made_by(garden.brief) < 1.2 * with_few
    assert "of 510):\n- task-400 " in garden.brief()
