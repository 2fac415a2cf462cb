"""Where a kept file lies, and how it stands to its entry. Nothing is rendered or written."""

import hashlib
import os
from pathlib import Path
from stat import S_ISREG

from gardener_mcp.base.paths import as_on_disk, is_inside, is_same_path
from gardener_mcp.context import Context
from gardener_mcp.entries.reading import get_shipped
from gardener_mcp.files.output import digest_of
from gardener_mcp.results import KeptFile, KeptState
from gardener_mcp.store.tables import blobs, kept_files, shelves, written
from gardener_mcp.store.tables.kept_files import Record
from gardener_mcp.version import __version__

ADVICE: dict[KeptState, str] = {
    "behind": "Its entry has changed. `gardener-mcp sync` updates it.",
    "deleted": "It was deleted. `gardener-mcp sync` brings it back; `unkeep` lets it go.",
    "differs": (
        "It was edited and differs from its entry, so it is left as it is. Put your edit into the "
        "entry, or move or delete the file to get the entry's version; `unkeep` makes it yours."
    ),
    "forgotten": (
        "Its entry is in the trash, so it is left as it is. `forget --undo` restores the entry; "
        "`unkeep` lets the file go."
    ),
    "unreachable": (
        "Its folder is not there, and is not made anew. Plug in the drive or make the folder; "
        "`unkeep` lets the file go."
    ),
    "blocked": (
        "A link or a folder has taken its place, or a link that of its folder, and is left alone. "
        "Remove that, or use `unkeep`."
    ),
}


def listing(context: Context) -> list[KeptFile]:
    """The kept files that the caller may know of."""
    records = kept_files.listing(context.store.user)
    return [_described(context, record) for record in records if is_shown(context, record)]


def is_shown(context: Context, record: Record) -> bool:
    """Whether the caller may know of it. An agent is not told of the owner's other folders."""
    return context.caller.is_owner or record.in_output


def path_of(context: Context, record: Record) -> Path:
    """Where the file belongs. No link led there when it was kept."""
    return Path(os.path.realpath(context.places.home), record.path)


def stored_path(context: Context, path: Path) -> str:
    """The reverse of `path_of`, in the spelling by which a walk through the garden meets it."""
    path, home = as_on_disk(path), as_on_disk(Path(os.path.realpath(context.places.home)))
    return path.relative_to(home).as_posix() if is_inside(path, home) else str(path)


def in_garden(context: Context) -> set[Path]:
    """The kept files' paths as a walk through the garden spells them."""
    return {context.places.home / kept.path for kept in kept_files.listing(context.store.user)}


def version_of(context: Context, name: str) -> str | None:
    """A text that changes whenever an entry's file may; None if the entry is in the trash."""
    database = context.store.user
    with database.read():
        if written.type_of(database, name) is None and not get_shipped(context, name):
            return None
        table = shelves.get(database, name)
        rows = table and shelves.rows(database, table)
        attached = written.attached_hash(database, name)
        is_elsewhere = attached and bool(blobs.device_with(context.store, attached))
        parts = (__version__, written.heads(database, name), rows, is_elsewhere)
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def obstacle(context: Context, record: Record) -> KeptState | None:
    """Why there is no regular file in its place; None if there is one."""
    path = path_of(context, record)
    folder = path.parent
    if not is_same_path(os.path.realpath(folder), str(folder)):
        return "blocked"
    if not os.path.isdir(folder) or (record.is_mount and not os.path.ismount(folder)):
        may_be_made = record.in_output and os.path.isdir(context.places.home)
        return "deleted" if may_be_made else "unreachable"
    try:
        return None if S_ISREG(path.lstat().st_mode) else "blocked"
    except FileNotFoundError:
        return "deleted"


def state_of(context: Context, record: Record) -> KeptState:
    """How a file stands. Raises OSError if it cannot be read."""
    version = version_of(context, record.name)
    if version is None:
        return "forgotten"
    state = obstacle(context, record)
    digest = None if state else digest_of(path_of(context, record))
    if state and state != "deleted":
        return state
    if digest not in (None, record.written, record.rendered):
        return "differs"
    if record.problem and version == record.version:
        return "failed"
    if digest is None:
        return "deleted"
    return "current" if (version, digest) == (record.version, record.rendered) else "behind"


def _described(context: Context, record: Record) -> KeptFile:
    advice: str | None
    try:
        state = state_of(context, record)
        advice = record.problem if state == "failed" else ADVICE.get(state)
    except OSError as error:
        state, advice = "failed", f"It cannot be read ({error.strerror}). Check its permissions."
    return KeptFile(
        name=record.name,
        path=str(path_of(context, record)),
        state=state,
        advice=advice,
        by_agent=bool(record.by_agent),
    )
