"""Turns the filters that a caller sends into a Selection, or names the one that is wrong."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from gardener_mcp.errors import InvalidInputError
from gardener_mcp.models import KINDS, OBSERVED_PREFIX, TYPES
from gardener_mcp.policy.checks import check_choice, check_flag, check_names, check_tags, shown
from gardener_mcp.search.parse.bounds import span_of
from gardener_mcp.store.retrieval.selection import Selection


def is_given(value: object) -> bool:
    """Whether an argument has a value. Models send an empty string for one that they leave out."""
    return value is not None and not (isinstance(value, str) and not value.strip())


class Filters(NamedTuple):
    """The filters of a search as they were sent, not yet checked."""

    type: object = None
    source: object = None
    project: object = None
    tags: object = None
    since: object = None
    until: object = None
    faded: object = None
    kind: object = None
    conversation: object = None

    def reach_observed(self) -> bool:
        """Whether an observed entry could pass them."""
        return "observed" in (_types(self.type) or TYPES)

    def source_ids(self) -> tuple[str, ...]:
        return _source_ids(self.source)

    def ask_for_observed(self) -> bool:
        """Whether they name the type `observed`, a source, or a part of a conversation."""
        is_in_conversations = is_given(self.kind) or is_given(self.conversation)
        return (
            "observed" in _types(self.type) or bool(_source_ids(self.source)) or is_in_conversations
        )


def select(
    filters: Filters, known_sources: Collection[str], project: str | None, now: datetime
) -> Selection:
    """Check the filters. `project` is the one that `filters.project` names."""
    source_ids = _source_ids(filters.source)
    for source_id in source_ids:
        if source_id not in known_sources:
            choices = ", ".join(sorted(known_sources))
            raise InvalidInputError(f"There is no source {shown(source_id)}. Known: {choices}.")
    selection = Selection(
        kinds=kinds_in(filters.kind),
        types=_types(filters.type),
        sources=source_ids,
        narrowed=is_given(filters.project),
        project=project,
        tags=tuple(check_tags(filters.tags)) if is_given(filters.tags) else (),
        since=span_of(filters.since, "since", now).since if is_given(filters.since) else None,
        before=span_of(filters.until, "until", now).before if is_given(filters.until) else None,
        faded=check_flag(filters.faded, "faded") if is_given(filters.faded) else None,
    )
    if selection.since and selection.before and selection.since >= selection.before:
        raise InvalidInputError(
            f"since ({shown(filters.since)}) is later than until ({shown(filters.until)}). "
            "Swap them."
        )
    return selection


def kinds_in(value: object) -> tuple[str, ...]:
    """The kinds that a `kind` filter names."""
    names = check_names(value, "kind") if is_given(value) else ()
    return tuple(check_choice(name, "kind", KINDS) for name in names)


def _types(value: object) -> tuple[str, ...]:
    if not is_given(value):
        return ()
    return tuple(check_choice(name, "type", TYPES) for name in check_names(value, "type"))


def _source_ids(value: object) -> tuple[str, ...]:
    """The ids that a filter names, each as `codex` or as `observed/codex/`."""
    if not is_given(value):
        return ()
    names = check_names(value, "source")
    return tuple(name.removeprefix(OBSERVED_PREFIX).rstrip("/") for name in names)
