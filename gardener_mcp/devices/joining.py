"""Starting to share, joining and leaving."""

import contextlib
import os
from pathlib import Path

from gardener_mcp.base.paths import PathLike, absolute, is_same_path, shorten
from gardener_mcp.base.progress import Progress
from gardener_mcp.context import Context
from gardener_mcp.devices import membership, names, own_files, rounds, sending, surveying
from gardener_mcp.devices.folder import envelope, keys, listing
from gardener_mcp.devices.folder.listing import Listing
from gardener_mcp.devices.membership import Membership
from gardener_mcp.errors import (
    ConfigError,
    ConflictError,
    GardenerError,
    InvalidInputError,
    SourceError,
)
from gardener_mcp.policy.never_index import is_within
from gardener_mcp.results import Devices, Round
from gardener_mcp.store.tables import sharing

_WAIT = "Wait until your sync program has carried the other device's files here, and try again."


def init(
    context: Context, folder: PathLike, name: str | None = None, progress: Progress | None = None
) -> Round:
    """Start sharing with a new key; or fill this device's emptied folder again, with its key."""
    context.require_owner("devices init FOLDER")
    path, wanted = checked_folder(context, folder), _checked_name(name)
    with rounds.one_at_a_time(context):
        member = membership.current(context.store.data_dir)
        _make_unused_folder(path, member)
        if member:
            again = member._replace(name=wanted or member.name, start=membership.new_id())
            membership.save(context.store.data_dir, again)
        else:
            _enrol(context, path, keys.new_key(), wanted)
        visit = rounds.begin_visit(context, progress)
        with rounds.writing_to_the_folder(visit):
            surveying.survey(visit, Listing({}, set()))
            rounds.get_ready(visit)
            sending.introduce(visit)  # Rounds do not write into an empty folder.
        return rounds.complete(visit, listing.list_or_refuse(path))


def join(
    context: Context,
    folder: PathLike,
    key: str,
    name: str | None = None,
    progress: Progress | None = None,
) -> Round:
    """Take part in a folder. For a device that does already, this changes its place or name."""
    path, wanted = check_joinable(context, folder, name), _checked_name(name)
    secret, data_dir = keys.from_text(key), context.store.data_dir
    with rounds.one_at_a_time(context):
        found = listing.list_or_refuse(path)
        _require_fit(path, found, secret)
        if member := _member_with_key(context, secret):
            membership.save(data_dir, member._replace(folder=path))
        else:
            _enrol(context, path, secret, wanted, _former_member(context, found))
        visit = rounds.begin_visit(context, progress)
        surveying.survey(visit, found)
        rounds.get_ready(visit)
        wanted = wanted or visit.member.name
        others = (peer for peer in visit.peers.values() if peer.id != visit.member.id)
        rounds.change_member(visit, visit.member._replace(name=names.free(wanted, others)))
        if visit.member.name != wanted:
            visit.notices.append(
                f"Another device is called {wanted}, so this one is {visit.member.name}. To "
                "choose a name, join again with --name."
            )
        return rounds.complete(visit, found)


def check_joinable(context: Context, folder: PathLike, name: str | None) -> Path:
    """Raise for what is wrong whatever the key, so that nobody types one in vain."""
    context.require_owner("devices join FOLDER")
    path = checked_folder(context, folder)
    _checked_name(name)
    try:
        is_empty = not listing.list_files(path).signatures
    except OSError as error:
        raise SourceError(
            f"{shorten(path)} cannot be read ({error.strerror}). Check the path. {_WAIT}"
        ) from error
    if is_empty:
        _refuse_if_above_one(path)
        raise SourceError(
            f"{shorten(path)} holds no device's files. {_WAIT} If this is your first device, run "
            f"`gardener-mcp devices init {shorten(path)}`."
        )
    return path


def key(context: Context) -> str:
    context.require_owner("devices key")
    rounds.require_member(context)
    return keys.as_text(membership.read_key(context.store.data_dir))


def leave(context: Context, progress: Progress | None = None) -> Devices:
    """Send what is unsent, tell the others, and stop. All data stays, here and in the folder."""
    context.require_owner("devices leave")
    data_dir = context.store.data_dir
    notices = []
    with rounds.one_at_a_time(context):
        if not membership.is_sharing(data_dir):
            rounds.require_member(context)
        try:
            visit = rounds.begin_visit(context, progress)
            rounds.complete(visit, listing.list_or_refuse(visit.member.folder))
            with rounds.writing_to_the_folder(visit):
                own_files.write(visit, [], {}, is_leaving=True)
        except (SourceError, ConfigError):
            notices.append(
                "The shared folder could not be written to, so the other devices were not told, "
                "and may lack this one's latest work."
            )
        rounds.stop_cargoes(context)
        membership.delete_key(data_dir)
        sharing.forget_folder(context.store)
    return Devices(notices=tuple(notices))


