"""The one path by which people and agents change an entry."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gardener_mcp import projects
from gardener_mcp.base import limits
from gardener_mcp.base.paths import is_among, is_same_path
from gardener_mcp.context import Context
from gardener_mcp.entries import anchoring, claims, fading, pins, task_log, task_rules
from gardener_mcp.entries.reading import get_shipped, require
from gardener_mcp.errors import ConflictError, InvalidInputError, RefusedError
from gardener_mcp.models import WRITTEN_TYPES, Attachment, Entry
from gardener_mcp.policy import checks
from gardener_mcp.policy.checks import Names, shown
from gardener_mcp.policy.secrets import mask, mask_json
from gardener_mcp.store.tables import changes, written


def put(
    context: Context,
    name: str,
    content: str | None = None,
    type: str | None = None,
    tags: Names | None = None,
    meta: Mapping[str, Any] | str | None = None,
    pinned: bool | None = None,
    *,
    project: object = None,
    append: bool = False,
    if_revision: int | None = None,
    take_over: bool = False,
    attachment: Attachment | None = None,
    task_note: str = "",
) -> Entry:
    """Create an entry, or change the fields given and keep the old revision."""
    name = checks.check_name(name)
    fields = _checked_fields(content, type, tags, pinned)
    if attachment:
        fields["attachment"] = attachment
    meta_patch = {} if meta is None else checks.check_object(meta, "meta")
    if checks.check_flag(append, "append") and content is None:
        raise InvalidInputError("append needs content. Give the text to add.")
    if if_revision is not None:
        checks.check_number(if_revision, "if_revision", 0)
    target = projects.for_writing(context, project)
    shipped = _shipped_base(context, name)

    with context.store.user.write():
        previous = written.get(context.store.user, name)
        if previous:
            require_project(context, previous, target)
        _require_revision(name, previous or shipped, if_revision)
        base = previous or shipped or Entry(name=name, project=target)
        if append:
            fields["content"] = _appended(base.content, fields["content"])
        draft = replace(base, **fields, meta=merged(base.meta, meta_patch))
        draft = task_log.settled(context, draft, previous, sets_log="log" in meta_patch)
        if task_note:
            draft = task_log.with_note(context, draft, task_note)
        entry = _commit(
            context,
            draft,
            previous,
            sets_status="status" in meta_patch,
            take_over=take_over,
            appends=append,
            knows_previous=bool(if_revision),
        )
        if pinned and context.caller.is_owner:
            entry = pins.approve(context, entry)
        entry = pins.with_notice(context, entry)
    if project and not is_same_path(entry.project, target):
        return entry.noting(f"It stays in {projects.label(entry.project)}: updates never move.")
    return entry


def revert(context: Context, name: str, revision: int, *, if_revision: int | None = None) -> Entry:
    """Make an earlier revision current again, as a new revision."""
    name = checks.check_name(name)
    _shipped_base(context, name)
    with context.store.user.write():
        earlier = require(context, name, revision)
        previous = written.get(context.store.user, name)
        _require_revision(name, previous, if_revision)
        if previous:
            require_project(context, previous, None)
            earlier = replace(earlier, project=previous.project)
        return _commit(context, earlier, previous, knows_previous=bool(if_revision))


def save_rereading(context: Context, draft: Entry, previous: Entry) -> None:
    """Save a document's better text as a revision with the last one's author and time.

    So it keeps its place in lists, and devices that read alike make the very same revision.
    """
    database = context.store.user
    entry = replace(draft, revision=previous.revision + 1, device=None, merged=False)
    change = changes.between(changes.state_of(previous), changes.state_of(entry), appends=False)
    with database.write():
        parents, reach = written.heads(database, entry.name), written.pin_reach(database, previous)
        row = written.Row(entry, parents, None, changes.outline(change), reach)
        written.save(database, entry.name, [row])


def require_project(context: Context, entry: Entry, named: str | None) -> None:
    """Refuse an agent's write to another project's entry, unless it named that project.

    Names are shared by all projects, so it could hit one by accident.
    """
    if context.caller.is_owner or is_among(entry.project, None, context.caller.project, named):
        return
    where = projects.label(entry.project)
    raise ConflictError(
        f"{shown(entry.name)} already exists in another project, {where}, and was not changed. "
        f'Choose another name for your own, or pass project="{where}" to change that one. '
        "get shows it."
    )


def masking_notice(families: tuple[str, ...]) -> tuple[str, ...]:
    if not families:
        return ()
    return (f"A secret was masked as ***REDACTED*** ({', '.join(dict.fromkeys(families))}).",)


def masked(entry: Entry) -> Entry:
    """The entry with its secrets masked. Every written entry passes through here."""
    content = mask(entry.content)
    if content.families and entry.type == "tool":
        raise InvalidInputError(
            f"The tool holds a secret ({', '.join(content.families)}), so it was not stored. "
            "Take the secret out and pass it in the run's input instead."
        )
    tags, in_tags = mask_json(list(entry.tags))
    meta, in_meta = mask_json(dict(entry.meta))
    return replace(entry, content=content.text, tags=tags, meta=meta).noting(
        *masking_notice(content.families + in_tags + in_meta)
    )


def update_shelves(
    context: Context, entry: Entry, previous: Entry | None, *, restoring: bool
) -> None:
    """Keep the shelves' tables in step with a write, if the entry is or was a shelf or on one."""
    versions = filter(None, (entry, previous))
    if any(version.type == "shelf" or "shelf" in version.meta for version in versions):
        from gardener_mcp.entries import shelves

        shelves.on_write(context, entry, previous, restoring=restoring)


