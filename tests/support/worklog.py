"""A Claude Code transcript that grows step by step, and what a store then shows of it."""

import re

from gardener_mcp.transfer import purging
from support.transcripts import append, claude, jsonl, write

REJECTION = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected. "
    "To tell you how to proceed, the user said:\n"
)
JOB = [
    "Add a CSV export to the shop.",
    "[x] Write the exporter\n[ ] Round the totals",
    "I will start with the exporter.",
    "export.py",
    "pip install pandas",
    "No new dependencies, please.",
    "pytest tests/test_walrus.py",
    "AssertionError: 0.30000000000000004 != 0.3",
    "The totals are off, so rounding is next.",
]
"""The texts of `Worklog.job`, in their order."""
JOBS_TURNS = [JOB[number] for number in (0, 2, 5, 8)]


class Worklog:
    """Each method appends its lines to the file. `cwd` may be changed between them."""

    def __init__(self, folder, cwd, session="export-job", first=0):
        self.path = write(folder / f"{session}.jsonl", b"")
        self.cwd, self.session, self._number = cwd, session, first

    def say(self, content, role="user", **fields):
        self._number += 1
        minute, second = divmod(self._number % 3600, 60)
        fields |= {"sessionId": self.session, "cwd": str(self.cwd), "gitBranch": "csv"}
        fields["timestamp"] = f"2026-03-01T10:{minute:02}:{second:02}Z"
        append(self.path, jsonl(claude(self._number, content, role, **fields)))

    def reply(self, text):
        self.say([{"type": "text", "text": text}], "assistant")

    def title(self, text):
        append(self.path, jsonl({"type": "ai-title", "aiTitle": text, "sessionId": self.session}))

    def call(self, tool, **given):
        call = f"toolu_{self._number:024}"
        self.say([{"type": "tool_use", "id": call, "name": tool, "input": given}], "assistant")
        return call

    def result(self, call, output="", is_error=False, **fields):
        block = {"tool_use_id": call, "type": "tool_result", "content": output}
        self.say([block | {"is_error": is_error}], **fields)

    def run(self, command, error=None, **given):
        call = self.call("Bash", command=command, **given)
        self.result(call, f"Exit code 1\n{error}" if error else "", bool(error))

    def plan(self, steps):
        todos = [{"content": text, "status": status} for text, status in steps.items()]
        self.result(self.call("TodoWrite", todos=todos))

    def reject(self, command, words):
        self.result(self.call("Bash", command=command), REJECTION + words, True)

    def job(self):
        """A request, a plan, an edit, a correction and a failing check. It ends on a limit."""
        self.say(JOB[0])
        self.plan({"Write the exporter": "completed", "Round the totals": "pending"})
        self.reply(JOB[2])
        self.result(self.call("Edit", file_path=JOB[3]))
        self.reject(JOB[4], JOB[5])
        self.run(JOB[6], error=JOB[7])
        self.reply(JOB[8])
        self.title("Quokka ledger")
        self.say("Limit reached", "assistant", isApiErrorMessage=True, error="rate_limit")
        return self

    def read_again(self, garden):
        """Have it read from its start, as after its client has rewritten it."""
        self.path.write_bytes(b"\n" + self.path.read_bytes())
        return garden.observe_sources()["chats"]


def story(garden, session="export-job"):
    """A conversation's text as `get` gives it, without the lines that only name a turn."""
    text = re.sub(r"(?m)^\[\w+, .*\]\n|^  plan:\n", "", garden.get(session).content)
    text = re.sub(r"(?m)^ +(?:\$ |changed )?| -> .*$", "", text)
    return [line for line in text.splitlines() if line]


def lines_of(texts):
    return "\n".join(texts).splitlines()


def actions(garden):
    """The live actions, by their text."""
    kinds = ["command", "error", "edit", "plan", "summary"]
    return {hit.content: hit for hit in garden.find(kind=kinds, limit=50)}


def purge(context, name=None, **selection):
    return purging.purge(context, purging.plan(context, name, **selection))
