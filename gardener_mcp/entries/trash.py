"""Forgetting: into a trash that nothing empties unasked, and back out."""

from dataclasses import replace

from gardener_mcp import projects
from gardener_mcp.base.paths import is_among
from gardener_mcp.context import Context
from gardener_mcp.describe import clip, is_in_conversation, titled
from gardener_mcp.entries import anchoring, claims, task_rules
from gardener_mcp.entries.reading import (
    conversation_named,
    forgotten_with,
    get,
    is_forgotten_whole,
    not_found,
    require,
)
from gardener_mcp.entries.writing import update_shelves
from gardener_mcp.errors import ConflictError, NotFoundError, RefusedError
from gardener_mcp.models import CONVERSATION, OBSERVED_PREFIX, Entry, Forgotten
from gardener_mcp.policy.checks import check_lookup_name, check_number, shown
from gardener_mcp.results import ForgottenEntry
from gardener_mcp.store.retrieval.conversations import Stored, keys_in_trash
from gardener_mcp.store.tables import (
    ancestry,
    burials,
    forgettings,
    observed,
    tombstones,
    transcript_files,
    written,
)
from gardener_mcp.store.upkeep.erasure import trashed_names

_EXCERPT_CHARS = 160


def forget(
    context: Context, name: str, *, replaced_by: str | None = None, project: str | None = None
) -> Entry:
    """Move an entry to the trash. `project` names one that the caller may reach into."""
    name = check_lookup_name(name)
    if conversation := conversation_named(context, name):
        return _forget_conversation(context, conversation)
    if name.startswith(OBSERVED_PREFIX):
        entry = require(context, name)
        _bury(context, entry)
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
        forgotten = Forgotten(context.stamp(), context.caller.author, replaced_by)
        ancestry.count_forgetting(context.store.user, name, forgotten)
        written.move_to_trash(context.store.user, name, *forgotten)
        anchoring.note_write(context, entry)
    return entry


def restore(context: Context, name: str) -> Entry:
    """Bring an entry back from the trash."""
    name = check_lookup_name(name)
    conversation = conversation_named(context, name)
    if conversation and is_forgotten_whole(context, conversation):
        return _restore_conversation(context, conversation)
    if name.startswith(OBSERVED_PREFIX):
        context.require_observed()
        if observed.is_forgotten(context.store, name) and name not in context.exclusions.hidden():
            _refuse_part_of_forgotten_conversation(context, name)
            observed.restore(context.store, name)
            return require(context, name)
    else:
        with context.store.user.write():
            if trashed := written.in_trash(context.store.user, name):
                _require_reach(context, trashed.entry, None)
                if get(context, name):
                    context.require_owner(f"forget {name} --undo")
                task_rules.refuse_cycle(context, trashed.entry)
                ancestry.count_forgetting(context.store.user, name, None)
                written.take_from_trash(context.store.user, trashed.entry)
                update_shelves(context, trashed.entry, None, restoring=True)
                anchoring.note_write(context, trashed.entry)
                return trashed.entry
    if get(context, name):
        raise NotFoundError(f"{shown(name)} is not in the trash. It is live: just get it.")
    raise NotFoundError(f"Nothing named {shown(name)} is in the trash. Check the name.")


def holds(context: Context, name: str) -> bool:
    """Whether this entry or conversation is in the trash."""
    name = check_lookup_name(name)
    if conversation := conversation_named(context, name):
        return is_forgotten_whole(context, conversation)
    if name.startswith(OBSERVED_PREFIX):
        return observed.is_forgotten(context.store, name)
    return written.in_trash(context.store.user, name) is not None


def follow(context: Context, name: str, *, is_forgotten: bool) -> None:
    """Move a conversation or a part of one to the trash or back, as another device has."""
    store, whole = context.store, conversation_named(context, name)
    if is_forgotten:
        observed.move_to_trash(store, *(whole.names("everything") if whole else [name]))
    elif whole and (parts := whole.names("trash")):
        transcript_files.mark_unread(store, parts)
        observed.restore(store, name, parts)
    elif observed.in_trash(store, name) and not observed.is_forgotten(store, name):
        observed.restore(store, name)


def _bury(context: Context, entry: Entry) -> None:
    store, forgotten = context.store, Forgotten(context.stamp(), context.caller.author)
    with store.user.write():
        observed.bury(store, entry.name)
        forgettings.record(store, entry.name, forgotten.at, forgotten.by)
        if is_in_conversation(entry):
            within = tombstones.of_conversation(str(entry.source), entry.meta["session"])
            burials.flip(store, entry.name, forgotten, within)


def _forget_conversation(context: Context, conversation: Stored) -> Entry:
    store = context.store
    with store.observed.write():
        entry, parts = _as_entry(context, conversation), conversation.names("everything")
        _bury(context, entry)
        observed.move_to_trash(store, *parts)
    return entry.noting(
        "All its turns and actions went with it. Its transcript is untouched, and will not be "
        "indexed again."
    )


