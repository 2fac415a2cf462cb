"""Codex: bare, legacy and paginated rollouts, and the prompt list `history.jsonl`."""

import re
from collections.abc import Iterable

from gardener_mcp.sources.transcripts.events import Event
from gardener_mcp.sources.transcripts.keys import counted_key, digest, forget_occurrences
from gardener_mcp.sources.transcripts.prose import Injections, joined, text_parts
from gardener_mcp.sources.transcripts.reader import Reader
from gardener_mcp.sources.transcripts.values import Record, as_record, as_stamp, as_text

EVENT_ROLES = {"user_message": "user", "agent_message": "assistant"}
ITEM_ROLES = {"UserMessage": "user", "AgentMessage": "assistant"}
PART_TYPES = ("text", "Text", "input_text", "output_text")
IDE_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
INJECTIONS = Injections(
    "environment_context",
    "user_instructions",
    "INSTRUCTIONS",
    "skill",
    "turn_aborted",
    "subagent_notification",
    "user_shell_command",
    "hook_prompt",
    "oai-mem-citation",
)
IMPORTED_TOOL_TRAFFIC = ("[external_agent_tool_call", "[external_agent_tool_result")
# What the model is sent under the user's name, though nobody typed it.
CONTEXT_PART = re.compile(
    r"# AGENTS\.md|</?image\b[^>]*>\Z|<(?:environment_context|INSTRUCTIONS|skill|turn_aborted)>"
    r"|<([a-z]+_[a-z_]+)\b.*</\1>\Z|Warning: apply_patch was requested",
    re.DOTALL,
)
TOOL_OUTPUT = re.compile(rb'"type":"response_item","payload":\{"type":"\w+_output"')
ENVELOPE_BYTES = 200
UUID_LENGTH = 36


class Format(Reader):
    """Reads each turn once, though it is stored as an event and as an item for the model.

    Events are what the user saw. Items also carry injected context, so they count only until
    the file shows an event. Keys are made of the turn id and the text, which forks and
    migrations both keep.
    """

    author = "codex"

    def is_noise(self, raw: bytes) -> bool:
        return TOOL_OUTPUT.search(raw, 0, ENVELOPE_BYTES) is not None

    def events(self, record: Record, line: int | None) -> Iterable[Event]:
        kind, payload = record.get("type"), as_record(record.get("payload"))
        if kind is None and "session_id" in record:
            return self._history_turns(record, line)
        if kind == "session_meta" or (kind is None and "id" in record):
            self._note_session(payload or record)
            return ()
        if self._is_left_out(record):
            return ()
        role = text = ""
        if kind == "turn_context":
            self._note_turn(payload)
        elif kind == "event_msg":
            role, text = self._event(payload)
        elif kind in ("response_item", "message"):
            role, text = self._model_item(payload or record)
        if not text:
            return ()
        state = self.state
        session = state.get("session") or self.file_label
        key = counted_key(state, state.get("turn") or state.get("thread") or session, role, text)
        time = as_stamp(record.get("timestamp")) or state.get("started") or None
        return (Event(key, role, text, session, time, state.get("cwd") or None, line),)

    def _history_turns(self, record: Record, line: int | None) -> Iterable[Event]:
        session, time = as_text(record["session_id"]), as_stamp(record.get("ts"))
        if text := as_text(record.get("text")).strip():
            key = counted_key(self.state, session, time, text)
            yield Event(key, "user", text, session or self.file_label, time, None, line)

    def _note_session(self, header: Record) -> None:
        """Keep what a header says of its conversation."""
        # A second header opens a fork's copy of its parent, whose keys the copy must share.
        self.state["thread"] = as_text(header.get("id"))
        if "session" in self.state:
            return
        first_own = header.get("subagent_history_start_ordinal")
        source = as_record(header.get("source"))
        self.state.update(
            session=self.state["thread"],
            cwd=as_text(header.get("cwd")),
            started=as_stamp(header.get("timestamp")) or "",
            subagent="subagent" in source or "internal" in source,
            first_own=first_own if isinstance(first_own, int) else 0,
        )

    def _is_left_out(self, record: Record) -> bool:
        """Whether a record is an unwanted subagent's, or one that a subagent inherited."""
        if self.state.get("subagent") and not self.include_sidechain:
            return True
        ordinal = record.get("ordinal")
        return isinstance(ordinal, int) and ordinal < self.state.get("first_own", 0)

    def _note_turn(self, payload: Record) -> None:
        """Keep the folder and the id of the turn that begins."""
        if cwd := as_text(payload.get("cwd")):
            self.state["cwd"] = cwd
        turn = as_text(payload.get("turn_id"))
        # Shorter ids are counters, which recur in other sessions.
        if len(turn) >= UUID_LENGTH and turn != self.state.get("turn"):
            self.state["turn"] = turn
            forget_occurrences(self.state)

    def _event(self, payload: Record) -> tuple[str, str]:
        """The role and text of an event; no text if its item has been read already."""
        kind = as_text(payload.get("type"))
        if kind == "task_started":
            self._note_turn(payload)
        item = as_record(payload.get("item")) if kind == "item_completed" else {}
        if item.get("type") == "Plan":
            return "assistant", as_text(item.get("text")).strip()
        role = EVENT_ROLES.get(kind) or ITEM_ROLES.get(as_text(item.get("type")))
        if not role:
            return "", ""
        self.state[f"{role}_events"] = True
        text = _said(role, text_parts(item.get("content", payload.get("message")), PART_TYPES))
        was_read_as_item = self.state.pop(f"{role}_item", None) == _mark(text)
        return role, "" if was_read_as_item else text

    def _model_item(self, item: Record) -> tuple[str, str]:
        """The role and text of an item; no text once the file has shown events of that role."""
        role = item.get("role") if item.get("type") == "message" else None
        if role not in ("user", "assistant") or self.state.get(f"{role}_events"):
            return "", ""
        parts = text_parts(item.get("content"), PART_TYPES)
        if role == "user":
            self._note_bare_cwd(parts)
            parts = [part for part in parts if not CONTEXT_PART.match(part.strip())]
        if text := _said(role, parts):
            self.state[f"{role}_item"] = _mark(text)
        return role, text

    def _note_bare_cwd(self, parts: list[str]) -> None:
        """Take the folder from the context for the model, where the oldest rollouts have it."""
        for part in parts:
            if not self.state.get("cwd") and part.startswith("<environment_context>"):
                found = re.search(r"(?:<cwd>|Current working directory: )([^<\n]+)", part)
                self.state["cwd"] = found[1].strip() if found else ""


def _mark(text: str) -> str:
    """A hash of a text without its spacing, in which a turn's two copies may differ."""
    return digest("".join(text.split()))


def _said(role: str, parts: list[str]) -> str:
    """The text of these parts, without injected context and tool traffic."""
    text = joined(map(INJECTIONS.strip, parts))
    if role == "user":
        return IDE_REQUEST.split(text, maxsplit=1)[-1].strip() if text.startswith("#") else text
    return "" if text.startswith((*IMPORTED_TOOL_TRAFFIC, "<proposed_plan>")) else text
