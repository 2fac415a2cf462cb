"""Turns the filters that a caller sends into a Selection, or names the one that is wrong."""

from gardener_mcp import projects
from gardener_mcp.context import Context
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.models import GARDEN_SOURCE, OBSERVED_PREFIX, TYPES
from gardener_mcp.policy.checks import check_choice, check_flag, check_names, check_tags, shown
from gardener_mcp.search.parse.bounds import span_of
from gardener_mcp.store.retrieval.selection import Selection
from gardener_mcp.store.tables import sources


def is_given(value: object) -> bool:
    return value is not None and not (isinstance(value, str) and not value.strip())


def select(
    context: Context,
    *,
    types: object,
    source: object,
    project: object,
    tags: object,
    since: object,
    until: object,
    faded: object,
) -> Selection:
    selection = Selection(
        types=_types(context, types) if is_given(types) else (),
        sources=_sources(context, source) if is_given(source) else (),
        narrowed=is_given(project),
        project=projects.resolve(context, project) if is_given(project) else None,
        tags=tuple(check_tags(tags)) if is_given(tags) else (),
        since=span_of(since, "since", context.now())[0] if is_given(since) else None,
        before=span_of(until, "until", context.now())[1] if is_given(until) else None,
        faded=check_flag(faded, "faded") if is_given(faded) else None,
    )
    if selection.since and selection.before and selection.since >= selection.before:
        raise InvalidInputError(
            f"since ({shown(since)}) is later than until ({shown(until)}). Swap them."
        )
    return selection


def _types(context: Context, value: object) -> tuple[str, ...]:
    types = tuple(check_choice(name, "type", TYPES) for name in check_names(value, "type"))
    if "observed" in types:
        context.require_observed()
    return types


def _sources(context: Context, value: object) -> tuple[str, ...]:
    ids = [name.removeprefix(OBSERVED_PREFIX).rstrip("/") for name in check_names(value, "source")]
    if ids:
        context.require_observed()
    known = {*sources.definitions(context.store, with_removed=True), GARDEN_SOURCE}
    for source_id in ids:
        if source_id not in known:
            choices = ", ".join(sorted(known))
            raise InvalidInputError(f"There is no source {shown(source_id)}. Known: {choices}.")
    return tuple(ids)