def _restore_conversation(context: Context, conversation: Stored) -> Entry:
    store, name = context.store, conversation.key.name
    context.config()  # While it is broken, nobody knows which parts are excluded.
    with store.observed.write():
        parts = conversation.names("trash")
        transcript_files.mark_unread(store, parts)  # It may have gone on meanwhile.
        transcript_files.read_passed_over(store, tombstones.of_name(name))
        observed.restore(store, name, parts)
    if not conversation.names("everything"):
        raise NotFoundError(
            f"{shown(name)} is no longer forgotten, but all of it is excluded, or was forgotten "
            "on its own. See exclude_projects, and list the trash."
        )
    return _as_entry(context, conversation)


def _as_entry(context: Context, conversation: Stored) -> Entry:
    """A conversation under its own name, with the fields of its first live part."""
    parts = conversation.names("everything")
    if not parts:
        raise not_found(context, conversation.key.name)
    first = require(context, parts[0])
    shared = {key: first.meta[key] for key in ("session", "source_ref")}
    meta = {"role": CONVERSATION, "kind": CONVERSATION, **shared}
    return replace(first, name=conversation.key.name, meta=meta)


def _refuse_part_of_forgotten_conversation(context: Context, name: str) -> None:
    if whole := forgotten_with(context, name):
        raise ConflictError(
            f"{shown(name)} belongs to a conversation that was forgotten whole. Bring back "
            f"{whole} instead."
        )


def listing(context: Context, limit: int | None = None) -> list[ForgottenEntry]:
    """What is in the trash, the latest to be forgotten first."""
    if limit is not None:
        check_number(limit, "limit", 1)
    found = written.forgettings(context.store.user) | _forgotten_observed(context)
    names = sorted(found, key=lambda name: found[name].at, reverse=True)[:limit]
    is_any_observed = any(name.startswith(OBSERVED_PREFIX) for name in names)
    hidden = context.exclusions.hidden() if is_any_observed else set()
    entries = (_in_trash(context, name, hidden) for name in names)
    return [_listed(entry, found[entry.name]) for entry in entries if entry]


def count_observed(context: Context) -> int:
    """How many observed entries are in the trash. A whole conversation counts as one."""
    return len(_forgotten_observed(context))


def _forgotten_observed(context: Context) -> dict[str, Forgotten]:
    """The observed entries that can be restored, so not those that an exclusion set aside."""
    if not context.caller.sees_observed:
        return {}
    # Not every conversation has a heading to stand for it in the trash.
    store = context.store
    conversations = {key.name: key for key in keys_in_trash(store)}
    found = forgettings.of_names(store, [*trashed_names(store.observed), *conversations])
    hidden = context.exclusions.hidden() if found else set()

    def is_hidden(name: str) -> bool:
        is_whole = name in conversations
        return hidden.issuperset(
            Stored(store, conversations[name]).names("trash") if is_whole else [name]
        )

    return {name: found[name] for name in found if not (hidden and is_hidden(name))}


def _in_trash(context: Context, name: str, hidden: set[str]) -> Entry | None:
    if name.startswith(OBSERVED_PREFIX) and (conversation := conversation_named(context, name)):
        return _opening_in_trash(context, conversation, hidden)
    if name.startswith(OBSERVED_PREFIX):
        return observed.in_trash(context.store, name)
    trashed = written.in_trash(context.store.user, name)
    return trashed.entry if trashed else None


def _opening_in_trash(context: Context, conversation: Stored, hidden: set[str]) -> Entry | None:
    """A forgotten conversation, shown by its first part that is not excluded."""
    for name in conversation.names("trash"):
        if name not in hidden and (part := observed.in_trash(context.store, name)):
            return replace(part, name=conversation.key.name)
    return None


def _listed(entry: Entry, forgotten: Forgotten) -> ForgottenEntry:
    return ForgottenEntry(
        name=entry.name,
        type=entry.type,
        project=entry.project,
        excerpt=clip(titled(entry), _EXCERPT_CHARS),
        forgotten=forgotten.at or None,
        forgotten_by=forgotten.by or None,
        replaced_by=forgotten.replaced_by,
    )


def _require_reach(context: Context, entry: Entry, named: str | None) -> None:
    """Refuse an agent in one repository that would forget or restore another's entry."""
    caller = context.caller
    is_at_hand = is_among(entry.project, None, caller.project, named)
    if caller.is_owner or caller.project is None or is_at_hand:
        return
    raise ConflictError(
        f"{shown(entry.name)} belongs to another project, {projects.label(entry.project)}, and "
        "was not changed. Do it from that project, or ask the user to run `gardener-mcp forget`."
    )