def _commit(
    context: Context,
    draft: Entry,
    previous: Entry | None,
    *,
    knows_previous: bool,
    sets_status: bool = False,
    take_over: bool = False,
    appends: bool = False,
) -> Entry:
    """Check, mask and save a draft as the next revision, unless nothing differs.

    A writer who changes a text or a file without having named its revision is told whose it was.
    """
    if draft.type == "task":
        draft = task_rules.normalised(context, draft, previous)
    draft = masked(fading.with_fading_settled(draft, previous))
    claim_news = claims.settle(context, draft, previous, sets_status, take_over)
    draft = draft.noting(*claim_news)
    # To put a merged entry as it is says that it is right, which ends a conflict.
    if draft == previous and not previous.merged:
        if claim_news:
            return draft
        return draft.noting("Nothing differed, so there is no new revision.")
    trashed = written.in_trash(context.store.user, draft.name)
    last = previous or (trashed.entry if trashed else None)
    now = context.stamp()
    entry = replace(
        draft,
        author=context.caller.author,
        by_agent=not context.caller.is_owner,
        revision=last.revision + 1 if last else 1,
        created=previous.created if previous else now,
        updated=now,
        device=None,
        merged=False,
        conflict=None,
    )
    _store(context, entry, previous, last, appends)
    anchoring.note_write(context, entry, previous)
    if last is None:
        is_bare = not (entry.content or entry.meta or entry.attachment)
        return (
            entry.noting("No entry had this name, so an empty one was made.") if is_bare else entry
        )
    is_text_kept = (entry.content, entry.attachment) == (last.content, last.attachment)
    if previous and (knows_previous or is_text_kept):
        return entry
    return entry.noting(_replacement_notice(entry, last, was_forgotten=bool(trashed)))


def _store(
    context: Context, entry: Entry, previous: Entry | None, last: Entry | None, appends: bool
) -> None:
    """Save a finished entry after `last`, which is `previous` unless it is in the trash."""
    database = context.store.user
    before = changes.state_of(last) if last else changes.BLANK
    change = changes.between(before, changes.state_of(entry), appends=appends)
    reach = pins.reach_after(context, entry, previous, pins.reach_of(context.caller))
    parents = written.heads(database, entry.name)
    row = written.Row(entry, parents, None, changes.outline(change), reach)
    written.save(database, entry.name, [row])
    update_shelves(context, entry, previous, restoring=False)


def _replacement_notice(entry: Entry, last: Entry, *, was_forgotten: bool) -> str:
    which = "the forgotten revision" if was_forgotten else "revision"
    notice = (
        f"This replaced {which} {last.revision} by {last.author} ({last.updated[:10]}), "
        "which is kept in the history."
    )
    if last.content and not entry.content:
        return f"{notice} The text is now empty."
    is_kept = f"{entry.content}\n".startswith(last.content.removesuffix("\n") + "\n")
    if last.content and is_kept and not was_forgotten:
        return f"{notice} All of its text is still there."
    return notice


def _checked_fields(content: object, type: object, tags: object, pinned: object) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if content is not None:
        fields["content"] = checks.check_text(content, "content")
    if type is not None:
        fields["type"] = checks.check_choice(type, "type", WRITTEN_TYPES)
    if tags is not None:
        fields["tags"] = checks.check_tags(tags)
    if pinned is not None:
        fields["pinned"] = checks.check_flag(pinned, "pinned")
    return fields


def _shipped_base(context: Context, name: str) -> Entry | None:
    """The shipped entry that a write to this name would replace. Only the owner may."""
    shipped = get_shipped(context, name)
    if shipped and not context.caller.is_owner:
        raise RefusedError(
            f"{shown(name)} ships with gardener-mcp, and only the owner can replace it. "
            "Choose another name."
        )
    return shipped


def _require_revision(name: str, current: Entry | None, expected: int | None) -> None:
    if expected is None or expected == (current.revision if current else 0):
        return
    if current is None:
        raise ConflictError(
            f"{shown(name)} does not exist, so it is not at revision {expected}. "
            "Leave out if_revision to create it."
        )
    raise ConflictError(
        f"{shown(name)} is at revision {current.revision} (by {current.author}), not {expected}, "
        f"so nothing was written. Get it, merge, and put with if_revision={current.revision}."
    )


def _appended(old: str, new: str) -> str:
    return checks.check_text(changes.joined([old, new]), "The entry with this text appended")


def merged(meta: Mapping[str, Any], patch: dict[str, Any]) -> Mapping[str, Any]:
    """The meta with a patch applied by key, where None deletes one."""
    if not patch:
        return meta
    result = {key: value for key, value in {**meta, **patch}.items() if value is not None}
    check_meta_size(result)
    return result


def check_meta_size(meta: Mapping[str, Any]) -> None:
    """Refuse a meta that is too large. A task's notes have rows of their own, and do not count."""
    without_notes = {key: value for key, value in meta.items() if key != "log"}
    checks.check_object(without_notes, "meta", limits.META_CHARS)
