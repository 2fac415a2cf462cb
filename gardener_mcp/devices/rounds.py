"""One round: take in what the other devices wrote, then write what they lack."""

import contextlib
import json
import time
from collections.abc import Iterator
from dataclasses import replace

from gardener_mcp.base.paths import shorten
from gardener_mcp.base.progress import Progress
from gardener_mcp.context import Context
from gardener_mcp.describe import count
from gardener_mcp.devices import (
    cargoes,
    debts,
    intake,
    membership,
    names,
    overview,
    own_files,
    sending,
    surveying,
    tidying,
)
from gardener_mcp.devices.folder import listing
from gardener_mcp.devices.folder.listing import Listing
from gardener_mcp.devices.membership import Membership
from gardener_mcp.devices.visit import OutOfTimeError, Visit, halted_by
from gardener_mcp.errors import ConfigError, ConflictError, NotFoundError, SourceError, StoreError
from gardener_mcp.results import Devices, Round
from gardener_mcp.sources import refresh
from gardener_mcp.store.db.failures import DamagedError
from gardener_mcp.store.tables import sharing

PATIENCE_SECONDS = 600
_GLANCE_SECONDS = 2
_START = "devices_start"
_EXCLUDED = "devices_excluded"


class BusyError(ConflictError):
    """Another round is under way on this store."""


def run_round(
    context: Context,
    progress: Progress | None = None,
    *,
    seconds: float | None = None,
    patience: float = PATIENCE_SECONDS,
) -> Round:
    """Run one round. After `seconds` it stops at the next safe point, and says so.

    It waits `patience` seconds for a round that is under way, and then raises BusyError.
    SourceError means that the folder is away or cannot be written to.
    """
    context.require_owner("devices sync")
    with one_at_a_time(context, patience):
        visit = begin_visit(context, progress)
        if seconds is not None:
            visit.deadline = time.monotonic() + seconds
        return complete(visit, listing.list_or_refuse(visit.member.folder))


def sync(context: Context, progress: Progress | None = None) -> Round:
    """Read what is new in the sources, and then run a round."""
    context.require_owner("devices sync")
    require_member(context)
    try:
        if context.store.follows_sources:
            refresh.refresh(context, progress=progress)
    except DamagedError as error:
        done = run_round(context, progress)
        return replace(done, problems=tuple(dict.fromkeys([halted_by(error), *done.problems])))
    return run_round(context, progress)


def look(context: Context, progress: Progress | None = None) -> Devices:
    """The overview, after a fresh look at the folder. Nothing is taken in or sent."""
    context.require_owner("devices")
    has_unsent = False
    if membership.is_sharing(context.store.data_dir):
        # The overview says what is wrong with the folder, and a round under way looks for us.
        expected = (BusyError, SourceError, ConfigError, StoreError)
        with contextlib.suppress(*expected), one_at_a_time(context, _GLANCE_SECONDS):
            visit = begin_visit(context, progress)
            with contextlib.suppress(DamagedError):
                has_unsent = any(next(each.parcels(), None) for each in visit.cargoes.values())
            surveying.survey(visit, listing.list_in_time(visit.member.folder))
            visit.despite_damage(tidying.inspect_others)
    return replace(overview.overview(context), has_unsent=has_unsent)


@contextlib.contextmanager
def one_at_a_time(context: Context, patience: float = PATIENCE_SECONDS) -> Iterator[None]:
    lock = context.store.lock(membership.LOCK)
    if not lock.acquire(patience):
        raise BusyError("Another process is sharing this store's work. Try again when it is done.")
    try:
        yield
    finally:
        lock.release()


def require_member(context: Context) -> Membership:
    if member := membership.current(context.store.data_dir):
        return member
    raise NotFoundError(overview.how_to_start(context))


def begin_visit(context: Context, progress: Progress | None = None) -> Visit:
    """The caller holds the lock."""
    store = context.store
    return Visit(
        context,
        require_member(context),
        membership.read_key(store.data_dir),
        {cargo.name: cargo for cargo in cargoes.all_cargoes(context)},
        sharing.seen_files(store),
        sharing.peers(store),
        progress or (lambda *_: None),
    )


