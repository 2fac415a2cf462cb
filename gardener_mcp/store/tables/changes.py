"""What a revision changed, in the parts that merge apart: each field, the text, and the notes."""

import enum
import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from gardener_mcp.base.frozen import FrozenDict, FrozenList, freeze
from gardener_mcp.models import MEMORY_TYPES, Entry

META = "meta."
"""Each key of an entry's meta is a field of its own, under this prefix."""
TAGS, COLUMNS = "tags", "meta.columns"
WEIGHT = "meta.weight"
REREAD = "reread"
"""The key of meta that marks a revision as a new reading of its file."""
COLLECTIONS = (TAGS, COLUMNS)
"""The fields whose members merge one by one."""
_PLAIN_FIELDS = ("type", TAGS, "pinned", "project", "created", "attachment")
_WHOLE = "whole"


class Absent(enum.Enum):
    VALUE = enum.auto()


ABSENT = Absent.VALUE
"""The value of a key of meta, or of a member, that was removed."""


class State(NamedTuple):
    """All of an entry that an edit can change."""

    fields: Mapping[str, Any]
    text: str
    notes: Sequence[Any]


class Edit(NamedTuple):
    """A new text or list of notes, or else only what is appended to the old one."""

    value: Any
    appends: bool = False


class Change(NamedTuple):
    fields: Mapping[str, Any]
    """The new values of fields, and of the members of collections."""
    text: Edit | None = None
    notes: Edit | None = None


class Revision(NamedTuple):
    """One edit of an entry, on whichever device."""

    uid: str
    parents: tuple[str, ...]
    """The uids of the latest revisions that its writer had. A root has none."""
    change: Change
    updated: str
    author: str = ""
    by_agent: bool = False
    device: str | None = None
    pin_reach: int = 0
    number: int = 0
    """Its number in the store or the export that it was read from."""

    @property
    def rereading(self) -> int:
        """If it is only a file's text from better readers, their version; else 0."""
        version = self.change.fields.get(META + REREAD)
        is_of_a_file = self.parents and "attachment" in self.change.fields
        return version if is_of_a_file and isinstance(version, int) else 0


def state_of(entry: Entry) -> State:
    fields = {name: getattr(entry, name) for name in _PLAIN_FIELDS}
    fields |= {META + key: value for key, value in entry.meta.items()}
    log = entry.meta.get("log")
    has_notes = isinstance(log, list) and log
    return State(fields, entry.content, fields.pop(META + "log") if has_notes else [])


BLANK = state_of(Entry(name=""))
"""What a root changes."""


def as_entry(state: State, name: str, **more: Any) -> Entry:
    """The entry in this state. `more` has its other attributes."""
    meta = {
        key.removeprefix(META): freeze(value)
        for key, value in state.fields.items()
        if key.startswith(META)
    }
    if state.notes:
        meta["log"] = FrozenList(state.notes)
    plain = {key: state.fields[key] for key in _PLAIN_FIELDS}
    return Entry(name=name, content=state.text, meta=FrozenDict(meta), **plain, **more)


def between(old: State, new: State, *, appends: bool) -> Change:
    """The change from one state to another. `appends` says that the writer only added text."""
    fields = changed_fields(old.fields, new.fields)
    if old.fields["type"] in MEMORY_TYPES and new.fields["type"] not in MEMORY_TYPES:
        fields[WEIGHT] = new.fields.get(WEIGHT, ABSENT)  # It stops drifting, at this value.
    return Change(
        fields, _text_edit(old.text, new.text, appends), _notes_edit(old.notes, new.notes)
    )


def changed_fields(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    before, after = with_members(old), with_members(new)
    return {
        key: after.get(key, ABSENT)
        for key in before | after
        if not _is_same(before.get(key, ABSENT), after.get(key, ABSENT))
    }


def applied(state: State, change: Change) -> State:
    fields = {
        key: value
        for key, value in {**state.fields, **change.fields}.items()
        if value is not ABSENT and is_field(key)
    }
    text, notes = state.text, state.notes
    if edit := change.text:
        text = joined([text, edit.value]) if edit.appends else edit.value
    if edit := change.notes:
        notes = [*notes, *edit.value] if edit.appends else edit.value
    return State(fields, text, notes)


def joined(texts: Sequence[str]) -> str:
    """The texts one after another, each on a line of its own."""
    parts: list[str] = []
    for text in filter(None, texts):
        if parts and not (parts[-1].endswith("\n") or text.startswith("\n")):
            parts.append("\n")
        parts.append(text)
    return "".join(parts)


def is_field(key: str) -> bool:
    """Whether a key names a field, and not a member of one."""
    return key in _PLAIN_FIELDS or key.startswith(META)


def with_members(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {**fields, **members(TAGS, fields[TAGS]), **members(COLUMNS, fields.get(COLUMNS))}


def members(field: str, value: Any) -> dict[str, Any]:
    """The tags, or a shelf's columns with their types, each under a key of its own."""
    if field == TAGS:
        return {f"{TAGS}:{tag}": tag for tag in value}
    columns = value.items() if isinstance(value, Mapping) else ()
    return {f"columns:{name.casefold()}": [name, kind] for name, kind in columns}


def is_member(key: str, field: str) -> bool:
    return key.startswith(f"{field.removeprefix(META)}:")


def from_members(field: str, values: Collection[Any]) -> Any:
    return list(values) if field == TAGS else dict(values)


def outline(change: Change) -> str:
    """A change as it is stored. It has no values, since its revision's row has them."""
    parts: dict[str, Any] = {"fields": list(change.fields)} if change.fields else {}
    for key, edit in (("text", change.text), ("notes", change.notes)):
        if edit:
            parts[key] = len(edit.value) if edit.appends else _WHOLE
    return json.dumps(parts, ensure_ascii=False, separators=(",", ":"))


def from_outline(stored: str, state: State) -> Change:
    """The change with this outline that led to this state."""
    parts = json.loads(stored)
    values = with_members(state.fields) if "fields" in parts else {}

    def edit(extent: int | str | None, whole: Sequence[Any]) -> Edit | None:
        if isinstance(extent, int):
            return Edit(whole[-extent:], appends=True)
        return Edit(whole[:]) if extent else None

    return Change(
        {key: values.get(key, ABSENT) for key in parts.get("fields", ())},
        edit(parts.get("text"), state.text),
        edit(parts.get("notes"), state.notes),
    )


def _is_same(one: Any, other: Any) -> bool:
    # To Python, 1 equals True and the order of a shelf's columns means nothing.
    return one is other or (one == other and repr(one) == repr(other))


def _text_edit(old: str, new: str, appends: bool) -> Edit | None:
    if new == old:
        return None
    if appends and new.startswith(old):
        tail = new[len(old) :]
        # The line break that joins them belongs to neither: after another text it may be needless.
        for addition in (tail.removeprefix("\n"), tail):
            if joined([old, addition]) == new:
                return Edit(addition, appends=True)
    return Edit(new)


def _notes_edit(old: Sequence[Any], new: Sequence[Any]) -> Edit | None:
    if new[: len(old)] != old:
        return Edit(new)
    return Edit(new[len(old) :], appends=True) if len(new) > len(old) else None
