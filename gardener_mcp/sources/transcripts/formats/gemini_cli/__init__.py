"""Gemini CLI: `tmp/<project>/chats/`, as one JSON object or as a log of changes."""

import hashlib
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from gardener_mcp.base.decoding import decode_text
from gardener_mcp.sources.transcripts.events import Event, Heading, Moment, aside
from gardener_mcp.sources.transcripts.formats.gemini_cli import calls
from gardener_mcp.sources.transcripts.keys import counted_key, digest, occurrence, scoped
from gardener_mcp.sources.transcripts.prose import Injections, inside, joined, text_parts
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
MACHINE_TEXT = {
    "user": re.compile(
        r"Please continue\.\Z|System: P(?:otential loop|lease continue)|\[System: |<scratchpad>"
        r"|\[Continuing from previous AI|I ran the following shell command:\n```"
    ),
    "assistant": re.compile(r"\[The previous response was interrupted|\[Continuing from previous"),
}
SUMMARY_REPLY = "Got it. Thanks for the additional context!"
LIMIT_WORDS = re.compile(r"quota|RESOURCE_EXHAUSTED|\b429\b|(?:rate|usage) limit", re.IGNORECASE)
Origin = Literal["new", "patch", "copy"]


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
        session = self.state.get("session") or self.file_label
        settings, patch = as_record(record.get("$set")), as_record(record.get("$patch"))
        if title := as_text(settings.get("summary") or record.get("summary")).strip():
            self.headings[session].title = title
        if "messages" in settings or patch:
            self.state.pop("is_copying", None)
        changes = [self._patched(change) for change in (patch, *as_records(patch.get("updates")))]
        for message in (record, *as_records(record.get("messages"))):
            yield from self._message_events(message, session, line, "new")
        for message in changes:
            yield from self._message_events(message, session, line, "patch")
        for message in as_records(settings.get("messages")):
            yield from self._message_events(message, session, line, "copy")

    def knows(self, record: Record) -> bool:
        if self.state.get("subagent") or any(key.startswith("$") for key in record):
            return True
        if "sessionId" in record and "type" not in record:
            lists = [value for value in record.values() if isinstance(value, list)]
            return all(_is_known(message) for value in lists for message in as_records(value))
        return _is_known(record)

    def _message_events(
        self, message: Record, session: str, line: int | None, origin: Origin
    ) -> list[Event]:
        kind = as_text(message.get("type"))
        if not kind:
            return []
        at = Moment(session, as_stamp(message.get("timestamp")), self._cwd, line)
        role = ROLES.get(kind)
        text = joined(text_parts(message.get("content"), PART_TYPES))
        if role == "assistant" and origin == "new":
            self._note_copying(message, text)
        turns = self._turns(message, role, at, is_copy=origin == "copy") if role else []
        # A copy of messages that were read before says nothing of where the work stands.
        is_repeat = "is_copying" in self.state or (origin == "copy" and "has_replies" in self.state)
        heading = Heading() if is_repeat or origin == "patch" else self.headings[session]
        if not role:
            _note_notice(kind, text, heading)
            return []
        if role == "user":
            if summary := _summary_in(text):
                return self._summary(summary, at)
            if turns:
                heading.ends("cut")
                self.actions.request_came()
            return calls.broken_off(self.actions, message.get("content"), at) + turns
        blocks = as_records(message.get("toolCalls"))
        if turns or blocks or not message.get("content"):
            heading.ends("finished" if turns and not blocks else "cut")
        if origin == "new":
            self.state["has_replies"] = True
        return turns if is_repeat else turns + self._call_events(blocks, at, heading)

    def _turns(self, message: Record, role: str, at: Moment, is_copy: bool) -> list[Event]:
        identifier = as_text(message.get("id"))
        if role == "assistant":
            self.state.update(reply=identifier, reply_time=at.time or "")
        sent = _said(role, message.get("content"))
        text = _said(role, message["displayContent"]) if message.get("displayContent") else sent
        if not sent or not text:
            return []
        # A checkpoint can repeat history under new ids, and without what was displayed.
        was_seen = occurrence(self.state, digest(role, sent)) > 0
        if was_seen and is_copy:
            return []
        # Also what is then left out is counted: the keys in stores depend on these counts.
        session = at.session
        key = scoped(identifier, session) if identifier else counted_key(self.state, session, text)
        if MACHINE_TEXT[role].match(text) or (was_seen and "is_copying" in self.state):
            return []
        self.state.pop("is_copying", None)
        if role == "user" and (hint := _hint_in(text)):
            return [aside(key, at, hint)]
        return [at.event(key, role, text)]

    def _note_copying(self, reply: Record, text: str) -> None:
        """After a compression, a fixed reply opens the history that was kept, under new ids.

        A reply's content is a list of parts there, and a string when it is really new.
        """
        if isinstance(reply.get("content"), str):
            self.state.pop("is_copying", None)
        elif text.startswith(SUMMARY_REPLY) and "has_replies" in self.state:
            self.state["is_copying"] = True

    def _summary(self, summary: str, at: Moment) -> list[Event]:
        """A compression's summary, unless this is a later checkpoint that repeats it."""
        mark = digest(at.session, summary)
        is_new, self.state["summary"] = mark != self.state.get("summary"), mark
        return self.actions.summary(mark, at, summary) if is_new else []

    def _call_events(self, blocks: list[Record], at: Moment, heading: Heading) -> list[Event]:
        """The events of a reply's calls, which are all written again whenever one changes."""
        if not blocks:
            return []
        events = []
        for block in blocks:
            if as_text(block.get("id")) not in self.state.get("settled", ()):
                events += calls.call_events(self.actions, block, at, heading)
            elif block.get("status") == "cancelled":
                heading.ends("interrupted")
        self.state["settled"] = [as_text(b.get("id")) for b in blocks if calls.is_settled(b)]
        return events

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


def _summary_in(text: str) -> str:
    """The summary that ends a compression's message, after any notes towards it."""
    body = text.removesuffix("```").rstrip()
    if not body.endswith("</state_snapshot>"):
        return ""
    return body.removesuffix("</state_snapshot>").rpartition("<state_snapshot>")[2]


def _hint_in(text: str) -> str:
    """What the user typed to steer a running turn; empty for any other text."""
    if not text.startswith(("User steering update:", "User hints:")):
        return ""
    hints = inside(text, "user_input") or ""
    if text.startswith("User hints:"):
        return "\n".join(line.removeprefix("- ") for line in hints.splitlines())
    return hints


def _is_known(message: Record) -> bool:
    kind = as_text(message.get("type"))
    return "content" in message if kind in ROLES else kind in ("info", "warning", "error")


def _note_notice(kind: str, text: str, heading: Heading) -> None:
    """Take the ending from a message that the client showed, if it is one."""
    if kind == "info" and text.startswith("Request cancelled"):
        heading.ends("interrupted")
    elif kind == "error" and text.startswith("[API Error"):
        heading.ends("limit" if LIMIT_WORDS.search(text) else "error", text)
