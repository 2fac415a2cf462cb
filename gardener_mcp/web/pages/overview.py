"""The first page, and the sources with their health."""

from typing import NamedTuple

from gardener_mcp import tasks
from gardener_mcp.describe import health_label
from gardener_mcp.devices.status import status
from gardener_mcp.entries.task_rules import UNFINISHED
from gardener_mcp.models import MEMORY_TYPES, WRITTEN_TYPES, Source
from gardener_mcp.results import Status
from gardener_mcp.search.engine import find
from gardener_mcp.views.activity import SPANS, Chart, activity_chart
from gardener_mcp.web.pages.board import cards
from gardener_mcp.web.visit import Page, Visit

_NOTE_TYPES = tuple(kind for kind in WRITTEN_TYPES if kind not in ("task", *MEMORY_TYPES))
_LISTED = 5
_TONES = {"fault": "bad", "note": "warn"}


class Health(NamedTuple):
    tone: str
    word: str


def _with_health(state: Status) -> list[tuple[Source, Health]]:
    """Each source with its health, those that need attention first."""
    judged = [(source, _health_of(source)) for source in state.sources]
    return sorted(judged, key=lambda pair: ("bad", "warn", "good").index(pair[1].tone))


def _health_of(source: Source) -> Health:
    tone = _TONES[source.troubles[0].level] if source.troubles else "good"
    return Health(tone, health_label(source))


def overview(visit: Visit) -> Page:
    context = visit.context
    state = status(context)
    counts = state.entries
    memories = sum(counts.get(kind, 0) for kind in MEMORY_TYPES)
    notes = sum(counts.get(kind, 0) for kind in _NOTE_TYPES)
    # Shipped entries are listed last, so the first ones are what was written here.
    latest = find(context, type=(*_NOTE_TYPES, *MEMORY_TYPES), limit=_LISTED)[: memories + notes]
    unfinished = tasks.listing(context, UNFINISHED)
    unfinished.sort(key=lambda task: task.meta["status"] != "doing")
    is_empty = not (memories or notes or counts.get("task") or counts.get("observed"))
    values = {
        "state": state,
        "is_new": is_empty and not state.sources and not state.problems,
        "memories": memories,
        "memory_types": ",".join(MEMORY_TYPES),
        "notes": notes,
        "note_types": ",".join(_NOTE_TYPES),
        "conversations": state.conversations,
        "unfinished": len(unfinished),
        "cards": cards(context, unfinished[: _LISTED - 1]),
        "latest": latest,
        "chart": _chart(visit),
        "spans": SPANS,
        "sources": _with_health(state),
    }
    return Page("overview", values)


def _chart(visit: Visit) -> Chart:
    """The chart of the chosen span, or else of the shortest one in which anything happened."""
    if chosen := visit.choice("by", tuple(SPANS)):
        return activity_chart(visit.context, chosen)
    for unit in SPANS:
        chart = activity_chart(visit.context, unit)
        if chart.rows:
            break
    return chart


def sources(visit: Visit) -> Page:
    state = status(visit.context)
    return Page("sources", {"state": state, "sources": _with_health(state)})
