"""The trash: what is in it, forgetting and restoring."""

from gardener_mcp.describe import clip, is_in_conversation
from gardener_mcp.entries import reading, trash
from gardener_mcp.models import Entry
from gardener_mcp.views.history import name_to_restore
from gardener_mcp.web.forms import Done, Form
from gardener_mcp.web.labels import heading, kind
from gardener_mcp.web.visit import Page, Visit, address

PAGE_SIZE = 50


class Named(Form):
    name: str


def listing(visit: Visit) -> Page:
    paging = visit.paging(PAGE_SIZE)
    entries = trash.listing(visit.context, paging.end + 1)
    values = {
        "entries": entries[paging.start : paging.end],
        "more": len(entries) > paging.end,
        "paging": paging,
    }
    return Page("trash", values)


def instead_of_missing(visit: Visit) -> Page | None:
    """The page for an address that names a forgotten turn, conversation or other indexed entry."""
    name = visit.text("name") and name_to_restore(visit.context, visit.text("name"))
    return Page("forgotten", {"name": name}, 404) if name else None


def forget(visit: Visit, form: Named) -> Done:
    if trash.holds(visit.context, form.name):
        return Done(address("/trash"), "It is in the trash.", forgotten=form.name)
    entry = trash.forget(visit.context, form.name)
    message = f"Moved {_called(entry)} to the trash."
    return Done(address("/trash"), message, entry.notices, forgotten=entry.name)


def restore(visit: Visit, form: Named) -> Done:
    context, name = visit.context, form.name
    exists = reading.conversation_named(context, name) or reading.get(context, name)
    if exists and not trash.holds(context, name):
        return Done(address("/entry", name=name), "It is out of the trash.")
    entry = trash.restore(context, name)
    return Done(address("/entry", name=entry.name), f"Restored {_called(entry)}.", entry.notices)


def _called(entry: Entry) -> str:
    if is_in_conversation(entry):
        return f"the {kind(entry)}"
    return f"“{clip(heading(entry) or entry.content or entry.name, 80).removesuffix('.')}”"
