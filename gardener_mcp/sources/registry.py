"""Adding, approving, listing and removing sources."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gardener_mcp.base.frozen import freeze
from gardener_mcp.base.paths import is_share, is_unnamed_share, shorten
from gardener_mcp.context import Context
from gardener_mcp.errors import (
    ConfigError,
    ConflictError,
    InvalidInputError,
    NotFoundError,
    RefusedError,
)
from gardener_mcp.models import GARDEN_SOURCE, Source
from gardener_mcp.policy.checks import check_name, check_object, shown
from gardener_mcp.policy.never_index import is_forbidden_folder, is_within
from gardener_mcp.policy.read_access import read_policy
from gardener_mcp.sources.globs import split_glob
from gardener_mcp.sources.health import Examination
from gardener_mcp.store.tables import observed, transcript_files
from gardener_mcp.store.tables import sources as table
from gardener_mcp.store.tables.sources import Definition

_ID = re.compile(r"[^\W_][\w.-]{0,63}")


def add(
    context: Context, source_id: str, kind: str | None, options: Mapping[str, Any] | str | None
) -> Source:
    """Register a source without reading it."""
    from gardener_mcp.sources.options import checked_options

    source_id = _checked_id(source_id)
    given = options if isinstance(options, Mapping) else check_object(options or {}, "options")
    kind, checked = checked_options(source_id, kind, given)
    caller = context.caller
    definition = Definition(source_id, kind, checked, caller.author, by_agent=not caller.is_owner)
    if not _names_other_host(context, definition):
        for base in bases(definition):
            read_policy(context.places, confined=False).require(base)
    # What is outside read_roots is not looked at, or the reply would tell an agent what is there.
    notices = [] if is_waiting(context, definition) else _inspect(definition)
    with context.store.user.write():
        earlier = table.definitions(context.store, with_removed=True).get(source_id)
        if earlier and not caller.is_owner:
            raise ConflictError(
                f"The source id {shown(source_id)} is or was in use. Choose another id."
            )
        table.save_definition(context.store, definition)
    is_placeholder = earlier and "imported" in earlier.options
    if earlier and not is_placeholder and (earlier.kind, earlier.options) != (kind, checked):
        table.clear_state(context.store, source_id)
        notices.append("This replaced the earlier definition of the source.")
    return replace(report(context, definition), notices=tuple(notices))


def approve(context: Context, reviewed: Definition) -> Source:
    """Let an agent's source read outside `read_roots`, exactly as the owner saw it."""
    context.require_owner(f"observe-source approve {reviewed.id}")
    notices = _inspect(reviewed)
    approved = reviewed._replace(approved=True)
    with context.store.user.write():
        if require(context, reviewed.id) != reviewed:
            raise ConflictError(
                f"{shown(reviewed.id)} changed while you were reading it, so nothing was "
                "approved. Run approve again."
            )
        table.save_definition(context.store, approved)
    return replace(report(context, approved), notices=tuple(notices))


def remove(context: Context, source_id: str) -> Source:
    """Stop reading a source. An agent may remove only what an agent added."""
    with context.store.user.write():
        definition = require(context, source_id)
        if not definition.by_agent:
            context.require_owner(f"observe-source remove {source_id}")
        table.save_definition(context.store, definition._replace(removed=True))
    notice = (
        "Its entries stay searchable. The owner can erase them with "
        f"`gardener-mcp purge --source {source_id}`."
    )
    return replace(report(context, definition), notices=(notice,))


def require(context: Context, source_id: str) -> Definition:
    """A source's definition. Raises for an unknown or removed one."""
    definitions = table.definitions(context.store)
    if not isinstance(source_id, str) or source_id not in definitions:
        known = f"The sources are {', '.join(definitions)}" if definitions else "Add one first"
        raise NotFoundError(f"There is no source {shown(source_id)}. {known}.")
    return definitions[source_id]


def get(context: Context, source_id: str) -> Source:
    return report(context, require(context, source_id))


def listing(context: Context) -> list[Source]:
    return [report(context, definition) for definition in table.definitions(context.store).values()]


def ids_ever_added(context: Context, kind: str | None = None) -> list[str]:
    """The ids of all sources, or of one kind. Removed ones count, because their entries stay."""
    definitions = table.definitions(context.store, with_removed=True).values()
    return [definition.id for definition in definitions if kind in (None, definition.kind)]


