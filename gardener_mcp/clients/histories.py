"""Which agents' conversations setup adds as sources, and which an undo stops reading."""

import os
from collections.abc import Collection

from gardener_mcp.clients.ledger import Ledger
from gardener_mcp.context import Context
from gardener_mcp.sources import registry
from gardener_mcp.sources.presets import PRESET_NAMES, preset
from gardener_mcp.store.tables import sources
from gardener_mcp.store.tables.sources import Definition


def missing(context: Context, ledger: Ledger, clients: Collection[str], *, only: bool) -> list[str]:
    """The presets to add: these clients' and, unless `only`, those of every agent with a home."""
    known = _definitions(context)
    return [
        name
        for name in PRESET_NAMES
        if name in clients or (not only and os.path.isdir(preset(name).root))
        if name not in known or _gives_way(known[name], ledger)
    ]


def add(context: Context, ledger: Ledger, name: str) -> None:
    registry.add(context, name, None, None)
    ledger.added_sources = sorted({*ledger.added_sources, name})
    ledger.withdrawn_sources = sorted({*ledger.withdrawn_sources} - {name})
    ledger.save()


def added(context: Context, ledger: Ledger, clients: Collection[str] | None) -> list[str]:
    """The sources from setup that are still read, of these clients or of all."""
    return [
        name
        for name, source in _definitions(context).items()
        if name in ledger.added_sources and not source.removed
        if source.options.get("preset") == name and (clients is None or name in clients)
    ]


def withdraw(context: Context, ledger: Ledger, name: str) -> None:
    registry.remove(context, name)
    ledger.added_sources.remove(name)
    ledger.withdrawn_sources.append(name)
    ledger.save()


def _gives_way(source: Definition, ledger: Ledger) -> bool:
    if source.removed:
        return source.id in ledger.withdrawn_sources or "imported" in source.options
    if source.options.get("preset") != source.id:
        return False
    # A store that was restored on another machine still names the old home.
    old_root, root = source.options["root"], preset(source.id).root
    has_moved = not os.path.isdir(old_root) and os.path.isdir(root)
    # A confined one is an agent's request for this very preset, which waits for the owner.
    return has_moved or source.confined


def _definitions(context: Context) -> dict[str, Definition]:
    """Planning must not create the store."""
    if not context.store.user.path.exists():
        return {}
    return sources.definitions(context.store, with_removed=True)
