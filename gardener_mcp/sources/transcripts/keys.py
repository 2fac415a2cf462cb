"""Identities for turns whose records bring none, or only a local one."""

from hashlib import blake2b
from typing import Any

# Shorter ids are counters, which mean something only within their conversation.
GLOBAL_ID_LENGTH = 16
REMEMBERED_TURNS = 512
MARK_LENGTH = 8


def digest(*parts: str | None) -> str:
    """A short hash of these parts."""
    data = "\0".join(part or "" for part in parts).encode("utf-8", "surrogatepass")
    return blake2b(data, digest_size=12).hexdigest()


def is_global(identifier: object) -> bool:
    """Whether an id is long enough to be unique across conversations."""
    return isinstance(identifier, str) and len(identifier) >= GLOBAL_ID_LENGTH


def scoped(identifier: str, session: str) -> str:
    """A key from a record's id, with its session's id in front unless it is global."""
    return identifier if len(identifier) >= GLOBAL_ID_LENGTH else f"{session}:{identifier}"


def occurrence(state: dict[str, Any], content_key: str) -> int:
    """Count a sighting, and say how many came before it.

    Only the latest distinct keys are remembered, as one string of ` <mark><count>` items.
    """
    mark = f" {content_key[:MARK_LENGTH]}"
    older, found, rest = state.get("seen", "").partition(mark)
    earlier = 0
    if found:
        count, space, newer = rest.partition(" ")
        earlier = int(count)
        older += space + newer
    else:
        state["seen_count"] = min(state.get("seen_count", 0) + 1, REMEMBERED_TURNS + 1)
        if state["seen_count"] > REMEMBERED_TURNS:
            second_item = older.find(" ", 1)
            older = older[second_item:]
    state["seen"] = f"{older}{mark}{earlier + 1}"
    return earlier


def forget_occurrences(state: dict[str, Any]) -> None:
    """Start counting afresh."""
    state.update(seen="", seen_count=0)


def counted_key(state: dict[str, Any], *parts: str | None) -> str:
    """A key made of content, which still tells a real repeat from its first saying."""
    key = digest(*parts)
    earlier = occurrence(state, key)
    return f"{key}-{earlier}" if earlier else key
