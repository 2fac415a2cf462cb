"""Absorbing: a file becomes a document, with its exact bytes and its text."""

import hashlib
import os
from pathlib import Path
from typing import IO, NamedTuple

from gardener_mcp.base import limits
from gardener_mcp.base.paths import PathLike, absolute, signature
from gardener_mcp.context import Context
from gardener_mcp.entries.reading import get
from gardener_mcp.entries.writing import put
from gardener_mcp.errors import ConflictError, RefusedError, StoreError
from gardener_mcp.extract.result import READERS_VERSION
from gardener_mcp.files import garden, names, originals
from gardener_mcp.files.text import FileText, file_text, text_of_copy
from gardener_mcp.models import OBSERVED_PREFIX, Attachment, Entry
from gardener_mcp.policy.checks import Names, check_flag, check_name, shown
from gardener_mcp.policy.never_index import is_forbidden_file
from gardener_mcp.policy.read_access import ReadPolicy
from gardener_mcp.policy.secrets import mask
from gardener_mcp.store.tables import blobs, written

MEGABYTE = 10**6
_ROOM_FOR_A_NUMBER = 10


class _Arrival(NamedTuple):
    """A file that has been copied and read, and is ready to be stored."""

    staged: blobs.Staged
    text: FileText
    filename: str
    path: Path | None


def absorb(
    context: Context,
    file_path: PathLike,
    *,
    name: str | None = None,
    move: bool = False,
    tags: Names | None = None,
    project: object = None,
) -> Entry:
    """Store a file as a document. `move` removes the original once the copy is verified.

    Without `name` it takes the file's name, numbered if another entry has that. With the `name`
    of an existing document it becomes that document's next revision.
    """
    path = absolute(file_path)
    name = None if name is None else check_name(name)
    move = check_flag(move, "move")
    if move:
        context.require_owner("absorb --move")
        originals.require_closed(path)
    entry = store_file(
        context, path, context.read_policy(), path.name, name=name, tags=tags, project=project
    )
    if move:
        removed = (
            "link was removed, but not its file" if path.is_symlink() else "original was removed"
        )
        remove_stored(context, path, entry)
        return entry.noting(f"The {removed}.")
    return entry


def absorb_stream(
    context: Context,
    stream: IO[bytes],
    filename: str,
    *,
    tags: Names | None = None,
    project: object = None,
) -> Entry:
    """As `absorb`, for a file that comes without a path, as one from a browser does."""
    filename = filename.rpartition("/")[2]
    if is_forbidden_file(filename):
        raise RefusedError(
            f"{names.readable(filename)} is never read, because its name is on the never-index "
            "list. Copy what you need, without secrets, to another file."
        )
    with blobs.stage(context.store, blobs.chunks_of(stream)) as staged:
        arrival = _Arrival(staged, text_of_copy(staged.path, filename, mask), filename, None)
        return _store(context, arrival, filename, None, tags, project)


def store_file(
    context: Context,
    path: Path,
    policy: ReadPolicy,
    label: str,
    *,
    name: str | None = None,
    tags: Names | None = None,
    project: object = None,
) -> Entry:
    """Copy the file into the store, under `name` or else under a free name made of `label`."""
    context.config()  # While it is broken, no file is read.
    _require_readable(context, policy, path)
    with originals.reading_errors(path), originals.open_regular(path) as file:
        before = os.fstat(file.fileno())
        # Again, because a link may have been swapped in between the check and the opening.
        _require_readable(context, policy, path)
        if not os.path.samestat(before, path.stat()):
            raise originals.StillWrittenError(path)
        try:
            with blobs.stage(context.store, blobs.chunks_of(file)) as staged:
                if signature(os.fstat(file.fileno())) != signature(before):
                    raise originals.StillWrittenError(path)
                text = file_text(context, path, mask, staged.path)
                arrival = _Arrival(staged, text, path.name, path)
                return _store(context, arrival, label, name, tags, project)
        except StoreError as error:
            raise StoreError(f"{error} {originals.shown_path(path)} is untouched.") from error


