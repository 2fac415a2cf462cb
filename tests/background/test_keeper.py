import contextlib
import sys
import time
from dataclasses import replace

import psutil
import pytest

from gardener_mcp.background import keeper, office
from gardener_mcp.background.vitals import Job, Vitals
from gardener_mcp.errors import StoreError
from gardener_mcp.sources import liveness, refresh
from gardener_mcp.sources.liveness import worker_liveness
from support.doors import RawServer, wait_for
from support.processes import process_of, started_by, workers_of
from support.tools import wait_until_gone
from support.transcripts import append, claude, jsonl, write

QUICK_WORKER = """
import os, sys, threading
from gardener_mcp.background import worker
from gardener_mcp.sources import liveness, transcript_reading
liveness.BEAT_SECONDS, worker._READING_PATIENCE_SECONDS = 0.05, {patience}
read = transcript_reading.Indexer._read
def poisoned(indexer, file):
    if file.path.endswith("poison.jsonl"):
        {poison}
    read(indexer, file)
transcript_reading.Indexer._read = poisoned
worker.main(sys.argv[1])
"""


@pytest.fixture
def chat(garden, home):
    path = write(home / "chats" / "a.jsonl", jsonl(claude(1, "walrus")))
    garden.observe_source_add("chat", "agent_transcripts", path="~/chats")
    return path


@pytest.fixture
def quick(monkeypatch):
    """Make the keeper tick fast, and give it a worker that beats fast."""

    def use(poison="pass", patience=30):
        script = QUICK_WORKER.format(poison=poison, patience=patience)
        monkeypatch.setattr(keeper, "_COMMAND", (sys.executable, "-c", script))

    monkeypatch.setattr(keeper, "_TICK_SECONDS", 0.05)
    use()
    return use


@pytest.fixture
def vitals(data_dir):
    with contextlib.closing(Vitals(data_dir, office.appoint(data_dir))) as opened:
        yield opened


def wait_for_state(data_dir, state):
    return wait_for(lambda: (now := worker_liveness(data_dir)).state == state and now)


@contextlib.contextmanager
def stopped(*processes):
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.resume()


@pytest.mark.slow
def test_a_stopped_worker_shows_as_stalled_and_is_replaced(
    garden, context, chat, data_dir, quick, monkeypatch
):
    assert worker_liveness(data_dir).state == "absent"
    others = started_by(psutil.Process())
    with keeper.keeping_fresh(context):
        wait_for(lambda: garden.find("walrus"))
        assert wait_for_state(data_dir, "running").since
        [first] = [child for child in started_by(psutil.Process()) if child not in others]
        with stopped(first):
            with monkeypatch.context() as impatient:
                impatient.setattr(liveness, "STALL_SECONDS", 0.2)
                assert wait_for_state(data_dir, "stalled").since
                wait_until_gone([first.pid])
            append(chat, jsonl(claude(2, "penguin")))
            assert wait_for(lambda: garden.find("penguin"))
    assert wait_for_state(data_dir, "absent")


@pytest.mark.slow
@pytest.mark.parametrize("fate", ["kill", "suspend"])
def test_another_server_steps_in_while_the_host_is_stopped(
    garden, context, chat, data_dir, quick, monkeypatch, fate
):
    with RawServer() as server:
        wait_for(lambda: garden.find("walrus"))
        first, host = liveness.read_record(data_dir).worker, process_of(server)
        [worker] = workers_of(server)
        with stopped(host, worker), keeper.keeping_fresh(context):
            getattr(worker, fate)()
            with monkeypatch.context() as impatient:
                impatient.setattr(liveness, "STALL_SECONDS", 0.2)
                wait_for(lambda: liveness.read_record(data_dir).worker != first)
            append(chat, jsonl(claude(2, "penguin")))
            assert wait_for(lambda: garden.find("penguin"))
        wait_until_gone([worker.pid])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("poison", "patience", "cause"),
    [("os._exit(9)", 30, "status 9"), ("threading.Event().wait()", 0.3, "sources hangs")],
)
def test_a_file_that_ends_or_hangs_workers_is_set_aside(
    garden, context, chat, data_dir, quick, poison, patience, cause
):
    quick(poison, patience)
    write(chat.with_name("poison.jsonl"), jsonl(claude(2, "penguin")))
    with keeper.keeping_fresh(context):
        assert cause in wait_for_state(data_dir, "failing").error
        [error] = wait_for(lambda: garden.observe_source_list()["chat"].errors)
        assert "poison.jsonl" in error
        assert wait_for(lambda: garden.find("walrus"))
    refresh.catch_up(context)
    assert not garden.find("penguin")
    assert garden.observe_sources()["chat"].errors == ()
    assert garden.find("penguin")


def test_each_death_makes_the_next_start_wait_longer(data_dir):
    pauses = []
    for _ in range(12):
        office.note_death(data_dir, office.appoint(data_dir), "It fell over")
        pauses.append(liveness.read_record(data_dir).pause)
    assert pauses == sorted(pauses)
    assert (pauses[0], pauses[-1]) == (0.5, 30)
    assert keeper._ticks_until_vacant(data_dir) > 1_000
    assert worker_liveness(data_dir).error == "It fell over"
    record = liveness.read_record(data_dir)
    office.save(data_dir, replace(record, changed=record.changed - 200))
    assert keeper._ticks_until_vacant(data_dir) == 0
    assert worker_liveness(data_dir).state == "absent"


def test_neither_a_clock_jump_nor_slow_progress_is_a_stall(data_dir, vitals, monkeypatch):
    job, now = Job("Reading", patience=4), time.time()
    for days in range(50):
        assert not job.is_set()
        assert vitals.beat([job], {})
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86_400)
        assert worker_liveness(data_dir).state == "running"
    beats = [(vitals.beat([job], {}), worker_liveness(data_dir).state) for _ in range(8)]
    assert beats == [(True, "running"), *[(True, "stalled")] * 6, (False, "stalled")]


def test_a_failing_job_shows_its_last_error_until_it_works(data_dir, vitals):
    def fail():
        raise StoreError("The disk is full.")

    job = Job("Reading", patience=30)
    for step, expected in ((fail, "Reading failed: The disk is full."), (lambda: None, None)):
        job.attempt("Reading", step)
        vitals.beat([job], {})
        assert worker_liveness(data_dir).error == expected


def test_a_source_that_another_process_keeps_locked_shows_as_blocked(context, chat, data_dir):
    with liveness.source_lock(data_dir, "chat").holding():
        assert liveness.blocked_since(data_dir, "chat") is None
        assert not refresh.refresh(context, seconds=0)["chat"].complete
        assert liveness.blocked_since(data_dir, "chat")
    assert liveness.blocked_since(data_dir, "chat") is None


@pytest.mark.parametrize("content", [b"", b"[1]", b'{"other": 1}', b"\xff"])
def test_a_damaged_record_means_no_worker(data_dir, content):
    write(liveness.record_path(data_dir), content)
    assert worker_liveness(data_dir).state == "absent"
