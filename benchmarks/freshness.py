"""What it costs to keep the index fresh, and how fresh it is. Linux and macOS.

usage: python benchmarks/freshness.py CORPUS

CORPUS is a folder written by corpus.py. It is only read; a temporary file joins its transcripts.
"""

import argparse
import contextlib
import json
import os
import shutil
import sys
import tempfile
import time
import uuid
from pathlib import Path
from statistics import median, quantiles

import psutil
from speed import PRODUCT, run, seconds, serving

from gardener_mcp import Gardener
from gardener_mcp.context import Caller, make_context
from gardener_mcp.sources.refresh import catch_up

IDLE_SECONDS = 30
PATIENCE_SECONDS = 600
SOURCE_SIZES = 40, 6_000
APPENDS = 20


def row(label, value):
    print(f"| {label} | {value:,.2f} |", flush=True)


def call(request, tool, **arguments):
    return request("tools/call", name=tool, arguments=arguments)["content"][0]["text"]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("gave up waiting")
        time.sleep(0.05)


def until_findable(request, transcript):
    """Append a turn with a new word, and return the seconds until a search has it."""
    word = "w" + uuid.uuid4().hex
    turn = {"type": "user", "uuid": word, "sessionId": "live", "message": {"content": word}}
    with transcript.open("a", encoding="utf-8") as file:
        file.write(json.dumps(turn) + "\n")
    return seconds(wait_until, lambda: "observed/" in call(request, "find", query=word))


def descendants():
    return psutil.Process().children(recursive=True)


def cpu_seconds():
    return sum(sum(process.cpu_times()[:2]) for process in descendants())


def measure_serving(environment, transcript):
    with contextlib.ExitStack() as servers:
        request = servers.enter_context(serving(PRODUCT, environment))
        wait_until(lambda: "observed/" in call(request, "find"))
        memos = []
        for number in range(100):
            memos.append(seconds(lambda text: call(request, "memo", text=text), f"note {number}"))
            time.sleep(0.03)
        if "incomplete" not in call(request, "find"):
            sys.exit("the corpus is too small: it was indexed before the memos were done")
        row("A memo during the first index, p95, ms", 1e3 * quantiles(memos, n=20)[-1])
        row("Exit after stdin closes during the first index, s", seconds(servers.close))

        request = servers.enter_context(serving(PRODUCT, environment))
        wait_until(lambda: time.sleep(1) or "incomplete" not in call(request, "find"))
        delays = [until_findable(request, transcript) for _ in range(10)]
        row("A new turn becomes findable, slowest of 10, s", max(delays))
        time.sleep(3)
        before = cpu_seconds()
        time.sleep(IDLE_SECONDS)
        row("Idle server and worker, % of a core", 100 * (cpu_seconds() - before) / IDLE_SECONDS)

        [host] = psutil.Process().children()
        survivor = servers.enter_context(serving(PRODUCT, environment))
        call(survivor, "find")
        host.kill()
        row("The same after the indexing server is killed, s", until_findable(survivor, transcript))
        row("Exit after stdin closes when idle, s", seconds(servers.close))


def cost_of_growth(environment, files):
    """In a source of so many files: the worker's CPU seconds for an append, and a catch-up's."""
    data = Path(environment["GARDENER_DATA"])
    folder = data.with_name(f"{data.name}-transcripts")
    for number in range(files):
        transcript = folder / str(number % 40) / f"{number}.jsonl"
        transcript.parent.mkdir(parents=True, exist_ok=True)
        turn = {"type": "user", "sessionId": str(number), "message": {"content": f"turn {number}"}}
        transcript.write_text(json.dumps(turn) + "\n", encoding="utf-8")
    with Gardener(data_dir=data) as garden:
        garden.observe_source_add("cc", "agent_transcripts", path=f"{folder}/*/*.jsonl")
        garden.observe_sources()
    context = make_context(Caller(author="owner", is_owner=True), data_dir=data)

    def cost_of_catching_up():
        costs = []
        for _ in range(9):
            before = time.process_time()
            catch_up(context)
            costs.append(time.process_time() - before)
        return median(costs)

    alone = cost_of_catching_up()
    with serving(PRODUCT, environment) as request:
        for _ in range(5):  # Until the worker has started, and watches.
            until_findable(request, transcript)
        [worker] = [child for child in descendants() if "background.worker" in str(child.cmdline())]
        before = sum(worker.cpu_times()[:2])
        for _ in range(APPENDS):
            until_findable(request, transcript)
        append = (sum(worker.cpu_times()[:2]) - before) / APPENDS
        time.sleep(3)
        beside_worker = cost_of_catching_up()
    context.store.close()
    return append, beside_worker / alone


def measure_growth(environment):
    few, many = SOURCE_SIZES
    small, _ = cost_of_growth(environment("few"), few)
    large, catching_up = cost_of_growth(environment("many"), many)
    row(f"The worker's CPU for an append among {few:,} files, ms", 1e3 * small)
    row(f"The same among {many:,} files, as a multiple", large / small)
    row("Catching up on those beside a worker, % of the CPU without one", 100 * catching_up)


def measure_refresh(data, pattern):
    with Gardener(data_dir=data) as garden:
        garden.observe_source_add("cc", "agent_transcripts", path=pattern)
        first, again = seconds(garden.observe_sources), seconds(garden.observe_sources)
    row("A refresh with nothing new, % of the first", 100 * again / first)


def measure_one_large_file(environment, corpus, joined):
    with joined.open("wb") as out:
        for path in sorted(corpus.glob("projects/*/*.jsonl")):
            with path.open("rb") as part:
                shutil.copyfileobj(part, out)
    usage = run(environment, "observe-source", "add", "one", "agent_transcripts", f"path={joined}")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    row(f"Indexing one file of {joined.stat().st_size / 1e6:,.0f} MB, peak MB", peak)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus.resolve()
    pattern = f"{corpus}/projects/*/*.jsonl"
    print("| Freshness | gardener-mcp |\n|---|---:|")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)

        def environment(store):
            return {
                "PATH": os.environ["PATH"],
                "HOME": folder,
                "GARDENER_DATA": f"{folder}/{store}",
            }

        # First, because a child's peak memory starts from what this process holds.
        measure_one_large_file(environment("large"), corpus, scratch / "joined.jsonl")
        transcript = scratch / "live" / "session.jsonl"
        transcript.parent.mkdir()
        with Gardener(data_dir=scratch / "served") as garden:
            paths = [pattern, transcript.parent]
            garden.observe_source_add("cc", "agent_transcripts", path=paths)
        measure_serving(environment("served"), transcript)
        measure_refresh(scratch / "refreshed", pattern)
        measure_growth(environment)


if __name__ == "__main__":
    main()
