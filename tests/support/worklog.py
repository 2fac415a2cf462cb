"""A session with one of each kind of step, and what a store then shows of it."""

import re
from pathlib import Path

from gardener_mcp.entries.reading import require_conversation
from gardener_mcp.store.tables import ids
from gardener_mcp.transfer import purging
from support.sessions import Session
from support.transcripts import append, jsonl

JOB = [
    "Add a CSV export to the shop.",
    "[x] Write the exporter\n[ ] Round the totals",
    "I will start with the exporter.",
    "export.py",
    "pip install x",
    "No new dependencies, please.",
    "pytest tests/test_walrus.py",
    "AssertionError: 0.30000000000000004 != 0.3",
    "The totals are off, so rounding is next.",
]
"""The texts of `Worklog.job`, in their order."""
JOBS_TURNS = [JOB[number] for number in (0, 2, 5, 8)]


class Worklog(Session):
    """A session in `~/chats`. Its `folder` may be changed between two steps."""

    def __init__(self, folder, name="export-job", minutes_ago=30):
        chats = Path.home() / "chats"
        super().__init__(name, folder, minutes_ago=minutes_ago, branch="csv", chats=chats)

    def is_titled(self, text):
        append(self.path, jsonl({"type": "ai-title", "aiTitle": text, "sessionId": self.name}))
        return self

    def job(self):
        """A request, a plan, an edit, a correction and a failing check. It ends on a limit."""
        self.asks(JOB[0]).plans(done=["Write the exporter"], pending=["Round the totals"])
        self.says(JOB[2]).starts("Edit", file_path=JOB[3]).returns()
        self.is_corrected(JOB[5]).runs(JOB[6], JOB[7], 1).says(JOB[8])
        return self.is_titled("Quokka ledger").hits_limit()

    def read_again(self, garden):
        """Have it read from its start, as after its client has rewritten it."""
        self.path.write_bytes(b"\n" + self.path.read_bytes())
        return garden.observe_sources()["chats"]


def story(garden, session="export-job"):
    """The lines of a conversation's turns and actions, which `get` must show in this order."""
    stored = require_conversation(garden._context, session)
    rows = [*stored.first(ids.TURNS, 1_000), *stored.first(ids.ACTIONS, 1_000)]
    lines = lines_of(row.text for row in sorted(rows, key=lambda row: row.order))
    assert re.search(".*".join(map(re.escape, lines)), garden.get(session).content, re.DOTALL)
    return lines


def lines_of(texts):
    return "\n".join(texts).splitlines()


def actions(garden):
    """The live actions, by their text."""
    kinds = ["command", "error", "edit", "plan", "summary"]
    return {hit.content: hit for hit in garden.find(kind=kinds, limit=50)}


def purge(context, name=None, **selection):
    return purging.purge(context, purging.plan(context, name, **selection))
