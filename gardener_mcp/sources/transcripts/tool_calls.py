"""The parts of tool calls that several clients write alike."""

import re

from gardener_mcp.models import FileChange
from gardener_mcp.sources.transcripts.keys import is_global
from gardener_mcp.sources.transcripts.values import Record, as_record, as_text, parse

_PATCH_VERBS: dict[str, FileChange] = {"Add": "made", "Update": "changed", "Delete": "deleted"}
_PATCHED_FILE = re.compile(
    r"^\*\*\* (Add|Update|Delete) File: (.+)(?:\n\*\*\* Move to: (.+))?", re.MULTILINE
)


def unpacked(value: object) -> Record:
    """An object that may be written as JSON within a string."""
    return as_record(parse(value.encode()) if isinstance(value, str) else value)


def patched_files(arguments: object) -> list[tuple[str, FileChange]]:
    """The files that a call to `apply_patch` changes. The patch is its argument, or one of them."""
    texts = arguments.values() if isinstance(arguments, dict) else [arguments]
    changes: list[tuple[str, FileChange]] = []
    for verb, path, moved_to in _PATCHED_FILE.findall("\n".join(map(as_text, texts))):
        if moved_to:
            changes += [(path.strip(), "deleted"), (moved_to.strip(), "made")]
        else:
            changes.append((path.strip(), _PATCH_VERBS[verb]))
    return changes


def is_own_note(path: str, session: str) -> bool:
    """Whether a file lies in the conversation's own folder, where plans are kept and no work."""
    return is_global(session) and session in re.split(r"[/\\]", path)
