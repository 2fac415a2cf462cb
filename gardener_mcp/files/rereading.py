"""Reading absorbed files again, once, when a release has better readers."""

import itertools
import threading
from dataclasses import replace
from io import BytesIO

from gardener_mcp.context import Context
from gardener_mcp.entries.writing import merged, save_rereading
from gardener_mcp.extract.formats import Format, detect_format
from gardener_mcp.extract.result import READERS_VERSION, UnreadableError
from gardener_mcp.files.absorb import text_digest
from gardener_mcp.files.text import FileText, text_of_copy
from gardener_mcp.models import Attachment, Entry
from gardener_mcp.policy.secrets import mask
from gardener_mcp.store.tables import blobs, changes, documents, written


def reread(context: Context, stop: threading.Event) -> int:
    """Give each document that nobody has edited the better text, until `stop`. Returns how many.

    Each is committed with the position, so the next call goes on where this one ended.
    """
    database, improved = context.store.user, 0
    while not stop.is_set() and (found := documents.next_unread(database, READERS_VERSION)):
        row_id, name = found
        entry = written.get(database, name)
        original = _outdated_original(context, entry) if entry else None
        text = _read(context, original) if original else None
        with database.write():
            if written.get(database, name) != entry:
                continue  # It changed meanwhile, so look at it anew.
            if entry and original and text and _is_better(text, entry):
                save_rereading(context, _with_text(entry, original, text), entry)
                improved += 1
            documents.note_read(database, READERS_VERSION, row_id)
    return improved


def _outdated_original(context: Context, entry: Entry) -> Attachment | None:
    """The entry's file, if its text is as older readers gave it, and not by anybody's choice."""
    original = entry.attachment
    if not original or entry.conflict or original.text_sha256 != text_digest(entry.content):
        return None
    # A revision with the better text shows that somebody has gone back from it.
    for revision in (entry, *written.revisions(context.store.user, entry.name)):
        version = revision.meta.get("text_version")
        is_same_file = revision.attachment and revision.attachment.sha256 == original.sha256
        if is_same_file and isinstance(version, int) and version >= READERS_VERSION:
            return None
    return original


def _read(context: Context, original: Attachment) -> FileText | None:
    """A stored file's text. None if it needs no parser, or its bytes are damaged or elsewhere."""
    chunks = blobs.read(context.store, original.sha256)
    try:
        head = next(chunks, b"")
        if detect_format(BytesIO(head), original.filename) is Format.PLAIN:
            return None
        with blobs.stage(context.store, itertools.chain([head], chunks)) as staged:
            return text_of_copy(staged.path, original.filename, mask)
    except (UnreadableError, blobs.DamagedBlobError):
        return None


def _is_better(text: FileText, entry: Entry) -> bool:
    """Whether a reading differs from the entry's text, and is not one that failed half way."""
    if not text.content or text.content == entry.content:
        return False
    has_new_problem = text.problem not in (None, entry.meta.get("text_problem"))
    return not has_new_problem or len(text.content) > len(entry.content)


def _with_text(entry: Entry, original: Attachment, text: FileText) -> Entry:
    facts = {"text_problem": text.problem, "text_version": READERS_VERSION}
    return replace(
        entry,
        content=text.content,
        meta=merged(entry.meta, facts | {changes.REREAD: READERS_VERSION}),
        attachment=replace(original, text_sha256=text_digest(text.content)),
    )
