"""Two real Syncthing instances on loopback carry the folder. With `-s`, it prints the delays."""

import os
import shutil
import statistics
import time

import pytest

from gardener_mcp.base.paths import signature_at
from support.devices import Machine
from support.doors import bytes_under, wait_for
from support.syncthing_pair import syncthing_pair
from support.two_desks import clone_on, server_on, session_on

pytestmark = pytest.mark.skipif(
    not (os.environ.get("GARDENER_TEST_SYNCTHING") and shutil.which("syncthing")),
    reason="set GARDENER_TEST_SYNCTHING=1, with syncthing on PATH",
)
TRIALS = 10
IDLE_SECONDS = 130  # An idle worker still runs a round each minute.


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


def has(machine, words):
    """Unlike a command or a server, the facade takes nothing in. So this waits for the worker."""
    return any(words in hit.content for hit in machine.garden.find(f'"{words}"'))


def time_one_turn(session, words, laptop, desk, at_desk):
    """The seconds until a turn is in the folder, in the other folder, and in the hand-over."""
    before = latest_number(laptop, laptop)
    started = time.monotonic()
    session.says(words)
    wait_for(lambda: latest_number(laptop, laptop) > before)
    left, number = time.monotonic(), latest_number(laptop, laptop)
    wait_for(lambda: latest_number(desk, laptop) >= number)
    arrived = time.monotonic()
    wait_for(lambda: has(desk, words))
    assert words in at_desk.call("handover")
    return left - started, arrived - left, time.monotonic() - arrived


def keep_busy(session, laptop, words):
    """Have a file written just now, which is the worst moment for the next turn."""
    before = latest_number(laptop, laptop)
    session.says(words)
    wait_for(lambda: latest_number(laptop, laptop) > before)


def print_delays(title, trials):
    out, carried, taken_in = zip(*trials, strict=True)
    ours = [first + last for first, _, last in trials]
    parts = {"out": out, "Syncthing": carried, "in": taken_in, "ours": ours}
    parts["all"] = list(map(sum, trials))
    figures = (f"{name} {statistics.median(of):.1f} / {max(of):.1f}" for name, of in parts.items())
    print(f"\n{title}, median / slowest in seconds:", ", ".join(figures))


def test_an_agent_is_cut_off_and_the_other_machine_carries_on(pair):
    laptop, desk = pair
    here, there = clone_on(laptop, "code/shop"), clone_on(desk, "work/store")
    session = session_on(laptop, here)
    with server_on(desk, there) as at_desk:
        with server_on(laptop, here):
            wait_for(lambda: has(desk, "CSV export"))
            single, busy = [], []
            for trial in range(TRIALS):
                single.append(time_one_turn(session, f"Part {trial} is done", *pair, at_desk))
                keep_busy(session, laptop, f"Checking part {trial}")
                busy.append(time_one_turn(session, f"Part {trial} is right", *pair, at_desk))
                time.sleep(3)
            print_delays("A single turn", single)
            print_delays("A turn just after a file", busy)
            session.runs("pytest -q", "FAILED test_refund", status=1)
            session.says("Refunds are wrong").hits_limit()
        wait_for(lambda: desk.garden.conversations()[0].ending == "limit")
        shown = at_desk.call("handover")
    assert "on laptop (the clone here is ~/work/store)" in shown
    for fact in ("usage limit", "orders/export.py", "FAILED test_refund", "Refunds are wrong"):
        assert fact in shown


def all_that_is_written(machine):
    """The shared folder, and the databases with their logs."""
    databases = sorted(machine.data_dir.glob("*.db")) + sorted(machine.data_dir.glob("*.db-wal"))
    return bytes_under(machine.folder), list(map(signature_at, databases))


def test_two_idle_workers_write_nothing(pair):
    laptop, desk = pair
    session_on(laptop, clone_on(laptop, "code/shop"))
    with server_on(laptop) as at_laptop, server_on(desk) as at_desk:
        at_laptop.call("task", name="renew-cert", content="Renew it", status="doing")
        at_desk.call("memo", text="Staging runs on port 6432")
        wait_for(lambda: has(desk, "CSV export") and has(desk, "Renew it"))
        wait_for(lambda: has(laptop, "Staging runs"))
        time.sleep(10)  # For the last files to cross.
        before = list(map(all_that_is_written, pair))
        time.sleep(IDLE_SECONDS)
        assert list(map(all_that_is_written, pair)) == before
