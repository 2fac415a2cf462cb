"""A conflict between two devices that share a real folder, as each door shows it."""

import json

import pytest

from support.browser import running_viewer
from support.devices import settle, sharing
from support.doors import agent_in_memory, cli


@pytest.mark.slow
async def test_every_door_says_conflict_until_the_next_edit(tmp_path, monkeypatch):
    with sharing(tmp_path, "laptop", "desk") as (laptop, desk):
        laptop.garden.put("plan", "start")
        settle(laptop, desk)
        desk.garden.put("plan", "on Monday")
        laptop.garden.put("plan", "on Friday")
        settle(laptop, desk)
        monkeypatch.setenv("GARDENER_DATA", str(desk.data_dir))

        async def what_the_doors_say():
            async with agent_in_memory() as agent:
                said = [await agent.call("get", name="plan")]
            with running_viewer() as viewer:
                said += [viewer.get(path, name="plan") for path in ("/entry", "/history")]
            said += [cli("get", "plan").stderr, cli("get", "plan", "--json").stdout]
            return [*said, cli("brief").stdout, cli("history", "plan").stdout]

        said = await what_the_doors_say()
        assert all("conflict" in text for text in said)
        assert "revision 2 (by owner on this device)" in json.loads(said[4])["conflict"]
        assert "by owner on laptop" in said[-1]
        assert said[-1].count("-start") == 2  # Each edit is shown against what its writer had.

        laptop.garden.put("plan", "on Friday")
        settle(laptop, desk)
        assert not any("conflict" in text for text in await what_the_doors_say())
