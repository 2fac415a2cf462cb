"""The knowledge graph of the reference MCP memory server. The role is the record's type."""

from collections.abc import Iterator

from gardener_mcp.sources.transcripts.events import Event
from gardener_mcp.sources.transcripts.keys import digest
from gardener_mcp.sources.transcripts.prose import text_parts
from gardener_mcp.sources.transcripts.reader import Reader
from gardener_mcp.sources.transcripts.values import Record, as_text


class Format(Reader):
    author = "mcp-memory"
    zip_members = ("memory.jsonl", "memory.json")
    lasting_state = ("graph",)

    def events(self, record: Record, line: int | None) -> Iterator[Event]:
        role = record.get("type")
        if role == "entity":
            name, kind = as_text(record.get("name")), as_text(record.get("entityType"))
            heading = f"{name} ({kind})" if kind else name
            text = "\n".join((heading, *text_parts(record.get("observations")))).strip()
        elif role == "relation":
            words = (as_text(record.get(field)) for field in ("from", "relationType", "to"))
            name = text = " ".join(words).strip()
        else:
            return
        if text:
            # Two graphs may each have an entity of one name. Their first records tell them apart.
            graph = self.state.setdefault("graph", digest(name))
            yield Event(digest(graph, role, name), role, text, self.file_label, None, None, line)
