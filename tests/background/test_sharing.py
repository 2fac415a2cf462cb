"""Work reaches the other machine unasked: while servers run, as they end, and with none."""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time

import pytest

from gardener_mcp.background import catching_up, errands, office
from gardener_mcp.background.sharing import _REST_SECONDS, Sharer
from gardener_mcp.background.vitals import Job, Vitals
from gardener_mcp.devices import membership
from gardener_mcp.devices.folder import listing
from gardener_mcp.sources import liveness
from support.devices import connect, machines, settle, sharing
from support.doors import bytes_under, wait_for
from support.gui import launched
from support.hooks import prompt
from support.two_desks import clone_on, helpers_of, server_on, session_on

pytestmark = pytest.mark.slow

LAST_WORDS = "Refunds still come out positive."
MEMO = "Staging runs on port 6432"


@pytest.fixture
def pair(tmp_path):
    with sharing(tmp_path.resolve(), "laptop", "desk") as both:
        yield both


def has(machine, words):
    return any(words in hit.content for hit in machine.garden.find(words))


def test_two_servers_carry_work_both_ways_and_follow_the_start_and_end_of_sharing(tmp_path):
    with machines(tmp_path.resolve(), "laptop", "desk") as (laptop, desk):
        here, there = clone_on(laptop, "code/shop"), clone_on(desk, "work/store")
        session = session_on(laptop, here)
        (desk.home / "gardener").mkdir()
        with server_on(laptop, here), server_on(desk, there) as at_desk:
            connect(laptop, desk)
            session.says(LAST_WORDS).hits_limit()
            wait_for(lambda: has(desk, LAST_WORDS))
            handover = at_desk.call("handover")
            assert LAST_WORDS in handover
            assert "laptop" in handover
            at_desk.call("memo", text=MEMO)
            wait_for(lambda: has(laptop, MEMO))

            laptop.folder.rename(tmp_path / "away")
            trouble = wait_for(lambda: liveness.sharing_liveness(laptop.data_dir))
            assert "cannot be read" in trouble.error
            session.says("The index goes on.")
            wait_for(lambda: has(laptop, "The index goes on."))
            assert liveness.worker_liveness(laptop.data_dir).state == "running"
            (tmp_path / "away").rename(laptop.folder)
            wait_for(lambda: has(desk, "The index goes on."))

            laptop.garden.devices_leave()
            wait_for(lambda: desk.garden.status().devices.devices[1].has_left)
            wait_for(lambda: not liveness.sharing_liveness(laptop.data_dir))
            desk.garden.devices_leave()


@pytest.mark.parametrize("is_killed", [True, False])
def test_the_last_turns_leave_when_the_client_ends(pair, is_killed):
    laptop, _ = pair
    session = session_on(laptop, clone_on(laptop, "shop"))
    with server_on(laptop, with_worker=is_killed) as server:
        server.call("memo", text=MEMO)
        server.process.kill() if is_killed else server.process.stdin.close()
        server.process.wait()
        session.says(LAST_WORDS)
    assert LAST_WORDS.encode() in laptop.decrypted_folder()
    assert MEMO.encode() in laptop.decrypted_folder()


def test_a_command_sends_what_it_wrote_and_says_if_it_cannot(pair, tmp_path):
    laptop, desk = pair
    assert "not yet sent" not in laptop.cli("memo", MEMO).stderr
    wait_for(lambda: not helpers_of(laptop))
    assert MEMO in desk.cli("recall", "staging").stdout
    laptop.folder.rename(tmp_path / "away")
    assert "not yet sent" in laptop.cli("memo", "Deploy on Mondays").stderr
    found = laptop.cli("find", "deploy")
    assert "Deploy on Mondays" in found.stdout
    assert "cannot be reached" in found.stderr
    assert laptop.cli("tasks").stderr.count("cannot be reached") == 1
    assert "cannot be reached" in laptop.cli("get", "written-elsewhere", code=1).stderr


def test_a_command_acts_on_what_has_come(pair):
    laptop, desk = pair
    laptop.garden.put("plan", "Ship on Friday")
    laptop.garden.forget("plan")
    settle(laptop, desk)
    laptop.garden.forget("plan", undo=True)
    laptop.sync()
    desk.cli("purge", "--trash", "--yes")
    laptop.garden.task("renew-cert", "Renew the certificate")
    laptop.sync()
    desk.cli("done", "renew-cert")
    settle(laptop, desk)
    assert laptop.garden.get("plan").content == "Ship on Friday"
    assert laptop.garden.get("renew-cert").meta["status"] == "done"


def test_the_viewer_starts_with_what_has_come_and_sends_each_edit(pair, tmp_path):
    laptop, desk = pair
    laptop.garden.put("plan", "Ship on Friday")
    laptop.sync()
    with launched("--no-browser", env=desk.environment) as (_, viewer):
        assert "Ship on Friday" in viewer.get("/entry", name="plan")
        viewer.post("/forget", name="plan")
        wait_for(lambda: laptop.sync() and laptop.garden.get("plan") is None)
        wait_for(lambda: not helpers_of(desk))
        desk.folder.rename(tmp_path / "away")
        assert "not yet sent" in viewer.post("/restore", name="plan")


