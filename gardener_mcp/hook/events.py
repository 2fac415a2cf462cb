"""What a client sends to a hook, and the answer that it takes."""

import json
import os
import re
import sys
import threading
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from gardener_mcp.base.hook_trial import TRIAL_FIELD

CLAUDE_CODE, CODEX, GEMINI_CLI = "claude-code", "codex", "gemini-cli"
SESSION_START = "SessionStart"
PROMPT_EVENTS = ("UserPromptSubmit", "BeforeAgent")
COMMAND_EVENTS = ("PostToolUseFailure", "PostToolUse", "AfterTool")

_INPUT_SECONDS = 2
_MOST_INPUT_BYTES = 64_000_000
_SESSION_CHARS = 200
_CHUNK_BYTES = 1 << 20
_END_OF_HOOK_TEXT = "</hook_context>"
_GEMINI_RESUME = b'\n{"$set":{"sessionId":'
_RESUME_BYTES = 2_000_000
"""What it writes after that note grows with the conversation."""


class Event(NamedTuple):
    """One call of a hook. Its fields are whatever the client sent."""

    name: str
    fields: Mapping[str, Any]
    time: float
    """When the client started this process, or a little later, in Unix seconds."""

    def text(self, *path: str) -> str:
        """The text in a field, or in a field of that; empty if there is none."""
        value: Any = self.fields
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        # JSON can spell half a character, which neither SQLite nor a path can hold.
        return value.encode(errors="replace").decode() if isinstance(value, str) else ""

    @property
    def session(self) -> str:
        """The client's id for the conversation. The doctor's trial belongs to none."""
        return "" if self.is_trial else self.text("session_id")[:_SESSION_CHARS]

    @property
    def is_trial(self) -> bool:
        return self.fields.get(TRIAL_FIELD) is True

    @property
    def client(self) -> str:
        """Clients share the names of events, but each names its transcripts in its own way."""
        transcript = re.split(r"[/\\]", self.text("transcript_path"))[-1]
        is_geminis = self.session == os.environ.get("GEMINI_SESSION_ID")
        if is_geminis or self.name in ("BeforeAgent", "AfterTool") or transcript[:8] == "session-":
            return GEMINI_CLI
        is_codexs = "turn_id" in self.fields or transcript.startswith("rollout-")
        return CODEX if is_codexs else CLAUDE_CODE

    @property
    def prompt(self) -> str:
        """What the user typed, without the texts of hooks that Gemini CLI puts before it."""
        prompt = self.text("prompt").strip()
        while prompt.startswith("<hook_context>") and _END_OF_HOOK_TEXT in prompt:
            prompt = prompt.partition(_END_OF_HOOK_TEXT)[2].lstrip()
        return prompt

    def transcript_tail(self, most: int) -> bytes:
        """The end of the conversation's transcript; empty if there is none to read."""
        from gardener_mcp.base.paths import is_unnamed_share

        path = self.text("transcript_path")
        try:
            if is_unnamed_share(path, [os.path.expanduser("~"), os.curdir]):
                return b""
            with open(path, "rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - most, 0))
                return file.read(most)
        except (OSError, ValueError):
            return b""

    def is_first_after_resume(self) -> bool:
        """Whether Gemini CLI has just resumed. Only its transcript tells."""
        _, resumed, since = self.transcript_tail(_RESUME_BYTES).rpartition(_GEMINI_RESUME)
        return bool(resumed) and b'"type":"user"' not in since

    def answer(self, text: str) -> bytes:
        """What gives the agent this text. All three clients take this one form."""
        output = {"hookEventName": self.name, "additionalContext": text}
        return json.dumps({"hookSpecificOutput": output}).encode() + b"\n"


def read_event(name: str | None = None) -> Event:
    """The event on stdin, without waiting for a client that never closes the pipe.

    With `name`, it is taken for an event of that name, whatever it calls itself.
    """
    started = time.time() - time.process_time()
    received: list[object] = []
    if sys.stdin is not None and not sys.stdin.isatty():
        reader = threading.Thread(target=lambda: received.append(_first_json()), daemon=True)
        reader.start()
        reader.join(_INPUT_SECONDS)
    fields = received[0] if received and isinstance(received[0], dict) else {}
    return Event(name or str(fields.get("hook_event_name")), fields, started)


def _first_json() -> object:
    """The value on stdin, as soon as it is whole. None if the input ends before that."""
    data = bytearray()
    while len(data) < _MOST_INPUT_BYTES and (chunk := _next_chunk()):
        data += chunk
        if chunk.rstrip().endswith(b"}"):
            try:
                # PowerShell puts a byte order mark before what it pipes.
                return json.loads(data.decode("utf-8", "replace").removeprefix("\ufeff"))
            except (ValueError, RecursionError):
                continue
    return None


def _next_chunk() -> bytes:
    try:
        return os.read(sys.stdin.fileno(), _CHUNK_BYTES)
    except OSError:
        return b""
