"""What a door does round a call, since no worker may be running: read, take in, and send.

For a store that does not share, nothing of `devices/` is loaded.
"""

import contextlib

from gardener_mcp.context import Context
from gardener_mcp.errors import GardenerError
from gardener_mcp.projects import settled


def catch_up(context: Context, seconds: float = 0.5) -> Context:
    """Before a first read: index the sources for `seconds`, and take in what devices have sent."""
    from gardener_mcp.sources import refresh

    refresh.catch_up(context, seconds)
    return take_in_arrivals(context)


def take_in_arrivals(context: Context) -> Context:
    """Take in what other devices have sent. If that takes too long, replies will say so.

    Returns the context to read with, since what came may belong to the caller's clone.
    """
    if not is_sharing(context):
        context.store.devices_notice = None
        return context
    from gardener_mcp.background import errands

    notice = None
    with contextlib.suppress(GardenerError, OSError):  # The call reports a broken store.
        notice = errands.take_in(context, waits=context.store.devices_notice is None)
    context.store.devices_notice = notice
    return settled(context)


def pop_notice(context: Context) -> str | None:
    """What replies would say of other devices, for a door that says it itself instead."""
    notice, context.store.devices_notice = context.store.devices_notice, None
    return notice


def renew_notice(context: Context) -> None:
    """Before a later read: see whether what replies say of other devices still holds."""
    if context.store.devices_notice:
        take_in_arrivals(context)


def send_changes(context: Context) -> str | None:
    """After a command: send what it wrote. Returns a notice if that has to wait."""
    has_written = context.store.user.has_changed or context.store.observed.has_changed
    if not (has_written and is_sharing(context)):
        return None
    from gardener_mcp.background import errands

    return errands.send(context)


def is_sharing(context: Context) -> bool:
    """Whether this process shares unasked."""
    return context.places.shares and context.store.follows_sources
