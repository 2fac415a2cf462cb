"""Finding faults in the data folder, and mending those that can be mended without loss."""

import contextlib
from typing import NamedTuple

import apsw

from gardener_mcp.errors import StoreError
from gardener_mcp.models import GARDEN_SOURCE
from gardener_mcp.store.db import copies, lifecycle
from gardener_mcp.store.db.database import Database
from gardener_mcp.store.db.failures import DamagedError, translated
from gardener_mcp.store.db.locks import Lock
from gardener_mcp.store.folder import Store
from gardener_mcp.store.tables import blobs, sources
from gardener_mcp.store.upkeep import chores, erasure, reindex, rescue
from gardener_mcp.store.upkeep.salvage import UNREADABLE

_REPAIR = "Run `gardener-mcp doctor --repair`"
_FILE_REMEDIES = {
    "user.db": "No repair writes over it. Copy the data folder, then restore a backup; "
    "`sqlite3 user.db .recover` on the copy may save newer entries.",
    "gardener.db": f"{_REPAIR}, which builds it again.",
    "observed.db": f"{_REPAIR}, which keeps this file aside and rescues what can be read.",
}


class Fault(NamedTuple):
    file: str
    """Its name within the data folder."""
    problem: str
    remedy: str


class _Damage(NamedTuple):
    detail: str
    only_index: bool = False


def check(store: Store) -> list[Fault]:
    """The faults of the files. It mends nothing, holds up no writer, and does not raise."""
    faults = [fault for database in store.databases if (fault := _fault_of(database))]
    if store.user.path.exists():
        with contextlib.suppress(StoreError):  # Then user.db has its fault above.
            faults += _blob_faults(store)
            if erasure.unfinished(store):
                problem = "A purge did not finish, so erased text may still be on disk."
                faults.append(Fault("user.db", problem, "Run the same `gardener-mcp purge` again."))
    return faults


def leftovers(store: Store) -> list[tuple[str, str]]:
    """Signs that `user.db` was lost or put back alone, each with what to do."""
    if not store.observed.path.exists() and not blobs.folder(store).exists():
        return []
    found = []
    cause = "If user.db was lost or replaced, restore the newest backup. Otherwise"
    known = {GARDEN_SOURCE, *sources.definitions(store, with_removed=True)}
    indexed = {source for (source,) in store.observed.rows("SELECT source FROM source_states")}
    if unknown := ", ".join(sorted(indexed - known)):
        problem = f"user.db does not know these indexed sources: {unknown}."
        found.append((problem, f"{cause} add them again."))
    if strays := blobs.strays(store):
        problem = f"No entry holds these files in blobs/: {', '.join(strays[:5])}."
        found.append((problem, f"{cause} copy them out and absorb them, or delete them."))
    return found


def masked_by_upgrade(store: Store) -> list[tuple[str, str]]:
    """What to know if an upgrade masked secrets, for as long as a copy from before it is kept."""
    if not store.observed.path.exists() or not any(store.data_dir.glob("*.v*.bak")):
        return []
    masked = store.observed.get_property(chores.MASKED_BY_UPGRADE)
    if not masked:
        return []
    problem = (
        f"The upgrade masked secrets in {masked:,} of the observed entries, and so kept no copy "
        "of the old observed.db."
    )
    remedy = (
        "Their originals, and earlier backups, exports and observed.db.damaged-N files, still "
        "hold them. This note goes when you delete user.db.v1.bak."
    )
    return [(problem, remedy)]


def repair(store: Store) -> list[str]:
    """Mend what can be mended, and say what was done or tried. `check` shows what is left."""
    done = []
    for database in store.databases:
        try:
            damage = _examine(database)
        except StoreError:
            continue  # Foreign, newer or locked: not ours to touch.
        if damage and (damage.only_index or database is not store.user):
            try:
                with Lock(store.data_dir, erasure.LOCK).holding(), translated(database.path):
                    done.append(_mend(store, database, damage))
            except StoreError as error:
                done.append(f"{database.path.name} could not be repaired: {error}")
    return done


