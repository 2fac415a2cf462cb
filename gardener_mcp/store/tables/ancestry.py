"""A written entry's revisions as a graph: what each one changed, and how each one stands."""

import itertools
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import apsw

from gardener_mcp.models import Forgotten
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.tables import changes, shared_entries, task_notes, written
from gardener_mcp.store.tables.changes import Revision, State
from gardener_mcp.store.tables.rows import COLUMNS, FIELDS, to_entry, to_json

_TABLES = ("everything", "trash", "revisions")


class Node(NamedTuple):
    """A revision without its values."""

    number: int
    roots: frozenset[str]
    """The first revisions that it descends from. A name that was made twice has two."""
    project: str | None


class Descent(NamedTuple):
    """A row's place in the graph, as an export has it. A merged row has no uid."""

    uid: str
    parents: tuple[str, ...]
    appends: bool | None
    """Whether its writer only added to the text; None if that was not recorded."""


class Standing(NamedTuple):
    """What can change about a revision. Devices agree on the greater of each."""

    forgets: int = 0
    """How often it was forgotten or restored."""
    forgotten: Forgotten = Forgotten()
    pin_reach: int = 0

    @property
    def is_forgotten(self) -> bool:
        return self.forgets % 2 == 1

    @property
    def order(self) -> tuple[int, str, str, str]:
        at, by, replaced_by = self.forgotten
        return self.forgets, at, by, replaced_by or ""

    def merged_with(self, other: "Standing") -> "Standing":
        later = max(self, other, key=lambda standing: standing.order)
        return later._replace(pin_reach=max(self.pin_reach, other.pin_reach))


def _of_all_rows(columns: str, condition: str) -> str:
    return " UNION ALL ".join(f"SELECT {columns} FROM {name} WHERE {condition}" for name in _TABLES)


def nodes(database: Database, name: str) -> dict[str, Node]:
    """An entry's revisions by uid, oldest first."""
    sql = _of_all_rows("revision, uid, parents, project", "name = ?1 AND uid != ''")
    found: dict[str, Node] = {}
    for number, uid, parents, project in database.rows(f"{sql} ORDER BY 1", (name,)):
        inherited = [found[parent].roots for parent in parents.split()] or [frozenset([uid])]
        found[uid] = Node(number, frozenset.union(*inherited), project)
    return found


def descents(database: Database, name: str) -> dict[int, Descent]:
    """The place of each of an entry's rows, by its number."""
    appends = "iif(changes NOT NULL, json_type(changes, '$.text') IS 'integer', NULL)"
    sql = _of_all_rows(f"revision, uid, parents, {appends}", "name = ?1")
    return {
        number: Descent(uid, tuple(parents.split()), None if appends is None else bool(appends))
        for number, uid, parents, appends in database.rows(sql, (name,))
    }


def bases(database: Database, name: str) -> dict[int, int | None]:
    """For each row's number, that of the row which it was made from; None for a root."""
    numbers: dict[tuple[str, ...], int] = {}
    found: dict[int, int | None] = {}
    last = None
    for number, (uid, parents, _) in sorted(descents(database, name).items()):
        found[number] = numbers.get(parents, last) if parents else None
        numbers[(uid,) if uid else parents] = last = number
    return found


def roots(database: Database, name: str) -> list[str]:
    sql = _of_all_rows("uid", "name = ?1 AND parents = ''")
    return sorted(uid for (uid,) in database.rows(sql, (name,)))


def names_with_roots(database: Database, uids: Collection[str]) -> set[str]:
    sql = _of_all_rows("name", "parents = '' AND uid IN (SELECT value FROM json_each(?1))")
    return {name for (name,) in database.rows(sql, (to_json(list(uids)),))}


