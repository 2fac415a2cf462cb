"""The decision, applied to the rows that are stored already."""

import ast
import functools
import os
from dataclasses import replace
from pathlib import Path

from gardener_mcp.base.paths import is_inside, is_local
from gardener_mcp.exclusions.client_folders import first_working_folder
from gardener_mcp.exclusions.decision import Exclusions, may_tell_of_all
from gardener_mcp.exclusions.whereabouts import at_present, ever
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import observed, sources, transcript_files
from gardener_mcp.store.upkeep import setting_aside
from gardener_mcp.store.upkeep.setting_aside import Part


def apply(store: Store, exclusions: Exclusions) -> None:
    """Move the excluded rows to the trash, and bring back those that are let in again."""
    with store.observed.write():
        if exclusions.folders:
            _learn_from_rows(store, exclusions)
            _learn_from_format_1(store, exclusions)
            _drop_errors(store, exclusions)
        setting_aside.keep_aside_only(store, _excluded(store, exclusions, ("everything", "trash")))
        store.observed.set_property(observed.EXCLUSIONS_MARK, exclusions.mark)


def excluded_in_trash(store: Store, exclusions: Exclusions) -> set[str]:
    return _excluded(store, exclusions, ("trash",))


def _learn_from_rows(store: Store, exclusions: Exclusions) -> None:
    """Look at each stored path. Of one that is gone, its rows' project is all that is left."""
    known = exclusions.whereabouts
    for path, project in setting_aside.stored_paths(store):
        known.look_at(path)
        if not project or is_inside(path, project) or known.knows(path):
            continue
        if _is_gone(path) and exclusions.covers(project):
            known.add(path, "", project)


def _learn_from_format_1(store: Store, exclusions: Exclusions) -> None:
    """Keep out what release 1.0.0 kept out, though the worktree or link has gone since.

    Its mark is the list of the excluded folders. All that it left of such a worktree is a
    transcript that had turns and gave no rows, and an upgrade reads that again.
    """
    mark = store.observed.get_property(observed.EXCLUSIONS_MARK) or ""
    folders = ast.literal_eval(mark) if mark.startswith("[") else []
    if not (place := next(filter(exclusions.covers, folders), None)):
        return
    known = exclusions.whereabouts
    admitted = {path for path, _ in setting_aside.stored_paths(store)}
    transcripts = map(Path, transcript_files.read_without_rows(store))
    for folder in set(filter(None, map(first_working_folder, transcripts))) - admitted:
        if _is_gone(folder) and not known.knows(folder) and not exclusions.covers(folder):
            known.add(folder, "", place)


def _drop_errors(store: Store, exclusions: Exclusions) -> None:
    """Take the excluded files out of the sources' errors, which start with the path."""
    for source in sources.definitions(store, with_removed=True):
        state = sources.state(store, source)
        paths = {error: os.path.expanduser(error.partition(": ")[0]) for error in state.errors}
        kept = [error for error, path in paths.items() if not exclusions.conceals(path)]
        if kept != state.errors:
            sources.save_state(store, source, replace(state, errors=kept))


def _is_gone(path: str) -> bool:
    return not (is_local(path) and os.path.lexists(path))


def _excluded(store: Store, exclusions: Exclusions, tables: tuple[str, ...]) -> set[str]:
    """The names of the rows in these tables that stay out."""
    if not any(exclusions.settings):
        return set()
    is_suspect = functools.cache(lambda path: exclusions.covers(path, ever))
    is_plain = functools.cache(lambda path: not (path and exclusions.whereabouts.knows(path)))

    is_excluded_file = functools.cache(exclusions.covers_file)

    def is_in_excluded_folder(part: Part) -> bool:
        if not part.cwd and is_excluded_file(part.file or ""):
            return True
        if not (is_suspect(part.cwd) or is_suspect(part.project)):
            return False
        if is_plain(part.cwd) and is_plain(part.project):
            return True
        return exclusions.covers_stored(part.cwd, part.project, part.time)

    names, touched, overviews = set(), set(), []
    for table in tables:
        # A note in the trash may be of a project that had its path earlier.
        when = ever if table == "trash" else at_present
        for name, path, project in setting_aside.notes(store, table):
            if exclusions.covers_file(path, when) or exclusions.covers(project, when):
                names.add(name)
        for part in setting_aside.parts(store, table):
            if is_in_excluded_folder(part):
                names.add(part.name)
                touched.add((part.source, part.session))
            elif part.action and exclusions.covers_action(
                (part.action, part.command), part.cwd, part.time
            ):
                names.add(part.name)
            elif may_tell_of_all(part.kind):
                overviews.append(part)
    return names | {part.name for part in overviews if (part.source, part.session) in touched}
