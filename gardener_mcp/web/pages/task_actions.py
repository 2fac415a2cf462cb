"""Creating a task, moving it, changing its fields and adding notes."""

from gardener_mcp import tasks
from gardener_mcp.entries.task_rules import UNFINISHED
from gardener_mcp.errors import ConflictError, InvalidInputError
from gardener_mcp.models import Entry
from gardener_mcp.projects import GLOBAL
from gardener_mcp.web.choices import all_project_choices
from gardener_mcp.web.forms import Done, Form
from gardener_mcp.web.visit import Page, Visit, address, status_of


class NewTask(Form):
    text: str = ""
    name: str = ""
    project: str = GLOBAL
    priority: str = "normal"
    due: str = ""
    blocked_by: str = ""


class Move(Form):
    name: str
    status: str
    claim: str = ""
    """When the claim began that the page showed, if it showed one."""
    on_board: bool = False
    # The board's own parameters, with which it is shown again.
    project: str = ""
    priority: str = ""
    column: str = ""
    page: str = ""


class Change(Form):
    """A task's fields, each with the value that the page showed."""

    name: str
    priority: str = ""
    old_priority: str = ""
    due: str = ""
    old_due: str = ""
    blocked_by: str = ""
    old_blocked_by: str = ""


class Note(Form):
    name: str
    text: str


def new_task(visit: Visit) -> Page:
    visit.require_editing()
    return _form_page(visit, NewTask(project=visit.text("project") or GLOBAL))


def _form_page(visit: Visit, form: NewTask, mistake: str = "", status: int = 200) -> Page:
    values = {
        "form": form,
        "mistake": mistake,
        "projects": all_project_choices(visit.context) | {GLOBAL: "No project"},
        "blockers": [task.name for task in tasks.listing(visit.context, UNFINISHED)],
    }
    return Page("new_task", values, status)


def create(visit: Visit, form: NewTask) -> Done | Page:
    fields = form.model_dump(exclude={"text"})
    try:
        task = tasks.create(visit.context, form.text, **fields)
    except (InvalidInputError, ConflictError) as error:
        return _form_page(visit, form, str(error), status_of(error))
    return _done(task, "The task is created.")


def move(visit: Visit, form: Move) -> Done:
    task = tasks.move(visit.context, form.name, form.status, known_claim=form.claim)
    done = _done(task, f"{task.name} is {task.meta['status']} now.")
    if not form.on_board:
        return done
    filters = {"project": form.project, "priority": form.priority, "status": form.column}
    return done._replace(address=address("/tasks", **filters, page=form.page))


def change(visit: Visit, form: Change) -> Done:
    """Write only what the user changed, so that an agent's change to another field stays."""
    sent = form.model_dump()
    changes = {
        field: sent[field]
        for field in ("priority", "due", "blocked_by")
        if sent[field] != sent[f"old_{field}"]
    }
    if not changes:
        return Done(address("/entry", name=form.name), "Nothing was changed.")
    return _done(tasks.update(visit.context, form.name, **changes), "Saved.")


def add_note(visit: Visit, form: Note) -> Done:
    if not form.text.strip():
        raise InvalidInputError("The note is empty. Write something, and send it again.")
    return _done(tasks.update(visit.context, form.name, note=form.text), "The note is added.")


def _done(task: Entry, message: str) -> Done:
    return Done(address("/entry", name=task.name), message, task.notices)
