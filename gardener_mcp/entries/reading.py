"""Looking up one entry, now or as it was."""

import contextlib
import re

from gardener_mcp.context import Context
from gardener_mcp.errors import NotFoundError, StoreError
from gardener_mcp.models import OBSERVED_PREFIX, Entry
from gardener_mcp.policy.checks import check_lookup_name, check_number, check_text, shown
from gardener_mcp.store.retrieval.conversations import Stored, find_key
from gardener_mcp.store.tables import ancestry, ids, observed, tombstones, written

_SESSION_ID = re.compile(r"[\w.-]+")


def get(context: Context, name: str, revision: int | None = None) -> Entry | None:
    """An entry or one of its revisions; None if unknown. A forgotten one needs its revision."""
    name = check_lookup_name(name)
    if revision is not None:
        return _get_revision(context, name, check_number(revision, "revision", 1))
    if name.startswith(OBSERVED_PREFIX):
        context.require_observed()
        return observed.get(context.store, name)
    return written.get(context.store.user, name) or get_shipped(context, name)


def get_shipped(context: Context, name: str) -> Entry | None:
    # A damaged gardener.db must not take notes down; `status` and searches report it.
    context.store.user.open()
    with contextlib.suppress(StoreError):
        return written.get(context.store.shipped, name)
    return None


def require(context: Context, name: str, revision: int | None = None) -> Entry:
    """As `get`, but a missing entry is an error."""
    entry = get(context, name, revision)
    if entry is None:
        raise not_found(context, name)
    return entry


def not_found(context: Context, name: str) -> NotFoundError:
    """The error for a name that has no live entry, which says what became of it."""
    name = check_lookup_name(name)
    undo = f"Bring it back with forget and {'--undo' if context.caller.is_owner else 'undo=true'}."
    if trashed := written.in_trash(context.store.user, name):
        if trashed.replaced_by:
            return NotFoundError(
                f"{shown(name)} is outdated: {trashed.forgotten_by} replaced it with "
                f"{shown(trashed.replaced_by)}. Get that one instead."
            )
        return NotFoundError(
            f"{shown(name)} is in the trash since {trashed.forgotten[:10]} "
            f"(by {trashed.forgotten_by}). {undo}"
        )
    is_observed = name.startswith(OBSERVED_PREFIX)
    if is_forgotten_whole(context, conversation_named(context, name)):
        return NotFoundError(f"{shown(name)} is in the trash. {undo}")
    if is_observed and observed.is_forgotten(context.store, name):
        if whole := forgotten_with(context, name):
            return NotFoundError(f"{shown(name)} is part of {whole}, which is in the trash. {undo}")
        return NotFoundError(f"{shown(name)} is in the trash. {undo}")
    return NotFoundError(f"No entry is named {shown(name)}. Use find to look for it by its words.")


def require_conversation(context: Context, reference: str) -> Stored:
    """The conversation with this name, this turn or action, or this session id."""
    context.require_observed()
    key = find_key(context.store, check_lookup_name(reference))
    stored = key and Stored(context.store, key)
    if stored and (stored.count(ids.TURNS) or stored.count(ids.ACTIONS)):
        return stored
    if stored and is_forgotten_whole(context, stored):
        raise not_found(context, stored.key.name)
    raise NotFoundError(
        f"No conversation is known as {shown(reference)}. Give its name, the name of one of "
        "its turns, or the client's session id; find with kind conversation lists them."
    )


def conversation_named(context: Context, name: str) -> Stored | None:
    """The conversation that a name means as a whole, live or forgotten; None for all others.

    That is its own name, or its session id where no written entry has that name.
    """
    store, name = context.store, check_lookup_name(name)
    if name.startswith(OBSERVED_PREFIX):
        context.require_observed()
        key = find_key(store, name) if "/conversation/" in name else None
        return Stored(store, key) if key and key.name == name else None
    may_be_an_id = context.caller.sees_observed and _SESSION_ID.fullmatch(name)
    if not may_be_an_id or _latest(context, name):
        return None
    with contextlib.suppress(StoreError):
        if (key := find_key(store, name)) and key.session == name:
            return Stored(store, key)
    return None


def is_forgotten_whole(context: Context, conversation: Stored | None) -> bool:
    own = [tombstones.of_name(conversation.key.name)] if conversation else []
    return tombstones.any_exists(context.store, own)


def forgotten_with(context: Context, name: str) -> str | None:
    """The name of this turn's or action's conversation, if that was forgotten whole."""
    key = find_key(context.store, name)
    return key.name if key and is_forgotten_whole(context, Stored(context.store, key)) else None


def history(context: Context, name: str) -> list[Entry]:
    """Every revision, newest first, also of a forgotten entry."""
    name = check_lookup_name(name)
    with context.store.user.read():
        latest = _latest(context, name)
        if latest is None:
            raise not_found(context, name)
        return [latest, *written.revisions(context.store.user, name)]


def bases(context: Context, name: str) -> dict[int, int | None]:
    """The revision to compare each one with. Among devices, that is not always the one before."""
    return ancestry.bases(context.store.user, check_lookup_name(name))


def _latest(context: Context, name: str) -> Entry | None:
    trashed = written.in_trash(context.store.user, name)
    return trashed.entry if trashed else get(context, name)


def _get_revision(context: Context, name: str, revision: int) -> Entry | None:
    with context.store.user.read():
        latest = _latest(context, name)
        if latest is None or latest.revision == revision:
            return latest
        if earlier := written.revision(context.store.user, name, revision):
            return earlier
    raise NotFoundError(
        f"{shown(name)} has no revision {revision}. Its latest is {latest.revision}."
    )


def names_starting(context: Context, prefix: str, most: int) -> list[str]:
    """Names that complete a prefix. Observed ones are offered only once it asks for them."""
    context.require_scope("read")
    store, prefix = context.store, check_text(prefix, "name", 5_000)
    databases = [store.user, store.shipped]
    if prefix.startswith(OBSERVED_PREFIX):
        context.require_observed()
        databases = [store.observed]
    names = {name for item in databases for name in written.names_starting(item, prefix, most)}
    return sorted(names)[:most]
