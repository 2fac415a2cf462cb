"""What a year of daily work on three devices leaves in the folder that they share.

    python benchmarks/shared_year.py [--days 365] [--rounds 20]

It exits with 1 if the folder ever holds a thousand files, or if a device lacks something.
"""

import argparse
import contextlib
import random
import tempfile
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from endurance.processes import move_into
from endurance.transcripts import ClaudeCode, broken_conversations, make_project, prose

from gardener_mcp.context import Caller, make_context
from gardener_mcp.core import garden_over
from gardener_mcp.transfer import purging

MOST_FILES = 999
REQUESTS = 10
"""In each device's conversation of the day."""


class Device:
    def __init__(self, root, name, now):
        self.name, self.home = name, root / name
        self.project = make_project(self.home, "shop")
        owner = Caller(author="owner", is_owner=True)
        self.context = replace(make_context(owner, data_dir=self.home / "data"), now=now)
        self.garden = garden_over(self.context)
        chats = self.home / ".claude" / "projects"
        chats.mkdir(parents=True)
        self.garden.observe_source_add("chats", "agent_transcripts", path=str(chats))

    def close(self):
        self.context.close()


class Year:
    """The laptop and the desk work side by side. The third device is switched on once a week."""

    def __init__(self, root, stack):
        self.folder, self.now = root / "shared", datetime(2027, 1, 1, 8, tzinfo=UTC)
        self.devices = [
            stack.enter_context(contextlib.closing(Device(root, name, lambda: self.now)))
            for name in ("laptop", "desk", "attic")
        ]
        self.choose, self.sessions, self.memos = random.Random(1), [], []
        self.rounds = self.files_written = self.most_files = 0
        first, *others = self.devices
        key = first.garden.devices_init(self.folder, first.name)
        for device in others:
            device.garden.devices_join(self.folder, key, device.name)

    def files(self):
        return list(self.folder.glob("*/*.gardener"))

    def sync(self, device):
        self.files_written += device.garden.devices_sync().files_written
        self.rounds += 1
        self.most_files = max(self.most_files, len(self.files()))

    def live(self, day, rounds):
        *working, weekly = self.devices
        today = {
            each: ClaudeCode(each.home, each.project, f"{each.name}{day}", self.now, REQUESTS)
            for each in working
        }
        for number in range(1, rounds + 1):
            for device, session in today.items():
                session.write_up_to(len(session.content) * number // rounds)
                self.write(device, f"task-{device.name}-{day}", number, rounds)
                self.sync(device)
            self.now += timedelta(days=1) / rounds
        for session in today.values():
            session.path.unlink()  # Or reading the sources would take most of the time.
        self.sessions += today.values()
        if day % 7 == 0:
            self.sync(weekly)
        if day % 30 == 0:
            context, name = working[0].context, self.memos.pop(len(self.memos) // 2)
            self.sync(working[0])
            purging.purge(context, purging.plan(context, name))

    def write(self, device, task, number, rounds):
        garden, text = device.garden, prose(self.choose, 40)
        if number == 1:
            garden.task(task, text, status="doing", project=device.project)
        elif number == rounds:
            garden.task_done(task, note=text)
            self.memos.append(garden.session_end(text, project=device.project).name)
        elif number % 10 == 5:
            self.memos.append(garden.memo(text, project=device.project).name)
        elif number % 5 == 2:
            garden.task(task, note=text)

    def losses(self):
        for device in self.devices * 2:
            self.sync(device)
        for device in self.devices:
            yield from broken_conversations(device.context.store, self.sessions)
            yield from (f"{name} is lost" for name in self.memos if not device.garden.get(name))
            yield from device.garden.devices().problems


def megabytes(paths):
    return sum(path.stat().st_size for path in paths) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--rounds", type=int, default=20, help="of each working device, a day")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary, contextlib.ExitStack() as stack:
        root = Path(temporary).resolve()
        move_into(root / "home", root / "unused")
        year = Year(root, stack)
        print("day  rounds  files sent  files there  at most  folder MB  store MB")
        for day in range(1, options.days + 1):
            year.live(day, options.rounds)
            if day in (30, 91, 182, options.days):
                files, store = year.files(), year.devices[0].home.glob("data/*.db")
                print(
                    f"{day:3} {year.rounds:7} {year.files_written:11} {len(files):12} "
                    f"{year.most_files:8} {megabytes(files):10.1f} {megabytes(store):9.1f}",
                    flush=True,
                )
        losses = list(year.losses())
    turns = sum(len(session.turns) for session in year.sessions)
    actions = sum(len(session.actions) for session in year.sessions)
    print(f"{turns} turns, {actions} actions, {len(losses)} losses", *losses[:20], sep="\n")
    return bool(losses) or year.most_files > MOST_FILES


if __name__ == "__main__":
    raise SystemExit(main())
