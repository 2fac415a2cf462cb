"""The log of tool runs."""

from gardener_mcp.models import LoggedRun
from gardener_mcp.store.db.database import Database

_COLUMNS = ", ".join(LoggedRun._fields)


def begin(database: Database, run: LoggedRun) -> int:
    """Log the start of a run, and return the id for `finish`."""
    sql = f"INSERT INTO runs({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id"
    return int(database.execute(sql, run)[0][0])


def finish(database: Database, run_id: int, seconds: float, outcome: str, output: str) -> None:
    database.execute(
        "UPDATE runs SET seconds = ?, outcome = ?, output = ? WHERE id = ?",
        (seconds, outcome, output, run_id),
    )


def recent(database: Database, most: int) -> list[LoggedRun]:
    sql = f"SELECT {_COLUMNS} FROM runs ORDER BY id DESC LIMIT ?"
    return [LoggedRun(*row) for row in database.rows(sql, (most,))]
