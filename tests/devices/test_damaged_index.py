"""While `observed.db` is damaged the rest goes on travelling, and a repair loses nothing."""

import pytest

from gardener_mcp.store.upkeep import health
from support import stores
from support.devices import connect, machines, settle
from support.shared_work import clone, job, read, session, state
from support.worklog import purge

pytestmark = pytest.mark.slow


def garble_start(path):
    stores.garble_page(path, 1)


def garble_rows(path):
    for number in stores.pages_of(path, "everything", "leaf"):
        stores.garble_page(path, number)


@pytest.mark.parametrize("damage", [garble_start, garble_rows])
def test_entries_and_purges_travel_meanwhile_and_conversations_after_the_repair(tmp_path, damage):
    with machines(tmp_path, "laptop", "desk") as (laptop, desk):
        work = job(session(laptop, clone(laptop)))
        own = session(desk, clone(desk), "own").asks("Count the herons.")
        read(laptop, desk)
        desk.garden.put("secret", "The narwhal sings.")
        connect(laptop, desk)
        desk.close()
        damage(desk.context.store.observed.path)

        work.asks("Mind the walrus.")
        own.says("There are nine.")
        read(laptop)
        laptop.garden.put("there", "From the laptop.", project=laptop.home / "shop")
        purge(laptop.context, "secret")
        laptop.sync()
        desk.garden.put("here", "From the desk.", project=desk.home / "shop")
        with desk.at_home():
            [problem] = desk.garden.devices_sync().problems
        assert problem.startswith("Conversations wait for a repair.")
        assert "doctor --repair" in problem
        laptop.sync()
        assert desk.garden.get("there").content == "From the laptop."
        assert laptop.garden.get("here").content == "From the desk."
        assert b"narwhal" not in desk.decrypted_folder()
        assert [device.waiting for device in desk.garden.devices().devices] == [0, 1]

        desk.sync()
        log = desk.data_dir / "user.db-wal"
        before = log.stat().st_mtime_ns
        desk.sync()
        assert log.stat().st_mtime_ns == before, "The worker would wake for its own write."

        health.repair(desk.context.store)
        read(desk)
        settle(desk, laptop)
        assert state(desk) == state(laptop)
        assert "There are nine." in laptop.garden.get("own").content
        assert desk.sync().problems == ()
