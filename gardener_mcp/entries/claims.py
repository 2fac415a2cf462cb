"""Claims: setting a task to `doing` keeps other agents off it, for as long as its holder works."""

from datetime import timedelta

from gardener_mcp.base.clock import from_stamp, to_stamp
from gardener_mcp.context import Context
from gardener_mcp.errors import ConflictError
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import shown
from gardener_mcp.store.tables import claims as table
from gardener_mcp.store.tables.claims import Claim
from gardener_mcp.store.tables.tombstones import of_name

LEASE = timedelta(hours=2)
_RENEW_AFTER = timedelta(minutes=1)
_LONG_AGO = "1970-01-01T00:00:00.000Z"


def last_claim(context: Context, name: str) -> Claim | None:
    """The latest claim on a task, made here or on another device."""
    own = table.get(context.store.user, name)
    shared = table.get_shared(context.store.user, of_name(name))
    if shared is None or (own and table.tenure(own) > table.tenure(shared)):
        return own
    if shared.device is None:
        was_ended_elsewhere = own and shared.turn > own.turn
        return own._replace(expires=None) if own and was_ended_elsewhere else own
    # A copied data folder has its original's claims, but not their processes.
    if own and table.tenure(own) == table.tenure(shared) and in_force(context, own):
        return own
    return Claim(
        name=name,
        holder="",
        process="",
        author=shared.author,
        since=shared.since,
        expires=shared.lapses and (_LONG_AGO if shared.has_stopped else shared.lapses),
        predecessor=None,
        session=shared.session,
        turn=shared.turn,
        device=shared.device,
    )


def holder_label(claim: Claim) -> str:
    """Who has or had a claim: "codex", or "codex on laptop"."""
    return f"{claim.author} on {claim.device}" if claim.device else claim.author


def in_force(context: Context, claim: Claim | None) -> bool:
    """Whether a claim's lease is running, and its holder's process too, if that can be seen."""
    if claim is None or claim.expires is None:
        return False
    # A lease that ends far ahead was taken with a wrong clock.
    is_running = timedelta() < from_stamp(claim.expires) - context.now() < 2 * LEASE
    return is_running and (bool(claim.device) or context.store.presence.is_alive(claim.process))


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
    # Another device may have ended the task without having heard of the claim.
    rival = _rival(context, claim, take_over) if before == "doing" else None
    notices = (f"Taken over from {holder_label(rival)}.",) if rival else ()
    if after == "doing" and not context.caller.is_owner:
        _take(context, task.name, claim)
        return (*notices, "You hold this task until you change its status or stop working.")
    if claim:
        _end(context, claim)
    return notices


def release(context: Context, entry: Entry) -> None:
    """End the claim on a task that is being forgotten, or refuse if it is another agent's."""
    if claim := last_claim(context, entry.name):
        if _status(entry) == "doing":
            _rival(context, claim, take_over=False)
        _end(context, claim)


def end_own(context: Context, name: str) -> None:
    """End this device's claim on a task whose status was changed elsewhere."""
    if claim := table.get(context.store.user, name):
        _end(context, claim)


def _end(context: Context, claim: Claim) -> None:
    """End the lease, but remember who held it."""
    if claim.expires and claim.device is None:
        table.save(context.store.user, claim._replace(expires=None, turn=claim.turn + 1))
    elif claim.expires:
        table.end_shared(context.store.user, of_name(claim.name))


def _status(entry: Entry | None) -> object:
    return entry.meta.get("status") if entry and entry.type == "task" else None


def _holder(context: Context) -> str:
    return context.caller.holder or context.store.presence.id


def _rival(context: Context, claim: Claim | None, take_over: bool) -> Claim | None:
    """Someone else's claim that this caller may override; raises for one that it may not."""
    if claim and claim.device:  # It is only advice: this device may not have heard of its end.
        return claim if claim.expires else None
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
    predecessor: tuple[str | None, ...]
    predecessor = (claim.author, claim.session, claim.device) if claim else (None, None, None)
    # A purge deletes a task's claim, but other devices remember its turn.
    earlier = (claim, table.get_shared(context.store.user, of_name(name)))
    turn = max((each.turn for each in earlier if each), default=0) + 1
    if claim and is_mine(context, claim):
        predecessor = claim.predecessor, claim.predecessor_session, claim.predecessor_device
        since = claim.since if claim.expires else since
        if in_force(context, claim) and claim.session == context.caller.session:
            turn = claim.turn
    table.save(
        context.store.user,
        Claim(
            name=name,
            holder=_holder(context),
            process=presence.id,
            author=context.caller.author,
            since=since,
            predecessor=predecessor[0],
            session=context.caller.session,
            predecessor_session=predecessor[1],
            predecessor_device=predecessor[2],
            turn=turn,
            expires=to_stamp(context.now() + LEASE),
        ),
    )
