"""How much a memory counts: it starts by its kind, grows when recalled and fades when not."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gardener_mcp.models import MEMORY_TYPES, Entry

SEVERITIES = {"low": 0.5, "medium": 0.7, "high": 0.9, "critical": 1.0}
DECAY = {"memory": 0.95, "lesson": 0.99, "session": 0.97}
BOOST = 0.1
FADED_BELOW = 0.05


def starting_weight(entry_type: str, meta: Mapping[str, Any]) -> float:
    if entry_type == "lesson":
        return SEVERITIES.get(str(meta.get("severity")), SEVERITIES["medium"])
    return 0.8 if entry_type == "session" else 0.5


def weight_of(entry_type: str, meta: Mapping[str, Any]) -> float:
    """An entry's weight, from 0 to 1. One that is no number counts as the starting weight."""
    weight = meta.get("weight")
    if isinstance(weight, bool) or not isinstance(weight, int | float):
        return starting_weight(entry_type, meta)
    return float(min(max(weight, 0), 1))


def weight_patch(weight: float) -> dict[str, Any]:
    """The change to `meta` that sets this weight; None deletes a key."""
    weight = round(min(weight, 1.0), 6)
    return {"weight": weight, "faded": True if weight < FADED_BELOW else None}


def with_fading_settled(entry: Entry, previous: Entry | None) -> Entry:
    """Keep `meta.faded` true to the weight, the pin and the type after an edit."""
    if not any(item and item.type in MEMORY_TYPES for item in (entry, previous)):
        return entry
    meta = {key: value for key, value in entry.meta.items() if key != "faded"}
    can_fade = entry.type in MEMORY_TYPES and not entry.pinned
    if can_fade and weight_of(entry.type, meta) < FADED_BELOW:
        meta["faded"] = True
    return replace(entry, meta=meta)
