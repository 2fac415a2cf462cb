"""GitHub Copilot CLI: `session-state/<session>/events.jsonl`."""

from collections.abc import Iterator

from gardener_mcp.sources.transcripts.events import Event
from gardener_mcp.sources.transcripts.keys import counted_key, scoped
from gardener_mcp.sources.transcripts.reader import Reader, printable
from gardener_mcp.sources.transcripts.values import Record, as_record, as_stamp, as_text

ROLES = {"user.message": "user", "assistant.message": "assistant"}
SESSION_EVENTS = ("session.start", "session.resume", "session.context_changed")
MACHINE_SOURCES = ("skill-", "agent-", "system")


class Format(Reader):
    author = "copilot"

    def events(self, record: Record, line: int | None) -> Iterator[Event]:
        kind, data = as_text(record.get("type")), as_record(record.get("data"))
        if kind in SESSION_EVENTS:
            cwd = as_record(data.get("context", data)).get("cwd")
            found = {"session": as_text(data.get("sessionId")), "cwd": as_text(cwd)}
            self.state.update((name, value) for name, value in found.items() if value)
        role, text = ROLES.get(kind), as_text(data.get("content")).strip()
        if not role or not text:
            return
        is_subagent = record.get("agentId") or data.get("parentToolCallId")
        if is_subagent and not self.include_sidechain:
            return
        source = as_text(data.get("source"))
        if data.get("isAutopilotContinuation") or source.startswith(MACHINE_SOURCES):
            return
        name = printable(self.path.parent.name) if self.file_label == "events" else self.file_label
        session = self.state.get("session") or name
        identifier, time = as_text(record.get("id")), as_stamp(record.get("timestamp"))
        key = scoped(identifier, session) if identifier else counted_key(self.state, session, text)
        yield Event(key, role, text, session, time, self.state.get("cwd"), line)
