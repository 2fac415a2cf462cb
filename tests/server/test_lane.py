import asyncio
import threading

import pytest

from gardener_mcp.server import lane as module
from gardener_mcp.server.lane import Lane


@pytest.fixture
def patient_lane(monkeypatch):
    """A lane in which no call counts as slow, however busy the machine is."""
    monkeypatch.setattr(module, "_SLOW_SECONDS", 60)
    return Lane()


async def test_quick_calls_run_one_at_a_time_in_their_order(patient_lane):
    steps = []

    def work(number):
        steps.append(number)
        threading.Event().wait(0.001)  # Lets any other thread run.
        steps.append(number)
        return number

    calls = [patient_lane.run(lambda number=number: work(number)) for number in range(20)]
    assert await asyncio.gather(*calls) == list(range(20))
    assert steps == sorted([*range(20), *range(20)])


async def test_slow_calls_do_not_hold_up_a_later_one():
    lane, released = Lane(), threading.Event()
    slow = [lane.run(lambda: released.wait(30)) for _ in range(3)]
    assert await asyncio.gather(*slow, lane.run(released.set)) == [True, True, True, None]


async def test_a_cancelled_call_frees_the_lane_or_never_starts(patient_lane):
    released, done = threading.Event(), []
    running = asyncio.create_task(patient_lane.run(lambda: released.wait(30)))
    waiting = asyncio.create_task(patient_lane.run(lambda: done.append("cancelled")))
    await asyncio.sleep(0)
    waiting.cancel()
    running.cancel()
    await asyncio.wait_for(patient_lane.run(lambda: done.append("next")), 20)
    released.set()
    assert done == ["next"]
    assert running.cancelled()


async def test_a_failure_reaches_its_caller_and_frees_the_lane(patient_lane):
    with pytest.raises(ZeroDivisionError):
        await patient_lane.run(lambda: 1 / 0)
    assert await patient_lane.run(lambda: "next") == "next"
