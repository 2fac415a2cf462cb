"""A simulated year of daily use by three agents, with faults. Linux and macOS.

    python benchmarks/soak.py [--days 365] [--seed 1]

It exits with 1 if anything was lost, if a reply was wrong, or if a cost grew faster than the data.
"""

import argparse
import collections
import contextlib
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from endurance import disk, growth
from endurance.processes import move_into

DAYS_KEPT = 30
SAMPLES = 12
LEAST_DAYS = 7
LEAST_DAYS_FOR_GROWTH = 60
"""In less time the logs are still filling, and they are most of the data folder."""


def faults_by_day(days, seed):
    """The worker and its host end only in the first third, so that a leak in them would show."""
    choose, faults = random.Random(seed), collections.defaultdict(list)

    def spread(fault, among, every):
        for day in choose.sample(among, max(1, len(among) // every)):
            faults[day].append(fault)

    faults[days // 3] += ["full disk", "cold start"]
    faults[days * 3 // 4] += ["full disk"]
    faults[days // 2] += ["clock ahead"]
    calm = [day for day in range(days) if day not in faults]
    early = [day for day in calm if day < days // 3]
    spread("kill servers", calm, every=7)
    spread("kill worker", early, every=10)
    spread("kill host", [day for day in early if "kill worker" not in faults[day]], every=30)
    return faults


def live(folder, options):
    from endurance.year import Year

    days = options.days
    faults = faults_by_day(days, options.seed)
    sample_days = {days * number // SAMPLES - 1 for number in range(1, SAMPLES + 1)}
    if days < LEAST_DAYS_FOR_GROWTH:
        sample_days = {days - 1}
    small_disk, data_dir = disk.DISKS[options.disk](folder / "disk"), folder / "disk" / "data"
    year = Year(folder / "home", data_dir, small_disk, options.seed, min(DAYS_KEPT, days // 3))
    samples = []
    with contextlib.closing(year):
        for day in range(days):
            year.live(day, faults[day])
            if day in sample_days:
                samples.append(year.sample())
                print(json.dumps(samples[-1]), file=sys.stderr)
    return {
        "full_disk": options.disk,
        "sessions": len(year.sessions),
        "turns": sum(len(session.turns) for session in year.sessions),
        "actions": sum(len(session.actions) for session in year.sessions),
        "writes": collections.Counter(outcome for outcome, _ in year.writes),
        "counts": dict(sorted(year.counts.items())),
        "samples": samples,
        "failures": year.losses() | {"replies": year.problems, "growth": growth.too_fast(samples)},
    }


def launch(folder, options):
    """Run this file again in a scratch folder, with the simulated clock and mounts of its own."""
    for name in ("home", "disk"):
        (folder / name).mkdir()
    (folder / "clock").touch()
    move_into(folder / "home", folder / "disk" / "data")
    paths = [Path(__file__).resolve().parent / "endurance" / "clock", os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(map(str, filter(None, paths)))
    os.environ["SOAK_CLOCK"] = str(folder / "clock")
    kind = options.disk or ("tmpfs" if disk.can_mount(folder / "disk") else "RLIMIT_FSIZE")
    command = [sys.executable, __file__, *sys.argv[1:], "--disk", kind, "--inside", str(folder)]
    return subprocess.run([*disk.OWN_MOUNTS, *command] if kind == "tmpfs" else command).returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--disk", choices=disk.DISKS, help="default: tmpfs, if it can be mounted")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.days < LEAST_DAYS:
        parser.error(f"--days must be at least {LEAST_DAYS}, to have room for each fault")
    if options.inside is None:
        with tempfile.TemporaryDirectory() as folder:
            sys.exit(launch(Path(folder).resolve(), options))
    result = live(options.inside, options)
    print(json.dumps(result, indent=2))
    sys.exit(any(result["failures"].values()))


if __name__ == "__main__":
    main()
