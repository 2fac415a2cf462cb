"""Materializing: an entry becomes a file."""

import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gardener_mcp.base.paths import PathLike, absolute
from gardener_mcp.context import Context
from gardener_mcp.entries.reading import require
from gardener_mcp.errors import NotFoundError, RefusedError
from gardener_mcp.files import forms, garden
from gardener_mcp.files.absorb import text_digest
from gardener_mcp.files.elsewhere import where_it_is
from gardener_mcp.files.names import safe_filename, tagged
from gardener_mcp.files.output import write_output
from gardener_mcp.files.report import Written
from gardener_mcp.models import Attachment, Entry
from gardener_mcp.store.tables import blobs

_BINARY_SUFFIX = re.compile(
    r"\.(pdf|doc[xm]?|xls[xmb]?|ppt[xm]?|od[tspg]|epub|msg|pages|numbers|zip|[tx]?gz|xz|bz2|7z|rar"
    r"|tar|png|jpe?g|gif|webp|heic|avif|tiff?|bmp|mp[34]|m4a|wav|mov|exe|dll|db|sqlite3?)$",
    re.I,
)
# What was extracted from these is no longer in their format.
_MARKUP_SUFFIX = re.compile(r"\.(x?html?|mht(ml)?|eml|rtf)$", re.I)
_USUAL_SUFFIX = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,4}")
_FORMAT = re.compile(r"\.?[A-Za-z0-9]{1,10}")


class EntryFile(NamedTuple):
    """An entry as a file."""

    name: str
    read: Callable[[], Iterable[bytes]]
    """Gives the bytes in chunks. It raises after the last one if stored bytes are damaged."""
    notices: tuple[str, ...] = ()
    original: "EntryFile | None" = None
    """The file that was absorbed, where this one holds its text as it was edited since."""


def materialize(context: Context, name: str, dest: PathLike | None = None) -> Written:
    """Write an entry into `.output/`, or into the owner's folder `dest`, and return the path."""
    if dest is not None:
        context.require_owner("materialize --dest")
    entry = require(context, name)
    folder = output_folder(context) if dest is None else absolute(dest)
    file, notices = file_of(context, entry), []
    if original := file.original:
        beside = write_output(folder, original.name, original.read())
        notices.append(
            "Its text was edited in the store, and this is the edited text. The original file, "
            f"which lacks those edits, is beside it as {beside.name}."
        )
    return write_output(folder, file.name, file.read()).noting(*file.notices, *notices)


def file_of(context: Context, entry: Entry) -> EntryFile:
    """An entry's file name and bytes, for `materialize` and for the viewer's download."""
    if entry.type == "shelf":
        return _shelf_file(context, entry)
    if entry.type == "tool":
        return _tool_file(entry)
    if entry.attachment:
        return _document_file(context, entry, entry.attachment)
    filename = _filename(entry, ".md")
    # An observed file's text was read out of its format, and is no Markdown.
    if entry.type != "observed" and forms.is_page(filename):
        data, notices = forms.render_text(entry, filename)
        return EntryFile(filename, lambda: [data], notices)
    return _text_file(filename, entry.content)


def is_text_edited(entry: Entry) -> bool:
    """Whether this is a document whose text is no longer the one that was read from its file."""
    original = entry.attachment
    return original is not None and original.text_sha256 != text_digest(entry.content)


def output_folder(context: Context) -> Path:
    """The garden's `.output/`, which is made if need be. An agent is refused if it is a link."""
    garden.create(context)
    home = context.places.home
    is_link = os.path.realpath(home / garden.OUTPUT) != str(home.resolve() / garden.OUTPUT)
    if is_link and not context.caller.is_owner:
        raise RefusedError(
            f"The garden's {garden.OUTPUT} is a link to another place, where agents may not "
            "write. Ask the user to make it a folder, or to run `gardener-mcp materialize`."
        )
    return home / garden.OUTPUT


def _document_file(context: Context, entry: Entry, original: Attachment) -> EntryFile:
    """A document's original bytes, or its text if that was edited."""
    filename = safe_filename(original.filename, portable=False)
    if absence := where_it_is(context, original):
        if not entry.content:
            raise NotFoundError(f"{absence} It has no text, so nothing was written.")
        text = _text_file(_with_suffix(filename, ".txt"), entry.content)
        return text._replace(notices=(f"{absence} This is its text.",))
    read = partial(blobs.read, context.store, original.sha256)
    if not is_text_edited(entry):
        return EntryFile(filename, read)
    if original.text_sha256 == text_digest(""):
        notice = "This is the original file, without the text that was edited into its entry since."
        return EntryFile(filename, read, (notice,))
    unedited = EntryFile(tagged(filename, ".original"), read)
    if _BINARY_SUFFIX.search(filename) or _MARKUP_SUFFIX.search(filename):
        filename = _with_suffix(filename, ".txt")
    return _text_file(filename, entry.content)._replace(original=unedited)


def _shelf_file(context: Context, shelf: Entry) -> EntryFile:
    filename = _filename(shelf, ".csv")
    if not (forms.is_page(filename) or forms.is_workbook(filename)):
        filename = _with_suffix(_wished_name(shelf), ".csv")
    data, notices = forms.render_shelf(context, shelf, filename)
    return EntryFile(filename, lambda: [data], notices)


def _tool_file(entry: Entry) -> EntryFile:
    from gardener_mcp.run.approvals import code_of

    return _text_file(_with_suffix(_wished_name(entry), ".py"), code_of(entry))


def _text_file(filename: str, text: str) -> EntryFile:
    if not _BINARY_SUFFIX.search(filename):
        return EntryFile(filename, lambda: [text.encode()])
    notice = f"The entry holds only text, so it is not named {filename}."
    return EntryFile(_with_suffix(filename, ".txt"), lambda: [text.encode()], (notice,))


def _wished_name(entry: Entry) -> str:
    """The file name from `meta.filename`, without its folders, or else from the entry's name."""
    wish = entry.meta.get("filename")
    if isinstance(wish, str):
        last_segment = re.split(r"[/\\]", wish)[-1]
        if filename := last_segment.strip().lstrip("."):
            return safe_filename(filename)
    name = entry.name.rpartition("/")[2] if entry.type == "observed" else entry.name
    return safe_filename(name.replace("/", "-").lstrip(".-"))


def _filename(entry: Entry, default_suffix: str) -> str:
    """The name of an entry's file, with the suffix that the entry asks for."""
    filename = _wished_name(entry)
    if entry.type == "observed" and _MARKUP_SUFFIX.search(filename):
        return _with_suffix(filename, ".txt")
    wish = entry.meta.get("filename")
    is_named = isinstance(wish, str) and wish.endswith(filename)
    suffix = entry.meta.get("format")
    if isinstance(suffix, str) and _FORMAT.fullmatch(suffix) and not is_named:
        return _with_suffix(filename, "." + suffix.lstrip("."))
    has_suffix = _USUAL_SUFFIX.fullmatch(PurePosixPath(filename).suffix)
    return filename if is_named or has_suffix else _with_suffix(filename, default_suffix)


def _with_suffix(filename: str, suffix: str) -> str:
    return (
        filename if filename.lower().endswith(suffix.lower()) else safe_filename(filename + suffix)
    )
