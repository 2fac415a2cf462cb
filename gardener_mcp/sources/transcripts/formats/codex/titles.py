"""The names of Codex's conversations, which it keeps apart from their rollouts."""

from functools import lru_cache
from pathlib import Path

from gardener_mcp.base.paths import signature_at
from gardener_mcp.sources.transcripts.values import as_record, as_text, parse, read_sidecar

_ROLLOUT_FOLDERS = ("sessions", "archived_sessions")


def title_of(rollout: Path, session: str) -> str | None:
    for folder in rollout.parents:
        if folder.name in _ROLLOUT_FOLDERS:
            index = folder.parent / "session_index.jsonl"
            return _titles(index, signature_at(str(index))).get(session) or None
    return None


@lru_cache(maxsize=1)
def _titles(index: Path, signature: str | None) -> dict[str, str]:
    """The latest name of each session. `signature` has the file read again once it changes."""
    records = (as_record(parse(line)) for line in read_sidecar(index).splitlines())
    return {as_text(item.get("id")): as_text(item.get("thread_name")).strip() for item in records}
