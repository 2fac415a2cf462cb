"""Search by meaning, which the owner turns on."""

import threading

from gardener_mcp.context import Context


def status(context: Context) -> str:
    return "off; turn it on with `gardener-mcp semantic enable`"


def catch_up(context: Context, stop: threading.Event) -> None:
    """Embed what is new."""


def erase_stale(context: Context) -> None:
    """Erase the vectors of rows that no longer exist."""


def fuse(context, parts, plan, candidates, hits):
    return hits, []
