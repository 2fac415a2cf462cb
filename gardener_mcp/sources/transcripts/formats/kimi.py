"""Kimi Code and its predecessor kimi-cli: `wire.jsonl`."""

import glob
import hashlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from gardener_mcp.sources.transcripts.events import Event
from gardener_mcp.sources.transcripts.keys import counted_key, is_global
from gardener_mcp.sources.transcripts.prose import Injections, joined, text_parts
from gardener_mcp.sources.transcripts.reader import Reader, printable
from gardener_mcp.sources.transcripts.values import (
    Record,
    as_record,
    as_records,
    as_stamp,
    as_text,
    parse,
    read_sidecar,
    sidecar_record,
)

INJECTIONS = Injections("system-reminder", "system")


class Format(Reader):
    """Keys a turn by its time if it has one, since a fork copies the log under a new session id."""

    author = "kimi"
    zip_members = ("wire.jsonl",)

    def events(self, record: Record, line: int | None) -> Iterator[Event]:
        if record.get("type") == "config.update" and as_text(record.get("cwd")):
            self.state["cwd"] = record["cwd"]
        role, content = _speech(record)
        parts = text_parts(content)
        text = joined(map(INJECTIONS.strip, parts) if role == "user" else parts)
        if not text or (self._is_subagent and not self.include_sidechain):
            return
        time = as_stamp(record.get("time", record.get("timestamp")))
        if time is None and self._has_original:
            return
        is_wire = self.path.name.startswith("wire.")
        session = printable(self._folder.name) if is_wire else self.file_label
        uuid = as_text(as_record(record.get("event")).get("uuid"))
        key = uuid if is_global(uuid) else counted_key(self.state, time or session, role, text)
        yield Event(key, role, text, session, time, self.state.get("cwd") or self._cwd, line)

    @cached_property
    def _folder(self) -> Path:
        """The session's folder."""
        agent = self.path.parent
        return agent.parent.parent if agent.parent.name in ("agents", "subagents") else agent

    @cached_property
    def _home(self) -> Path:
        return self._folder.parent.parent.parent

    @cached_property
    def _is_subagent(self) -> bool:
        return self.path.parent != self._folder and self.path.parent.name != "main"

    @cached_property
    def _details(self) -> Record:
        return sidecar_record(self._folder / "state.json")

    @cached_property
    def _has_original(self) -> bool:
        """Whether the lines without a time were imported from a log that is still there."""
        original = as_text(as_record(self._details.get("custom")).get("kimi_cli_session_id"))
        if not is_global(original) or not original.replace("-", "").isalnum():
            return False
        sessions = self._home.parent / ".kimi" / "sessions"
        return bool(glob.glob(f"*/{original}/wire.jsonl", root_dir=sessions))

    @cached_property
    def _cwd(self) -> str | None:
        if cwd := as_text(self._details.get("workDir") or self._details.get("cwd")):
            return cwd
        for raw in read_sidecar(self._home / "session_index.jsonl").splitlines():
            entry = as_record(parse(raw))
            if entry.get("sessionId") == self._folder.name:
                return as_text(entry.get("workDir")) or None
        for entry in as_records(sidecar_record(self._home / "kimi.json").get("work_dirs")):
            cwd = as_text(entry.get("path"))
            hashed = hashlib.md5(cwd.encode(), usedforsecurity=False).hexdigest()
            if hashed == self._folder.parent.name:
                return cwd
        return None


def _speech(record: Record) -> tuple[str, object]:
    """The role and content of a record, unless it is noise or mirrors another."""
    kind, message = record.get("type"), as_record(record.get("message"))
    if kind == "context.append_loop_event":
        event = as_record(record.get("event"))
        if event.get("type") == "content.part":
            return "assistant", as_record(event.get("part"))
    elif kind == "context.append_message":
        is_spoken = as_record(message.get("origin")).get("kind") in ("user", None)
        if is_spoken and message.get("role") in ("user", "assistant"):
            return message["role"], message.get("content")
    elif message.get("type") in ("TurnBegin", "SteerInput"):
        return "user", as_record(message.get("payload")).get("user_input")
    elif message.get("type") == "ContentPart":
        return "assistant", as_record(message.get("payload"))
    return "", None
