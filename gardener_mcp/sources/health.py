"""How each source's index stands, and what a reply has to say about it."""

import contextlib

from gardener_mcp.context import Context
from gardener_mcp.errors import ConfigError, StoreError
from gardener_mcp.sources import registry
from gardener_mcp.store.db import snapshot
from gardener_mcp.store.tables import sources as table


def unsearched_notices(context: Context) -> list[str]:
    """Notices that say where a search that found nothing did not look."""
    if not context.caller.sees_observed:
        return ["Conversations and indexed notes were not searched: this token lacks `observed`."]
    with contextlib.suppress(StoreError, ConfigError):
        return [
            f"{source.id} is not read until the owner runs "
            f"`gardener-mcp observe-source approve {source.id}`."
            for source in table.definitions(context.store).values()
            if registry.is_waiting(context, source)
        ]
    return []


def freshness_notices(context: Context) -> list[str]:
    """Notices that say which sources' latest text a search may lack."""
    if not context.caller.sees_observed:
        return []
    if snapshot.is_snapshot(context.store.data_dir):
        return [snapshot.notice(context.store.data_dir)]
    behind = []
    with contextlib.suppress(StoreError, ConfigError):
        for source in table.definitions(context.store).values():
            state = table.state(context.store, source.id)
            if (state.behind or not state.refreshed) and not registry.is_waiting(context, source):
                behind.append(source.id)
    if not behind:
        return []
    return [
        f"The index of {', '.join(behind)} is incomplete or behind, so recent text may be "
        "missing. Try again shortly; `observe-source refresh` goes on, or says what is wrong."
    ]
