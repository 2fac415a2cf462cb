"""One pass over a source of transcripts: its changed files, then a preset's rule files."""

import glob
import os
import time
from collections.abc import Mapping
from typing import Any

from gardener_mcp.base.paths import is_local_folder
from gardener_mcp.exclusions.decision import Exclusions
from gardener_mcp.sources import backlog, notes
from gardener_mcp.sources.globs import Subtrees, split_glob
from gardener_mcp.sources.sweep import Sweep
from gardener_mcp.sources.transcript_changes import changed_files, way_of_reading
from gardener_mcp.store.tables import observed

_IN_A_FOLDER = ["**/*.jsonl", "**/*.jsonl.zst", "**/conversations*.json", "**/session-*.json"]
_SECONDS_BETWEEN_SCOUTINGS = 600
_FEW_FILES = 500


def index_conversations(sweep: Sweep) -> None:
    """Index the new turns of an `agent_transcripts` source, then a preset's rule files."""
    options = sweep.source.options
    sweep.context.config()  # While it is broken, nobody knows what is meant to stay out.
    exclusions = sweep.context.exclusions.current()
    roots = [options["root"]] if "preset" in options else map(_root_of, options["path"])
    sweep.check_roots(roots)
    files = sweep.list_files(globs_of(options), newest_first=True)
    reading = way_of_reading(sweep, exclusions)
    if changed := changed_files(sweep, files, reading):
        # Most passes find nothing, and a command then starts sooner without this.
        from gardener_mcp.sources.transcript_reading import Indexer

        Indexer(sweep, exclusions, reading).run(changed)
    if sweep.complete and not sweep.state.listed_to and "preset" in options:
        _index_rule_files(sweep, exclusions)
        if sweep.only is None:
            _scout(sweep, len(files))


def globs_of(options: Mapping[str, Any]) -> list[tuple[str, list[str]]]:
    """Each glob of a source, with the patterns for a folder that it names."""
    return [(path, _IN_A_FOLDER if os.path.isdir(path) else []) for path in options["path"]]


def _scout(sweep: Sweep, files: int) -> None:
    """Now and then, note what lies outside a preset's reach. That walks all of its folders."""
    store, state = sweep.context.store, sweep.state
    last = backlog.marked(store, sweep.source.id, "scouted") or 0
    is_affordable = files <= _FEW_FILES and not sweep.has_deadline
    if is_affordable or time.time() - last > _SECONDS_BETWEEN_SCOUTINGS:
        from gardener_mcp.sources.scouting import scout

        state.missed, state.lost_folder = scout(store, sweep.source, sweep.policy)
        backlog.mark(store, sweep.source.id, "scouted", time.time())


def _root_of(pattern: str) -> str:
    """The folder in which a glob starts, or in which a single file lies."""
    base, wildcards = split_glob(pattern)
    return base if wildcards or os.path.isdir(base) else os.path.dirname(base)


def _projects_to_look_in(sweep: Sweep) -> list[str]:
    """All of the source's projects; in a pass over changed paths, the new and the changed ones."""
    survey, known = sweep.survey, sweep.survey.projects
    if sweep.only is None or not known.issuperset(filter(None, sweep.projects_met)):
        survey.projects = observed.projects(sweep.context.store, sweep.source.id)
    if sweep.only is None:
        return sorted(survey.projects)
    sweep.only = Subtrees(sweep.only.paths | (survey.projects - known))
    return sorted(filter(sweep.only.touches, survey.projects))


def _index_rule_files(sweep: Sweep, exclusions: Exclusions) -> None:
    """Index an agent's memory and rule files: its own, and those of its projects."""
    options = sweep.source.options
    globs = options["notes"] + [
        os.path.join(glob.escape(project), pattern)
        for project in _projects_to_look_in(sweep)
        if is_local_folder(project) and not exclusions.covers(project)
        for pattern in options["project_notes"]
    ]
    files = sweep.list_to_the_end((pattern, []) for pattern in globs)
    notes.index_files(sweep, files, os.path.expanduser("~"))
