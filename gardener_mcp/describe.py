"""The short plain-text descriptions that every door shows."""

import json
import re
from collections.abc import Mapping
from typing import Any

from gardener_mcp.base.paths import shorten
from gardener_mcp.models import ACTION_KINDS, Entry, Refresh, Source, Trouble
from gardener_mcp.projects import label

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MOST_FILES_NAMED = 5
_UNCLEAR_ENDINGS = {"cut": "cut off", "limit": "usage limit"}


def clip(text: object, most: int) -> str:
    """The text as one line of at most this many characters."""
    opening = str(text).lstrip()[: most * 8]  # Enough to fill the line, and quick on a huge text.
    line = " ".join(opening.split())
    return line if len(line) <= most else line[: most - 1].rstrip() + "…"


def without_middle(text: str, most: int) -> str:
    """At most this much of a program's output: its start, and its end, which says what failed."""
    if len(text) <= most:
        return text
    gap = "\n[… {:,} characters left out …]\n"
    half = (most - len(gap.format(len(text)))) // 2
    head, tail = text[:half], text[-half:]
    # Both cuts move to the end of a line, if one is near.
    if (line_end := head.rfind("\n", half // 2)) > 0:
        head = head[:line_end]
    tail = tail[tail.find("\n", 0, half // 2) + 1 :]
    return head + gap.format(len(text) - len(head) - len(tail)) + tail


def escape_controls(text: str) -> str:
    """Spell out the characters that would steer a terminal or reorder a line."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def count(number: int, noun: str, plural: str | None = None) -> str:
    """A number with its noun: "1 task", "1,200 tasks"."""
    plural = plural or f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def minute(stamp: object) -> str:
    """A UTC stamp to the minute: "2026-03-01 09:00Z"."""
    return f"{str(stamp)[:10]} {str(stamp)[11:16]}Z"


def is_in_conversation(entry: Entry) -> bool:
    """Whether it is a turn, an action, or a conversation as a whole."""
    return entry.type == "observed" and "role" in entry.meta


def is_turn(entry: Entry) -> bool:
    return is_in_conversation(entry) and "kind" not in entry.meta


def is_action(entry: Entry) -> bool:
    return is_in_conversation(entry) and entry.meta.get("kind") in ACTION_KINDS


def is_counted(entry: Entry) -> bool:
    """Whether it is among the entries in a count. Actions and headings are not."""
    return is_turn(entry) or not is_in_conversation(entry)


def what_it_is(entry: Entry) -> str:
    """A part of a conversation in a few words: "user turn", "command (ok)", "file made"."""
    kind = entry.meta.get("kind")
    if kind is None:
        return f"{clip(entry.meta['role'], 40)} turn"
    result = result_of(entry.meta)
    if kind == "edit":
        return result
    return f"{kind} ({result})" if result else str(kind)


def result_of(meta: Mapping[str, Any]) -> str:
    """What came of an action or a conversation: "failed, exit 2", "not approved"; or nothing."""
    match meta["kind"]:
        case "command":
            return _command_result(meta.get("outcome"), meta.get("exit_status"))
        case "edit":
            return f"file {meta.get('change', 'changed')}"
        case "plan" if "approved" in meta:
            return "approved" if meta["approved"] else "not approved"
        case "conversation":
            return ending_label(meta.get("ending", ""))
    return ""


def _command_result(outcome: str | None, exit_status: int | None) -> str:
    if outcome is None:
        return "result not recorded" if exit_status is None else "ok"
    # A failure that a pipe hid has the status 0, which would only confuse.
    return f"{outcome}, exit {exit_status}" if exit_status else outcome


def asked(meta: Mapping[str, Any]) -> str:
    """What follows the label of a turn that answers a question, and is a riddle without it."""
    return f" (to: {clip(meta['question'], 200)})" if "question" in meta else ""


def ending_label(ending: str) -> str:
    return _UNCLEAR_ENDINGS.get(ending, ending)


def on_device(device: str | None) -> str:
    """What follows the author of something that came from another device."""
    return f" on {clip(device, 60)}" if device else ""


def origin(entry: Entry) -> str:
    """What an entry is, who wrote it, when and where."""
    if is_in_conversation(entry):
        parts = [what_it_is(entry), entry.author + on_device(entry.device)]
    elif entry.type == "observed":
        parts = ["observed note", f"source {entry.source}"]
    else:
        parts = [entry.type, f"by {entry.author}{on_device(entry.device)}"]
    parts += [minute(entry.updated), clip(label(entry.project), 200)]
    if entry.type == "task":
        parts.append(entry.meta["status"])
    flags = {
        "merged": entry.merged and not entry.conflict,
        "conflict": entry.conflict,
        "pinned": entry.pinned,
        "faded": entry.meta.get("faded") is True,
        "gone from its source": entry.type == "observed" and entry.meta.get("gone"),
    }
    return " | ".join([*parts, *(name for name, is_set in flags.items() if is_set)])


def place(entry: Entry) -> str | None:
    """Where an observed entry's original is."""
    ref = entry.meta.get("source_ref") if entry.type == "observed" else None
    if not isinstance(ref, Mapping):
        return None
    details = [f"{key} {ref[key]}" for key in ("member", "line", "table", "row_id") if key in ref]
    path = ref["path"] + on_device(entry.device) if entry.device else shorten(ref["path"])
    return ", ".join([path, *details])


def titled(entry: Entry) -> str:
    """The content, after its title if that adds something."""
    title = entry.meta.get("title")
    if isinstance(title, str) and title not in entry.content[:400]:
        return f"{title}: {entry.content}"
    return entry.content


def compact_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def text_diff(old: str, new: str, *, whole: bool = False) -> list[str]:
    """Unified diff lines, without the file header. Only a line feed ends a line."""
    import difflib

    before, after = old.split("\n"), new.split("\n")
    unchanged = len(after) if whole else 3
    return list(difflib.unified_diff(before, after, n=unchanged, lineterm=""))[2:]


def revision_diff(old: Entry, new: Entry) -> list[str]:
    """What changed between two revisions: fields first, then the text."""
    return field_changes(old, new) + text_diff(old.content, new.content)


def field_changes(old: Entry, new: Entry) -> list[str]:
    """A line for each field that differs between two revisions, and one for a new task note."""
    before, after = _fields(old), _fields(new)
    changes = [
        f"{key}: {clip(compact_json(before.get(key)), 200)} -> "
        f"{clip(compact_json(after.get(key)), 200)}"
        for key in before | after
        if before.get(key) != after.get(key) and key != "meta.log"
    ]
    log = new.meta.get("log")
    if log != old.meta.get("log"):
        latest = log[-1] if isinstance(log, list) and log else log
        changes.append(f"note: {clip(compact_json(latest), 400)}")
    return changes


def _fields(entry: Entry) -> dict[str, Any]:
    meta = {f"meta.{key}": value for key, value in entry.meta.items()}
    return {"type": entry.type, "tags": entry.tags, "pinned": entry.pinned, **meta}


def source_lines(source: Source) -> list[str]:
    """What a source is, where it reads, and how its index stands."""
    options = source.options
    kind = f"{source.kind} {options['format']}" if options.get("format") else source.kind
    where = options.get("root") or options.get("path") or options["db_path"]
    paths = [where] if isinstance(where, str) else where
    facts = [count(source.entries, "entry", "entries")]
    if source.files:
        facts.append(count(source.files, "transcript"))
    if source.skipped:
        facts.append(f"{source.skipped:,} skipped")
    facts.append(health_label(source))
    lines = [
        f"{source.id} ({kind}): {', '.join(facts)}",
        f"  {clip(', '.join(map(shorten, paths)), 300)}",
    ]
    for trouble in source.troubles:
        lines.append(f"  {trouble.level}: {trouble.text}")
        lines += [f"    {detail}" for detail in some_details(trouble)]
        lines.append(f"    → {trouble.remedy}")
    named = source.files_without_turns[-_MOST_FILES_NAMED:]
    lines += [f"  read with no turns: {clip(shorten(path), 300)}" for path in named]
    if unnamed := len(source.files_without_turns) - len(named):
        lines.append(f"  and {unnamed:,} more files with no turns")
    return lines


def health_label(source: Source) -> str:
    return source.troubles[0].label if source.troubles else "healthy"


def some_details(trouble: Trouble, most: int = _MOST_FILES_NAMED) -> list[str]:
    """The last files or errors of a trouble, and the count of the others."""
    more = [f"and {len(trouble.details) - most:,} more"] if trouble.details[most:] else []
    return [*(clip(detail, 400) for detail in trouble.details[-most:]), *more]


def refresh_lines(refresh: Refresh) -> list[str]:
    """What one pass over a source did."""
    facts = [f"{refresh.indexed:,} indexed"]
    if refresh.removed:
        facts.append(f"{refresh.removed:,} removed")
    if refresh.skipped:
        facts.append(f"{refresh.skipped:,} skipped")
    if refresh.cloud_alerts:
        facts.append(f"{count(refresh.cloud_alerts, 'secret')} found in a cloud folder")
    if not refresh.complete and not refresh.errors:
        facts.append("not finished yet")
    errors = [f"  error: {clip(error, 400)}" for error in refresh.errors]
    return [f"{refresh.id}: {', '.join(facts)}", *errors]
