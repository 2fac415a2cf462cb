"""Sharing a large store with a second device, beside indexing it. Linux and macOS.

usage: python benchmarks/devices.py CORPUS

CORPUS is a folder written by corpus.py.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

from speed import PRODUCT, PROJECT, row

from gardener_mcp.context import Caller, make_context
from gardener_mcp.core import garden_over
from gardener_mcp.devices.rounds import run_round

ROUNDS = 40
"""Enough for small files to be folded several times."""


class Device:
    def __init__(self, home):
        self.name, self.home, self.data = home.name, home, home / "data"
        home.mkdir(parents=True)

    def run(self, *arguments, given=""):
        """Run a command. What it printed, its CPU time and its peak memory are kept."""
        places = {"HOME": str(self.home), "GARDENER_DATA": str(self.data)}
        with contextlib.ExitStack() as stack:
            stdin, stdout, stderr = (
                stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8"))
                for _ in range(3)
            )
            stdin.write(given)
            stdin.seek(0)
            child = subprocess.Popen(
                [*PRODUCT, *map(str, arguments)],
                env={"PATH": os.environ["PATH"], **places},
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
            )
            _, child.returncode, usage = os.wait4(child.pid, 0)
            stdout.seek(0)
            stderr.seek(0)
            self.printed, self.warned = stdout.read(), stderr.read()
        if child.returncode:
            sys.exit(f"gardener-mcp {arguments[0]} failed: {self.warned}")
        self.cpu_seconds = usage.ru_utime + usage.ru_stime
        self.peak_megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)

    def read(self, source, files):
        self.run("observe-source", "add", source, "agent_transcripts", f"path={files}")

    def opened(self):
        owner = Caller(author="benchmark", is_owner=True)
        return contextlib.closing(make_context(owner, self.home / "gardener", self.data))

    def turns(self):
        with self.opened() as context:
            return garden_over(context).status().entries["observed"]


class Pair:
    """A laptop on which an agent is at work, and a desk."""

    def __init__(self, root):
        self.laptop, self.desk = Device(root / "laptop"), Device(root / "desk")
        self.folder, self.transcript = root / "shared", root / "live.jsonl"
        self.add_turn()

    def add_turn(self):
        record = {
            "type": "user",
            "uuid": str(uuid.uuid4()),
            "sessionId": "live",
            "cwd": PROJECT,
            "timestamp": datetime.now(UTC).isoformat(),
            "message": {"role": "user", "content": f"Look at invoice {time.time_ns()}."},
        }
        with self.transcript.open("a", encoding="utf-8") as lines:
            print(json.dumps(record), file=lines)

    def connect(self):
        self.laptop.read("live", self.transcript)
        self.laptop.run("devices", "init", self.folder, "--name", "laptop")
        self.desk.run("devices", "join", self.folder, "--name", "desk", given=self.laptop.printed)


def megabytes(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def measure_join(pair, corpus):
    laptop, desk = pair.laptop, pair.desk
    laptop.read("cc", corpus / "projects" / "*" / "*.jsonl")
    indexing, peak, store = laptop.cpu_seconds, laptop.peak_megabytes, megabytes(laptop.data)
    pair.connect()
    if desk.turns() != laptop.turns():
        sys.exit(f"The desk has {desk.turns():,} turns, and the laptop {laptop.turns():,}.")
    print(f"| {desk.turns():,} turns | gardener-mcp | Baseline | Ratio |")
    print("|---|---:|---:|---:|")
    for command, device in (("init", laptop), ("join", desk)):
        row(f"`devices {command}`, CPU s, beside a first index", device.cpu_seconds, indexing)
        row(f"`devices {command}`, peak MB, beside a first index", device.peak_megabytes, peak)
    row("Lines of progress during the join", desk.warned.count("\n"))
    row("The folder, MB, beside the store before it shared", megabytes(pair.folder), store)
    row("The new device's store, MB, beside the same", megabytes(desk.data), store)
    row("Files in the folder", len(list(pair.folder.rglob("*.gardener"))))


def timed_round(context):
    began = time.process_time()
    done = run_round(context)
    return 1e3 * (time.process_time() - began), done


def three_rounds(pair, laptop, desk):
    """The CPU ms of sending one turn, of taking it in, and of a round with nothing to do."""
    pair.add_turn()
    garden_over(laptop).observe_sources("live")
    (sending, sent), (taking, taken), (idling, idle) = map(timed_round, (laptop, desk, desk))
    if not (sent.files_written and taken.changes) or idle.files_read or idle.files_written:
        sys.exit(f"The rounds did not do what is to be measured: {sent}, {taken}, {idle}")
    return sending, taking, idling


def measure_rounds(large, small):
    with contextlib.ExitStack() as stack:
        pairs = [
            (pair, *(stack.enter_context(each.opened()) for each in (pair.laptop, pair.desk)))
            for pair in (large, small)
        ]
        # In turns, so that a busy moment slows both sides alike.
        timings = [[three_rounds(*pair) for pair in pairs] for _ in range(ROUNDS)]
    on_large, on_small = (zip(*side, strict=True) for side in zip(*timings, strict=True))
    labels = "that sends one turn", "that takes it in", "with nothing to do"
    for label, ours, baseline in zip(labels, on_large, on_small, strict=True):
        row(f"A round {label}, CPU ms, beside an empty store", median(ours), median(baseline))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        large, small = Pair(Path(scratch, "large")), Pair(Path(scratch, "small"))
        measure_join(large, args.corpus.resolve())
        small.connect()
        measure_rounds(large, small)


if __name__ == "__main__":
    main()
