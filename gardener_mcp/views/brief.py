"""The brief: what an agent should know when it starts on a project, in 2,000 characters."""

from gardener_mcp import projects, tasks
from gardener_mcp.base import limits
from gardener_mcp.base.framing import FRAME_CHARS, frame
from gardener_mcp.base.paths import shorten
from gardener_mcp.context import Context
from gardener_mcp.conversations.handover import latest_turns
from gardener_mcp.describe import clip, minute, titled
from gardener_mcp.entries import fading
from gardener_mcp.models import Entry
from gardener_mcp.sources.refresh import freshness_notices
from gardener_mcp.store.tables import written

_FOOTER = "Read any name with gardener's get; search notes and past conversations with find."
_BEHIND = "Conversations are still being indexed, so the latest may be missing."


def brief(context: Context, project: object = None) -> str:
    place = projects.resolve(context, project) if project else context.caller.project
    sections = {
        "Tasks": _task_lines(context, place),
        "Where the latest conversation stopped": _conversation_lines(context, place),
        "Last session report": _memory_lines(context, place, "session", 1, 320),
        "Pinned": _pinned_lines(context, place),
        "Lessons": _memory_lines(context, place, "lesson", 4, 140),
        "Recent memos": _memory_lines(context, place, "memory", 3, 140),
    }
    heading = f"Brief for {clip(projects.label(place), 200) if place else 'no project (global)'}"
    footer = f"{_BEHIND} {_FOOTER}" if freshness_notices(context) else _FOOTER
    room = limits.BRIEF_CHARS - FRAME_CHARS - len(heading) - len(footer) - 2
    body = _fitted(sections, room) or ["Nothing is stored for it yet."]
    return frame("\n".join([heading, *body, footer]))


def _fitted(sections: dict[str, list[str]], room: int) -> list[str]:
    """Sections take turns, so that a long task list cannot push out the others."""
    chosen: dict[str, list[str]] = {title: [] for title in sections}
    for rank in range(min(max(map(len, sections.values())), 20)):
        for title, lines in sections.items():
            if rank < len(lines):
                title_cost = 0 if chosen[title] else len(f"{title} (99 of 99,999):\n")
                if (cost := len(lines[rank]) + 1 + title_cost) <= room:
                    chosen[title].append(lines[rank])
                    room -= cost
    body = []
    for title, lines in chosen.items():
        if lines:
            total = len(sections[title])
            body += [
                f"{title}:" if len(lines) == total else f"{title} ({len(lines)} of {total:,}):"
            ]
            body += lines
    return body


def _task_lines(context: Context, project: str | None) -> list[str]:
    unfinished = tasks.listing(context, tasks.UNFINISHED)
    here = [task for task in unfinished if task.project in (None, project)]
    lines = []
    for task in sorted(here, key=lambda task: task.meta["status"] != "doing"):
        line = f"- {task.name} [{tasks.summary(context, task)}]"
        if not _is_foreign_pin(task, project):
            line += f" {clip(task.content, 80)}".rstrip()
            if task.meta["status"] == "doing" and (log := tasks.log_of(task)):
                line += f" Last note: {clip(log[-1]['text'], 120)}"
        lines.append(line)
    if project is None and len(here) < len(unfinished):
        lines.append(f"- {len(unfinished) - len(here)} in projects; the task tool lists them")
    return lines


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
    """An agent's pin must not be a way to put words before every other project's agents."""
    return entry.pinned and entry.by_agent and entry.project != project


def _pinned_lines(context: Context, project: str | None) -> list[str]:
    entries = [entry for entry in written.pinned(context.store.user, 200) if entry.type != "task"]
    entries.sort(key=lambda entry: (entry.project != project, entry.project is not None))
    return [
        f"- {entry.name}"
        if _is_foreign_pin(entry, project) or entry.project not in (None, project)
        else _entry_line(entry, 160)
        for entry in entries
    ]


def _memory_lines(
    context: Context, project: str | None, entry_type: str, most: int, chars: int
) -> list[str]:
    by_weight = entry_type == "lesson"
    recent = written.visible_in(context.store.user, project, entry_type, 500 if by_weight else 20)
    entries = [entry for entry in recent if not entry.pinned]
    if by_weight:
        entries.sort(key=lambda entry: -fading.weight_of(entry.type, entry.meta))
    return [_entry_line(entry, chars) for entry in entries[:most]]


def _entry_line(entry: Entry, chars: int) -> str:
    return f"- {entry.name} ({entry.author}, {entry.updated[:10]}): {clip(titled(entry), chars)}"
