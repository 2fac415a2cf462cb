"""The days of the soak: three agents at work, and what befalls them."""

import collections
import contextlib
import os
import random
import sys
import time
from datetime import UTC, datetime, timedelta

import psutil

from endurance import growth, ledger
from endurance.migrations import opened
from endurance.servers import Server
from endurance.transcripts import FORMATS, broken_conversations, make_project, prose
from gardener_mcp import Gardener
from gardener_mcp.base import clock
from gardener_mcp.core import garden_over
from gardener_mcp.store.upkeep import health

FIRST_DAY = datetime(2025, 1, 6, 8, tzinfo=UTC)
JUMP = timedelta(days=5 * 365)
PROJECTS = ("shop", "billing", "mobile", "infra")
RESIDENT = "codex"
"""The client that keeps one server for all projects. The others start one in each."""
PATIENCE_SECONDS = 45
MOST_WRITES_ON_A_FULL_DISK = 500


def set_clock(moment):
    os.utime(os.environ["SOAK_CLOCK"], (moment.timestamp(), moment.timestamp()))


def eventually(condition):
    """The condition's first true value, or None once the patience has run out."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            return None
        time.sleep(0.05)
    return value


class Year:
    """Lives through days. `problems` collects what a user would have seen go wrong."""

    def __init__(self, home, data_dir, disk, seed, days_kept):
        self._home, self._data_dir, self._disk = home, data_dir, disk
        self._choose = random.Random(seed)
        self._seed, self._kept = seed, timedelta(days=days_kept)
        self._projects = [make_project(home, name) for name in PROJECTS]
        self._places = {format.client: self._projects[0] for format in FORMATS}
        self._servers = {}
        self._open_tasks, self._memos = collections.defaultdict(list), collections.defaultdict(list)
        self._day, self._faults = 0, ()
        self.sessions, self.writes, self.problems = [], [], []
        self.counts = collections.Counter()
        set_clock(FIRST_DAY)
        with Gardener() as garden:
            for format in FORMATS:
                garden.observe_source_add(format.client)
        self._server(RESIDENT)
        self._worker()

    def close(self):
        for client in list(self._servers):
            self._stop(client)

    def live(self, day, faults):
        """One session of each agent. A fault is one of those that `soak.faults_by_day` names."""
        self._day, self._faults = day, faults
        morning = FIRST_DAY + timedelta(days=day) + ("clock ahead" in faults) * JUMP
        set_clock(morning)
        if "full disk" in faults:
            self._fill_disk()
        for number, format in enumerate(self._choose.sample(FORMATS, len(FORMATS))):
            set_clock(morning + timedelta(hours=4 * number))
            self._work(format)
        if "full disk" in faults:
            self._await_worker()  # Or a warning that it is behind.
            self._free_disk()
        if "kill host" in faults:
            self._kill(RESIDENT)
            self._stop(RESIDENT)
            self._hand_worker_to_resident()
        if {"full disk", "kill host", "kill worker"} & set(faults):
            self._await_worker()
        self._delete_old_transcripts()
        self.counts.update(f"days with: {fault}" for fault in faults)

    def sample(self):
        """The data's size, as the bytes of all text that was to be kept, and what it costs."""
        self._await_worker()
        texts = [item[1] for session in self.sessions for item in session.turns + session.actions]
        kept = (facts for outcome, facts in self.writes if outcome == ledger.ACKNOWLEDGED)
        texts += [fact[-1] for facts in kept for fact in facts]
        server = self._server(RESIDENT).process
        projects = sorted({session.folder for session in self.sessions})
        costs = growth.costs(self._data_dir, projects, server, self._worker())
        sample = {"day": self._day + 1, "data_mb": sum(map(len, texts)) / 1e6, **costs}
        return {name: round(value, 3) for name, value in sample.items()}

    def losses(self):
        with opened(self._data_dir) as context:
            garden = garden_over(context)
            unreadable = [
                f"{session.mark} cannot be found, or read from its start"
                for session in self.sessions
                if not self._is_readable(garden, session)
            ]
            return {
                "writes": ledger.problems(self.writes, ledger.stored_facts(context)),
                "conversations": broken_conversations(context.store, self.sessions) + unreadable,
                "integrity": [fault.problem for fault in health.check(context.store)],
            }

    @staticmethod
    def _is_readable(garden, session):
        request, whole = session.turns[0][1], garden.get(session.id)
        found = [hit.content for hit in garden.find(f"{session.mark}r0", kind="turn")]
        return request in found and whole is not None and request in whole.content

    def _server(self, client):
        if client not in self._servers:
            self._servers[client] = Server(
                client,
                self._places[client],
                is_forked=client != RESIDENT,
                file_limit=self._disk.file_limit,
            )
            self.counts["servers started"] += 1
        return self._servers[client]

    def _stop(self, client):
        if server := self._servers.pop(client, None):
            server.close()

    def _kill(self, client):
        self._servers[client].kill()
        self.counts["servers killed"] += 1

    def _worker(self):
        def running():
            for child in self._server(RESIDENT).process.children():
                with contextlib.suppress(psutil.Error):
                    if "background.worker" in " ".join(child.cmdline()):
                        return child
            return None

        return eventually(running) or sys.exit(f"Day {self._day}: no worker was started.")

    def _hand_worker_to_resident(self):
        for client in self._servers.keys() - {RESIDENT}:
            self._stop(client)
        self._worker()

    def _await_worker(self):
        """A server's later searches read no transcripts, so the worker must bring the last one."""
        last_words = f'"Finished {self.sessions[-1].mark}"'
        self._expect("observed/", RESIDENT, "find", query=last_words, kind="turn")

    def _fill_disk(self):
        """Fill the disk, and write until the room that the log has already taken is used up."""
        for client in self._servers.keys() - {RESIDENT}:
            self._stop(client)
        if "cold start" in self._faults:
            self._stop(RESIDENT)
        for _ in range(MOST_WRITES_ON_A_FULL_DISK):
            self._disk.fill()  # Each time, since a log that shrinks gives room back.
            self._append("claude-code")
            if self.writes[-1][0] == ledger.REFUSED:
                return
        self._note("no write was refused on the full disk")

    def _free_disk(self):
        """The same servers must write again, unless they were started with a limit."""
        if self._disk.file_limit is not None:
            self.close()
        self._disk.free()
        self._faults = ()
        for format in FORMATS:
            self._append(format.client)
        self._hand_worker_to_resident()

    def _delete_old_transcripts(self):
        """By the clock, as clients do: so when it jumps ahead, nearly all of them go."""
        too_old = clock.now() - self._kept
        for session in self.sessions:
            if session.content and session.ended < too_old:
                session.path.unlink()
                session.content.clear()
                self.counts["transcripts deleted"] += 1

    def _work(self, format):
        client, choose = format.client, self._choose
        if choose.random() < 0.15:
            self._places[client] = choose.choice(self._projects)
            if client != RESIDENT:
                self._stop(client)
        folder = self._places[client]
        mark = f"s{self._seed}d{self._day}{client[:3]}"
        session = format(self._home, folder, mark, clock.now(), choose.randint(2, 12))
        self._server(client).meta = {"sessionId": session.id} if client == "codex" else {}
        self._write_transcript(session, session.first_request_end)
        self._take_over(session)
        any_byte = choose.randrange(session.first_request_end, len(session.content))
        self._write_transcript(session, any_byte)
        self._use_memory(session)
        set_clock(max(session.ended, clock.now()))
        self._write_transcript(session)
        self.sessions.append(session)
        if "kill worker" in self._faults and client == RESIDENT:
            self._kill_worker()

    def _write_transcript(self, session, length=None):
        set_clock(clock.now() + timedelta(seconds=30))
        session.write_up_to(length)
        os.utime(session.path, (clock.now().timestamp(),) * 2)

    def _kill_worker(self):
        """Kill it once it has woken up for the transcript."""
        worker = self._worker()
        asleep, deadline = sum(worker.cpu_times()[:2]), time.monotonic() + 2
        while sum(worker.cpu_times()[:2]) == asleep and time.monotonic() < deadline:
            time.sleep(0.001)
        worker.kill()
        self.counts["workers killed"] += 1
        self._hand_worker_to_resident()

    def _take_over(self, session):
        """The hand-over and the brief must tell of the project's last session up to now."""
        client, project = session.client, str(session.folder)
        earlier = [
            other
            for other in self.sessions
            if other.folder == session.folder and other.started < session.started
        ]
        expected = f"Finished {earlier[-1].mark}" if earlier else ""
        for tool in ("handover", "recall"):
            self._expect(expected, client, tool, project=project)

    def _expect(self, words, client, tool, **arguments):
        """A reply must come to hold these words. On a full disk it may say why not instead."""
        replies = []

        def is_right():
            replies.append(self._call(client, tool, **arguments))
            return words in replies[-1] or self._is_excused(replies[-1])

        if not eventually(is_right):
            self._note(f"{tool} of {client} does not say {words!r}: {replies[-1][-300:]}")

    def _is_excused(self, reply):
        return "full disk" in self._faults and bool(self._disk.named_in_replies.search(reply))

    def _use_memory(self, session):
        client, folder, choose = session.client, session.folder, self._choose
        self._call(client, "find", query=prose(choose, 6))
        if self._open_tasks[folder] and choose.random() < 0.9:
            self._set_task(client, self._open_tasks[folder].pop(0), "done")
        task = f"task-{session.mark}"
        if self._set_task(client, task, "doing", content=self._text()):
            self._open_tasks[folder].append(task)
            self._contest(client, task)
        self._memo(client)
        if choose.random() < 0.3:
            self._remember(client, "lesson", "lesson")
        if choose.random() < 0.2 and self._memos[folder]:
            name = self._memos[folder].pop(0)
            if client != RESIDENT or folder == self._server(client).folder:
                self._write(client, [("forgotten", name)], "forget", name=name)
        self._append(client)
        self._remember(client, "session", "session")

    def _contest(self, client, task):
        """Another agent must be refused a task whose holder still runs."""
        if client != RESIDENT and client in self._servers and not self._faults:
            arguments = {"name": task, "status": "doing", "project": str(self._places[client])}
            if "is held by" not in self._server(RESIDENT).call("task", **arguments).text:
                self._note(f"the claim on {task} did not hold")

    def _set_task(self, client, name, status, **fields):
        note = self._text()
        facts = [("status", name, status), ("note", name, note)]
        facts += [("task", content) for content in fields.values()]
        return self._write(client, facts, "task", name=name, status=status, note=note, **fields)

    def _memo(self, client):
        memos = self._memos[self._places[client]]
        outdated = {"replaces": memos.pop()} if memos and self._choose.random() < 0.2 else {}
        if reply := self._remember(client, "memo", "memory", **outdated):
            memos.append(reply.split()[1])

    def _remember(self, client, kind, entry_type, **outdated):
        text = self._text()
        facts = [(entry_type, text), *(("forgotten", name) for name in outdated.values())]
        return self._write(client, facts, "memo", text=text, kind=kind, **outdated)

    def _append(self, client):
        name, line = ledger.JOURNAL + self._places[client].name, self._text()
        self._write(client, [("line", name, line)], "put", name=name, content=line, append=True)

    def _text(self):
        return f"w{len(self.writes)}x{self._choose.getrandbits(24)} {prose(self._choose, 40)}"

    def _write(self, client, facts, tool, **arguments):
        """Note a write in the ledger, and return its acknowledgement if it gets one."""
        if tool != "forget":
            arguments["project"] = str(self._places[client])
        is_killed = "kill servers" in self._faults and self._choose.random() < 0.3
        delay = self._choose.uniform(0, 0.008)
        server = self._server(client)
        server.begin(tool, **arguments)
        if is_killed and client != RESIDENT:
            time.sleep(delay)
            self._kill(client)
            reply = server.reply()
            self._stop(client)
        else:
            reply = server.reply() or sys.exit(f"Day {self._day}: a server died in {tool}.")
        if reply is None:
            self.writes.append((ledger.UNANSWERED, facts))
            return None
        self._judge(tool, reply)
        self.writes.append((ledger.REFUSED if reply.is_error else ledger.ACKNOWLEDGED, facts))
        return None if reply.is_error else reply.text

    def _call(self, client, tool, **arguments):
        reply = self._server(client).call(tool, **arguments)
        self._judge(tool, reply)
        return reply.text

    def _judge(self, tool, reply):
        """A call may fail only on a full disk, and must then say so. Each takes ten seconds."""
        set_clock(clock.now() + timedelta(seconds=10))
        self.counts["calls"] += 1
        self.counts["reads refused"] += reply.is_error and tool in ("find", "recall", "handover")
        if reply.is_error and not self._is_excused(reply.text):
            self._note(f"{tool} failed: {reply.text}")

    def _note(self, problem):
        self.problems.append(f"Day {self._day}: {problem}")
        print(self.problems[-1], file=sys.stderr)
