"""How a reply is kept within its limit: a turn with its neighbours, and the output of a run."""

import re

import pytest

from gardener_mcp.base import limits
from support.doors import agent_in_memory, cli
from support.transcripts import claude, jsonl, write


def middle_turn(garden, home, sizes):
    """Index turns of these sizes. Returns the middle one's name and all their texts."""
    texts = [f"turn{n} {'lorem ' * size}"[: size - 1] + "." for n, size in enumerate(sizes)]
    turns = (claude(n, text, ("user", "assistant")[n % 2]) for n, text in enumerate(texts))
    write(home / ".claude" / "projects" / "p" / "chat.jsonl", jsonl(*turns))
    garden.observe_source_add("claude-code")
    garden.observe_sources()
    middle = texts[len(texts) // 2]
    [name] = [hit.name for hit in garden.find(type="observed", limit=99) if hit.content == middle]
    return name, texts


async def get(name, each_side):
    async with agent_in_memory() as agent:
        reply = await agent.call("get", name=name, context=each_side)
    assert len(reply) <= limits.REPLY_CHARS
    assert "</gardener-data-" in reply
    return reply


async def test_neighbours_that_fit_are_whole(garden, home):
    name, texts = middle_turn(garden, home, [300] * 21)
    reply = await get(name, 10)
    assert [text for text in texts if text not in reply] == []
    assert "turn9" not in await get(name, 0)


@pytest.mark.parametrize(("size", "each_side"), [(600, 10), (1_500, 10), (400, 20)])
async def test_the_farthest_are_cut_most_and_only_to_fit(garden, home, size, each_side):
    name, texts = middle_turn(garden, home, [size] * (2 * each_side + 1))
    reply = await get(name, each_side)
    assert all(text in reply for text in texts[each_side - 1 : each_side + 2])
    assert len(reply) > 0.9 * limits.REPLY_CHARS
    assert "offset=" not in reply
    later = [len(text) for text in re.findall(r"^\[.*?\] (.*)", reply, re.M)[each_side:]]
    assert len(later) == each_side
    assert later[0] > later[each_side // 2] + 20 > later[-1]


async def test_one_huge_neighbour_leaves_room_for_the_other_near_ones(garden, home):
    name, texts = middle_turn(garden, home, [300, 50_000, 300, 300, 300])
    reply = await get(name, 2)
    assert [text in reply for text in texts] == [True, False, True, True, True]
    assert texts[1][:5_000] in reply


async def test_a_huge_turn_keeps_its_neighbours_and_is_paged(garden, home):
    name, texts = middle_turn(garden, home, [300] * 20 + [50_000] + [300] * 20)
    reply = await get(name, 20)
    assert all(f"turn{number} " in reply for number in range(41))
    assert texts[20][:4_000] in reply
    assert "offset=" in reply


def test_the_command_line_has_no_limit_and_cuts_nothing(garden, home):
    name, texts = middle_turn(garden, home, [5_000] * 5)
    printed = cli("get", name).stdout
    assert all(text in printed for text in texts)


async def test_a_long_output_of_a_run_keeps_its_start_and_its_end(garden):
    code = "def execute(input):\n    for n in range(2000):\n        print(f'copied file {n}.')\n"
    garden.put("copy", f"```python\n{code}```", "tool")
    garden.allow("copy")
    async with agent_in_memory() as agent:
        reply = await agent.call("run", name="copy", confirm=True)
    assert len(reply) <= limits.REPLY_CHARS
    assert re.search(r"file 0\..*characters left out.*file 1999\.", reply, re.DOTALL)