def checked_folder(context: Context, folder: PathLike) -> Path:
    path = absolute(folder)
    places = context.places
    for what, own in (("data folder", places.data_dir), ("garden", places.home)):
        if is_within(str(path), [str(own)]) or is_within(str(own), [str(path)]):
            raise InvalidInputError(
                f"The shared folder {shorten(path)} and the {what} {shorten(own)} may not lie in "
                "one another. Choose a folder of its own, such as ~/Sync/gardener."
            )
    if listing.is_one_devices(path):
        raise InvalidInputError(
            f"{shorten(path)} holds only one device's files, and the others would not look into "
            f"it. Give the shared folder, {shorten(path.parent)}."
        )
    return path


def _refuse_if_above_one(path: Path) -> None:
    """The carrier's own folder is easily taken for the shared one inside it."""
    if inside := listing.shared_folder_in(path):
        raise ConflictError(
            f"{shorten(path)} is not the shared folder, but {shorten(inside)} is one. To take "
            f"part, run `gardener-mcp devices join {shorten(inside)}`. To start afresh, give a "
            "new folder."
        )


def _checked_name(name: str | None) -> str | None:
    return None if name is None else names.checked(name)


def _make_unused_folder(path: Path, member: Membership | None) -> None:
    if member and not is_same_path(os.path.realpath(path), os.path.realpath(member.folder)):
        raise _already_shares(member)
    try:
        path.mkdir(parents=True, exist_ok=True)
        is_in_use = any(listing.list_files(path))
        listing.try_writing(path)
    except OSError as error:
        raise SourceError(
            f"{shorten(path)} cannot be the shared folder ({error.strerror}). Give a folder "
            "that you can write to."
        ) from error
    if is_in_use and member:
        raise _already_shares(member)
    if is_in_use:
        raise ConflictError(
            f"{shorten(path)} is already in use. To take part, run `gardener-mcp devices join "
            f"{shorten(path)}`. To start afresh, give a new folder."
        )
    if not member:
        _refuse_if_above_one(path)


def _already_shares(member: Membership) -> GardenerError:
    return ConflictError(
        f"This device already shares through {shorten(member.folder)}, and `gardener-mcp devices "
        "key` shows its key. To use another folder or key, first run `gardener-mcp devices leave`."
    )


def _require_fit(folder: Path, found: Listing, secret: bytes) -> None:
    """Raise unless the key opens a file of the folder."""
    failures = set()
    for path in found.signatures:
        try:
            envelope.unseal(folder / path, secret)
        except (envelope.UnopenedError, OSError) as error:
            failures.add(type(error))
        else:
            return
    if envelope.NewerError in failures:
        raise SourceError(
            f"A newer release wrote the files in {shorten(folder)}. Upgrade gardener-mcp here, "
            "and try again."
        )
    if envelope.OtherKeyError in failures:
        raise InvalidInputError(
            f"This is not the key of {shorten(folder)}. `gardener-mcp devices key` shows the "
            "right one on a device that shares through that folder."
        )
    raise SourceError(f"No file in {shorten(folder)} is whole yet. {_WAIT}")


def _member_with_key(context: Context, secret: bytes) -> Membership | None:
    """The present membership, unless there is none or it is damaged. Raises if its key differs."""
    data_dir = context.store.data_dir
    with contextlib.suppress(ConfigError):
        member = membership.current(data_dir)
        if member and membership.read_key(data_dir) != secret:
            raise _already_shares(member)
        return member
    return None


def _former_member(context: Context, found: Listing) -> Membership | None:
    """Who this device was before it left this folder. Only as that can it cleanse its old files."""
    former = membership.latest(context.store.data_dir)
    is_same_folder = former and any(path.startswith(f"{former.id}/") for path in found.signatures)
    return former if is_same_folder else None


def _usual_name(data_dir: Path) -> str:
    """The name that this device had in its last folder, or else its host's."""
    last = membership.latest(data_dir)
    return last.name if last and not membership.is_copy(data_dir, last) else names.of_this_host()


def _enrol(
    context: Context,
    folder: Path,
    secret: bytes,
    name: str | None,
    former: Membership | None = None,
) -> None:
    data_dir, start = context.store.data_dir, membership.new_id()
    if former:
        member = former._replace(folder=folder, start=start)
    else:
        home, name = membership.home_of(data_dir), name or _usual_name(data_dir)
        member = Membership(folder, membership.new_id(), name, context.stamp(), start, home)
    membership.delete_key(data_dir)
    sharing.forget_folder(context.store)
    membership.save(data_dir, member)
    membership.save_key(data_dir, keys.as_text(secret))
