"""The short plain-text descriptions that every door shows."""

import json
import re
from collections.abc import Mapping
from typing import Any

from gardener_mcp.base.paths import shorten
from gardener_mcp.models import Entry, Refresh, Source
from gardener_mcp.projects import label

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def clip(text: object, most: int) -> str:
    """One line of at most this many characters."""
    line = " ".join(str(text).lstrip()[: most * 8].split())
    return line if len(line) <= most else line[: most - 1].rstrip() + "…"


def escape_controls(text: str) -> str:
    """Show what would otherwise steer a terminal or reorder a line."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def minute(stamp: object) -> str:
    return f"{str(stamp)[:10]} {str(stamp)[11:16]}Z"


def is_turn(entry: Entry) -> bool:
    return entry.type == "observed" and "role" in entry.meta


def origin(entry: Entry) -> str:
    """What an entry is, who wrote it, when and where."""
    if is_turn(entry):
        parts = [f"{clip(entry.meta['role'], 40)} turn", entry.author]
    elif entry.type == "observed":
        parts = ["observed note", f"source {entry.source}"]
    else:
        parts = [entry.type, f"by {entry.author}"]
    parts += [minute(entry.updated), clip(label(entry.project), 200)]
    if entry.type == "task":
        parts.append(entry.meta["status"])
    flags = {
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
    return ", ".join([shorten(ref["path"]), *details])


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
    before, after = (
        {"type": entry.type, "tags": entry.tags, "pinned": entry.pinned}
        | {f"meta.{key}": value for key, value in entry.meta.items()}
        for entry in (old, new)
    )
    changes = [
        f"{key}: {clip(compact_json(before.get(key)), 200)} -> "
        f"{clip(compact_json(after.get(key)), 200)}"
        for key in before | after
        if before.get(key) != after.get(key) and key != "meta.log"
    ]
    if before.get("meta.log") != (log := after.get("meta.log")):
        changes.append(
            f"note: {clip(compact_json(log[-1] if isinstance(log, list) and log else log), 400)}"
        )
    return changes + text_diff(old.content, new.content)


def source_lines(source: Source) -> list[str]:
    what = source.options.get("format", "")
    where = source.options.get("root") or source.options.get("path") or source.options["db_path"]
    paths = [where] if isinstance(where, str) else where
    facts = [count(source.entries, "entry", "entries")]
    if source.files:
        facts.append(count(source.files, "transcript"))
    if source.skipped:
        facts.append(f"{source.skipped:,} skipped")
    if source.cloud_alerts:
        facts.append(count(source.cloud_alerts, "secret") + " found in a cloud folder")
    if source.waiting:
        facts.append(f"waiting for the owner's `gardener-mcp observe-source approve {source.id}`")
    elif source.refreshed is None:
        facts.append("first index not complete")
    empty = [shorten(path) for path in source.files_without_turns]
    return [
        f"{source.id} ({' '.join(filter(None, [source.kind, what]))}): {', '.join(facts)}",
        f"  {clip(', '.join(map(shorten, paths)), 300)}",
        *(f"  error: {clip(error, 400)}" for error in source.errors),
        *(f"  read with no turns: {clip(path, 300)}" for path in empty[-5:]),
        *([f"  and {len(empty) - 5:,} more files with no turns"] if len(empty) > 5 else []),
    ]


def refresh_lines(refresh: Refresh) -> list[str]:
    facts = [f"{refresh.indexed:,} indexed"]
    facts += [f"{refresh.removed:,} removed"] if refresh.removed else []
    facts += [f"{refresh.skipped:,} skipped"] if refresh.skipped else []
    if refresh.cloud_alerts:
        facts.append(count(refresh.cloud_alerts, "secret") + " found in a cloud folder")
    if not refresh.complete and not refresh.errors:
        facts.append("not finished yet")
    errors = (f"  error: {clip(error, 400)}" for error in refresh.errors)
    return [f"{refresh.id}: {', '.join(facts)}", *errors]
