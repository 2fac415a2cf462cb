"""Forgetting: into a trash that nothing empties unasked, and back out."""

from gardener_mcp import projects
from gardener_mcp.context import Context
from gardener_mcp.entries import claims, task_rules
from gardener_mcp.entries.reading import get, require
from gardener_mcp.entries.writing import update_shelves
from gardener_mcp.errors import ConflictError, NotFoundError, RefusedError
from gardener_mcp.models import OBSERVED_PREFIX, Entry
from gardener_mcp.policy.checks import check_lookup_name, shown
from gardener_mcp.store.tables import observed, written


def forget(
    context: Context, name: str, *, replaced_by: str | None = None, project: str | None = None
) -> Entry:
    """Move an entry to the trash. `project` names one that the caller may reach into."""
    name = check_lookup_name(name)
    if name.startswith(OBSERVED_PREFIX):
        entry = require(context, name)
        observed.bury(context.store, name)
        observed.move_to_trash(context.store, name)
        return entry.noting("Its original is untouched, and it will not be indexed again.")
    with context.store.user.write():
        entry = require(context, name)
        if written.get(context.store.user, name) is None:
            raise RefusedError(
                f"{shown(name)} ships with gardener-mcp and cannot be forgotten. "
                "The owner can replace its text with put."
            )
        _require_reach(context, entry, project)
        claims.release(context, entry)
        author = context.caller.author
        written.move_to_trash(context.store.user, name, context.stamp(), author, replaced_by)
    return entry


def restore(context: Context, name: str) -> Entry:
    """Bring an entry back from the trash."""
    name = check_lookup_name(name)
    if name.startswith(OBSERVED_PREFIX):
        context.require_observed()
        if observed.is_forgotten(context.store, name):
            observed.restore(context.store, name)
            return require(context, name)
    else:
        with context.store.user.write():
            if trashed := written.in_trash(context.store.user, name):
                _require_reach(context, trashed.entry, None)
                if get(context, name):
                    context.require_owner(f"forget {name} --undo")
                task_rules.refuse_cycle(context, trashed.entry)
                written.take_from_trash(context.store.user, trashed.entry)
                update_shelves(context, trashed.entry, None, restoring=True)
                return trashed.entry
    if get(context, name):
        raise NotFoundError(f"{shown(name)} is not in the trash. It is live: just get it.")
    raise NotFoundError(f"Nothing named {shown(name)} is in the trash. Check the name.")


def _require_reach(context: Context, entry: Entry, named: str | None) -> None:
    """Refuse an agent in one repository that would forget or restore another's entry."""
    caller = context.caller
    if caller.is_owner or caller.project is None or entry.project in (None, caller.project, named):
        return
    raise ConflictError(
        f"{shown(entry.name)} belongs to another project, {projects.label(entry.project)}, and "
        "was not changed. Do it from that project, or ask the user to run `gardener-mcp forget`."
    )
