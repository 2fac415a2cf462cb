"""What the filters offer: each value with its label."""

import contextlib
from collections import Counter
from collections.abc import Iterable

from gardener_mcp.context import Context
from gardener_mcp.conversations import lookup
from gardener_mcp.errors import StoreError
from gardener_mcp.models import GARDEN_SOURCE
from gardener_mcp.projects import GLOBAL, label, spelled_once, with_written_entries
from gardener_mcp.sources import registry
from gardener_mcp.web.labels import project_name

KIND_GROUPS = {
    "From conversations": {
        "turn": "Messages",
        "command": "Commands",
        "error": "Errors",
        "edit": "Changed files",
        "plan": "Plans",
        "summary": "Summaries",
        "conversation": "Whole conversations",
    },
    "Written down": {
        "knowledge": "Knowledge",
        "memory": "Memories",
        "lesson": "Lessons",
        "session": "Session notes",
        "task": "Tasks",
        "document": "Documents",
        "shelf": "Shelves",
        "tool": "Tools",
        "config": "Settings",
        "export": "Exports",
    },
    "From sources": {"observed": "All that was indexed"},
}
"""Every kind and every type. To a person they answer one question: what sort of thing is it?"""


def source_choices(context: Context) -> dict[str, str]:
    ids = [*registry.ids_ever_added(context), GARDEN_SOURCE]
    return {source_id: source_id for source_id in ids}


def all_project_choices(context: Context) -> dict[str, str]:
    known = with_written_entries(context)
    with contextlib.suppress(StoreError):
        known |= lookup.projects_with_turns(context)
    return project_choices(known) | {GLOBAL: "Global only"}


def project_choices(projects: Iterable[str]) -> dict[str, str]:
    """Each project under its folder's name, with its path if two projects share that name."""
    names = {project: project_name(project) for project in spelled_once(projects).values()}
    uses = Counter(names.values())
    return {
        label(project): name if uses[name] == 1 else f"{name} ({label(project)})"
        for project, name in sorted(names.items(), key=lambda item: (item[1].casefold(), item[0]))
    }
