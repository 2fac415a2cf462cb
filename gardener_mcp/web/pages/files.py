"""Files into the store from the browser, and entries out of it as files."""

from urllib.parse import quote

from starlette.datastructures import UploadFile
from starlette.responses import Response, StreamingResponse

from gardener_mcp import projects
from gardener_mcp.base import limits
from gardener_mcp.describe import count
from gardener_mcp.entries import reading
from gardener_mcp.errors import GardenerError, InvalidInputError
from gardener_mcp.files.absorb import absorb_stream
from gardener_mcp.files.materialize import file_of
from gardener_mcp.files.names import readable
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import check_tags
from gardener_mcp.web.choices import all_project_choices
from gardener_mcp.web.forms import Done, Form
from gardener_mcp.web.visit import Page, Visit, address

_ESCAPED_BY_BROWSERS = {"%22": '"', "%0D": "\r", "%0A": "\n"}


class Upload(Form):
    files: tuple[UploadFile | str, ...] = ()
    """An input with no file chosen sends one without a name, or an empty text."""
    tags: str = ""
    project: str = ""


def upload_form(visit: Visit) -> Page:
    visit.require_editing()
    return _form(visit, Upload(project=visit.text("project")))


def upload(visit: Visit, form: Upload) -> Done | Page:
    """Absorb each file. One that is refused does not hold up the others."""
    files = [file for file in form.files if isinstance(file, UploadFile) and file.filename]
    try:
        tags, project = check_tags(form.tags) or None, form.project.strip()
        projects.for_writing(visit.context, project)
    except InvalidInputError as error:
        return _form(visit, form, f"{error} Then choose the files again.")
    stored, refusals = [], []
    for file in files:
        name = _filename(file)
        try:
            stored.append(absorb_stream(visit.context, file.file, name, tags=tags, project=project))
        except GardenerError as error:
            refusals.append(f"Not stored: {readable(name)}. {error}")
    if not stored:
        return _form(visit, form, *(refusals or ["Choose at least one file."]))
    return _stored(stored, refusals)


def download(visit: Visit) -> Response:
    """An entry's file, as one that a browser only saves, so that no stored page runs here."""
    visit.require_editing()  # Unlike any page, a file's exact bytes are not masked.
    entry = reading.require(visit.context, visit.text("name"), visit.number("revision"))
    file = file_of(visit.context, entry)
    if visit.choice("file", ("original",)):
        file = file.original or file
    # Read through first: damage shows only at the end, when it would be too late to say so.
    size = sum(map(len, file.read()))
    headers = {
        "content-disposition": f"attachment; filename*=UTF-8''{quote(file.name, safe='')}",
        "content-length": str(size),
    }
    return StreamingResponse(file.read(), headers=headers, media_type="application/octet-stream")


def _filename(file: UploadFile) -> str:
    name = file.filename or ""
    for escaped, character in _ESCAPED_BY_BROWSERS.items():
        name = name.replace(escaped, character)
    return name


def _stored(entries: list[Entry], refusals: list[str]) -> Done:
    if len(entries) == 1:
        entry = entries[0]
        message = f"Stored {entry.name}."
        return Done(address("/entry", name=entry.name), message, (*refusals, *entry.notices))
    notices = [f"{entry.name}: {notice}" for entry in entries for notice in entry.notices]
    message = f"Stored {count(len(entries), 'file')}."
    return Done(address("/search", type="document"), message, (*refusals, *notices))


def _form(visit: Visit, form: Upload, *problems: str) -> Page:
    values = {
        "form": form,
        "problems": problems,
        "projects": all_project_choices(visit.context),
        "most": limits.UPLOADS,
    }
    return Page("upload", values, 400 if problems else 200)
