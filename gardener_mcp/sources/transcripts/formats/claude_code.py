"""Claude Code: `projects/<project>/<session>.jsonl`."""

from collections.abc import Iterable

from gardener_mcp.sources.transcripts.events import Event
from gardener_mcp.sources.transcripts.keys import counted_key, is_global
from gardener_mcp.sources.transcripts.prose import Injections, joined, text_parts
from gardener_mcp.sources.transcripts.reader import Reader
from gardener_mcp.sources.transcripts.values import Record, as_record, as_stamp, as_text

INJECTIONS = Injections(
    "system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics", "session-start-hook"
)
MACHINE_PROMPTS = (
    "<command-name>",
    "<command-message>",
    "<local-command-",
    "<task-notification>",
    "<teammate-message",
    "<user-prompt-submit-hook>",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<bash-notification>",
    "[Request interrupted",
    "Stop hook feedback:",
    "This session is being continued from",
    "Caveat: The messages below",
)
NOISE_FLAGS = frozenset(("isMeta", "isCompactSummary", "isApiErrorMessage"))
# A message's first block starts within this many bytes of its line.
ENVELOPE_BYTES = 1024


class Format(Reader):
    author = "claude-code"

    def is_noise(self, raw: bytes) -> bool:
        # Quotes within a JSON string are escaped, so neither test can match what someone wrote.
        return raw.find(b'"type":"tool_', 0, ENVELOPE_BYTES) >= 0 and b'"type":"text"' not in raw

    def events(self, record: Record, line: int | None) -> Iterable[Event]:
        if record.get("isSidechain") and not self.include_sidechain:
            return ()
        role = record.get("type")
        if role == "assistant":
            message = as_record(record.get("message"))
            if message.get("model") == "<synthetic>":
                return ()
            text = joined(text_parts(message.get("content")))
        elif role == "user":
            text = _prompt(record, as_record(record.get("message")).get("content"))
        elif role == "attachment":
            role, text = "user", _queued_prompt(as_record(record.get("attachment")))
        else:
            return ()
        if not text or text == "(no content)" or _is_flagged(record):
            return ()
        session = as_text(record.get("sessionId")) or self.file_label
        time = as_stamp(record.get("timestamp"))
        key = _original_id(record)
        if not is_global(key):
            key = counted_key(self.state, key, time or session, role, text)
        return (Event(key, role, text, session, time, as_text(record.get("cwd")) or None, line),)


def _is_flagged(record: Record) -> bool:
    """Whether one of the flags that mark noise is set."""
    return not record.keys().isdisjoint(NOISE_FLAGS) and any(map(record.get, NOISE_FLAGS))


def _original_id(record: Record) -> str:
    """A record's id, or its earlier one if a fork through the SDK has renamed it."""
    fork = record.get("forkedFrom")
    return as_text((fork and as_record(fork).get("messageUuid")) or record.get("uuid"))


def _queued_prompt(attachment: Record) -> str:
    """A prompt that was typed while the agent worked; empty for any other attachment."""
    is_prompt = attachment.get("commandMode") in ("prompt", None) and not _is_flagged(attachment)
    if attachment.get("type") != "queued_command" or not is_prompt:
        return ""
    return _prompt(attachment, attachment.get("prompt"))


def _prompt(record: Record, content: object) -> str:
    """A prompt's text, without what a machine wrote in the user's name."""
    is_human = "origin" not in record or as_record(record["origin"]).get("kind") in ("human", None)
    is_from_machine = not is_human or record.get("promptSource") == "system"
    if is_from_machine and not record.get("isSidechain"):
        return ""
    parts = map(INJECTIONS.strip, text_parts(content))
    return joined([part for part in parts if not part.startswith(MACHINE_PROMPTS)])