def _mend(store: Store, database: Database, damage: _Damage) -> str:
    name = database.path.name
    if database is store.shipped:
        rescue.start_afresh(database)
        database.open()
        return f"Built {name} again."
    if not damage.only_index:
        rescued, aside = rescue.rescue_observed(store)
        return (
            f"Rescued {rescued:,} entries from {name}; the damaged file is kept as {aside.name}. "
            "`gardener-mcp observe-source refresh` reads the sources again, and "
            f"`sqlite3 {aside.name} .recover` may find more of what only this file held."
        )
    kept = ""
    if database is store.user:
        kept = f" The file as it was is kept as {rescue.keep_aside(database).name}."
    database.close()
    with contextlib.closing(database.connect()) as connection:
        reindex.recreate(connection, database.layout)
    return f"Rebuilt the search index of {name} from its rows.{kept}"


def _fault_of(database: Database) -> Fault | None:
    name = database.path.name
    try:
        damage = _examine(database)
    except StoreError as error:
        problem, _, remedy = str(error).rpartition(". ")
        return Fault(name, f"{problem}.", remedy)
    if damage is None:
        return None
    if damage.only_index:
        problem = f"The search index of {name} is damaged ({damage.detail})."
        return Fault(name, problem, f"{_REPAIR}, which rebuilds it.")
    return Fault(name, f"{name} is damaged ({damage.detail}).", _FILE_REMEDIES[name])


def _examine(database: Database) -> _Damage | None:
    """What is wrong with a file. It checks a copy, as FTS5's check needs the write lock."""
    path, layout = database.path, database.layout
    try:
        if not lifecycle.is_present(path, layout):
            return None
        with translated(path), contextlib.closing(apsw.Connection("")) as copy:
            with contextlib.closing(database.connect()) as connection:
                try:
                    copies.copy_pages(connection, copy)
                except apsw.FullError as error:
                    raise StoreError(
                        f"{path} was not checked, as the temporary folder has no room for a copy. "
                        "Free some space there, or set TMPDIR."
                    ) from error
            return _damage_in(copy, database)
    except DamagedError as error:
        return _Damage(str(error.__cause__ or "it is empty"))
    except UNREADABLE as error:
        return _Damage(str(error))


def _damage_in(copy: apsw.Connection, database: Database) -> _Damage | None:
    """Check a copy of the file: its tables, its rows, and then its search index."""
    tables = reindex.tables_of_record(copy)
    with contextlib.closing(reindex.model_of(database.layout)) as model:
        if missing := set(reindex.tables_of_record(model)) - set(tables):
            return _Damage(f"the table {min(missing)} is missing")
    for table in {"everything", "revisions", "trash"}.intersection(tables):
        # No check of SQLite's looks into a row. Reading one fails if its text is garbled.
        for is_json, *_ in copy.execute(
            f"SELECT json_valid(tags) * json_valid(meta), * FROM {table}"
        ):
            if not is_json:
                return _Damage(f"a row of {table} is garbled")
    detail = _first_complaint(
        copy,
        "PRAGMA integrity_check(1); SELECT 'ok' FROM lexicon LIMIT 1;"
        "INSERT INTO everything_fts(everything_fts, rank) VALUES ('integrity-check', 1)",
    )
    if detail is None:
        return None
    of_rows = "".join(f'PRAGMA integrity_check("{table}");' for table in tables)
    return _Damage(detail, only_index=_first_complaint(copy, of_rows) is None)


def _first_complaint(connection: apsw.Connection, checks: str) -> str | None:
    """Run checks that answer "ok", and return the first other answer or error."""
    try:
        answers = [str(answer) for (answer,) in connection.execute(checks)]
    except UNREADABLE as error:
        return str(error)
    return next((answer.splitlines()[-1] for answer in answers if answer != "ok"), None)


def _blob_faults(store: Store) -> list[Fault]:
    faults = []
    for sha256 in blobs.expected(store):
        # Asked again afterwards, because a purge may have taken the bytes meanwhile.
        if not blobs.is_intact(store, sha256) and (names := blobs.holders(store, sha256)):
            blob = blobs.find(store, sha256)
            faults.append(
                Fault(
                    f"blobs/{sha256}" if blob and blob.external else "user.db",
                    f"The stored bytes of {', '.join(names)} are missing or damaged.",
                    "Absorb the original again, or import an export that holds it.",
                )
            )
    return faults