def complete(visit: Visit, found: Listing) -> Round:
    """All steps of a round, on the files that were found."""
    is_complete = True
    try:
        with writing_to_the_folder(visit):
            surveying.survey(visit, found)
            visit.despite_damage(_take_steps)
    except OutOfTimeError:
        is_complete = False
    problems = overview.problems(visit.member, visit.peers, visit.files)
    return Round(
        device=visit.names()[visit.member.id],
        changes=visit.changes,
        files_read=visit.files_read,
        files_written=visit.files_written,
        is_complete=is_complete,
        problems=(*dict.fromkeys(visit.problems), *problems),
        notices=tuple(dict.fromkeys(visit.notices)),
    )


def _take_steps(visit: Visit) -> None:
    get_ready(visit)
    intake.take_in(visit, ignored_ids=own_files.retired_ids(visit))
    debts.call_in(visit.context, visit.cargoes)
    sending.send(visit)
    own_files.remove_retired(visit)
    tidying.cleanse(visit)
    tidying.fold(visit)


@contextlib.contextmanager
def writing_to_the_folder(visit: Visit) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SourceError(
            f"{shorten(error.filename or visit.member.folder)} cannot be written "
            f"({error.strerror}). Nothing is lost. Make room or mend the permissions, and the "
            "next round goes on."
        ) from error


def get_ready(visit: Visit) -> None:
    """After a survey, learn who this device is, and whether it must start over."""
    if membership.is_copy(visit.store.data_dir, visit.member) or own_files.has_twin(visit):
        _become_new_device(visit)
    own_files.settle_after_kill(visit)
    if lost := own_files.lost(visit):
        change_member(visit, visit.member._replace(start=membership.new_id()))
        own_files.retire(visit, lost)
        visit.notices.append(
            f"The folder had lost {count(len(lost), 'file')} of this device, so what "
            "the folder lacks is sent again."
        )
    _start_cargoes(visit)
    _follow_exclusions(visit)


def change_member(visit: Visit, member: Membership) -> None:
    membership.save(visit.store.data_dir, member)
    visit.member = member


def _become_new_device(visit: Visit) -> None:
    """Go on under a new id. The receipts stay, so the original's later files are taken in."""
    original, home = visit.me, membership.home_of(visit.store.data_dir)
    wanted = original.name if home.host == visit.member.home.host else names.of_this_host()
    name = names.free(wanted, [original, *visit.peers.values()])
    new = visit.member._replace(id=membership.new_id(), name=name, home=home)
    change_member(visit, new._replace(joined=visit.context.stamp()))
    visit.notices.append(
        f"This data folder is a copy or an earlier state of {original.name}'s, so it goes on as "
        f"a new device, {name}."
    )


def _start_cargoes(visit: Visit) -> None:
    """Count all as unsent in each database that is new to this membership, or was replaced.

    With its receipts gone it takes in the whole folder, after which only the rest is unsent.
    """
    for database in visit.databases_of(visit.cargoes):
        own = {name: cargo for name, cargo in visit.cargoes.items() if cargo.database is database}
        start = " ".join([visit.member.start, *sorted(own)])
        if database.get_property(_START) != start:
            sharing.clear_receipts(database)
            for cargo in own.values():
                cargo.start()
            database.set_property(_START, start)


def _follow_exclusions(visit: Visit) -> None:
    """Take the folder in again once an exclusion has ended, for what it kept out."""
    now = debts.exclusions_in_force(visit.context)
    for database in visit.databases_of(visit.cargoes):
        before = set(json.loads(database.get_property(_EXCLUDED) or "[]"))
        if before - now:
            sharing.clear_receipts(database)
        if before != now:
            database.set_property(_EXCLUDED, json.dumps(sorted(now)))


def stop_cargoes(context: Context) -> None:
    for cargo in cargoes.all_cargoes(context):
        cargo.database.delete_property(_START)
        cargo.stop()
        sharing.clear_receipts(cargo.database)
