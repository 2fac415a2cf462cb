"""Kill writers, an indexer and migrations at random, then look for all that was acknowledged.

    python benchmarks/faults.py [--kills 2000] [--writers 8] [--seed 1]

Each worker is a real process on one store. It notes an operation in its log before it starts and
again once it has returned, so the log tells what was acknowledged and what a kill interrupted.
This tests the death of processes, not the loss of power.
"""

import argparse
import collections
import itertools
import json
import random
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from endurance.migrations import kill_migrations, opened
from endurance.processes import Process, move_into
from endurance.transcripts import FORMATS, broken_conversations, make_project

from gardener_mcp import Gardener
from gardener_mcp.core import garden_over
from gardener_mcp.store.tables import blobs
from gardener_mcp.store.upkeep import health, moving

OPERATIONS = ("put", "memo", "append", "task", "forget", "absorb")
SHARE_OF_MIGRATIONS = 0.25
SHARE_OF_INDEXER = 0.25
"""Of the other kills."""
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


def session_of(folder, key):
    started = datetime(2026, 1, 1, tzinfo=UTC)
    return random.Random(key).choice(FORMATS)(folder, folder / "code" / "shop", key, started, 4)


def index(garden, folder, key):
    """Index a new transcript up to any byte, such as one in a running command, and then whole."""
    session = session_of(folder, key)
    for length in (random.Random(key).randrange(len(session.content)), None):
        session.write_up_to(length)
        refresh = garden.observe_sources(session.client)[session.client]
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
            if operation != "index":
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
        process = Process(target=work, args=(self.folder, worker))
        process.start()
        self.running[role] = worker, process

    def await_work(self, role):
        worker, process = self.running[role]
        deadline = time.monotonic() + DEADLINE_SECONDS
        while b"done" not in (self.folder / "logs" / worker).read_bytes():
            if not process.is_alive():
                return
            if time.monotonic() > deadline:
                sys.exit(f"{worker} finished nothing in {DEADLINE_SECONDS} s.")
            time.sleep(0.005)

    def kill(self, role):
        _, process = self.running.pop(role)
        self.crashes += not process.is_alive()
        process.kill()
        process.join()


def kill_at_random(workers, writers, kills):
    choose = random.Random(workers.seed)
    writer_roles = [f"writer{number}" for number in range(writers)]
    roles = ["indexer", *writer_roles]
    try:
        for role in roles:
            workers.start(role)
        for _ in range(kills - len(roles)):  # Each is killed once more at the end.
            role = "indexer" if choose.random() < SHARE_OF_INDEXER else choose.choice(writer_roles)
            if choose.random() > 0.1:  # The rest may be hit while they open the store.
                workers.await_work(role)
            time.sleep(choose.uniform(0, 0.03))
            workers.kill(role)
            workers.start(role)
        for role in roles:
            workers.await_work(role)
    finally:
        for role in list(workers.running):
            workers.kill(role)


def lost_writes(context, acknowledged):
    garden, store = garden_over(context), context.store
    written = list(filter(None, map(garden.get, moving.written_names(store))))
    memos = {entry.content for entry in written if entry.type == "memory"}
    logs = (entry.content.split() for entry in written if entry.name.startswith("log-"))
    appended = collections.Counter(itertools.chain.from_iterable(logs))

    def is_there(operation, key):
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


def prepare(folder):
    """Make the store, and do each operation once, so that a fork has nothing left to load."""
    for name in ("logs", "files", "data"):
        (folder / name).mkdir()
    # About half of the absorbed files go to blobs/, the others into user.db.
    (folder / "data" / "config.toml").write_text("[files]\ninline_mb = 0.0024\n", encoding="utf-8")
    move_into(folder, folder / "data")
    project = make_project(folder, "shop")
    with Gardener() as garden:
        for format in FORMATS:
            format(folder, project, format.client, datetime.now(UTC), 4).write_up_to()
            garden.observe_source_add(format.client)
        garden.observe_sources()
        for operation in OPERATIONS:
            write(garden, folder, operation, f"first-{operation}")


def logged(lines, event):
    """The operation and key of each line that notes this event."""
    return [line.split()[1:] for line in lines if line.startswith(event)]


def examine(folder, lines):
    """What is wrong with the store, by the workers' logs; and the sessions that they began."""
    done = logged(lines, "done")
    writes = [(operation, key) for operation, key in done if operation != "index"]
    sessions = {key: session_of(folder, key) for _, key in logged(lines, "begin index")}
    indexed = [sessions[key] for _, key in logged(lines, "done index")]
    with opened(folder / "data") as context:
        store = context.store
        failures = {
            "integrity_faults": [fault.problem for fault in health.check(store)],
            "lost_writes": lost_writes(context, writes),
            "broken_conversations": broken_conversations(store, indexed),
        }
        for session in sessions.values():
            session.write_up_to()
        garden_over(context).observe_sources()
        failures["broken_after_resuming"] = broken_conversations(store, sessions.values())
    return failures, list(sessions.values())


def measure(folder, writers, kills, seed):
    prepare(folder)
    copies, stages, problems = kill_migrations(folder, round(kills * SHARE_OF_MIGRATIONS), seed)
    workers = Workers(folder, seed)
    kill_at_random(workers, writers, kills - stages.total())

    logs = [path.read_text(encoding="utf-8").splitlines() for path in (folder / "logs").iterdir()]
    lines = list(itertools.chain.from_iterable(logs))
    failures, sessions = examine(folder, lines)
    interrupted = logged((log[-1] for log in logs if log), "begin")
    return {
        "kills": workers.started + stages.total(),
        "kills_inside": collections.Counter(operation for operation, _ in interrupted),
        "kills_inside_a_migration": stages,
        "acknowledged": collections.Counter(operation for operation, _ in logged(lines, "done")),
        "turns": sum(len(session.turns) for session in sessions),
        "actions": collections.Counter(kind for item in sessions for kind, *_ in item.actions),
        "stores_migrated": copies,
        "failures": failures | {"workers_that_failed": workers.crashes, "migrations": problems},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=2_000)
    parser.add_argument("--writers", type=int, default=8)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        result = measure(Path(folder).resolve(), options.writers, options.kills, options.seed)
    print(json.dumps(result, indent=2))
    sys.exit(any(result["failures"].values()))


if __name__ == "__main__":
    main()
