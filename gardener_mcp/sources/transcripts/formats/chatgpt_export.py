"""ChatGPT's data export: `conversations*.json`, loose or in the downloaded zip."""

import re
from collections.abc import Iterator

from gardener_mcp.sources.transcripts.events import Event
from gardener_mcp.sources.transcripts.keys import scoped
from gardener_mcp.sources.transcripts.prose import joined, text_parts
from gardener_mcp.sources.transcripts.reader import Reader
from gardener_mcp.sources.transcripts.values import Record, as_record, as_stamp, as_text

# Citations and widgets. One kind, the entity, stands for a word of the sentence.
MARKUP = re.compile("\ue200([^\ue200\ue201]*)\ue201|[\ue203-\ue206]")
ENTITY_NAME = re.compile('entity\ue202\\["[^"]*", ?"([^"]*)"')


class Format(Reader):
    author = "chatgpt"
    zip_members = ("conversations.json", "conversations-*.json")

    def events(self, record: Record, line: int | None) -> Iterator[Event]:
        session = as_text(record.get("conversation_id") or record.get("id")) or self.file_label
        self.headings[session].title = as_text(record.get("title")).strip() or None
        time = as_stamp(record.get("create_time"))
        nodes = as_record(record.get("mapping"))
        for node in _visible_branch(nodes, as_text(record.get("current_node"))):
            message = _message(nodes, node)
            role = as_record(message.get("author")).get("role")
            if role in ("user", "assistant") and (text := _said(message)):
                time = as_stamp(message.get("create_time")) or time
                yield Event(scoped(node, session), role, text, session, time, None, line)


def _message(nodes: Record, node: str) -> Record:
    return as_record(as_record(nodes[node]).get("message"))


def _visible_branch(nodes: Record, leaf: str) -> list[str]:
    """The nodes from the root to `leaf`, which leaves out edits and regenerations.

    Without a leaf it is all nodes, in order of time.
    """
    if leaf not in nodes:
        return sorted(nodes, key=lambda n: as_stamp(_message(nodes, n).get("create_time")) or "")
    branch: dict[str, None] = {}
    while leaf in nodes and leaf not in branch:
        branch[leaf] = None
        leaf = as_text(as_record(nodes[leaf]).get("parent"))
    return list(reversed(branch))


def _said(message: Record) -> str:
    """The text of a message that the user saw; empty for any other."""
    content = as_record(message.get("content"))
    is_for_tool = message.get("recipient") not in ("all", None)
    is_text = content.get("content_type") in ("text", "multimodal_text")
    is_hidden = as_record(message.get("metadata")).get("is_visually_hidden_from_conversation")
    if is_for_tool or is_hidden or not is_text:
        return ""
    # Of the parts that are objects, only a voice transcription has a text.
    return joined(MARKUP.sub(_word, part) for part in text_parts(content.get("parts"), (None,)))


def _word(markup: re.Match[str]) -> str:
    """The word that a piece of markup stands for, if any."""
    entity = ENTITY_NAME.match(markup[1] or "")
    return entity[1] if entity else ""
