"""Invented sessions as three clients write them, each with what the store must then hold."""

import collections
import itertools
import json
import random
import uuid
from datetime import timedelta

from corpus import FILLERS, JARGON

from gardener_mcp.base.clock import to_stamp
from gardener_mcp.store.upkeep import moving

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]
_INVENTED = ["".join(parts) for parts in itertools.product(_SYLLABLES, repeat=3)][::7]
WORDS = [*FILLERS.split(), *JARGON.split(), *_INVENTED]
_ZIPF = list(itertools.accumulate(1 / rank for rank in range(3, len(WORDS) + 3)))


def prose(choose, most_words):
    """A sentence whose words are as unevenly frequent as those of real text."""
    words = choose.choices(WORDS, cum_weights=_ZIPF, k=choose.randint(most_words // 4, most_words))
    return " ".join(words) + "."


class Session:
    """Work on `requests` requests, each with a plan, edits and commands. `mark` seeds it.

    `content` is the transcript, `turns` and `actions` are what it tells, and `first_request_end`
    is the length of the transcript when the agent begins to work.
    """

    client: str

    def __init__(self, home, folder, mark, started, requests):
        self._choose = random.Random(mark)
        self.home, self.folder, self.mark = home, folder, mark
        self.id = self._new_id()
        self.started = self.ended = started
        self.content = bytearray()
        self.turns, self.actions = [], []
        self._begin()
        for number in range(requests):
            self._say("user", f"Look at {mark}r{number} {prose(self._choose, 40)}")
            if number == 0:
                self.first_request_end = len(self.content)
            self._work(f"{mark}r{number}")
            self._say("assistant", f"Finished {mark} {prose(self._choose, 120)}")

    def _work(self, mark):
        choose = self._choose
        steps = [f"Step {number} of {mark} {prose(choose, 8)}" for number in range(3)]
        self._plan(steps)
        self.actions.append(("plan", "\n".join(f"[x] {step}" for step in steps), None))
        for _ in range(choose.randint(1, 3)):
            self._say("assistant", prose(choose, 60))
            module = choose.choice(WORDS[:500])
            path = str(self.folder / "src" / f"{module}.py")
            self._edit(path)
            self.actions.append(("edit", path, None))
            command, status = f"pytest tests/test_{module}.py", int(choose.random() < 0.3)
            output = f"AssertionError: {prose(choose, 16)}" if status else prose(choose, 200)
            self._run(command, status, output)
            self.actions.append(("command", command, status))
            if status:
                self.actions.append(("error", output, None))

    def _say(self, role, text):
        self._message(role, text)
        self.turns.append((role, text))

    def _new_id(self):
        return str(uuid.UUID(int=self._choose.getrandbits(128), version=4))

    def _write(self, **record):
        self.ended += timedelta(seconds=10)
        record = {"timestamp": to_stamp(self.ended), **record}
        self.content += json.dumps(record, separators=(",", ":")).encode() + b"\n"

    def write_up_to(self, length=None):
        """Append what the file still lacks of the transcript, or of its first `length` bytes."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(self.content[file.tell() : length])


class ClaudeCode(Session):
    client = "claude-code"

    def _begin(self):
        self.path = self.home / ".claude" / "projects" / self.folder.name / f"{self.id}.jsonl"

    def _record(self, role, content):
        place = {"sessionId": self.id, "cwd": str(self.folder), "gitBranch": "main"}
        message = {"role": role, "content": content}
        self._write(type=role, message=message, uuid=self._new_id(), **place)

    def _message(self, role, text):
        self._record(role, text if role == "user" else [{"type": "text", "text": text}])

    def _call(self, tool, arguments, output="Done.", has_failed=False):
        call = f"toolu_{self._new_id()}"
        use = {"type": "tool_use", "id": call, "name": tool, "input": arguments}
        result = {"tool_use_id": call, "type": "tool_result", "content": output}
        self._record("assistant", [use])
        self._record("user", [result | {"is_error": has_failed}])

    def _plan(self, steps):
        todos = [{"content": step, "status": "completed"} for step in steps]
        self._call("TodoWrite", {"todos": todos})

    def _edit(self, path):
        self._call("Edit", {"file_path": path})

    def _run(self, command, status, output):
        output = f"Exit code {status}\n{output}" if status else output
        self._call("Bash", {"command": command}, output, bool(status))


class Codex(Session):
    client = "codex"

    def _begin(self):
        name = f"{self.started:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{self.id}.jsonl"
        self.path = self.home / ".codex" / "sessions" / name
        header = {"id": self.id, "cwd": str(self.folder), "git": {"branch": "main"}}
        self._write(type="session_meta", payload=header)

    def _message(self, role, text):
        event, part = ("user", "input_text") if role == "user" else ("agent", "output_text")
        item = {"type": "message", "role": role, "content": [{"type": part, "text": text}]}
        self._write(type="event_msg", payload={"type": f"{event}_message", "message": text})
        self._write(type="response_item", payload=item)

    def _call(self, tool, arguments, output):
        call = {"call_id": f"call_{self._new_id()}"}
        use = {"type": "function_call", "name": tool, "arguments": json.dumps(arguments)}
        result = {"type": "function_call_output", "output": output}
        self._write(type="response_item", payload=use | call)
        self._write(type="response_item", payload=result | call)

    def _plan(self, steps):
        plan = [{"step": step, "status": "completed"} for step in steps]
        self._call("update_plan", {"plan": plan}, "Plan updated")

    def _edit(self, path):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-old\n+new\n*** End Patch"
        self._call("apply_patch", {"input": patch}, f"Success. Updated these files:\nM {path}")

    def _run(self, command, status, output):
        output = f"Wall time: 0.1 seconds\nProcess exited with code {status}\nOutput:\n{output}"
        self._call("exec_command", {"cmd": command}, output)


class GeminiCli(Session):
    client = "gemini-cli"

    def _begin(self):
        name = f"session-{self.started:%Y-%m-%dT%H-%M}-{self.id[:8]}.jsonl"
        self.path = self.home / ".gemini" / "tmp" / self.folder.name / "chats" / name
        self._write(sessionId=self.id, startTime=to_stamp(self.started), kind="main")

    def _message(self, role, text):
        if role == "user":
            self._write(id=self._new_id(), type="user", content=[{"text": text}])
        else:
            self._write(id=self._new_id(), type="gemini", content=text)

    def _call(self, tool, arguments, output="Done."):
        """The client writes a message again when its call has a result."""
        message = {"id": self._new_id(), "type": "gemini", "content": ""}
        call = {"id": self._new_id(), "name": tool, "args": arguments}
        result = [{"functionResponse": {"response": {"output": output}}}]
        self._write(**message, toolCalls=[call | {"status": "executing"}])
        self._write(**message, toolCalls=[call | {"status": "success", "result": result}])

    def _plan(self, steps):
        todos = [{"description": step, "status": "completed"} for step in steps]
        self._call("write_todos", {"todos": todos})

    def _edit(self, path):
        self._call("replace", {"file_path": path})

    def _run(self, command, status, output):
        output = f"Output: {output}" + (f"\nExit Code: {status}" if status else "")
        self._call("run_shell_command", {"command": command}, output)


FORMATS = (ClaudeCode, Codex, GeminiCli)


def make_project(home, name):
    """A repository, which Gemini CLI knows already."""
    folder, known = home / "code" / name, home / ".gemini" / "tmp" / name
    (folder / ".git").mkdir(parents=True)
    (folder / ".git" / "HEAD").write_text("ref: refs/heads/main\n", encoding="utf-8")
    known.mkdir(parents=True)
    (known / ".project_root").write_text(str(folder), encoding="utf-8")
    return folder


def broken_conversations(store, sessions):
    """What is wrong with each session whose turns and actions are not stored once and in order."""
    turns, actions = collections.defaultdict(list), collections.defaultdict(list)
    for entry, _ in moving.observed_entries(store, set()):
        meta = entry.meta
        if meta.get("role") == "action":
            actions[meta["session"]].append((meta["kind"], entry.content, meta.get("exit_status")))
        elif meta.get("role") in ("user", "assistant"):
            turns[meta["session"]].append((meta["role"], entry.content))
    problems = []
    for session in sessions:
        written = session.turns + session.actions
        stored = turns[session.id] + actions[session.id]
        if stored != written:
            missing = collections.Counter(written) - collections.Counter(stored)
            extra = len(stored) - len(written) + missing.total()
            problems.append(
                f"{session.client} {session.mark}: {missing.total()} missing, {extra} too many"
            )
    return problems
