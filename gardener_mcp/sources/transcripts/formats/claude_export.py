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
# A long paste becomes an attachment with no name, or with one that the page made up.
NAME_OF_A_PASTE = re.compile(r"|paste(?:-\d+)?\.txt|pasted[ _](?:text|content)(?:\.txt)?", re.I)


class Format(Reader):
    author = "claude-ai"
    zip_members = ("conversations.json", "conversations-*.json")

    def events(self, record: Record, line: int | None) -> Iterator[Event]:
        session = as_text(record.get("uuid")) or self.file_label
        self.headings[session].title = as_text(record.get("name")).strip() or None
        for message in as_records(record.get("chat_messages")):
            role = ROLES.get(as_text(message.get("sender")))
            # The flat text mixes in thinking, so it serves only old messages that have no blocks.
            content = message.get("content") or PLACEHOLDER.sub("", as_text(message.get("text")))
            typed = joined(text_parts(content))
            if role and (text := joined((typed, *_pastes(message)))):
                uuid = as_text(message.get("uuid"))
                key = scoped(uuid, session) if uuid else counted_key(self.state, session, typed)
                time = as_stamp(message.get("created_at")) or as_stamp(record.get("created_at"))
                yield Event(key, role, text, session, time, None, line)


def _pastes(message: Record) -> Iterator[str]:
    """The texts that were pasted into a message. Uploaded files are left out."""
    for attachment in as_records(message.get("attachments")):
        if NAME_OF_A_PASTE.fullmatch(as_text(attachment.get("file_name"))):
            yield as_text(attachment.get("extracted_content"))
