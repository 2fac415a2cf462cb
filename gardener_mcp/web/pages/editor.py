"""The form that writes an entry."""

from gardener_mcp.entries import writing
from gardener_mcp.errors import NotFoundError
from gardener_mcp.web.forms import Done, Form
from gardener_mcp.web.visit import Page, Visit, address


class NewEntry(Form):
    name: str
    text: str


def editor(visit: Visit) -> Page:
    if not visit.can_edit:
        raise NotFoundError("This viewer only reads. To edit, start it without `--read-only`.")
    return Page("editor", {})


def create(visit: Visit, form: NewEntry) -> Done:
    entry = writing.put(visit.context, form.name, form.text, if_revision=0)
    return Done(address("/entry", name=entry.name), "Saved.", entry.notices)
