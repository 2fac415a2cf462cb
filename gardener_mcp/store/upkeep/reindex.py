"""Building a file's search index afresh from its rows."""

import contextlib

import apsw

from gardener_mcp.store.db import migration
from gardener_mcp.store.db.steps import Layout
from gardener_mcp.store.index import lexicon

_DERIVED = "(tbl_name GLOB 'everything_fts*' OR tbl_name = 'lexicon')"


def rebuild(connection: apsw.Connection) -> None:
    """Index all rows afresh, inside a write transaction. No word of a deleted row is left."""
    connection.execute("INSERT INTO everything_fts(everything_fts) VALUES ('rebuild')")
    lexicon.rebuild(connection)


def tables_of_record(connection: apsw.Connection) -> list[str]:
    """The tables that cannot be derived from others."""
    sql = f"SELECT name FROM sqlite_schema WHERE type = 'table' AND NOT {_DERIVED}"
    return [str(name) for (name,) in connection.execute(sql)]


def model_of(layout: Layout) -> apsw.Connection:
    """An empty database in memory, which shows what a file should have."""
    model = apsw.Connection(":memory:")
    migration.build(model, layout)
    return model


def recreate(connection: apsw.Connection, layout: Layout) -> None:
    """Replace an index in any state. Its old pages are never read, as they may be garbage."""
    with contextlib.closing(model_of(layout)) as model:
        sql = "SELECT sql FROM sqlite_schema WHERE name IN ('everything_fts', 'lexicon')"
        definitions = [str(definition) for (definition,) in model.execute(sql)]
        settings = model.execute("SELECT * FROM everything_fts_config").fetchall()
    with connection:
        connection.pragma("writable_schema", True)
        connection.execute(f"DELETE FROM sqlite_schema WHERE {_DERIVED}")
        connection.execute("PRAGMA writable_schema = RESET")
        connection.execute(";".join(definitions))
        connection.executemany("REPLACE INTO everything_fts_config VALUES (?, ?)", settings)
        rebuild(connection)
    connection.execute("VACUUM")
