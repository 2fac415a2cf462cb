"""When and by whom observed entries were forgotten. Each record goes with its tombstone."""

from gardener_mcp.models import Forgotten
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import tombstones


def record(store: Store, name: str, at: str, by: str) -> None:
    """Note who forgot an entry that has just been buried."""
    sql = "INSERT OR REPLACE INTO forgettings VALUES (?, ?, ?)"
    store.user.execute(sql, (tombstones.of_name(name), at, by))


def of_names(store: Store, names: list[str]) -> dict[str, Forgotten]:
    """Those of these names that are buried. Time and author are empty if they were not recorded."""
    rows = store.user.rows(
        "SELECT digest, ifnull(forgotten, ''), ifnull(forgotten_by, '') "
        "FROM tombstones LEFT JOIN forgettings USING (digest)"
    )
    buried = {digest: Forgotten(at, by) for digest, at, by in rows}
    digests = {name: tombstones.of_name(name) for name in names}
    return {name: buried[digest] for name, digest in digests.items() if digest in buried}
