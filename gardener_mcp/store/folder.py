"""The data folder: three databases that open, and fail, independently."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from gardener_mcp.base.paths import is_on_a_network
from gardener_mcp.errors import StoreError
from gardener_mcp.store.db import lifecycle, schema, snapshot
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.db.failures import UpgradingError
from gardener_mcp.store.db.locks import Lock, Presence
from gardener_mcp.store.db.migration import Migrator


class Store:
    """The databases and locks of one data folder. `assembly.make_store` makes one."""

    def __init__(
        self,
        data_dir: Path,
        install_seeds: Callable[[Database], None],
        migrator: Migrator,
        *,
        read_only: bool,
        patience: float | None = None,
    ) -> None:
        self.data_dir = data_dir
        self.read_only = read_only
        self.patience = lifecycle.BUSY_MS / 1000 if patience is None else patience
        """The most seconds that this process waits for a lock."""
        self.presence = Presence(data_dir)
        self.failed_passes: dict[str, str] = {}
        """By source: why this process's last pass could not write. No file could keep that."""
        self.devices_notice: str | None = None
        """Why other devices' work may be missing, as this process last found."""
        database = partial(
            Database,
            data_dir,
            migrator=migrator,
            patience=self.patience,
            check_folder=self._check_folder,
        )
        self.user = database(schema.USER, read_only=read_only)
        self.observed = database(schema.OBSERVED, read_only=read_only)
        self.shipped = database(schema.SHIPPED, read_only=True, fill=install_seeds)

    @property
    def databases(self) -> tuple[Database, Database, Database]:
        return self.user, self.shipped, self.observed

    @property
    def exists(self) -> bool:
        return self.user.path.exists()

    @property
    def follows_sources(self) -> bool:
        """Whether sources and the garden are read unasked. That also carries deletions over."""
        return not (self.read_only or snapshot.is_snapshot(self.data_dir))

    @property
    def is_upgrading(self) -> bool:
        """Whether a file still awaits an upgrade that this process does not wait for."""
        try:
            self.upgrade()
        except StoreError as error:
            return isinstance(error, UpgradingError)
        return False

    def upgrade(self) -> None:
        """Bring the files that exist to this release's format, without creating any."""
        for database in (self.user, self.observed):
            if database.path.exists():
                database.open()

    def lock(self, name: str) -> Lock:
        """A lock between all processes on this store."""
        self.user.open()
        return Lock(self.data_dir, name)

    def close(self) -> None:
        self.presence.close()
        for database in self.databases:
            database.close()

    def _check_folder(self) -> None:
        """Raise if it has none of our files, but another program's of our names or no safe disk."""
        for database in self.databases:
            if lifecycle.is_present(database.path, database.layout):
                return
        if is_on_a_network(self.data_dir):
            raise StoreError(
                f"{self.data_dir} is on a network share or inside WSL, where SQLite cannot lock "
                "its files, so no store was made. Choose a folder on a local disk with "
                "GARDENER_DATA or --data-dir, or leave both unset."
            )
