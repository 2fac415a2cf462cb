"""Many clients on one network server: calls a second, latency, and whether any write is lost.

    python benchmarks/load.py [--beside OLD_COMMAND]

It starts its own server on a throw-away store, and exits with 1 on an error or a lost write.
OLD_COMMAND is the `gardener-mcp` of another installed release, which then gets the same load.
"""

import argparse
import asyncio
import contextlib
import itertools
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import httpx2
import psutil
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from gardener_mcp import Gardener

COMMAND = [sys.executable, "-P", "-m", "gardener_mcp"]
TRANSPORTS = ("http", "http-session", "sse")
MIX = {"find": 35, "get": 25, "recall": 10, "put": 15, "append": 5, "memo": 5, "task": 5}
SHARED_ENTRIES = 8
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
WORDS = random.Random(0).sample(["".join(s) for s in itertools.product(SYLLABLES, repeat=3)], 5_000)
# As in real text, a word's frequency falls with its rank.
CUMULATIVE_WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


@dataclass
class Results:
    latencies: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    errors: list[str] = field(default_factory=list)
    acknowledged: list[tuple[str, str]] = field(default_factory=list)
    """An entry's name, and the text that it must now hold."""
    seconds: float = 0
    server_cpu: float = 0
    client_cpu: float = 0
    lost: list[str] = field(default_factory=list)

    @property
    def calls(self):
        return sum(map(len, self.latencies.values()))


def prose(dice, words):
    return " ".join(dice.choices(WORDS, cum_weights=CUMULATIVE_WEIGHTS, k=words))


def notes(entries):
    """The name, text and type of each entry that the store starts with."""
    dice = random.Random(1)
    for number in range(entries):
        yield f"note-{number}", prose(dice, 80), "memory" if number % 4 else "knowledge"


def fill_store(command, entries, folder):
    """Import the notes from an export of version 1, which every release reads."""
    stamp = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")
    entry = {"kind": "entry", "author": "python", "created": stamp, "updated": stamp}
    records = [
        {"kind": "header", "format": "gardener-mcp-export", "version": 1},
        *(entry | {"name": n, "content": text, "type": type} for n, text, type in notes(entries)),
        {"kind": "end"},
    ]
    export = Path(folder, "notes.jsonl")
    export.write_text("".join(f"{json.dumps(record)}\n" for record in records), encoding="utf-8")
    output_of(command, "import", export)


def output_of(command, *arguments):
    done = subprocess.run([*command, *arguments], check=True, capture_output=True, encoding="utf-8")
    return done.stdout.strip()


def next_call(kind, dice, mark, entries):
    """A tool, its arguments, and the text that it writes, if any."""
    text = f"{mark} {prose(dice, 30)}"
    shared = dice.randrange(SHARED_ENTRIES)
    return {
        "find": ("find", {"query": prose(dice, 3)}, None),
        "get": ("get", {"name": f"note-{dice.randrange(entries)}"}, None),
        "recall": ("recall", {"query": prose(dice, 3)}, None),
        "put": ("put", {"name": mark, "content": text}, text),
        "append": ("put", {"name": f"log-{shared}", "content": text, "append": True}, text),
        "memo": ("memo", {"text": text}, text),
        "task": ("task", {"name": f"task-{shared}", "note": text}, text),
    }[kind]


@contextlib.asynccontextmanager
async def connect(url, secret, transport):
    def http_client(**_):
        headers = {"Authorization": f"Bearer {secret}"}
        return httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False)

    async with contextlib.AsyncExitStack() as stack:
        if transport == "sse":
            streams = sse_client(url.removesuffix("mcp") + "sse", httpx_client_factory=http_client)
        else:
            http = await stack.enter_async_context(http_client())
            streams = streamable_http_client(url, http_client=http)
        mode = "auto" if transport == "http" else "legacy"
        client = await stack.enter_async_context(
            Client(streams, mode=mode, read_timeout_seconds=60)
        )
        await client.list_tools()
        yield client


