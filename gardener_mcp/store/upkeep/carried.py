"""Parts of conversations on their way between devices: what they are, and reading the unsent."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from gardener_mcp.models import CONVERSATION
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import shared_rows
from gardener_mcp.store.tables.observed import CWD, ITS_THREAD
from gardener_mcp.store.tables.rows import to_json
from gardener_mcp.store.tables.shared_rows import Standing, State
from gardener_mcp.store.tables.turns import EventRow


class Origin(NamedTuple):
    """What a run of rows shares, apart from its folder."""

    source: str
    author: str
    tags: str
    """As JSON."""
    device: str | None
    """None for this one."""
    path: str
    """Of the transcript, on that device."""
    top: str | None
    """The top of the checkout on that device. It is stored only for another device."""


class Carried(msgspec.Struct, gc=False):
    """A turn, an action or a heading, with what the devices need to agree on it."""

    event: EventRow
    origin: Origin
    standing: Standing
    id: int = 0
    """Zero while it is not stored, like its file."""
    file: int = 0
    turn_before: int | None = None
    is_in_trash: bool = False

    @property
    def is_heading(self) -> bool:
        return self.event.meta.get("kind") == CONVERSATION


_COLUMNS = (
    f"e.id, e.file, e.turn_before, e.name, e.role, e.content, t.session, e.created, {CWD}, "
    "e.project, e.line, json_remove(e.meta, '$.cwd'), "
    f"t.source, t.author, e.tags, f.device, f.path, f.top, {shared_rows.STANDING}"
)
_JOINS = (
    f"CROSS JOIN {ITS_THREAD} CROSS JOIN files f ON f.id = e.file "
    "LEFT JOIN shared_rows s ON s.id = e.id"
)


def _select(store: Store, tables: str, test: str, bindings: Sequence[Any]) -> Iterator[Carried]:
    """The live and the trashed rows that pass a test. `tables` has a gap for either's table."""
    for table in ("everything", "trash"):
        sql = f"SELECT {_COLUMNS} FROM {tables.format(table)} {_JOINS} WHERE {test}"
        for row in store.observed.rows(f"{sql} AND EXISTS (SELECT 1 FROM {table})", bindings):
            event = EventRow(*row[3:11], msgspec.json.decode(row[11]))  # type: ignore[call-arg]
            origin, standing = Origin._make(row[12:18]), shared_rows.standing_of(*row[18:])
            yield Carried(event, origin, standing, row[0], row[1], row[2], table == "trash")


def by_names(store: Store, names: Sequence[str]) -> dict[str, Carried]:
    tables = "json_each(?) j CROSS JOIN {} e"
    rows = _select(store, tables, "e.name = j.value", [msgspec.json.encode(names).decode()])
    return {row.event.name: row for row in rows}


def between(store: Store, spans: Sequence[tuple[int, int]]) -> list[Carried]:
    return [row for span in spans for row in _select(store, "{} e", "e.id BETWEEN ? AND ?", span)]


def ready_to_send(store: Store, row_ids: Sequence[int], clock: int, reach: str) -> list[Carried]:
    """Those of one conversation's rows that are unsent, in the same order, each with its clock."""
    tables = "json_each(?) j CROSS JOIN {} e"
    test = "e.id = j.value AND s.state > 0 AND s.turn IS NOT NULL"
    found = {row.id: row for row in _select(store, tables, test, [to_json(row_ids)])}
    changed = [row for row in found.values() if row.standing.state == State.CHANGED]
    for row in changed:
        is_rewritten = row.event.meta.get("kind") in (CONVERSATION, "plan")
        its_reach = max(reach, row.standing.reach) if is_rewritten else ""
        row.standing = Standing(row.standing.place, clock, its_reach, State.UNSENT)
    with store.observed.write() as connection:
        shared_rows.save(connection, ((row.id, row.standing) for row in changed))
        # What was erased keeps its place, so that no later row is given the same.
        connection.executemany(
            f"UPDATE shared_rows SET state = {State.SENT:d} WHERE id = ? AND turn IS NOT NULL",
            [(row_id,) for row_id in row_ids if row_id not in found],
        )
    return [found[row_id] for row_id in row_ids if row_id in found]


def sizes(store: Store, row_ids: Sequence[int]) -> list[int]:
    """The bytes of each row's text."""
    size = "(SELECT octet_length(content) FROM {} WHERE id = j.value)"
    live, trashed = size.format("everything"), size.format("trash")
    sql = f"SELECT coalesce({live}, {trashed}, 0) FROM json_each(?) j"
    return [size for (size,) in store.observed.rows(sql, (to_json(row_ids),))]
