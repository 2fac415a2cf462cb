"""The brief: what an agent should know when it starts on a project, in 2,000 characters."""

from typing import NamedTuple

from gardener_mcp import projects, tasks
from gardener_mcp.base import limits
from gardener_mcp.base.framing import FRAME_CHARS, frame
from gardener_mcp.base.paths import shorten
from gardener_mcp.context import Context
from gardener_mcp.conversations.handover import latest_turns
from gardener_mcp.describe import clip, minute, titled
from gardener_mcp.entries import fading
from gardener_mcp.entries.task_log import log_of
from gardener_mcp.models import Entry
from gardener_mcp.sources.refresh import freshness_notices
from gardener_mcp.store.db.failures import UpgradingError
from gardener_mcp.store.tables import written

_FOOTER = "Read any name with gardener's get; search notes and past conversations with find."
_BEHIND = "Conversations are still being indexed, so the latest may be missing."
_UPGRADING = "An upgrade of the store is under way, so conversations are missing here."
_MOST_LINES = 20
"""Of one section. No more would fit."""
_LONGEST_COUNT = " (99 of 99,999):\n"


class _Section(NamedTuple):
    lines: list[str]
    more: int = 0
    """How many further lines there are, which were not worth loading."""


def brief(context: Context, project: object = None) -> str:
    """Where work stands in a project, by default the caller's."""
    try:
        context.store.user.open()
    except UpgradingError as error:
        return f"gardener-mcp has no brief yet. {error}"
    place = projects.resolve(context, project) if project else context.caller.project
    sections = {
        "Tasks": _tasks(context, place),
        "Where the latest conversation stopped": _Section(_conversation_lines(context, place)),
        "Last session report": _memories(context, place, "session", most=1, chars=320),
        "Pinned": _pinned(context, place),
        "Lessons": _memories(context, place, "lesson", most=4, chars=140),
        "Recent memos": _memories(context, place, "memory", most=3, chars=140),
    }
    heading = f"Brief for {clip(projects.label(place), 200) if place else 'no project (global)'}"
    footer = _footer(context)
    room = limits.BRIEF_CHARS - FRAME_CHARS - len(f"{heading}\n\n{footer}")
    body = _fitted(sections, room) or ["Nothing is stored for it yet."]
    return frame("\n".join([heading, *body, footer]))


def _footer(context: Context) -> str:
    if context.store.is_upgrading:
        return f"{_UPGRADING} {_FOOTER}"
    return f"{_BEHIND} {_FOOTER}" if freshness_notices(context) else _FOOTER


def _fitted(sections: dict[str, _Section], room: int) -> list[str]:
    """The titles and lines that fit. Sections take turns, so that none can push out the others."""
    chosen: dict[str, list[str]] = {title: [] for title in sections}
    for rank in range(_MOST_LINES):
        for title, section in sections.items():
            if rank >= len(section.lines):
                continue
            cost = len(section.lines[rank]) + 1
            if not chosen[title]:
                cost += len(title + _LONGEST_COUNT)
            if cost <= room:
                chosen[title].append(section.lines[rank])
                room -= cost
    body = []
    for title, lines in chosen.items():
        total = len(sections[title].lines) + sections[title].more
        if lines:
            count = "" if len(lines) == total else f" ({len(lines)} of {total:,})"
            body += [f"{title}{count}:", *lines]
    return body


def _tasks(context: Context, project: str | None) -> _Section:
    counts = written.count_unfinished_tasks(context.store.user)
    here = sum(counts.get(place, 0) for place in {None, project})
    elsewhere = sum(counts.values()) - here
    urgent = tasks.most_urgent(context, project, _MOST_LINES)
    lines = [_task_line(context, task, project) for task in urgent]
    if project is None and elsewhere:
        lines.append(f"- {elsewhere} in projects; the task tool lists them")
    return _Section(lines, more=max(here - len(urgent), 0))


def _task_line(context: Context, task: Entry, project: str | None) -> str:
    line = f"- {task.name} [{tasks.summary(context, task)}]"
    if _is_foreign_pin(task, project):
        return line
    line += f" {clip(task.content, 80)}".rstrip()
    if task.meta["status"] == "doing" and (log := log_of(task)):
        line += f" Last note: {clip(log[-1]['text'], 120)}"
    return line


def _conversation_lines(context: Context, project: str | None) -> list[str]:
    turns = latest_turns(context, project, 30)
    if not turns:
        return []
    *earlier, last = turns
    asked = [turn for turn in earlier if turn.meta["role"] != last.meta["role"]][-1:]
    cwd = None if project else last.meta.get("cwd")
    folder = f" in {clip(shorten(cwd), 80)}" if cwd else ""
    lines = [f"- {last.author}{folder}, {minute(last.created)}, {last.name}"]
    lines += [f"  {_said(turn, 160)}" for turn in asked]
    return ["\n".join([*lines, f"  {_said(last, 320)}"])]


def _said(turn: Entry, most: int) -> str:
    return f"{clip(turn.meta['role'], 20)}: {clip(turn.content, most)}"


def _is_foreign_pin(entry: Entry, project: str | None) -> bool:
    """Whether an agent pinned it elsewhere. Its words must not reach every project."""
    return entry.pinned and entry.by_agent and entry.project != project


def _pinned(context: Context, project: str | None) -> _Section:
    entries = written.pinned(context.store.user, 200, context.stamp())
    entries.sort(key=lambda entry: (entry.project != project, entry.project is not None))
    lines = []
    for entry in entries:
        is_shown = entry.project in (None, project) and not _is_foreign_pin(entry, project)
        lines.append(_entry_line(entry, 160) if is_shown else f"- {entry.name}")
    return _Section(lines)


def _memories(
    context: Context, project: str | None, entry_type: str, most: int, chars: int
) -> _Section:
    """The newest unpinned memories of a type, or the heaviest if they are lessons."""
    by_weight = entry_type == "lesson"
    looked_at = 500 if by_weight else _MOST_LINES
    recent = written.visible_in(context.store.user, project, entry_type, looked_at, context.stamp())
    entries = [entry for entry in recent if not entry.pinned]
    if by_weight:
        entries.sort(key=lambda entry: -fading.weight_of(entry.type, entry.meta))
    return _Section([_entry_line(entry, chars) for entry in entries[:most]])


def _entry_line(entry: Entry, chars: int) -> str:
    return f"- {entry.name} ({entry.author}, {entry.updated[:10]}): {clip(titled(entry), chars)}"
