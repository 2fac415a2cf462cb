"""What comes from elsewhere must pass: the checks and the masking gate of every other write."""

import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from gardener_mcp.base import limits
from gardener_mcp.base.clock import to_stamp
from gardener_mcp.base.frozen import freeze
from gardener_mcp.context import Context
from gardener_mcp.entries import fading, task_rules
from gardener_mcp.entries.writing import check_meta_size, masked, masking_notice
from gardener_mcp.errors import InvalidInputError
from gardener_mcp.files.absorb import text_digest
from gardener_mcp.models import (
    OBSERVED_PREFIX,
    WRITTEN_TYPES,
    Attachment,
    Entry,
    Forgotten,
)
from gardener_mcp.policy import checks
from gardener_mcp.policy.checks import shown
from gardener_mcp.policy.secrets import mask, mask_json, mask_observed_json
from gardener_mcp.store.tables import changes
from gardener_mcp.store.tables.changes import ABSENT, META, Change, Edit, Revision, State
from gardener_mcp.transfer import parts
from gardener_mcp.transfer.records import Record

IMPORT_AUTHOR = "import"
_TASK_FIELDS = ("status", "priority", "due", "blocked_by")
_PATH_CHARS = 5_000


def admitted(context: Context, record: Record) -> Record:
    """The record as it may be stored; its entry's notices say what had to change."""
    check = _observed if record.entry.type == "observed" else _written
    entry = check(context, record.entry)
    history: list[Entry] = []
    for earlier in record.history:
        try:
            history.append(check(context, replace(earlier, name=entry.name)))
        except InvalidInputError as error:
            entry = entry.noting(f"Revision {shown(earlier.revision)} was left out: {error}")
    numbers = [item.revision for item in (*history, entry)]
    if numbers != sorted(set(numbers)):
        raise InvalidInputError("Its revisions are not in order.")
    forgotten = record.forgotten and admitted_forgetting(context, record.forgotten)
    return replace(record, entry=entry, history=tuple(history), forgotten=forgotten)


def admitted_revision(context: Context, revision: Revision) -> Revision:
    """Another device's revision as it may be stored. Its uid stays, whatever is masked."""
    fields, text, notes = revision.change
    safe_text = text and Edit(mask(checks.check_text(text.value, "content")).text, text.appends)
    safe_fields = _admitted_fields(context, fields)
    if attachment := fields.get("attachment"):
        texts = (text.value, safe_text.value) if text and safe_text else ("", "")
        safe_fields["attachment"] = _attachment(attachment, *texts)
    if notes:
        log = checks.check_object({"log": notes.value}, "meta", sys.maxsize)["log"]
        notes = Edit(freeze(mask_json(log)[0]), notes.appends)
    return revision._replace(
        change=Change(safe_fields, safe_text, notes),
        updated=_stamp(context, revision.updated),
        author=_label(revision.author, "author"),
        device=revision.device and _label(revision.device, "device"),
    )


def _admitted_fields(context: Context, given: Mapping[str, Any]) -> dict[str, Any]:
    fields = {key: value for key, value in given.items() if not key.startswith(META)}
    if "type" in fields:
        fields["type"] = checks.check_choice(fields["type"], "type", WRITTEN_TYPES)
    if "tags" in fields:
        # Merged tags may be more than one put can give.
        tags = [tag for each in fields["tags"] for tag in checks.check_tags([each])]
        fields["tags"] = freeze(mask_json(tags)[0])
    if "created" in fields:
        fields["created"] = _stamp(context, fields["created"])
    meta = {key.removeprefix(META): value for key, value in given.items() if key.startswith(META)}
    removed = [key for key, value in meta.items() if value is ABSENT]
    kept = checks.check_object({key: meta[key] for key in meta if key not in removed}, "meta")
    safe = mask_json(kept)[0] | dict.fromkeys(mask_json(removed)[0], ABSENT)
    return fields | {META + key: freeze(value) for key, value in safe.items()}


def admitted_forgetting(context: Context, forgotten: Forgotten) -> Forgotten:
    return Forgotten(
        _stamp(context, forgotten.at),
        _label(forgotten.by or IMPORT_AUTHOR, "forgotten.by"),
        checks.check_name(forgotten.replaced_by) if forgotten.replaced_by else None,
    )


def with_valid_fields(context: Context, state: State) -> State:
    """The state with what a task must have. Edits that are each valid need not be so together."""
    if state.fields["type"] != "task":
        return state
    task = _task(context, changes.as_entry(State(state.fields, "", []), ""))
    return state._replace(fields=changes.state_of(task).fields)


def is_sha256(value: object) -> bool:
    return isinstance(value, str) and re.fullmatch("[0-9a-f]{64}", value) is not None