def emptiness_notices(context: Context, source_id: str) -> list[str]:
    """After a first read: why a new source gave nothing, which is usually a mistake."""
    source = get(context, source_id)
    if source.entries or source.errors or not source.refreshed or "preset" in source.options:
        return []
    if source.files_without_turns:
        return [f"No turns were found in its files. Is format={source.options['format']} right?"]
    return ["Nothing readable matches it yet. Check its options if you expected entries."]


def report(context: Context, definition: Definition) -> Source:
    """A source as callers see it: its definition, its counts and its troubles."""
    state = table.state(context.store, definition.id)
    files, skipped_lines, without_turns = transcript_files.totals(context.store, definition.id)
    waiting = seems_waiting(context, definition)
    return Source(
        id=definition.id,
        kind=definition.kind,
        options=freeze(definition.options),
        author=definition.author,
        by_agent=definition.by_agent,
        waiting=waiting,
        entries=observed.count(context.store, definition.id),
        files=files,
        skipped=state.skipped + skipped_lines,
        refreshed=state.refreshed,
        errors=tuple(state.errors),
        files_without_turns=tuple(
            path for path in without_turns if not context.exclusions.current().conceals(path)
        ),
        cloud_alerts=state.cloud_alerts,
        troubles=Examination(context).troubles_of(definition, is_waiting=waiting),
    )


def bases(definition: Definition) -> list[str]:
    """The literal folder or file at which each of a source's paths starts."""
    paths = _paths(definition)
    return paths if definition.kind == "sqlite_table" else [split_glob(glob)[0] for glob in paths]


def _paths(definition: Definition) -> list[str]:
    options = definition.options
    if definition.kind == "sqlite_table":
        return [options["db_path"]]
    return [*options["path"], *options.get("notes", ())]


def _names_other_host(context: Context, definition: Definition) -> bool:
    """Whether an agent's source lies on a host that must not be contacted before it is approved."""
    shares = list(filter(is_share, _paths(definition))) if definition.confined else []
    return any(is_unnamed_share(share, context.config().read_roots) for share in shares)


def is_waiting(context: Context, definition: Definition) -> bool:
    """Whether an agent's source reaches outside `read_roots` without the owner's approval."""
    if not definition.confined:
        return False
    if _names_other_host(context, definition):
        return True
    roots = [str(root) for root in context.config().read_roots]
    return not all(is_within(base, roots) for base in bases(definition))


def seems_waiting(context: Context, definition: Definition) -> bool:
    """As `is_waiting`, but true while a broken config leaves that open."""
    try:
        return is_waiting(context, definition)
    except ConfigError:
        return True


def _checked_id(source_id: object) -> str:
    if not isinstance(source_id, str) or not _ID.fullmatch(source_id):
        raise InvalidInputError(
            f"id cannot be {shown(source_id)}. Use up to 64 letters, digits, dots and hyphens, "
            "such as my-notes."
        )
    if source_id.lower() == GARDEN_SOURCE:
        raise RefusedError(f"The id {GARDEN_SOURCE} is kept for the garden. Choose another.")
    return check_name(source_id)


def _inspect(definition: Definition) -> list[str]:
    """Raise for a source that cannot work; return what its owner should know."""
    options = definition.options
    if "preset" in options:
        if os.path.isdir(options["root"]):
            return []
        return [f"{shorten(options['root'])} does not exist yet; it is indexed once it does."]
    for base in bases(definition):
        if not os.path.exists(base):
            raise InvalidInputError(
                f"{shorten(base)} does not exist. Check the path, or create it."
            )
    if definition.kind == "sqlite_table":
        from gardener_mcp.sources.tables import check_table

        check_table(options)
    if definition.kind == "markdown_dir" and not _enters_subfolders(options["patterns"]):
        passed_over = [name for path in options["path"] for name in _subfolders(path)]
        if passed_over:
            return [
                f"Subfolders ({', '.join(passed_over[:5])}) are not read. "
                'To include them, add the source with patterns="**/*.md".'
            ]
    return []


def _enters_subfolders(patterns: list[str]) -> bool:
    return any("/" in pattern for pattern in patterns)


def _subfolders(path: str) -> list[str]:
    _, names, _ = next(os.walk(path), (path, [], []))
    return sorted(
        name for name in names if not name.startswith(".") and not is_forbidden_folder(name)
    )
