"""Claude Code: `projects/<project>/<session>.jsonl`."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from gardener_mcp.sources.transcripts.events import Event, Heading, Moment, aside
from gardener_mcp.sources.transcripts.formats.claude_code import prompts, typed_ahead
from gardener_mcp.sources.transcripts.formats.claude_code.calls import Calls, is_followed
from gardener_mcp.sources.transcripts.formats.claude_code.line import (
    Block,
    Line,
    Message,
    Result,
    decode_line,
    line_from,
)
from gardener_mcp.sources.transcripts.keys import counted_key, digest, is_global
from gardener_mcp.sources.transcripts.prose import joined, text_parts
from gardener_mcp.sources.transcripts.reader import Reader
from gardener_mcp.sources.transcripts.values import (
    UNREADABLE,
    Record,
    as_record,
    as_stamp,
    as_text,
)

# A message's first block starts within this many bytes of its line.
ENVELOPE_BYTES = 1024
# Up to this length, decoding a line is quicker than finding out whether that is needed.
SHORT_LINE_BYTES = 2048
# Quotes within a JSON string are escaped, so these cannot match what someone wrote.
RESULT_ID = b'"tool_use_id":"'
TEXT_BLOCK = b'"text":'
PROGRESS = b'"type":"progress"'
BOOKKEEPING = (b'{"type":"file-history-snapshot"', b'{"type":"api-request')
REJECTED = b"tool use was "
TITLE_FIELDS = {"summary": "summary", "ai-title": "ai_title", "custom-title": "custom_title"}
"""By type of line. A later one here outranks an earlier one."""
OTHER_LINES = {
    *TITLE_FIELDS,
    *("attachment", "queue-operation", "system", "progress", "file-history-snapshot", "tag"),
    *("last-prompt", "permission-mode", "mode", "worktree-state", "pr-link", "agent-name"),
    *("bridge-session", "call-started", "tools-used", "cost-state", "atis-latch"),
}
WORDLESS_BLOCKS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document")
OBSERVER_FOLDER = "claude-mem-observer-sessions"
# Older versions mostly write no reason at all.
FINAL_STOP_REASONS = ("end_turn", "stop_sequence", "refusal", None)
LIMIT_WORDS = re.compile(r"limit reached|hit your .{0,20}limit|API Error: 429")
NO_RESULT = Result()


class Format(Reader):
    author = "claude-code"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._calls = Calls(self.actions, self.path)
        self._is_in_observer_folder = self.path.parent.name.endswith(OBSERVER_FOLDER)

    def records_in(self, raw: bytes) -> Sequence[Line | Record] | None:
        if self._is_in_observer_folder or (len(raw) > SHORT_LINE_BYTES and self._is_noise(raw)):
            return ()
        try:
            return (decode_line(raw),)
        except UNREADABLE:
            return super().records_in(raw)

    def _is_noise(self, raw: bytes) -> bool:
        """Most bytes are results that nothing waits for, as of reads. They change no ending."""
        found = raw.find(RESULT_ID, 0, ENVELOPE_BYTES)
        if found < 0:
            return raw.startswith(BOOKKEEPING) or raw.find(PROGRESS, 0, ENVELOPE_BYTES) >= 0
        if awaited := self.state.get("calls"):
            start = found + len(RESULT_ID)
            call = raw[start : raw.find(b'"', start)].decode("latin-1")
            if call in awaited or not is_global(call) or raw.find(RESULT_ID, start) >= 0:
                return False
        return raw.find(REJECTED, 0, ENVELOPE_BYTES) < 0 and raw.find(TEXT_BLOCK) < 0

    def events(self, record: Line | Record, line: int | None) -> Iterable[Event]:
        if not isinstance(record, Line):
            record = line_from(record)
        if (record.is_sidechain and not self.include_sidechain) or "observer" in self.state:
            return ()
        message = record.message
        if message is None or record.type not in ("assistant", "user"):
            return self._other_line(record, line)
        self.state["latest"] = record.uuid
        # A subagent has its parent's session id, but does not speak for that conversation.
        session = record.session_id or self.file_label
        heading = Heading() if record.is_sidechain else self.headings[session]
        if record.git_branch not in ("", "HEAD"):
            heading.branch = record.git_branch
        if record.type == "user":
            return self._user_line(record, message, self._at(record, line), heading)
        parts, calls = _split(message, "tool_use")
        if not parts and not self.state.get("queue") and not any(map(is_followed, calls)):
            heading.ends("cut")  # It only thinks or reads.
            return ()
        text = joined(parts) if parts else ""
        return self._reply(record, message, text, calls, self._at(record, line), heading)

    def knows(self, record: Line | Record) -> bool:
        line = record if isinstance(record, Line) else line_from(record)
        if line.is_sidechain or "observer" in self.state:
            return True
        if line.type not in ("assistant", "user"):
            return line.type in OTHER_LINES or line.type.startswith("api-request")
        content = line.message.content if line.message else None
        if not isinstance(content, list):
            return content is not None
        return all(map(_is_known, content))

    def _at(self, record: Line, line: int | None) -> Moment:
        session = record.session_id or self.file_label
        return Moment(session, as_stamp(record.timestamp), record.cwd or None, line)

    def _reply(
        self,
        record: Line,
        message: Message,
        text: str,
        calls: list[Block],
        at: Moment,
        heading: Heading,
    ) -> list[Event]:
        if record.is_api_error_message:
            is_limit = record.error in ("rate_limit", "billing_error")
            heading.ends("limit" if is_limit or LIMIT_WORDS.search(text) else "error", text)
            return []
        if message.model == "<synthetic>":
            return []
        is_said = bool(text) and text != "(no content)" and not prompts.is_flagged(record)
        is_final = is_said and not calls and message.stop_reason in FINAL_STOP_REASONS
        heading.ends("finished" if is_final else "cut")
        events = typed_ahead.delivered(self.state, at) if is_said or calls else []
        if is_said:
            events.append(at.event(self._key(record, at, "assistant", text), "assistant", text))
        for block in calls:
            events += self._calls.started(block, at, heading, bool(record.is_sidechain))
        return events

    def _user_line(
        self, record: Line, message: Message, at: Moment, heading: Heading
    ) -> list[Event]:
        parts, results = _split(message, "tool_result")
        events: list[Event] = []
        result = record.tool_use_result if isinstance(record.tool_use_result, Result) else NO_RESULT
        for block in results:
            events += self._calls.ended(block, result, at, heading)
        if not parts:
            if message.content and not results:  # An image alone.
                heading.ends("cut")
            return events
        if prompts.is_summary(record, parts):
            return self.actions.summary(_new_key(record, at), at, prompts.summary(parts))
        if parts[-1].startswith(prompts.INTERRUPTION):
            heading.ends("interrupted")
            events += typed_ahead.delivered(self.state, at)
        events += self._calls.notified(parts[0], at)
        if prompt := self._prompt(record, parts, at):
            heading.ends("cut")
            self.actions.request_came()
            typed_ahead.arrived(self.state, prompt.text)
            events += typed_ahead.delivered(self.state, at)
            events.append(aside(prompt.key, at, prompt.text) if results else prompt)
            return events
        return events + self._command_arguments(record, parts[0], at)

    def _prompt(self, record: Line, parts: list[str], at: Moment) -> Event | None:
        text = prompts.typed(record, parts)
        if not text:
            return None
        if "prompted" not in self.state and text.startswith(prompts.OBSERVER_OPENINGS):
            self.state["observer"] = True
            return None
        self.state["prompted"] = True
        key = self._key(record, at, "user", text)
        if text.startswith(prompts.PLAN_OPENING):
            plan = prompts.without_closing(text)
            return at.event(key, "user", plan, details={"occasion": "plan"})
        return at.event(key, "user", text)

    def _command_arguments(self, record: Line, text: str, at: Moment) -> list[Event]:
        arguments = prompts.command_arguments(record, text)
        return [at.event(_new_key(record, at), "user", arguments)] if arguments else []

    def _other_line(self, record: Line, line: int | None) -> list[Event]:
        kind = record.type
        if kind == "attachment":
            return self._attachment(record, line)
        if kind == "queue-operation":
            typed_ahead.follow(self.state, record)
            return self._calls.notified(as_text(record.content), self._at(record, line))
        if kind == "system" and record.subtype == "local_command":
            text = as_text(record.content)
            return self._command_arguments(record, text, self._at(record, line))
        if kind in TITLE_FIELDS:
            self._note_title(kind, record)
        elif kind == "worktree-state":
            said = as_record(record.worktree_session)
            folder, main = as_text(said.get("worktreePath")), as_text(said.get("originalCwd"))
            if folder and main:
                self.headings[record.session_id or self.file_label].origin = folder, main, ""
        return []

    def _attachment(self, record: Line, line: int | None) -> list[Event]:
        """A prompt that was typed while the agent worked, or a notice that came then."""
        attachment = record.attachment
        if attachment is None or attachment.type != "queued_command":
            return []
        at, parts = self._at(record, line), text_parts(attachment.prompt)
        is_prompt = attachment.command_mode in ("prompt", None)
        text = prompts.typed(attachment, parts)
        if not is_prompt or not text or prompts.is_flagged(record):
            return self._calls.notified(joined(parts), at)
        typed_ahead.attached(self.state)
        return [aside(self._key(record, at, "user", text), at, text)]

    def _note_title(self, kind: str, record: Line) -> None:
        title = getattr(record, TITLE_FIELDS[kind]).strip()
        rank = list(TITLE_FIELDS).index(kind)
        # Most `summary` lines describe other conversations, and name a message of those.
        is_foreign = kind == "summary" and record.leaf_uuid != self.state.get("latest", "")
        if title and not is_foreign and rank >= self.state.get("title_rank", 0):
            self.state["title_rank"] = rank
            self.headings[self._at(record, None).session].title = title

    def _key(self, record: Line, at: Moment, role: str, text: str) -> str:
        """The key of a prompt or a reply. Stores hold these, so it must never change."""
        key = _original_id(record)
        if is_global(key):
            return key
        return counted_key(self.state, key, at.time or at.session, role, text)


def _split(message: Message, tool_type: str) -> tuple[list[str], list[Block]]:
    """A message's texts, and its blocks of this other type."""
    if isinstance(message.content, str):
        return [message.content], []
    parts, blocks = [], []
    for block in message.content or ():
        if block.type == tool_type:
            blocks.append(block)
        elif block.type == "text" and block.text is not None:
            parts.append(block.text)
    return parts, blocks


def _is_known(block: Block) -> bool:
    return block.text is not None if block.type == "text" else block.type.endswith(WORDLESS_BLOCKS)


def _new_key(record: Line, at: Moment) -> str:
    """The key of anything else that fills a line. It leaves the counts behind `_key` alone."""
    key = _original_id(record)
    return key if is_global(key) else digest(key, at.time or f"{at.session} {at.line}")


def _original_id(record: Line) -> str:
    """A record's id, or its earlier one if a fork through the SDK has renamed it."""
    fork = record.forked_from
    return as_text(as_record(fork).get("messageUuid") or record.uuid) if fork else record.uuid
