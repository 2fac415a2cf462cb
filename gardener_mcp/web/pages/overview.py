"""The first page, which starts from the projects, and the sources with their health."""

from typing import Any, NamedTuple

from gardener_mcp import projects
from gardener_mcp.base.paths import is_same_path
from gardener_mcp.describe import health_label
from gardener_mcp.devices.status import status
from gardener_mcp.models import MEMORY_TYPES, WRITTEN_TYPES, Source
from gardener_mcp.results import Status
from gardener_mcp.search.engine import find
from gardener_mcp.transfer import conflicts
from gardener_mcp.views import project_work
from gardener_mcp.views.activity import SPANS, Chart, activity_chart
from gardener_mcp.views.project_work import Project
from gardener_mcp.web.choices import project_choices
from gardener_mcp.web.pages.board import cards
from gardener_mcp.web.visit import Page, Visit

_NOTE_TYPES = tuple(kind for kind in WRITTEN_TYPES if kind not in ("task", *MEMORY_TYPES))
_LISTED = 5
_PROJECTS_IN_FULL = 4
_ROWS_OF_A_PROJECT, _ROWS_OF_ONE_PROJECT = 3, 20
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
    every_project = project_work.latest_first(context)
    is_empty = not (memories or notes or counts.get("task") or counts.get("observed"))
    values = {
        "state": state,
        "is_new": is_empty and not state.sources and not state.problems,
        "conflicts": conflicts.unsettled(context),
        "memories": memories,
        "memory_types": ",".join(MEMORY_TYPES),
        "notes": notes,
        "note_types": ",".join(_NOTE_TYPES),
        "conversations": state.conversations,
        "unfinished": sum(len(project.tasks) for project in every_project),
        "latest": latest,
        "chart": _chart(visit),
        "spans": SPANS,
        "sources": _with_health(state),
    }
    return Page("overview", values | _projects(visit, every_project))


def _projects(visit: Visit, every_project: list[Project]) -> dict[str, Any]:
    """The latest projects in full, or the one that is asked for; and the others by name."""
    context, shown, rows = visit.context, every_project[:_PROJECTS_IN_FULL], _ROWS_OF_A_PROJECT
    if visit.text("project"):
        chosen = projects.resolve(context, visit.text("project"))
        shown = [project for project in every_project if is_same_path(project.path, chosen)]
        rows = _ROWS_OF_ONE_PROJECT
    names = project_choices(project.path for project in every_project if project.path)
    return {
        "panels": [
            (item, project_work.work_in(context, item.path), cards(context, item.tasks[:rows]))
            for item in shown
        ],
        "rows": rows,
        "others": [project for project in every_project if project not in shown],
        "names": names | {projects.GLOBAL: "Outside any project"},
    }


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