@pytest.mark.parametrize(
    "door", ["handover", "conversations", "brief", "find", "hook", "gemini", "mcp"]
)
def test_the_first_read_shows_what_came_while_no_server_ran(pair, door):
    laptop, desk = pair
    there = clone_on(desk, "work/store")
    session_on(laptop, clone_on(laptop, "code/shop")).hits_limit()
    with laptop.at_home():
        laptop.garden.devices_sync()  # It reads the sources first.
    if door == "mcp":
        with server_on(desk, there, with_worker=False) as server:
            shown = server.call("recall")
    elif door == "gemini":  # Its brief comes with its first prompt.
        shown = desk.cli("hook", stdin=json.dumps(prompt("gemini-cli", there, "go on"))).stdout
    else:
        event = {"hook_event_name": "SessionStart", "source": "startup", "cwd": str(there)}
        words = ["export"] if door == "find" else []
        shown = desk.cli(door, *words, cwd=there, stdin=json.dumps(event)).stdout
    assert "Add a CSV export" in shown
    assert "laptop" in shown


def loaded_by(machine, *arguments):
    script = (
        "import atexit, sys; from gardener_mcp.__main__ import main;"
        "atexit.register(lambda: print(*sys.modules)); main()"
    )
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.check_output(command, env=os.environ | machine.environment, text=True).split()


def test_a_read_loads_no_round_and_without_sharing_nothing_of_devices(pair):
    laptop, _ = pair
    loaded = loaded_by(laptop, "find", "staging")
    assert "gardener_mcp.devices.arrivals" in loaded
    assert not {"pydantic", "cryptography", "gardener_mcp.devices.rounds"} & set(loaded)
    laptop.garden.devices_leave()
    assert "gardener_mcp.devices" not in loaded_by(laptop, "find", "staging")


def test_replies_say_that_more_waits_until_it_is_taken_in(pair, monkeypatch):
    laptop, desk = pair
    laptop.garden.memo(MEMO)
    laptop.sync()
    monkeypatch.setattr(errands, "_WAIT_SECONDS", 0.2)
    with desk.context.store.lock(membership.LOCK).holding():
        catching_up.catch_up(desk.context)
    assert "More work from other devices" in desk.garden.brief()
    assert any("More work" in notice for notice in desk.garden.find("staging").notices)
    desk.sync()
    catching_up.renew_notice(desk.context)
    assert "More work" not in desk.garden.brief()


def test_a_folder_that_hangs_holds_up_no_call_and_ends_no_worker(pair, monkeypatch):
    laptop, _ = pair
    released = threading.Event()
    monkeypatch.setattr(
        listing, "list_files", lambda _: released.wait() and listing.Listing({}, {})
    )
    vitals = Vitals(laptop.data_dir, office.appoint(laptop.data_dir))
    try:
        catching_up.catch_up(laptop.context)
        assert "cannot be reached" in laptop.garden.brief()
        job = Job("Sharing", patience=liveness.BEAT_SECONDS)
        assert all(vitals.beat([], {}, job) for _ in range(10))
        assert liveness.worker_liveness(laptop.data_dir).state == "running"
        hangs, stalled = laptop.garden.status().problems
        assert "does not answer" in hangs
        assert "has not moved" in stalled
    finally:
        released.set()
        vitals.close()


def test_an_idle_device_writes_nothing_and_a_folder_without_events_is_polled(pair, monkeypatch):
    laptop, desk = pair
    session_on(laptop, clone_on(laptop, "shop"))
    with laptop.at_home():
        laptop.garden.observe_sources()
    settle(laptop, desk)
    monkeypatch.setattr("gardener_mcp.base.watching.Watcher.watch", lambda *_: None)
    monkeypatch.setattr("gardener_mcp.base.watching._TICK_SECONDS", 0.05)
    sharer = Sharer(desk.context, Job("Sharing", 30))
    before = bytes_under(desk.folder), sharer._store_state()
    for _ in range(3):
        sharer.step()
    assert (bytes_under(desk.folder), sharer._store_state()) == before
    laptop.garden.memo(MEMO)
    laptop.sync()
    wait_for(lambda: sharer.step() or has(desk, MEMO), seconds=30)  # Sooner than an idle round.


def test_a_device_that_rests_from_sending_still_takes_in(pair, monkeypatch):
    laptop, desk = pair
    monkeypatch.setattr("gardener_mcp.background.sharing._REST_SECONDS", 600)
    monkeypatch.setattr("gardener_mcp.base.watching._TICK_SECONDS", 0.05)
    with contextlib.closing(Sharer(desk.context, Job("Sharing", 30))) as sharer:
        for text in ("Deploy on Mondays", "Never on Fridays"):
            desk.garden.memo(text)
            for _ in range(3):
                sharer.step()
        assert b"Mondays" in desk.decrypted_folder()
        assert b"Fridays" not in desk.decrypted_folder()
        laptop.garden.memo(MEMO)
        laptop.sync()
        wait_for(lambda: sharer.step() or has(desk, MEMO), seconds=30)


def test_the_turns_of_a_busy_agent_share_files(pair):
    laptop, _ = pair
    session = session_on(laptop, clone_on(laptop, "shop"))
    with server_on(laptop):
        wait_for(lambda: b"CSV export" in laptop.decrypted_folder())
        before, started = len(laptop.files()), time.monotonic()
        for number in range(5):
            session.says(f"Part {number} is done.")
            wait_for(lambda number=number: has(laptop, f"Part {number} is done."))
        wait_for(lambda: b"Part 4 is done." in laptop.decrypted_folder())
        assert len(laptop.files()) - before <= 1 + (time.monotonic() - started) / _REST_SECONDS
