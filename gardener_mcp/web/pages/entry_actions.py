"""What one click does to an entry: pin it, go back to a revision, settle a conflict."""

from gardener_mcp.entries import reading, writing
from gardener_mcp.errors import ConflictError
from gardener_mcp.models import Entry
from gardener_mcp.transfer import conflicts
from gardener_mcp.web.forms import Done, Form
from gardener_mcp.web.visit import Visit, address


class Pin(Form):
    name: str
    pinned: bool


class Choice(Form):
    """A revision that was chosen on a page which showed `revision` as the latest."""

    name: str
    chosen: int
    revision: int


def pin(visit: Visit, form: Pin) -> Done:
    entry = reading.require(visit.context, form.name)
    if entry.conflict:
        raise ConflictError("This entry is in conflict between devices. Settle that first.")
    if entry.pinned != form.pinned:
        entry = writing.put(
            visit.context, entry.name, pinned=form.pinned, if_revision=entry.revision
        )
    return _done(entry, "Pinned. Agents see it in their brief." if form.pinned else "Unpinned.")


def revert(visit: Visit, form: Choice) -> Done:
    entry = _already_chosen(visit, form) or writing.revert(
        visit.context, form.name, form.chosen, if_revision=form.revision
    )
    return _done(entry, f"Went back to revision {form.chosen}. The later ones stay in the history.")


def settle(visit: Visit, form: Choice) -> Done:
    entry = _already_chosen(visit, form) or conflicts.settle(
        visit.context, form.name, form.chosen, if_revision=form.revision
    )
    return _done(entry, "The conflict is settled. The other text stays in the history.")


def _already_chosen(visit: Visit, form: Choice) -> Entry | None:
    """The entry, if this form was sent before. Raises if anything else has changed it since."""
    latest = reading.require(visit.context, form.name)
    if latest.revision == form.revision:
        return None
    chosen = reading.require(visit.context, form.name, form.chosen)
    is_own = latest.author == visit.context.caller.author and not latest.merged
    if is_own and latest.revision == form.revision + 1 and latest.content == chosen.content:
        return latest
    raise ConflictError(
        f"{latest.author} has changed this entry since you opened the page, so it was left as "
        "it is. Open it anew, and choose again."
    )


def _done(entry: Entry, message: str) -> Done:
    return Done(address("/entry", name=entry.name), message, entry.notices)
