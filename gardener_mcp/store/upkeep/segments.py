"""Merging the segments of a search index. Each commit adds one, and each query reads them all."""

from gardener_mcp.store.db.database import Database

_PAGES_AT_A_TIME = 500
"""About 2 MB of the index, so that another writer waits for some hundredths of a second at most."""


def merge_some(database: Database) -> bool:
    """Merge a little, and say whether there was anything to merge."""
    with database.write() as connection:
        before = connection.total_changes()
        connection.execute(
            "INSERT INTO everything_fts(everything_fts, rank) VALUES ('merge', ?)",
            (_PAGES_AT_A_TIME,),
        )
        return connection.total_changes() - before > 1  # The command itself counts as one.
