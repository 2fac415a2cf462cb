"""Listing the grounds on which rows are excluded, and moving them to the trash and back in bulk."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import ids, observed, tombstones
from gardener_mcp.store.tables.observed import CWD, ITS_THREAD

_BATCH = 2_000


class Part(NamedTuple):
    """A turn, an action or a heading."""

    name: str
    source: str
    session: str
    cwd: str | None
    project: str | None
    time: str
    kind: str | None
    action: str | None
    """Its text, if it is an action."""
    command: object
    """The command, if it is an error."""
    file: str | None


def parts(store: Store, table: str) -> Iterator[Part]:
    with store.observed.read() as connection:
        rows: Any = connection.execute(
            f"SELECT e.name, t.source, t.session, {CWD}, t.project, e.created, e.meta ->> 'kind', "
            f"iif({ids.range_sql('e.id', ids.ACTIONS)}, e.content), e.meta ->> 'command', "
            f"f.path FROM {table} e JOIN {ITS_THREAD} LEFT JOIN files f ON f.id = e.file"
        )
        yield from map(Part._make, rows)


def notes(store: Store, table: str) -> list[tuple[str, str, str | None]]:
    """The name of each note, the path of its original, and its project."""
    return store.observed.rows(
        "SELECT name, CAST(ifnull(meta ->> '$.source_ref.path', '') AS TEXT), project "
        f"FROM {table} WHERE id < {ids.NOTES.stop}"
    )


def stored_paths(store: Store) -> set[tuple[str, str | None]]:
    """Each working folder, and each original of a note, with its project."""
    found = set()
    for table in ("everything", "trash"):
        found |= {(path, project) for _, path, project in notes(store, table)}
        sql = f"SELECT DISTINCT {CWD}, t.project FROM {table} e JOIN {ITS_THREAD}"
        found.update(store.observed.rows(sql))
    return {(path, project) for path, project in found if path}


def keep_aside_only(store: Store, names: Collection[str]) -> None:
    """Move these rows to the trash, and take all others from there, unless they were forgotten."""
    sql = f"SELECT e.name, t.source, t.session FROM trash e LEFT JOIN {ITS_THREAD} ORDER BY e.id"
    others = [row for row in store.observed.rows(sql) if row[0] not in names]
    buried = tombstones.load(store) if others else set()

    def is_buried(name: str, source: str | None, session: str) -> bool:
        if source is None:
            return observed.is_forgotten(store, name)
        own, whole = tombstones.of_name(name), tombstones.of_conversation(source, session)
        return own in buried or whole in buried

    let_in = [row[0] for row in others if not (buried and is_buried(*row))]
    for start in range(0, len(let_in), _BATCH):
        observed.take_from_trash(store, let_in[start : start + _BATCH])
    observed.move_to_trash(store, *names)