def revisions(database: Database, name: str, first: int = 1) -> list[Revision]:
    """An entry's revisions from this number on, oldest first, with what each one changed."""
    found = []
    with database.read() as connection:
        rows = itertools.chain(_newest_first(connection, name), [({}, changes.BLANK)])
        for (row, state), (_, before) in itertools.pairwise(rows):
            if row["revision"] < first:
                break
            if not row["uid"]:
                continue
            if row["changes"]:
                change = changes.from_outline(row["changes"], state)
            else:
                change = changes.between(before, state, appends=bool(before.text))
            facts = row["updated"], row["author"], bool(row["by_agent"]), row["device"]
            parents, reach = tuple(row["parents"].split()), row["pin_reach"]
            found.append(Revision(row["uid"], parents, change, *facts, reach, row["revision"]))
    return found[::-1]


def _newest_first(connection: apsw.Connection, name: str) -> Iterator[tuple[dict[str, Any], State]]:
    """Each row of an entry, with its state. Texts are as they are stored, not masked again."""
    more = ("uid", "parents", "changes", "device", "pin_reach")
    sql = "; ".join(
        f"SELECT {'length' if table == 'revisions' else 'NULL'}, {', '.join(more)}, {COLUMNS} "
        f"FROM {table} WHERE name = :name ORDER BY revision DESC"
        for table in _TABLES
    )
    log_of, text = task_notes.logs_backwards(connection, name), ""
    rows: list[Any] = connection.execute(sql, {"name": name}).fetchall()
    for length, *values in rows:
        row = dict(zip((*more, *FIELDS), values, strict=True))
        text = row["content"] if length is None else text[:length]
        entry = to_entry(values[len(more) :], raw_content=True)
        state = changes.state_of(entry)._replace(text=text)
        yield row, state._replace(notes=log_of(entry.revision)) if entry.type == "task" else state


def standings(database: Database, name: str, uids: Collection[str]) -> dict[str, Standing]:
    """How those of these revisions stand that the store has."""
    rows = _of_all_rows("uid, pin_reach", "name = ?1 AND uid IN (SELECT value FROM json_each(?2))")
    sql = (
        "SELECT r.uid, pin_reach, count, forgotten, forgotten_by, replaced_by "
        f"FROM ({rows}) r LEFT JOIN forget_counts f ON f.name = ?1 AND f.uid = r.uid"
    )
    return {
        uid: Standing(count, Forgotten(*facts), reach) if count else Standing(pin_reach=reach)
        for uid, reach, count, *facts in database.rows(sql, (name, to_json(list(uids))))
    }


def set_standing(database: Database, name: str, uid: str, standing: Standing) -> None:
    """Record how a revision stands. This moves nothing into the trash or out of it."""
    with database.write() as connection:
        if standing.forgets:
            connection.execute(
                "INSERT OR REPLACE INTO forget_counts VALUES (?, ?, ?, ?, ?, ?)",
                (name, uid, standing.forgets, *standing.forgotten),
            )
        _set_reach(database, name, uid, standing.pin_reach, _TABLES)


def set_merged_reach(database: Database, name: str, reach: int) -> None:
    _set_reach(database, name, "", reach, ("everything", "trash"))


def _set_reach(
    database: Database, name: str, uid: str, reach: int, tables: Collection[str]
) -> None:
    for table in tables:
        database.execute(
            f"UPDATE {table} SET pin_reach = ?1 WHERE name = ?2 AND uid = ?3 AND pin_reach != ?1",
            (reach, name, uid),
        )


def count_forgetting(database: Database, name: str, forgotten: Forgotten | None) -> None:
    """Count that the revisions which an entry shows were forgotten here, or with None restored."""
    with database.write():
        for uid, standing in standings(database, name, written.heads(database, name)).items():
            # Forgetting an entry anew, as a merge can make necessary, outlasts a late restoring.
            steps = 2 if standing.is_forgotten == bool(forgotten) else 1
            counted = Standing(
                standing.forgets + steps, forgotten or Forgotten(), standing.pin_reach
            )
            set_standing(database, name, uid, counted)
            shared_entries.note_unsent(database, name, uid, shared_entries.STANDING)
