"""Claims: setting a task to `doing` keeps other agents off it, for as long as its holder works."""

from datetime import timedelta

from gardener_mcp.base.clock import from_stamp, to_stamp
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
    """Whether a claim's lease is running, and its holder's process too."""
    if claim is None or claim.expires is None:
        return False
    # A lease that ends far ahead was taken with a wrong clock.
    is_running = timedelta() < from_stamp(claim.expires) - context.now() < 2 * LEASE
    return is_running and context.store.presence.is_alive(claim.process)


def is_mine(context: Context, claim: Claim) -> bool:
    return not context.caller.is_owner and claim.holder == _holder(context)


def renew(context: Context) -> None:
    """Extend the caller's running leases. Each of its calls does this."""
    may_hold_any = context.caller.holder or context.store.presence.is_announced
    if may_hold_any and not context.store.read_only:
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
    asks_to_hold = after == "doing" and (sets_status or take_over)
    if before == after and not asks_to_hold:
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
    """End the claim on a task that is being forgotten, or refuse if it is another agent's."""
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
    since = context.stamp()
    predecessor, predecessor_session = (claim.author, claim.session) if claim else (None, None)
    if claim and is_mine(context, claim):
        predecessor, predecessor_session = claim.predecessor, claim.predecessor_session
        since = claim.since if claim.expires else since
    table.save(
        context.store.user,
        Claim(
            name=name,
            holder=_holder(context),
            process=presence.id,
            author=context.caller.author,
            since=since,
            predecessor=predecessor,
            session=context.caller.session,
            predecessor_session=predecessor_session,
            expires=to_stamp(context.now() + LEASE),
        ),
    )
