"""Claims: setting a task to `doing` keeps other agents off it, for as long as its holder works."""

from datetime import timedelta

from gardener_mcp.base.clock import to_stamp
from gardener_mcp.context import Context
from gardener_mcp.errors import ConflictError
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import shown
from gardener_mcp.store.tables import claims as table
from gardener_mcp.store.tables.claims import Claim

LEASE = timedelta(hours=2)
_RENEW_AFTER = timedelta(minutes=1)


def last_claim(context: Context, name: str) -> Claim | None:
    return table.get(context.store.user, name)


def in_force(context: Context, claim: Claim | None) -> bool:
    return (
        claim is not None
        and (claim.expires or "") > context.stamp()
        and context.store.presence.is_alive(claim.process)
    )


def is_mine(context: Context, claim: Claim) -> bool:
    return not context.caller.is_owner and claim.holder == _holder(context)


def renew(context: Context) -> None:
    """Any call by the holder extends its leases."""
    if not context.store.read_only:
        end = context.now() + LEASE
        due_before = to_stamp(end - _RENEW_AFTER)
        table.renew(
            context.store.user, _holder(context), context.stamp(), due_before, to_stamp(end)
        )


def settle(
    context: Context, task: Entry, previous: Entry | None, sets_status: bool, take_over: bool
) -> tuple[str, ...]:
    """Take, keep or release the claim as this write demands. Runs inside its transaction."""
    before, after = _status(previous), _status(task)
    if before == after and not (after == "doing" and (sets_status or take_over)):
        return ()
    claim = last_claim(context, task.name)
    rival = _rival(context, claim, take_over)
    notices = (f"Taken over from {rival.author}.",) if rival else ()
    if after == "doing" and not context.caller.is_owner:
        _take(context, task.name, claim)
        return (*notices, "You hold this task until you change its status or stop working.")
    if claim:
        table.release(context.store.user, task.name)
    return notices


def release(context: Context, entry: Entry) -> None:
    """For a task that is being forgotten."""
    if claim := last_claim(context, entry.name):
        _rival(context, claim, take_over=False)
        table.release(context.store.user, entry.name)


def _status(entry: Entry | None) -> object:
    return entry.meta.get("status") if entry and entry.type == "task" else None


def _holder(context: Context) -> str:
    return context.caller.holder or context.store.presence.id


def _rival(context: Context, claim: Claim | None, take_over: bool) -> Claim | None:
    """Someone else's live claim, if this caller may override it; raises if not."""
    if claim is None or is_mine(context, claim) or not in_force(context, claim):
        return None
    if context.caller.is_owner or take_over:
        return claim
    raise ConflictError(
        f"{shown(claim.name)} is held by {claim.author} since {claim.since[:16]}Z, and was not "
        "changed. Pick another task, add a note, or call task with take_over=true if the user "
        "wants you to continue it."
    )


def _take(context: Context, name: str, claim: Claim | None) -> None:
    presence = context.store.presence
    presence.announce()
    if claim and not presence.is_alive(claim.process):
        presence.clear(claim.process)
    own = claim if claim and is_mine(context, claim) else None
    table.save(
        context.store.user,
        Claim(
            name=name,
            holder=_holder(context),
            process=presence.id,
            author=context.caller.author,
            since=own.since if own and own.expires else context.stamp(),
            predecessor=own.predecessor if own else claim.author if claim else None,
            expires=to_stamp(context.now() + LEASE),
        ),
    )
