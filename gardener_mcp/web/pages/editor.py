"""Writing a new entry and editing one. No mistake and no other writer costs what was typed."""

from typing import Any

from gardener_mcp import memory, projects
from gardener_mcp.base import limits
from gardener_mcp.entries import reading, trash, writing
from gardener_mcp.errors import ConflictError, InvalidInputError, RefusedError, StoreError
from gardener_mcp.models import Entry
from gardener_mcp.policy.checks import check_choice, check_name, check_text, shown
from gardener_mcp.policy.secrets import mask
from gardener_mcp.run.approvals import Approval, approval_of
from gardener_mcp.transfer import conflicts
from gardener_mcp.views.history import History, history_of
from gardener_mcp.web.choices import all_project_choices
from gardener_mcp.web.diffs import diff
from gardener_mcp.web.drafts import Draft, as_stored
from gardener_mcp.web.field_changes import field_changes
from gardener_mcp.web.forms import Done
from gardener_mcp.web.labels import command
from gardener_mcp.web.pages.entry import require_history
from gardener_mcp.web.visit import Page, Visit, address, status_of

NEW_TYPES = {"memory": "Memo", "lesson": "Lesson", "knowledge": "Note", "tool": "Tool"}
_FACT_TYPES = {key: name for key, name in NEW_TYPES.items() if key != "tool"}
"""The types between which an entry can change."""
_KINDS_OF_MEMORY = {entry_type: kind for kind, entry_type in memory.KINDS.items()}


def editor(visit: Visit) -> Page:
    visit.require_editing()
    if not visit.text("name"):
        entry_type = visit.choice("type", tuple(NEW_TYPES)) or "memory"
        return _form(visit, Draft(type=entry_type, project=visit.text("project")))
    history = require_history(visit, visit.text("name"))
    _require_editable(history)
    draft = Draft.of(history.latest).model_copy(update={"restore": bool(history.forgotten)})
    return _form(visit, draft)


def save(visit: Visit, draft: Draft) -> Done | Page:
    try:
        return _update(visit, draft) if draft.revision else _create(visit, draft)
    except (InvalidInputError, ConflictError, StoreError) as error:
        return _form(visit, draft, status_of(error), problem=str(error))


def _create(visit: Visit, draft: Draft) -> Done:
    context, entry_type = visit.context, check_choice(draft.type, "type", NEW_TYPES)
    fields: dict[str, Any] = {"tags": draft.tags, "project": draft.project.strip()}
    fields["pinned"] = draft.pinned or None
    if kind := _KINDS_OF_MEMORY.get(entry_type):
        return _saved(memory.remember(context, draft.text, kind, title=draft.name, **fields))
    name = check_name(draft.name)
    if holder := history_of(context, name):
        is_own = holder.latest.author == context.caller.author and holder.latest.revision == 1
        # The project may be typed in any spelling, so it is not compared.
        typed = draft.model_copy(update={"project": Draft.of(holder.latest).project})
        is_same = holder.latest.type == entry_type and _says_the_same(typed, holder.latest)
        if is_own and is_same and not holder.forgotten:
            return _saved(holder.latest)  # The form was sent twice.
        where = "An entry in the trash" if holder.forgotten else "Another entry"
        raise ConflictError(f"{where} is named {shown(name)}. Choose another name.")
    return _saved(writing.put(context, name, draft.text, entry_type, if_revision=0, **fields))


def _update(visit: Visit, draft: Draft) -> Done | Page:
    """Write the fields that the user changed, unless somebody else changed one of them too."""
    context = visit.context
    history = history_of(context, draft.name)
    if history is None or history.latest.revision < draft.revision:
        problem = "This entry was erased while you edited it. Saving makes a new one."
        return _form(visit, _as_new(draft), 409, problem=problem)
    _require_editable(history)
    latest, base = history.latest, reading.require(context, draft.name, draft.revision)
    before, now = Draft.of(base), Draft.of(latest)
    # The user's changes, on top of whatever was changed since.
    rebased = now.model_copy(update=draft.edits_since(before))
    edits = {} if _says_the_same(rebased, latest) else rebased.edits_since(now)
    if "project" in edits and (successor := _refiled_here(visit, history)):
        return _saved(successor)  # The form was sent twice.
    is_stale = latest.revision != base.revision
    clashes = is_stale and (latest.conflict or edits.keys() & now.edits_since(before).keys())
    if clashes or (history.forgotten and not draft.restore):
        return _clash(visit, rebased, history, base)
    if history.forgotten:
        trash.restore(context, latest.name)
    if not edits and not latest.conflict:
        message = "Saved." if is_stale or history.forgotten else "Nothing was changed."
        return Done(address("/entry", name=latest.name), message)
    entry = _put(visit, latest, edits)
    if is_stale:
        entry = entry.noting(f"What {latest.author} changed while you edited is kept too.")
    if entry.content != latest.content and _is_approved(visit, latest):
        allow = command("allow", entry.name)
        entry = entry.noting(f"Its approval has lapsed. To let it run again: `{allow}`")
    return _saved(entry)


