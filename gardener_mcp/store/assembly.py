"""Putting a store together. The files cannot import the code that fills and rebuilds them."""

from pathlib import Path

from gardener_mcp.base.upgrading import Upgrading
from gardener_mcp.store.db.migration import Migrator
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables.seeds import install_seeds
from gardener_mcp.store.upkeep.chores import CHORES


def make_store(
    data_dir: Path,
    *,
    read_only: bool = False,
    upgrading: Upgrading | None = None,
    patience: float | None = None,
) -> Store:
    """A store in this folder. No file is touched until it is used."""
    migrator = Migrator(upgrading or Upgrading(), CHORES)
    return Store(data_dir, install_seeds, migrator, read_only=read_only, patience=patience)
