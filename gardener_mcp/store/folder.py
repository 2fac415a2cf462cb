"""The data folder: three databases that open, and fail, independently."""

from pathlib import Path

from gardener_mcp.store.db import lifecycle, schema, snapshot
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.db.locks import Lock, Presence
from gardener_mcp.store.tables.seeds import install_seeds


class Store:
    def __init__(self, data_dir: Path, *, read_only: bool = False) -> None:
        self.data_dir = data_dir
        self.read_only = read_only
        self.presence = Presence(data_dir)
        check = self._refuse_foreign_folder
        self.user = Database(data_dir, schema.USER, read_only=read_only, before_open=check)
        self.observed = Database(data_dir, schema.OBSERVED, read_only=read_only, before_open=check)
        self.shipped = Database(
            data_dir, schema.SHIPPED, read_only=True, before_open=check, after_open=install_seeds
        )

    @property
    def databases(self) -> tuple[Database, Database, Database]:
        return self.user, self.shipped, self.observed

    @property
    def follows_sources(self) -> bool:
        """Whether sources and the garden are read unasked. That also carries deletions over."""
        return not (self.read_only or snapshot.is_snapshot(self.data_dir))

    def lock(self, name: str) -> Lock:
        """A lock between all processes on this store."""
        self.user.open()
        return Lock(self.data_dir, name)

    def close(self) -> None:
        self.presence.close()
        for database in self.databases:
            database.close()

    def _refuse_foreign_folder(self) -> None:
        """Create nothing in a folder that holds another program's files under our names."""
        for database in self.databases:
            if lifecycle.is_present(database.path, database.layout):
                return
