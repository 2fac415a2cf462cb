"""The typed table of each shelf. It is derived from its entries' meta, and can be rebuilt."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gardener_mcp.store.db.database import Database
from gardener_mcp.store.tables.rows import to_json

KEY_COLUMN = "entry_id"
SQL_TYPES = {"text": "TEXT", "number": "NUMERIC", "date": "TEXT", "boolean": "INTEGER"}


class Table(NamedTuple):
    id: int
    columns: Mapping[str, str]


def get(database: Database, shelf: str) -> Table | None:
    """The table of a live shelf."""
    rows = database.rows(
        "SELECT s.id, s.columns FROM shelves s JOIN everything e USING (name) "
        "WHERE name = ? AND e.type = 'shelf'",
        (shelf,),
    )
    return Table(rows[0][0], json.loads(rows[0][1])) if rows else None


def names(database: Database) -> list[str]:
    sql = "SELECT name FROM everything WHERE type = 'shelf' ORDER BY name"
    return [name for (name,) in database.rows(sql)]


def create(database: Database, shelf: str, columns: Mapping[str, str]) -> Table:
    """Start the shelf's table afresh."""
    typed = ", ".join(f"{_quoted(name)} {SQL_TYPES[kind]}" for name, kind in columns.items())
    with database.write() as connection:
        drop(database, shelf)
        connection.execute("INSERT INTO shelves VALUES (NULL, ?, ?)", (shelf, to_json(columns)))
        table = Table(connection.last_insert_rowid(), columns)
        connection.execute(
            f"CREATE TABLE shelf_{table.id}({KEY_COLUMN} INTEGER PRIMARY KEY "
            f"REFERENCES everything(id) ON DELETE CASCADE, {typed})"
        )
    return table


def drop(database: Database, shelf: str) -> None:
    with database.write():
        for (table_id,) in database.execute(
            "DELETE FROM shelves WHERE name = ? RETURNING id", (shelf,)
        ):
            database.execute(f"DROP TABLE IF EXISTS shelf_{table_id}")


def drop_unused(database: Database) -> None:
    """Drop the tables of forgotten and purged shelves. An undo builds its table again."""
    with database.write():
        registered = {name for (name,) in database.rows("SELECT name FROM shelves")}
        for shelf in registered - set(names(database)):
            drop(database, shelf)


def members(database: Database, shelf: str) -> dict[str, dict[str, Any]]:
    """The meta of each entry that names this shelf."""
    sql = "SELECT name, meta FROM everything WHERE meta ->> 'shelf' = ? ORDER BY id"
    return {name: json.loads(meta) for name, meta in database.rows(sql, (shelf,))}


def save_row(database: Database, table: Table, name: str, values: Sequence[Any]) -> None:
    """Put an entry's values, in the order of the columns, into the shelf's table."""
    database.execute(
        f"INSERT OR REPLACE INTO shelf_{table.id} "
        f"SELECT id{', ?' * len(values)} FROM everything WHERE name = ?",
        (*values, name),
    )


def delete_row(database: Database, table: Table, name: str) -> None:
    database.execute(
        f"DELETE FROM shelf_{table.id} "
        f"WHERE {KEY_COLUMN} = (SELECT id FROM everything WHERE name = ?)",
        (name,),
    )


def rows(database: Database, table: Table) -> dict[str, list[Any]]:
    """Each entry's values by its name, oldest entry first."""
    found = database.rows(
        f"SELECT e.name, s.* FROM shelf_{table.id} s "
        f"JOIN everything e ON e.id = s.{KEY_COLUMN} ORDER BY e.created, e.id"
    )
    return {name: values for name, _, *values in found}


def _quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'
