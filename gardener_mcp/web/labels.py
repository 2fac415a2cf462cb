"""Short words for entries, times and sizes, as a person would say them."""

import re
import shlex
import zlib
from collections.abc import Sequence
from datetime import date, datetime

from gardener_mcp.base.clock import from_stamp
from gardener_mcp.base.front_matter import split_front_matter
from gardener_mcp.describe import clip, compact_json, is_action, is_in_conversation
from gardener_mcp.models import MEMORY_TYPES, SHIPPED_AUTHOR, Entry

_GENERATED_NAME = re.compile(r"(memo|lesson|session)/\d{4}-\d\d-\d\d")
_HUES = ("claude", "codex", "gemini", "cursor", "copilot", "kimi", "opencode", "cli")


def heading(entry: Entry) -> str | None:
    """An entry's title, or else its name; None if that name is generated and says nothing."""
    title = entry.meta.get("title")
    if isinstance(title, str) and title.strip():
        return clip(title, 200)
    has_generated_name = entry.type in MEMORY_TYPES and _GENERATED_NAME.match(entry.name)
    if has_generated_name or is_in_conversation(entry):
        return None
    if entry.type == "observed":
        return entry.name.removeprefix(f"observed/{entry.source}/")
    return entry.name


def split_heading(entry: Entry, text: str) -> tuple[str, str]:
    """The front matter, and the text without it and without a heading that repeats the title."""
    if is_in_conversation(entry):
        return "", text
    _, body = split_front_matter(text)
    fenced_lines = text.removesuffix(body).strip().split("\n")
    front = "\n".join(fenced_lines[1:-1])
    first, _, rest = body.lstrip("\r\n").partition("\n")
    repeats_title = first.strip() == f"# {heading(entry)}"
    return front, (rest if repeats_title and rest.strip() else body)


def kind(entry: Entry) -> str:
    if is_in_conversation(entry):
        return str(entry.meta.get("kind", "turn"))
    return "note" if entry.type == "observed" else entry.type


def is_verbatim(entry: Entry) -> bool:
    """Whether it is an action whose text is no prose: a command, an error, a path or steps."""
    is_prose = entry.meta.get("kind") == "summary" or "proposed" in entry.meta
    return is_action(entry) and not is_prose


def hue(author: str) -> int:
    """The number of an agent's colour, which is the same on every page."""
    name = "cli" if author in (SHIPPED_AUTHOR, "python", "viewer") else author.lower()
    known = (number for number, family in enumerate(_HUES) if name.startswith(family))
    agent_hues = len(_HUES) - 1  # The last one is the owner's alone.
    return next(known, zlib.crc32(name.encode()) % agent_hues)


def project_name(project: str) -> str:
    """The last part of a path, which may come from another system."""
    return re.split(r"[/\\]", project.rstrip("/\\"))[-1] or project


def _local(stamp: object) -> datetime | None:
    """A stamp in local time; None if it is no stamp, as a task note's time may be anything."""
    try:
        return from_stamp(str(stamp)).astimezone()
    except (ValueError, OverflowError, OSError):
        return None


def local_time(stamp: object) -> str:
    moment = _local(stamp)
    return f"{moment.day} {moment:%b %Y, %H:%M}" if moment else clip(stamp, 40)


def ago(stamp: object, now: datetime) -> str:
    """How long ago a time was, or after a week its day."""
    moment = _local(stamp)
    if moment is None:
        return clip(stamp, 40)
    minutes = int((now - moment).total_seconds() // 60)
    days = (now.astimezone().date() - moment.date()).days
    if 0 <= minutes < 60:
        return f"{minutes} min ago" if minutes else "just now"
    if minutes > 0 and days < 7:
        return {0: f"{minutes // 60} h ago", 1: "yesterday"}.get(days, f"{days} days ago")
    return day(stamp, now)


def day(stamp: object, now: datetime) -> str:
    moment = _local(stamp)
    if moment is None:
        return clip(stamp, 40)
    is_this_year = moment.year == now.astimezone().year
    return f"{moment.day} {moment:%b}" + ("" if is_this_year else f" {moment.year}")


def is_iso_day(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def size(number: int) -> str:
    for unit, factor in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if number >= factor:
            return f"{number / factor:,.1f} {unit}"
    return f"{number} B"


def value(item: object) -> str:
    """A value of `meta`, or an option of a source, as one line."""
    if isinstance(item, list) and item and all(isinstance(part, str) for part in item):
        item = ", ".join(item)
    return clip(item if isinstance(item, str) else compact_json(item), 2_000)


def name_list(names: Sequence[str]) -> str:
    """Names as one text, which a field or a parameter for several names reads back the same."""
    needs_json = any("," in name or name.startswith("[") for name in names)
    return compact_json(list(names)) if needs_json else ", ".join(names)


def command(verb: str, name: str, *options: str) -> str:
    """A command line that is safe to paste, whatever the name holds."""
    arguments = [*options, "--", name] if name.startswith("-") else [name, *options]
    return f"gardener-mcp {verb} {shlex.join(arguments)}"