def _store(
    context: Context,
    arrival: _Arrival,
    label: str,
    name: str | None,
    tags: Names | None,
    project: object,
) -> Entry:
    """Save the entry and its bytes in one transaction."""
    config, staged, text = context.config(), arrival.staged, arrival.text
    with context.store.user.write():
        if name:
            _require_document(context, name)
        name = name or _free_name(context, label, staged.sha256)
        entry = _save(context, name, arrival, tags, project)
        blob = blobs.keep(context.store, staged, config.files_inline_mb * MEGABYTE)
    if not blob.external and blob.size > config.files_notice_mb * MEGABYTE:
        entry = entry.noting(f"Its {blob.size / MEGABYTE:.1f} MB are kept inside user.db.")
    if text.secret_families:
        entry = entry.noting(
            f"It holds a secret ({', '.join(text.secret_families)}). Its text shows "
            "***REDACTED*** instead, but its stored bytes are exact and still hold the secret."
        )
    return entry.noting(*text.notices())


def remove_stored(context: Context, path: Path, entry: Entry) -> None:
    """Remove an original whose copy is committed, after reading that copy back."""
    if entry.attachment is None or not blobs.is_intact(context.store, entry.attachment.sha256):
        raise StoreError(
            f"The stored copy of {originals.shown_path(path)} did not read back correctly, so the "
            "original was kept. Run `gardener-mcp doctor`."
        )
    originals.remove_original(path, entry.attachment.sha256)


def _free_name(context: Context, label: str, sha256: str) -> str:
    """The first name made of `label` that is unused, or that holds these very bytes."""
    wish = names.entry_name(label)
    if (
        wish.lower().startswith(OBSERVED_PREFIX)
        or len(wish) > limits.NAME_CHARS - _ROOM_FOR_A_NUMBER
    ):
        wish = wish.rpartition("/")[2].strip()

    def is_free(name: str) -> bool:
        trashed = written.in_trash(context.store.user, name)
        holder = trashed.entry if trashed else get(context, name)
        return holder is None or _holds(holder, sha256)

    return next(filter(is_free, names.numbered(wish)))


def text_digest(content: str) -> str:
    """The hash by which an attachment tells whether its entry's text was edited."""
    return hashlib.sha256(content.encode()).hexdigest()


def _require_readable(context: Context, policy: ReadPolicy, path: Path) -> None:
    if reason := garden.refusal(context, policy, path):
        raise RefusedError(names.readable(reason))


def _holds(entry: Entry, sha256: str) -> bool:
    return entry.attachment is not None and entry.attachment.sha256 == sha256


def _reads_better(entry: Entry, text: FileText) -> bool:
    """Whether a new reading should replace an entry's text, which nobody has edited.

    The old text may have come from a reading that timed out, or from another program.
    """
    if not text.content or text.problem or text.content == entry.content:
        return False
    original = entry.attachment
    return original is not None and original.text_sha256 == text_digest(entry.content)


def _require_document(context: Context, name: str) -> None:
    holder = get(context, name)
    if holder and holder.type != "document":
        raise ConflictError(
            f"{shown(name)} is already an entry of type {holder.type}, and was not changed. "
            "Choose another name for the file."
        )


def _save(
    context: Context, name: str, arrival: _Arrival, tags: Names | None, project: object
) -> Entry:
    staged, text = arrival.staged, arrival.text
    current = written.get(context.store.user, name)
    if current and _holds(current, staged.sha256) and not _reads_better(current, text):
        # The store wins: text that was edited there stays as it is.
        if tags is not None:
            current = put(context, name, tags=tags, project=project)
        return current.noting("These bytes were already stored under this name.")
    filename = names.readable(arrival.filename)
    meta = {
        "original_name": filename,
        "original_path": names.readable(str(arrival.path)) if arrival.path else None,
        "size": staged.size,
        "text_problem": text.problem,
        "text_version": READERS_VERSION,
    }
    attachment = Attachment(staged.sha256, filename, staged.size, text_digest(text.content))
    return put(
        context, name, text.content, "document", tags, meta, project=project, attachment=attachment
    )
