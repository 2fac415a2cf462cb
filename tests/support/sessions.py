"""Invented Claude Code sessions, written step by step as the client would."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from support.transcripts import append, jsonl, write

REJECTED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected. "
    "To tell you how to proceed, the user said:\n"
)


class Session:
    """Each method appends to the transcript, a second later, and returns the session."""

    def __init__(self, name, folder, *, minutes_ago=30, branch="main", chats=None, now=None):
        self.name, self.folder, self.branch = name, folder, branch
        chats = chats or Path.home() / ".claude" / "projects" / "p"
        self.path = write(chats / f"{name}.jsonl", b"")
        self._start = (now or datetime.now(UTC)) - timedelta(minutes=minutes_ago)
        self._count = 0

    def record(self, role, content, **fields):
        self._count += 1
        record = {
            "type": role,
            "message": {"role": role, "content": content},
            "uuid": f"{self.name}-{self._count}",
            "sessionId": self.name,
            "cwd": str(self.folder),
            "gitBranch": self.branch,
            "timestamp": (self._start + timedelta(seconds=self._count)).isoformat(),
        }
        append(self.path, jsonl(record | fields))
        return self

    def asks(self, text):
        return self.record("user", text)

    def says(self, text):
        return self.record("assistant", [{"type": "text", "text": text}])

    def starts(self, tool, **arguments):
        self._call = f"toolu_{self.name}_{self._count:024}"
        block = {"type": "tool_use", "id": self._call, "name": tool, "input": arguments}
        return self.record("assistant", [block])

    def returns(self, output="Done.", *, failed=False, **result):
        block = {"tool_use_id": self._call, "type": "tool_result", "content": output}
        return self.record("user", [block | {"is_error": failed}], toolUseResult=result)

    def runs(self, command, output="", status=0):
        prefix = f"Exit code {status}\n" if status else ""
        return self.starts("Bash", command=command).returns(prefix + output, failed=bool(status))

    def edits(self, *paths):
        for path in paths:
            self.starts("Edit", file_path=str(self.folder / path)).returns()
        return self

    def plans(self, done=(), doing=(), pending=()):
        states = {"completed": done, "in_progress": doing, "pending": pending}
        todos = [{"content": text, "status": state} for state in states for text in states[state]]
        return self.starts("TodoWrite", todos=todos).returns()

    def is_corrected(self, words, command="pip install x"):
        return self.starts("Bash", command=command).returns(REJECTED + words, failed=True)

    def is_interrupted(self):
        return self.asks("[Request interrupted by user]")

    def hits_limit(self):
        text = [{"type": "text", "text": "You've hit your limit · resets 7pm"}]
        return self.record("assistant", text, isApiErrorMessage=True, error="rate_limit")

    def chats(self, turns):
        for number in range(turns // 2):
            self.asks(f"Go on with part {number}").says(f"Part {number} is done.")
        return self


def index(garden):
    if not garden.observe_source_list():
        garden.observe_source_add("claude-code")
    garden.observe_sources()
    return garden
