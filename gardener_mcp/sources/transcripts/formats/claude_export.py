"""Claude.ai's data export: `conversations.json`, loose or in the downloaded zip."""

import re
from collections.abc import Iterator

from gardener_mcp.sources.transcripts.events import Event
from gardener_mcp.sources.transcripts.keys import counted_key, scoped
from gardener_mcp.sources.transcripts.prose import joined, text_parts
from gardener_mcp.sources.transcripts.reader import Reader
from gardener_mcp.sources.transcripts.values import Record, as_records, as_stamp, as_text

ROLES = {"human": "user", "assistant": "assistant"}
PLACEHOLDER = re.compile(r"```\nThis block is not supported[^\n]*\n```")


class Format(Reader):
    author = "claude-ai"
    zip_members = ("conversations.json", "conversations-*.json")

    def events(self, record: Record, line: int | None) -> Iterator[Event]:
        session = as_text(record.get("uuid")) or self.file_label
        for message in as_records(record.get("chat_messages")):
            role = ROLES.get(as_text(message.get("sender")))
            # The flat text mixes in thinking, so it serves only old messages that have no blocks.
            content = message.get("content") or PLACEHOLDER.sub("", as_text(message.get("text")))
            if role and (text := joined(text_parts(content))):
                uuid = as_text(message.get("uuid"))
                key = scoped(uuid, session) if uuid else counted_key(self.state, session, text)
                time = as_stamp(message.get("created_at")) or as_stamp(record.get("created_at"))
                yield Event(key, role, text, session, time, None, line)
