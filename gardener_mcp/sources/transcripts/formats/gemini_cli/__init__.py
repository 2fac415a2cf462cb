"""Gemini CLI: `tmp/<project>/chats/`, as one JSON object or as a log of changes."""

import hashlib
import re
from collections.abc import Iterator
from functools import cached_property

from gardener_mcp.base.decoding import decode_text
from gardener_mcp.sources.transcripts.events import Event
from gardener_mcp.sources.transcripts.keys import counted_key, digest, occurrence, scoped
from gardener_mcp.sources.transcripts.prose import Injections, joined, text_parts
from gardener_mcp.sources.transcripts.reader import Reader
from gardener_mcp.sources.transcripts.values import (
    Record,
    as_record,
    as_records,
    as_stamp,
    as_text,
    read_sidecar,
    sidecar_record,
)

ROLES = {"user": "user", "gemini": "assistant", "model": "assistant"}
PART_TYPES = (None, "text")
INJECTIONS = Injections("session_context", "hook_context", "state_snapshot")
REFERENCED_FILES = "--- Content from referenced files ---"
# A command, as opposed to a prompt that begins with a path.
COMMAND = re.compile(r"\?|/[\w:-]*(?:\s|\Z)")
CANNED = (
    "Got it. Thanks for the additional context!",
    "Got it. Thanks for the context!",
    "This is the Gemini CLI. We are setting up the context",
    "<session_context>",
    "<state_snapshot>",
)


class Format(Reader):
    """Reads all that was said, also what a rewind or a compression later dropped."""

    author = "gemini-cli"
    zip_members = ("chats/*.json", "chats/*.jsonl", "session-*.json", "session-*.jsonl")

    def events(self, record: Record, line: int | None) -> Iterator[Event]:
        if "sessionId" in record and "type" not in record:
            self.state["session"] = as_text(record["sessionId"])
            self.state["subagent"] = record.get("kind") == "subagent"
        if self.state.get("subagent") and not self.include_sidechain:
            return
        patch = as_record(record.get("$patch"))
        changes = [self._patched(change) for change in (patch, *as_records(patch.get("updates")))]
        for message in (record, *as_records(record.get("messages")), *changes):
            yield from self._message_turns(message, line, is_copy=False)
        for message in as_records(as_record(record.get("$set")).get("messages")):
            yield from self._message_turns(message, line, is_copy=True)

    def _message_turns(self, message: Record, line: int | None, is_copy: bool) -> Iterator[Event]:
        role = ROLES.get(as_text(message.get("type")))
        if not role:
            return
        identifier, time = as_text(message.get("id")), as_stamp(message.get("timestamp"))
        if role == "assistant":
            self.state.update(reply=identifier, reply_time=time or "")
        sent = _said(role, message.get("content"))
        text = _said(role, message["displayContent"]) if message.get("displayContent") else sent
        if not sent or not text:
            return
        # A checkpoint can repeat history under new ids, and without what was displayed.
        was_seen = occurrence(self.state, digest(role, sent)) > 0
        if was_seen and is_copy:
            return
        session = self.state.get("session") or self.file_label
        key = scoped(identifier, session) if identifier else counted_key(self.state, session, text)
        yield Event(key, role, text, session, time, self._cwd, line)

    def _patched(self, change: Record) -> Record:
        """The latest reply as a patch leaves it. A patch names no role, so no other is placed."""
        if not change.get("id") or change["id"] != self.state.get("reply"):
            return {}
        return {**change, "type": "gemini", "timestamp": self.state["reply_time"]}

    @cached_property
    def _cwd(self) -> str | None:
        chats = next((folder for folder in self.path.parents[:2] if folder.name == "chats"), None)
        if chats is None:
            return None
        project = chats.parent
        if root := decode_text(read_sidecar(project / ".project_root")).strip():
            return root
        registry = sidecar_record(project.parent.parent / "projects.json")
        for folder, name in as_record(registry.get("projects")).items():
            if project.name in (name, hashlib.sha256(folder.encode()).hexdigest()):
                return folder
        return None


def _said(role: str, content: object) -> str:
    """The text of a message; empty for a command and for what the client wrote itself."""
    parts = text_parts(content, PART_TYPES)
    if role == "assistant":
        text = INJECTIONS.strip("".join(parts))  # Parts of a reply are cut in mid-sentence.
    else:
        text = joined(map(INJECTIONS.strip, parts)).partition(REFERENCED_FILES)[0].strip()
    is_command = role == "user" and COMMAND.match(text)
    return "" if is_command or text.startswith(CANNED) else text
