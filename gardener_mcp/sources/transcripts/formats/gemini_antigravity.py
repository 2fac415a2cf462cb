"""Antigravity: `brain/<session>/.system_generated/logs/transcript.jsonl`, also in zips."""

from collections.abc import Iterator

from gardener_mcp.sources.transcripts.events import Event
from gardener_mcp.sources.transcripts.keys import counted_key, digest
from gardener_mcp.sources.transcripts.prose import Injections, inside
from gardener_mcp.sources.transcripts.reader import Reader, printable
from gardener_mcp.sources.transcripts.values import Record, as_list, as_stamp, as_text

ROLES = {"USER_INPUT": "user", "PLANNER_RESPONSE": "assistant"}
INJECTIONS = Injections("ADDITIONAL_METADATA", "USER_SETTINGS_CHANGE")


class Format(Reader):
    author = "antigravity"
    zip_members = ("transcript.jsonl", "transcript_full.jsonl")

    def events(self, record: Record, line: int | None) -> Iterator[Event]:
        role = ROLES.get(as_text(record.get("type")))
        text = as_text(record.get("content")).strip()
        if role == "user":
            request = inside(text, "USER_REQUEST")
            text = INJECTIONS.strip(text if request is None else request)
        if not role or not text:
            return
        time, step = as_stamp(record.get("created_at")), record.get("step_index")
        generated = self.path.parent.parent
        is_at_home = generated.name == ".system_generated"
        session = printable(generated.parent.name) if is_at_home else self.file_label
        if is_at_home and isinstance(step, int):
            key = digest(session, str(step), time, role)  # The same for the cut and the full copy.
        else:
            key = counted_key(self.state, time or session, role, text)
        is_cut = "content" in as_list(record.get("truncated_fields"))
        yield Event(key, role, text, session, time, None, line, provisional=is_cut)
