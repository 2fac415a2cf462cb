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
    wanted = [name for name in PRESET_NAMES if name in clients or (not only and _has_home(name))]
    return [name for name in wanted if name not in known or _gives_way(known[name], ledger)]


def add(context: Context, ledger: Ledger, name: str) -> None:
    """Add a preset as a source, and note that for an undo."""
    registry.add(context, name, None, None)
    ledger.added_sources = sorted({*ledger.added_sources, name})
    ledger.withdrawn_sources = sorted({*ledger.withdrawn_sources} - {name})
    ledger.save()


def added(context: Context, ledger: Ledger, clients: Collection[str] | None) -> list[str]:
    """The sources from setup that are still read, of these clients or of all."""
    still_read = [
        name
        for name, source in _definitions(context).items()
        if name in ledger.added_sources and _is_preset(source) and not source.removed
    ]
    return [name for name in still_read if clients is None or name in clients]


def withdraw(context: Context, ledger: Ledger, name: str) -> None:
    """Remove a source that setup added, so that a later setup adds it again."""
    registry.remove(context, name)
    ledger.added_sources.remove(name)
    ledger.withdrawn_sources.append(name)
    ledger.save()


def _has_home(name: str) -> bool:
    return os.path.isdir(preset(name).root)


def _is_preset(source: Definition) -> bool:
    return source.options.get("preset") == source.id


def _gives_way(source: Definition, ledger: Ledger) -> bool:
    """Whether setup may put its preset in the place of the source that has this id."""
    if source.removed:
        return source.id in ledger.withdrawn_sources or "imported" in source.options
    if not _is_preset(source):
        return False
    # A store that was restored on another machine still names the old home.
    has_moved = not os.path.isdir(source.options["root"]) and _has_home(source.id)
    # A confined one is an agent's request for this very preset, which waits for the owner.
    return has_moved or source.confined


def _definitions(context: Context) -> dict[str, Definition]:
    """All sources, also removed ones, without creating the store for a mere plan."""
    if not context.store.user.path.exists():
        return {}
    return sources.definitions(context.store, with_removed=True)