async def keep_calling(client, number, deadline, entries, results):
    dice = random.Random(100 + number)
    for turn in itertools.count():
        [kind] = dice.choices(list(MIX), list(MIX.values()))
        tool, arguments, written = next_call(kind, dice, f"c{number}-{turn}", entries)
        if (started := time.perf_counter()) > deadline:
            return
        try:
            result = await client.call_tool(tool, arguments)
        except Exception as error:
            results.errors.append(f"{kind}: {error!r}")
            return
        results.latencies[kind].append(time.perf_counter() - started)
        reply = result.content[0].text
        if result.is_error:
            results.errors.append(f"{kind}: {reply}")
        elif written:
            results.acknowledged.append((re.match(r"Stored (\S+)", reply)[1], written))


async def apply_load(url, secret, server, options):
    results = Results()
    transports = itertools.cycle([options.transport] if options.transport else TRANSPORTS)
    async with contextlib.AsyncExitStack() as stack:
        clients = [
            await stack.enter_async_context(connect(url, secret, next(transports)))
            for _ in range(options.clients)
        ]
        server_cpu, client_cpu = sum(server.cpu_times()[:2]), time.process_time()
        started = time.perf_counter()
        await asyncio.gather(
            *(
                keep_calling(client, number, started + options.seconds, options.entries, results)
                for number, client in enumerate(clients)
            )
        )
        results.seconds = time.perf_counter() - started
        results.server_cpu = sum(server.cpu_times()[:2]) - server_cpu
        results.client_cpu = time.process_time() - client_cpu
    return results


def measure(command, options):
    with tempfile.TemporaryDirectory() as folder:
        for name in ("GARDENER_DATA", "GARDENER_HOME", "GARDENER_CONFIG"):
            os.environ[name] = os.path.join(folder, name.lower())
        fill_store(command, options.entries, folder)
        secret = output_of(command, "token", "add", "load")
        serve = [*command, "serve", "--transport", "http", "--port", "0"]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, encoding="utf-8") as server:
            try:
                url = server.stdout.readline().strip()
                results = asyncio.run(apply_load(url, secret, psutil.Process(server.pid), options))
            finally:
                server.kill()  # What was acknowledged must not depend on a tidy shutdown.
        results.lost = lost_writes(results.acknowledged)
    return results


def lost_writes(acknowledged):
    with Gardener() as garden:
        entries = {name: garden.get(name) for name in dict(acknowledged)}
    held = {name: f"{entry.content} {entry.meta}" for name, entry in entries.items() if entry}
    return [name for name, text in acknowledged if text not in held.get(name, "")]


def print_report(results, options):
    everything = [value for values in results.latencies.values() for value in values]
    calls, lost = results.calls, results.lost
    print(f"{options.clients} clients, {results.seconds:.1f} s, {os.cpu_count()} cores")
    print(f"{calls / results.seconds:.0f} calls a second, {len(results.errors)} errors")
    print(f"{len(results.acknowledged)} writes acknowledged, {len(lost)} lost")
    for side, seconds in (("server", results.server_cpu), ("clients", results.client_cpu)):
        print(f"CPU time of the {side}: {seconds / max(calls, 1) * 1000:.1f} ms a call")
    print(f"\n{'':8}{'calls':>7}{'p50 ms':>9}{'p95 ms':>9}")
    for kind, values in (("all", everything), *sorted(results.latencies.items())):
        if len(values) > 1:
            cuts = statistics.quantiles(values, n=20, method="inclusive")
            print(f"{kind:8}{len(values):7}{cuts[9] * 1000:9.0f}{cuts[18] * 1000:9.0f}")
    for problem in [*results.errors, *(f"lost a write to {name}" for name in lost)][:10]:
        print(problem, file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--entries", type=int, default=2_000, help="in the store at the start")
    parser.add_argument("--transport", choices=TRANSPORTS, help="default: a third of each")
    parser.add_argument("--beside", metavar="OLD_COMMAND", help="measure this command too")
    options = parser.parse_args()
    results = measure(COMMAND, options)
    print_report(results, options)
    if options.beside:
        old = measure([options.beside], options)
        print(f"\n{options.beside}")
        print_report(old, options)
        ratio = (results.calls / results.seconds) / (old.calls / old.seconds)
        print(f"\n{ratio:.2f} times its calls a second")
    return 1 if results.errors or results.lost else 0


if __name__ == "__main__":
    sys.exit(main())
