"""Full-text queries on one file."""

from gardener_mcp.store.database import Database
from gardener_mcp.store.selection import Selection


def best(
    database: Database, match: str, selection: Selection, most: int
) -> list[tuple[float, int]]:
    condition, bindings = selection.condition()
    return database.rows(
        "SELECT -bm25(everything_fts), e.id FROM everything_fts f CROSS JOIN everything e "
        f"ON e.id = f.rowid WHERE everything_fts MATCH :match AND {condition or 1} "
        "ORDER BY 1 DESC, 2 DESC LIMIT :most",
        bindings | {"match": match, "most": most},
    )