def _written(context: Context, entry: Entry) -> Entry:
    entry = replace(
        _common(context, entry),
        name=checks.check_name(entry.name),
        type=checks.check_choice(entry.type, "type", WRITTEN_TYPES),
        source=None,
    )
    if entry.type == "task":
        entry = _task(context, entry)
    safe = masked(fading.with_fading_settled(entry, None))
    if entry.attachment:
        safe = replace(safe, attachment=_attachment(entry.attachment, entry.content, safe.content))
    return safe


def _observed(context: Context, entry: Entry) -> Entry:
    name, source = _label(entry.name, "name"), _label(entry.source, "source")
    if not re.fullmatch(r"[\w.-]{1,64}", source):
        raise InvalidInputError(f"{shown(source)} is no id of a source.")
    if not name.startswith(f"{OBSERVED_PREFIX}{source}/"):
        raise InvalidInputError(f"An observed entry's name starts with {OBSERVED_PREFIX}SOURCE/.")
    entry = replace(_common(context, entry), name=name, source=source)
    meta = dict(entry.meta)
    ref = checks.check_object(meta.pop("source_ref", None), "meta.source_ref")
    checks.check_text(ref.get("path"), "meta.source_ref.path", _PATH_CHARS)
    checks.check_number(ref.get("line", 1), "meta.source_ref.line", 1)
    if "role" in meta:
        checks.check_text(meta.get("session"), "meta.session", _PATH_CHARS)
    content, in_content = parts.admitted_text(entry.content)
    own, in_meta = parts.admitted_meta(meta) if "role" in meta else mask_observed_json(meta)
    (tags, ref), in_fields = mask_observed_json([entry.tags, ref])
    meta = {**own, "source_ref": ref}
    entry = replace(entry, content=content, tags=tags, meta=meta, attachment=None)
    return entry.noting(*masking_notice(in_content + in_meta + in_fields))


def _common(context: Context, entry: Entry) -> Entry:
    updated = _stamp(context, entry.updated or entry.created)
    return replace(
        entry,
        content=checks.check_text(entry.content, "content"),
        tags=checks.check_tags(entry.tags),
        meta=_meta(entry),
        pinned=checks.check_flag(entry.pinned, "pinned"),
        project=_label(entry.project, "project") if entry.project else None,
        author=_label(entry.author or IMPORT_AUTHOR, "author"),
        by_agent=checks.check_flag(entry.by_agent, "by_agent"),
        revision=checks.check_number(entry.revision, "revision", 1, 2**31),
        created=_stamp(context, entry.created or updated),
        updated=updated,
    )


def _meta(entry: Entry) -> dict[str, Any]:
    meta = checks.check_object(entry.meta, "meta", sys.maxsize)
    check_meta_size(meta)
    return meta


def _task(context: Context, task: Entry) -> Entry:
    """The task with valid fields. One that is not is set aside, so that the task is not lost."""
    meta: dict[str, Any] = dict(task.meta)
    for key in filter(meta.__contains__, _TASK_FIELDS):
        try:
            _normalised(context, replace(task, meta={key: meta[key]}))
        except InvalidInputError:
            meta[f"imported_{key}"] = value = meta.pop(key)
            task = task.noting(f"Its {key} {shown(value)} is kept as meta.imported_{key}.")
    return _normalised(context, replace(task, meta=meta))


def _normalised(context: Context, task: Entry) -> Entry:
    # Its blockers may come later in the same import, so they count as checked.
    blockers = checks.check_names(task.meta.get("blocked_by", ()), "blocked_by")
    return task_rules.normalised(context, task, replace(task, meta={"blocked_by": blockers}))


def _attachment(given: Attachment, text: str, masked_text: str) -> Attachment:
    if not is_sha256(given.sha256) or not is_sha256(given.text_sha256):
        raise InvalidInputError("Its attachment has no valid SHA-256.")
    is_unedited = given.text_sha256 == text_digest(text)
    return Attachment(
        given.sha256,
        _label(given.filename, "attachment.filename"),
        checks.check_number(given.size, "attachment.size", 0),
        text_digest(masked_text) if is_unedited else given.text_sha256,
    )


def _label(value: object, what: str) -> str:
    return mask(checks.check_text(value, what, _PATH_CHARS)).text


def _stamp(context: Context, value: object) -> str:
    """A time as it is stored. One without a zone is local, as people and the prototype write it."""
    if not value:
        return context.stamp()
    try:
        moment = datetime.fromisoformat(checks.check_text(value, "A time", limits.NAME_CHARS))
        return to_stamp(moment if moment.tzinfo else moment.astimezone())
    except (ValueError, OverflowError, OSError):
        raise InvalidInputError(f"{shown(value)} is no time in ISO 8601.") from None


def stamp_or(context: Context, value: object, fallback: str) -> str:
    """A time as it is stored, or the fallback. A bad time is not worth losing an entry over."""
    try:
        return _stamp(context, value) if value else fallback
    except InvalidInputError:
        return fallback
