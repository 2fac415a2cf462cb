"""Upgrading a large store of release 1.0.0, and what clients feel of it. Linux and macOS.

usage: python benchmarks/upgrade.py OLD_COMMAND CORPUS

OLD_COMMAND is the `gardener-mcp` of an installed 1.0.0. CORPUS is a folder written by corpus.py.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from speed import BARE_SERVER, PRODUCT, row, run, seconds, serving, start_seconds

from gardener_mcp import Gardener


def environment_of(data):
    return {"PATH": os.environ["PATH"], "HOME": str(data.parent), "GARDENER_DATA": str(data)}


def hook(environment):
    command = [*PRODUCT, "brief", "--hook"]
    done = subprocess.run(command, env=environment, input="{}", capture_output=True, text=True)
    return done.stdout


def measure_upgrade(old_command, corpus, scratch):
    original = scratch / "original"
    files = f"path={corpus}/projects/*/*.jsonl"
    for arguments in (("observe-source", "add", "cc", "agent_transcripts", files), ("memo", "x")):
        command = [old_command, *arguments]
        subprocess.run(command, env=environment_of(original), check=True, capture_output=True)
    megabytes = (original / "observed.db").stat().st_size / 1e6
    print(f"| An index of {megabytes:,.0f} MB | gardener-mcp | Baseline | Ratio |")
    print("|---|---:|---:|---:|")

    began = time.perf_counter()
    environment = environment_of(shutil.copytree(original, scratch / "by-command"))
    copying, began = time.perf_counter() - began, time.perf_counter()
    usage = run(environment, "status")
    row("Upgrade, s, beside copying the folder", time.perf_counter() - began, copying)
    row("Upgrade, peak MB", usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))

    waiting = environment_of(shutil.copytree(original, scratch / "by-server"))
    row("Hook, s, beside one afterwards", seconds(hook, waiting), seconds(hook, environment))
    bare = start_seconds(BARE_SERVER, waiting)
    began = time.perf_counter()
    with serving(PRODUCT, waiting) as request:
        started = time.perf_counter() - began
        memo = seconds(lambda: request("tools/call", name="memo", arguments={"text": "Hello."}))
        row("Server start, s, beside a bare server", started, bare)
        row("Its first `memo`, s", memo)
        if "under way" not in hook(waiting):
            print("The upgrade was over before the server could be measured during it.")


def brief_seconds(data, tasks, status):
    with Gardener(data_dir=data) as garden:
        for number in range(tasks):
            garden.task(f"task-{number}", "Do it.", status="open" if number < 20 else status)
        return median(seconds(garden.brief) for _ in range(200))


def measure_brief(scratch):
    few = 1e3 * brief_seconds(scratch / "few", 20, "open")
    for status in ("open", "done"):
        many = 1e3 * brief_seconds(scratch / status, 1_000, status)
        row(f"Brief with 1,000 tasks, most {status}, ms, beside 20", many, few)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("old_command")
    parser.add_argument("corpus", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure_upgrade(args.old_command, args.corpus.resolve(), Path(scratch))
        measure_brief(Path(scratch))


if __name__ == "__main__":
    main()
