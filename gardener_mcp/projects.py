"""Projects: a repository's main folder stands for it, its worktrees and its subfolders."""

import contextlib
import os
from collections.abc import Iterable
from dataclasses import replace

from gardener_mcp import clones
from gardener_mcp.base.checkouts import repository_around
from gardener_mcp.base.paths import (
    absolute,
    is_local,
    is_local_folder,
    is_same_path,
    is_share,
    is_unnamed_share,
    path_key,
    shorten,
)
from gardener_mcp.context import Caller, Context
from gardener_mcp.errors import InvalidInputError, StoreError
from gardener_mcp.policy.checks import check_text, shown, well_formed
from gardener_mcp.policy.secrets import mask
from gardener_mcp.store.tables import observed, project_marks, relocation, written

GLOBAL = "global"
WORKSPACE_VARIABLE = "GARDENER_WORKSPACE"
_ByKey = dict[str | None, str]


def label(project: str | None) -> str:
    """A project as hits show it. `resolve` takes it back."""
    return shorten(project) if project else GLOBAL


def repository_of(folder: str) -> str | None:
    """The repository that holds this folder, if any."""
    repository = repository_around(folder)
    return repository and storable(repository)


def storable(path: str) -> str:
    """A path as the store keeps it: valid Unicode, with any secret masked."""
    return mask(well_formed(path)).text


def working_in(caller: Caller, folder: str | None = None) -> Caller:
    """The caller, placed in a folder and its repository; by default this process's.

    A folder on a host where this process does not work stands for itself, as a turn's does.
    """
    try:
        if folder and is_share(folder) and is_unnamed_share(folder, [os.getcwd()]):
            return replace(caller, project=storable(folder), folder=storable(folder))
        folder = os.path.abspath(folder or os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd())
    except OSError:
        return caller
    is_root = os.path.dirname(folder) == folder
    return replace(
        caller, project=repository_of(folder), folder=None if is_root else storable(folder)
    )


def settled(context: Context) -> Context:
    """The context for one call, once the caller's clone has the work from other devices."""
    folder = context.caller.project
    project = folder and clones.adopt(context.store, folder)
    if project == folder:
        return context
    return context.acting_as(replace(context.caller, project=project))


def workspace() -> str | None:
    """The folder that an editor says it has open. With none, it passes "" or its placeholder."""
    folder = os.path.expanduser(os.environ.get(WORKSPACE_VARIABLE, ""))
    return folder if os.path.isabs(folder) else None


def project_of_turn(cwd: str) -> str | None:
    """The project of a turn's working folder; None for a folder outside any repository.

    A folder that is gone, or on another machine, cannot be looked at, so it stands for itself.
    """
    try:
        if is_local(cwd) and (repository := repository_of(cwd)):
            return repository
        return None if is_local_folder(cwd) else storable(cwd)
    except ValueError:
        return None


def resolve(context: Context, project: object, *, may_be_new: bool = False) -> str | None:
    """The project that a path, a label or an unambiguous folder name means; None for global."""
    named = _named(context, project, may_be_new)
    is_settled = named is None or named == context.caller.project
    return named if is_settled else clones.adopt(context.store, str(named))


def prepare(context: Context, project: object) -> None:
    """Let a new clone adopt its work, before a transaction begins in which it could not."""
    if project and clones.is_any_elsewhere(context.store):
        with contextlib.suppress(InvalidInputError):  # It is reported where the project is used.
            resolve(context, project)


def _named(context: Context, project: object, may_be_new: bool = False) -> str | None:
    if isinstance(project, os.PathLike):
        project = os.fspath(project)
    text = check_text(project, "project", 4_096).strip()
    if text.lower() == GLOBAL:
        return None
    if is_same_path(text, context.caller.project):
        # Without the index, for which a write must not wait while that is upgraded.
        return context.caller.project
    known = all_known(context)
    named = sorted(item for item in known.values() if _is_called(item, text))
    named = named or sorted(clones.called(context.store, text).intersection(known.values()))
    if len(named) == 1:
        return named[0]
    if not named and (at_path := _project_at(context, text, known, may_be_new)):
        return at_path
    choices = ", ".join([*map(label, named or sorted(known.values())[:15]), GLOBAL])
    fault = "is the name of several projects" if named else "is no known project or folder"
    raise InvalidInputError(
        f"project {shown(text)} {fault}. Give the repository's full path, or one of: {choices}."
    )


def _is_called(project: str, text: str) -> bool:
    """Whether a text is a project's path, or its folder's name."""
    is_a_name = os.path.basename(text) == text
    return is_same_path(text, project) or (
        is_a_name and is_same_path(text, os.path.basename(project))
    )


def _project_at(context: Context, text: str, known: _ByKey, may_be_new: bool) -> str | None:
    """The project that this text means as a path, if any."""
    path = str(absolute(text))
    as_stored = known.get(path_key(path))
    if is_share(path) and not context.caller.is_owner:
        return as_stored or (storable(path) if may_be_new else None)
    is_absolute = os.path.isabs(os.path.expanduser(text))
    # Outside a repository, a server's working folder is an accident.
    may_be_relative = context.caller.is_owner or context.caller.project is not None
    exists = (is_absolute or may_be_relative) and os.path.isdir(path)
    if as_stored and not exists:
        return as_stored
    if (exists or is_absolute) and (repository := repository_of(path)):
        return repository
    if as_stored:
        return as_stored
    if exists or (is_absolute and may_be_new):
        return storable(os.path.realpath(path))
    return None


def for_writing(context: Context, project: object) -> str | None:
    """Where a new entry goes: the project given, else the caller's."""
    if project is None or project == "":
        return context.caller.project
    return resolve(context, project, may_be_new=True)


def move(context: Context, old: object, new: object) -> tuple[str | None, int, int]:
    """Follow a renamed repository. Returns it, and how many written and observed entries moved."""
    context.require_owner("move-project OLD NEW")
    with contextlib.suppress(InvalidInputError):
        if _was_adopted(context, old, target := _named(context, new)):
            return target, 0, 0
    source, target = _named(context, old), _named(context, new)
    if source is None or is_same_path(source, target):
        raise InvalidInputError(
            f"Nothing can move from {label(source)} to {label(target)}. "
            "Give the old path of a project, then its new one."
        )
    project_marks.follow_move(context.store, source, target)
    return target, *relocation.move_project(context.store, source, target)


def _was_adopted(context: Context, old: object, target: str | None) -> bool:
    """Whether a clone has already taken over all that lay under an old path or label."""
    text = os.fspath(old) if isinstance(old, str | os.PathLike) else ""
    place = text if clones.is_label(text) else str(absolute(text))
    return clones.has_joined(context.store, place, target) and not relocation.holding_rows(
        context.store, [place]
    )


def with_written_entries(context: Context) -> set[str]:
    return written.projects(context.store.user)


def spelled_once(projects: Iterable[str]) -> _ByKey:
    """One spelling of each project. That with capitals is likelier to be the folder's own."""
    return {path_key(project): project for project in sorted(projects, reverse=True)}


def all_known(context: Context) -> _ByKey:
    """The projects that have entries or turns, and the caller's."""
    known = with_written_entries(context)
    if context.caller.project:
        known.add(context.caller.project)
    if context.caller.sees_observed:
        with contextlib.suppress(StoreError):
            known |= observed.projects(context.store)
    return spelled_once(known)