def _refiled_here(visit: Visit, history: History) -> Entry | None:
    """The copy that replaced this entry when the viewer put it into another project."""
    gone = history.forgotten
    if gone and gone.replaced_by and gone.by == visit.context.caller.author:
        return reading.get(visit.context, gone.replaced_by)
    return None


def _as_new(draft: Draft) -> Draft:
    entry_type = draft.type if draft.type in NEW_TYPES else "knowledge"
    name = draft.title if entry_type in _KINDS_OF_MEMORY else draft.name
    return draft.model_copy(update={"revision": 0, "type": entry_type, "name": name})


def _put(visit: Visit, latest: Entry, edits: dict[str, Any]) -> Entry:
    text, meta = edits.get("text"), None
    if "type" in edits:
        check_choice(edits["type"], "type", _FACT_TYPES)
    project = edits.get("project", "").strip()
    projects.for_writing(visit.context, project)  # A mistake must show before anything is saved.
    if "title" in edits:
        title = check_text(edits["title"], "title", limits.NAME_CHARS)
        meta = {"title": " ".join(title.split()) or None}
    entry = writing.put(
        visit.context,
        latest.name,
        None if text is None else as_stored(text, latest.content),
        edits.get("type"),
        tags=edits.get("tags"),
        meta=meta,
        pinned=edits.get("pinned"),
        if_revision=latest.revision,
    )
    if "project" not in edits:
        return entry
    notices = entry.notices if entry.revision != latest.revision else ()
    return memory.refile(visit.context, entry.name, project).noting(*notices)


def _says_the_same(draft: Draft, entry: Entry) -> bool:
    """Whether the entry is what saving the draft would give, as after sending a form twice."""
    stored = Draft.of(entry)
    edits = draft.edits_since(stored)
    return all(
        isinstance(value, str) and mask(value).text == getattr(stored, key)
        for key, value in edits.items()
    )


def _saved(entry: Entry) -> Done:
    return Done(address("/entry", name=entry.name), "Saved.", entry.notices)


def _is_approved(visit: Visit, entry: Entry) -> bool:
    return entry.type == "tool" and approval_of(visit.context, entry) is Approval.APPROVED


def _require_editable(history: History) -> None:
    if not history.revisions:
        raise RefusedError(
            "Only what people and agents wrote here can be edited. This entry is indexed from "
            "its original, or ships with gardener-mcp."
        )


def _clash(visit: Visit, draft: Draft, history: History, base: Entry) -> Page:
    """The form again, beside what became of the entry meanwhile."""
    clash = {
        "is_newer": history.latest.revision != base.revision,
        "fields": field_changes(base, history.latest),
        "lines": diff(Draft.of(history.latest).text, draft.text),
    }
    draft = draft.model_copy(update={"restore": bool(history.forgotten)})
    return _form(visit, draft, 409, clash=clash)


def _form(visit: Visit, draft: Draft, status: int = 200, **more: object) -> Page:
    values: dict[str, Any] = {"draft": draft, "problem": None, "clash": None, **more}
    history = history_of(visit.context, draft.name) if draft.revision and draft.name else None
    if history is None:
        values |= {"types": NEW_TYPES, "projects": all_project_choices(visit.context)}
        return Page("new_entry", values, status)
    sides = [] if history.forgotten else conflicts.sides(visit.context, history.latest)
    values |= {
        "entry": history.latest,
        "forgotten": history.forgotten,
        "is_approved": _is_approved(visit, history.latest),
        "types": _FACT_TYPES if history.latest.type in _FACT_TYPES else {},
        "projects": all_project_choices(visit.context),
        "sides": sides,
        "differences": [diff(sides[0].content, other.content) for other in sides[1:]],
    }
    return Page("editor", values, status)
