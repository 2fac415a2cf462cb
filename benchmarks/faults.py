"""Kill writers and an indexer at random, then look for every write that was acknowledged.

    python benchmarks/faults.py [--kills 200] [--writers 8] [--seed 1]

Each worker is a real process on one store. It notes an operation in its log before it starts and
again once it has returned, so the log tells what was acknowledged and what a kill interrupted.
This tests the death of processes, not the loss of power.
"""

import argparse
import collections
import contextlib
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from gardener_mcp import Gardener
from gardener_mcp.context import Caller, make_context
from gardener_mcp.core import garden_over
from gardener_mcp.describe import is_turn
from gardener_mcp.store.tables import blobs
from gardener_mcp.store.upkeep import health, moving

OPERATIONS = ("put", "memo", "append", "task", "forget", "absorb")
TURNS_PER_FILE = 50
DEADLINE_SECONDS = 120


def text_of(key):
    return f"{key} " + "lorem ipsum " * random.Random(key).randrange(1, 400)


def write(garden, folder, operation, key):
    if operation == "memo":
        garden.memo(text_of(key))
    elif operation == "append":
        garden.put(f"log-{random.Random(key).randrange(50)}", key, append=True)
    elif operation == "task":
        garden.task(key, text_of(key))
    elif operation == "absorb":
        path = folder / "files" / f"{key}.txt"
        path.write_bytes(text_of(key).encode())
        garden.absorb(path, name=key)
    else:
        garden.put(key, text_of(key))
        if operation == "forget":
            garden.forget(key)


def index(garden, folder, key):
    lines = (
        json.dumps({"role": "user", "text": f"{key}-{number} was said"}) + "\n"
        for number in range(TURNS_PER_FILE)
    )
    (folder / "draft").write_text("".join(lines), encoding="utf-8")
    os.replace(folder / "draft", folder / "chats" / f"{key}.jsonl")
    refresh = garden.observe_sources("chats")["chats"]
    if refresh.errors or not refresh.complete:
        sys.exit(f"The refresh failed: {refresh}")


def work(folder, worker):
    choose = random.Random(worker)
    with Gardener() as garden, open(folder / "logs" / worker, "ab", buffering=0) as log:
        for number in itertools.count():
            key = f"{worker}-{number}"
            operation = "index" if worker.startswith("indexer") else choose.choice(OPERATIONS)
            log.write(f"begin {operation} {key}\n".encode())
            if operation == "index":
                index(garden, folder, key)
            else:
                write(garden, folder, operation, key)
            log.write(f"done {operation} {key}\n".encode())
            time.sleep(choose.uniform(0, 0.01))


class Workers:
    def __init__(self, folder, seed):
        self.folder, self.seed = folder, seed
        self.running = {}
        self.started = 0
        self.crashes = 0

    def start(self, role):
        self.started += 1
        worker = f"{role}s{self.seed}n{self.started}"
        (self.folder / "logs" / worker).touch()
        command = [sys.executable, __file__, "--work", str(self.folder), worker]
        self.running[role] = worker, subprocess.Popen(command)

    def await_work(self, role):
        worker, process = self.running[role]
        deadline = time.monotonic() + DEADLINE_SECONDS
        while b"done" not in (self.folder / "logs" / worker).read_bytes():
            if process.poll() is not None:
                return
            if time.monotonic() > deadline:
                sys.exit(f"{worker} finished nothing in {DEADLINE_SECONDS} s.")
            time.sleep(0.02)

    def kill(self, role):
        _, process = self.running.pop(role)
        self.crashes += process.poll() is not None
        process.kill()
        process.wait()


def kill_at_random(workers, writers, kills):
    choose = random.Random(workers.seed)
    roles = ["indexer", *(f"writer{number}" for number in range(writers))]
    try:
        for role in roles:
            workers.start(role)
        for _ in range(kills):
            role = choose.choice(roles)
            if choose.random() > 0.1:  # The rest may be hit while they open the store.
                workers.await_work(role)
            time.sleep(choose.uniform(0, 0.2))
            workers.kill(role)
            workers.start(role)
        for role in roles:
            workers.await_work(role)
    finally:
        for role in list(workers.running):
            workers.kill(role)


def count_turns(store):
    turns = (entry for entry, _ in moving.observed_entries(store, set()) if is_turn(entry))
    return collections.Counter(turn.content.split()[0] for turn in turns)


def lost_writes(context, acknowledged):
    garden, store = garden_over(context), context.store
    written = list(filter(None, map(garden.get, moving.written_names(store))))
    memos = {entry.content for entry in written if entry.type == "memory"}
    logs = (entry.content.split() for entry in written if entry.name.startswith("log-"))
    appended = collections.Counter(itertools.chain.from_iterable(logs))
    turns = count_turns(store)

    def is_there(operation, key):
        if operation == "index":
            return all(turns[f"{key}-{number}"] == 1 for number in range(TURNS_PER_FILE))
        if operation == "memo":
            return text_of(key).strip() in memos
        if operation == "append":
            return appended[key] == 1
        entry = garden.get(key, revision=1)
        if entry is None or (garden.get(key) is None) != (operation == "forget"):
            return False
        if operation == "absorb":
            return b"".join(blobs.read(store, entry.attachment.sha256)) == text_of(key).encode()
        return entry.content == text_of(key)

    return [key for operation, key in acknowledged if not is_there(operation, key)]


def measure(folder, writers, kills, seed):
    for name in ("logs", "files", "chats", "data"):
        (folder / name).mkdir()
    # About half of the absorbed files go to blobs/, the others into user.db.
    (folder / "data" / "config.toml").write_text("[files]\ninline_mb = 0.0024\n", encoding="utf-8")
    os.environ |= {"GARDENER_DATA": str(folder / "data"), "GARDENER_HOME": str(folder / "garden")}
    os.environ.pop("GARDENER_CONFIG", None)
    with Gardener() as garden:
        fields = {"format": "generic", "role_field": "role", "text_field": "text"}
        garden.observe_source_add(
            "chats", "agent_transcripts", path=str(folder / "chats"), **fields
        )
    workers = Workers(folder, seed)
    kill_at_random(workers, writers, kills)

    logs = [path.read_text(encoding="utf-8").splitlines() for path in (folder / "logs").iterdir()]
    acknowledged = [line.split()[1:] for log in logs for line in log if line.startswith("done")]
    context = make_context(Caller(author="benchmark", is_owner=True))
    with contextlib.closing(context.store):
        faults = [fault.problem for fault in health.check(context.store)]
        lost = lost_writes(context, acknowledged)
        garden_over(context).observe_sources()
        turns = count_turns(context.store)
    said = len(list((folder / "chats").iterdir())) * TURNS_PER_FILE
    return {
        "kills": workers.started,
        "kills_inside_an_operation": sum(log[-1].startswith("begin") for log in logs if log),
        "acknowledged": dict(collections.Counter(operation for operation, _ in acknowledged)),
        "turns": said,
        "failures": {
            "lost_writes": lost,
            "integrity_faults": faults,
            "workers_that_failed": workers.crashes,
            "turns_missing_after_resuming": said - len(turns),
            "turns_indexed_twice": turns.total() - len(turns),
        },
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200, help="before all are killed at the end")
    parser.add_argument("--writers", type=int, default=8)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--work", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.work:
        work(Path(options.work[0]), options.work[1])
    with tempfile.TemporaryDirectory() as folder:
        result = measure(Path(folder), options.writers, options.kills, options.seed)
    print(json.dumps(result, indent=2))
    sys.exit(any(result["failures"].values()))


if __name__ == "__main__":
    main()
