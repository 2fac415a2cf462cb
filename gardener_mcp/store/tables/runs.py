"""The log of tool runs."""

from typing import NamedTuple

from gardener_mcp.store.db.database import Database


class Run(NamedTuple):
    name: str
    digest: str
    author: str
    started: str
    seconds: float | None
    outcome: str
    """started (and never finished, if its process is gone), ok or failed."""
    input: str
    output: str


_COLUMNS = ", ".join(Run._fields)


def begin(database: Database, run: Run) -> int:
    sql = f"INSERT INTO runs({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id"
    return int(database.execute(sql, run)[0][0])


def finish(database: Database, run_id: int, seconds: float, outcome: str, output: str) -> None:
    database.execute(
        "UPDATE runs SET seconds = ?, outcome = ?, output = ? WHERE id = ?",
        (seconds, outcome, output, run_id),
    )


def recent(database: Database, most: int) -> list[Run]:
    sql = f"SELECT {_COLUMNS} FROM runs ORDER BY id DESC LIMIT ?"
    return [Run(*row) for row in database.rows(sql, (most,))]
