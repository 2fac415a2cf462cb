"""Two real Syncthing instances on loopback carry the folder. With `-s`, it prints the delays."""

import os
import shutil
import time

import pytest

from support.devices import Machine
from support.doors import wait_for
from support.syncthing_pair import syncthing_pair
from support.two_desks import clone_on, server_on, session_on

pytestmark = pytest.mark.skipif(
    not (os.environ.get("GARDENER_TEST_SYNCTHING") and shutil.which("syncthing")),
    reason="set GARDENER_TEST_SYNCTHING=1, with syncthing on PATH",
)
TRIALS = 6


@pytest.fixture
def pair(tmp_path):
    root = tmp_path.resolve()
    laptop, desk = (Machine(root, name, root / name / "Sync") for name in ("laptop", "desk"))
    with syncthing_pair(laptop.folder, desk.folder):
        key = laptop.init()
        wait_for(lambda: desk.files(laptop))
        desk.join(key)
        yield laptop, desk
    laptop.close()
    desk.close()


def latest_number(machine, writer):
    return max(int(path.name.split("-")[1]) for path in machine.files(writer))


def time_one_turn(session, words, laptop, desk, at_desk):
    """The seconds until a turn is in the folder, in the other folder, and in the hand-over."""
    before = latest_number(laptop, laptop)
    started = time.monotonic()
    session.says(words)
    wait_for(lambda: latest_number(laptop, laptop) > before)
    left, number = time.monotonic(), latest_number(laptop, laptop)
    wait_for(lambda: latest_number(desk, laptop) >= number)
    arrived = time.monotonic()
    wait_for(lambda: words in at_desk.call("handover"))
    return left - started, arrived - left, time.monotonic() - arrived


def test_an_agent_is_cut_off_and_the_other_machine_carries_on(pair):
    laptop, desk = pair
    here, there = clone_on(laptop, "code/shop"), clone_on(desk, "work/store")
    session = session_on(laptop, here)
    with server_on(laptop, here):
        with server_on(desk, there) as at_desk:
            wait_for(lambda: "CSV export" in at_desk.call("handover"))
            for trial in range(TRIALS):
                out, way, into = time_one_turn(session, f"Part {trial} is done.", *pair, at_desk)
                print(f"out {out:.2f} s, Syncthing {way:.2f} s, in {into:.2f} s")
        session.runs("pytest -q", "FAILED test_refund", status=1).says("Refunds are wrong.")
    number = latest_number(laptop, laptop)
    wait_for(lambda: latest_number(desk, laptop) >= number)
    started = time.monotonic()
    shown = desk.cli("handover", cwd=there).stdout
    print(f"with no server, the first handover took {time.monotonic() - started:.2f} s\n{shown}")
    for fact in ("laptop", "orders/export.py", "FAILED test_refund", "Refunds are wrong."):
        assert fact in shown
