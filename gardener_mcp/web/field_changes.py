"""What changed between two revisions beside the text: tags, a status, a note."""

from typing import Any, NamedTuple

from markupsafe import Markup

from gardener_mcp.describe import compact_json
from gardener_mcp.entries.task_log import log_of
from gardener_mcp.models import Entry
from gardener_mcp.policy.secrets import mask
from gardener_mcp.web import labels
from gardener_mcp.web.diffs import diff
from gardener_mcp.web.markup import marked

_MOST_ITEMS = 100
_LONGEST_SHOWN_WHOLE = 80


class FieldChange(NamedTuple):
    name: str
    html: Markup


def field_changes(old: Entry, new: Entry) -> list[FieldChange]:
    before, after = _fields(old), _fields(new)
    changes = [
        FieldChange(key.removeprefix("meta.").replace("_", " "), _change(was, now))
        for key in before | after
        if (was := before.get(key)) != (now := after.get(key))
    ]
    if new.type == "task":
        known = log_of(old)
        notes = [note for note in log_of(new) if note not in known]
        changes += [FieldChange("note", _tagged("span", note["text"])) for note in notes]
    return changes[:_MOST_ITEMS]


def _fields(entry: Entry) -> dict[str, Any]:
    meta = {f"meta.{key}": value for key, value in entry.meta.items()}
    if entry.type == "task":
        meta.pop("meta.log", None)
    own = {"type": entry.type, "tags": entry.tags, "pinned": entry.pinned}
    file = entry.attachment and f"{entry.attachment.filename}, {entry.attachment.sha256[:8]}"
    return {**own, "file": file, **meta}


def _change(old: object, new: object) -> Markup:
    """The old value struck out and the new one marked; of a list, only what left or came."""
    if isinstance(old, list) and isinstance(new, list):
        left = [_tagged("del", item) for item in old[:_MOST_ITEMS] if item not in new]
        came = [_tagged("ins", item) for item in new[:_MOST_ITEMS] if item not in old]
        if left or came:
            stayed = [_tagged("span", item) for item in new[:_MOST_ITEMS] if item in old]
            return Markup(" ").join([*left, *came, *stayed])
    if old is None or new is None:
        return _tagged("del", old) if new is None else _tagged("ins", new)
    texts = [value if isinstance(value, str) else compact_json(value) for value in (old, new)]
    before, after = (mask(text).text for text in texts)
    if min(len(before), len(after)) > _LONGEST_SHOWN_WHOLE:
        lines = [line.html for line in diff(before, after) if line.kind in ("removed", "added")]
        return Markup("<br>").join(lines)
    return Markup(" → ").join([_tagged("del", old), _tagged("ins", new)])


def _tagged(tag: str, value: object) -> Markup:
    text = ("yes" if value else "no") if isinstance(value, bool) else labels.value(value)
    return Markup('<{0} dir="auto">{1}</{0}>').format(tag, marked(text, ""))
