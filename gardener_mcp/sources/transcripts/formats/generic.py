"""Any JSON lines or JSON array of messages. A file is a conversation, and every role is kept."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from gardener_mcp.sources.transcripts.events import Event
from gardener_mcp.sources.transcripts.keys import counted_key, digest, is_global
from gardener_mcp.sources.transcripts.prose import joined, text_parts
from gardener_mcp.sources.transcripts.reader import Reader
from gardener_mcp.sources.transcripts.values import Record, as_record, as_records, as_stamp, as_text

# Tried in order where the option names no field.
USUAL_FIELDS = {
    "role_field": ("role", "message.role", "sender", "author", "speaker", "from"),
    "text_field": ("text", "content", "message.content", "message.text", "message"),
    "time_field": ("timestamp", "time", "created_at", "ts"),
}
ID_FIELDS = ("uuid", "id")
CONVERSATION_FIELDS = ("session_id", "sessionId", "conversation_id")
BLOCK_TYPES = ("text", "input_text", "output_text", None)
OPENING_TURNS = 3


class Format(Reader):
    author = ""
    zip_members = ("*.jsonl", "*.ndjson", "*.json")
    lasting_state = ("opening",)

    @cached_property
    def session(self) -> str:
        return f"{self.file_label}-{digest(str(self.path.parent))[:6]}"

    def events(self, record: Record, line: int | None) -> Iterator[Event]:
        is_container = "messages" in record and not self._text(record)
        if is_container:
            self.headings[self.session].title = as_text(record.get("title")).strip() or None
        for message in as_records(record["messages"]) if is_container else (record,):
            if text := self._text(message):
                role = self._first(message, "role_field", as_text)
                time = self._first(message, "time_field", as_stamp)
                content = digest(role, text, time)
                key = counted_key(self.state, self._conversation(message, content), content)
                role = role or self.options.get("default_role") or "unknown"
                cwd = as_text(message.get("cwd")) or None
                yield Event(key, role, text, self.session, time, cwd, line)

    def _text(self, message: Record) -> str:
        return self._first(message, "text_field", _prose) or ""

    def _first(self, message: Record, option: str, read: Callable[[Any], str | None]) -> str | None:
        """What `read` makes of the field that `option` names, or of the first usual one."""
        named = self.options.get(option)
        for field in (named,) if named else USUAL_FIELDS[option]:
            if value := read(_lookup(message, field)):
                return value
        return None

    def _conversation(self, message: Record, content: str) -> str:
        """What sets a turn apart from its equal in another file. Files move, so it is no path."""
        for field in ID_FIELDS:
            if is_global(message.get(field)):
                return as_text(message[field])
        for field in CONVERSATION_FIELDS:
            if isinstance(message.get(field), str | int):
                return str(message[field])
        # Failing those, the first turns that this file ever had.
        opening: str = self.state.get("opening", "")
        if content not in opening and len(opening) < OPENING_TURNS * len(content):
            self.state["opening"] = opening + content
        return opening.partition(content)[0]


def _prose(value: object) -> str:
    return joined(text_parts(value, BLOCK_TYPES))


def _lookup(record: Record, dotted: str) -> Any:
    """The value at a path such as `message.content.0`; None if there is none."""
    if dotted in record:
        return record[dotted]
    value: Any = record
    for step in dotted.split("."):
        if isinstance(value, list) and step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else None
        else:
            value = as_record(value).get(step)
    return value
