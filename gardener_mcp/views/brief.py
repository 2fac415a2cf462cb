"""The brief: what an agent should know when it starts on a project, in 2,000 characters."""

import contextlib
from typing import NamedTuple

from gardener_mcp import projects, tasks
from gardener_mcp.base import limits
from gardener_mcp.base.framing import FRAME_CHARS, frame
from gardener_mcp.base.paths import is_among, is_same_path, path_key
from gardener_mcp.context import Context
from gardener_mcp.conversations.core_text import core_text
from gardener_mcp.conversations.handover import likeliest_in, own_handover
from gardener_mcp.conversations.lineage import state_of
from gardener_mcp.conversations.phrases import one_line
from gardener_mcp.conversations.values import Conversation, Handover
from gardener_mcp.describe import clip, titled
from gardener_mcp.entries import fading, pins
from gardener_mcp.entries.task_log import log_of
from gardener_mcp.errors import StoreError
from gardener_mcp.models import Entry
from gardener_mcp.policy.secrets import mask
from gardener_mcp.sources import notices
from gardener_mcp.store.db.failures import UpgradingError
from gardener_mcp.store.tables import written

_FOOTER = "Read any name with gardener's get; search notes and past conversations with find."
_FOOTER_WITH_WORK = "To carry on, call gardener's handover. get reads any name; find searches."
_NOTHING = "Nothing is stored for it yet."
_NOTICE_CHARS = 260
_UPGRADING = "An upgrade of the store is under way, so conversations are missing here."
_MOST_LINES = 20
"""Of one section. No more would fit."""
_LESSONS_WEIGHED = 500
_SHARE_OF_RULES = 0.7
_RULE_CHARS = (300, 200, 160, 140, 120, 100, 80, 60)
_SHARE_OF_WORK = 0.7
"""Of what the rules leave."""
_SHARE_OF_TOO_MANY_RULES = 0.45
_LEAST_FOR_A_SECTION = 130
_LEAST_FOR_THE_REST = 220
_LONGEST_COUNT = " (99 of 99,999):\n"


class _Section(NamedTuple):
    lines: list[str]
    more: int = 0
    """How many further lines there are, which were not worth loading."""


class _Work(NamedTuple):
    handover: Handover
    others: list[str]


def brief(context: Context, project: object = None, *, with_work: bool = True) -> str:
    """Where work stands in a project, by default the caller's; outside one, in all of them."""
    try:
        context.store.user.open()
    except UpgradingError as error:
        return f"gardener-mcp has no brief yet. {error}"
    place = projects.resolve(context, project) if project else context.caller.project
    heading = _heading(place)
    work = _work(context, project, place) if with_work else None
    footer = _footer(context, has_work=work is not None)
    # Three line ends: after the heading, before the footer, and the one that it is printed with.
    room = limits.BRIEF_CHARS - FRAME_CHARS - len(f"{heading}\n\n{footer}\n")

    rules, other_pins = _pins(context, place)
    pinned = _rule_lines(rules, room)
    room -= _cost(pinned)
    sections = {
        "In conflict between devices (get says more)": _conflicts(context, place),
        "Tasks": _tasks(context, place),
        "Other conversations": _Section(work.others if work else []),
        "Last session report": _memories(context, place, "session", most=1, chars=320),
        "Lessons": _memories(context, place, "lesson", most=4, chars=140),
        "Recent memos": _memories(context, place, "memory", most=3, chars=140),
        "Also pinned": _Section([f"- {entry.name}" for entry in other_pins]),
    }
    stopped = _work_lines(context, work, room, sections, place) if work else []
    body = [*pinned, *stopped, *_fitted(sections, room - _cost(stopped))]
    return frame("\n".join([heading, *(body or [_NOTHING]), footer]))


def without_a_store(context: Context) -> str:
    """The brief for a caller that must not create the store."""
    return frame("\n".join([_heading(context.caller.project), _NOTHING, _FOOTER]))


def after_compaction(context: Context, project: object = None) -> str:
    """The caller's own hand-over, and the brief without any other conversation's work."""
    own = None
    with contextlib.suppress(StoreError):  # The brief says what is wrong.
        own = own_handover(context)
    rest = brief(context, project, with_work=False)
    return f"{own}\n{rest}" if own else rest


def _heading(place: str | None) -> str:
    return f"Brief for {clip(projects.label(place), 200) if place else 'no project (global)'}"


def _cost(lines: list[str]) -> int:
    """How many characters these lines take, with their line ends."""
    return sum(len(line) + 1 for line in lines)


def _work(context: Context, project: object, place: str | None) -> _Work | None:
    """The likeliest conversation to be carried on, and lines for those that it must not hide."""
    if not context.caller.sees_observed:
        return None
    with contextlib.suppress(StoreError), context.store.observed.read():
        if candidates := likeliest_in(context, place, project):
            first, *rest = candidates
            others = _worth_naming(first.conversation, [item.conversation for item in rest])
            lines = [f"- {one_line(item, context.now(), with_folder=not place)}" for item in others]
            return _Work(state_of(context, first), lines)
    return None


def _worth_naming(chosen: Conversation, others: list[Conversation]) -> list[Conversation]:
    """The best of each other project, and one that is later than the chosen one."""
    by_project: dict[str | None, Conversation] = {}
    for other in others:
        if not is_same_path(other.project, chosen.project) or other.ended > chosen.ended:
            by_project.setdefault(path_key(other.project), other)
    return list(by_project.values())


def _work_lines(
    context: Context, work: _Work, room: int, sections: dict[str, _Section], place: str | None
) -> list[str]:
    """The core of a hand-over. It gets its share of the room, and all that the rest leaves."""
    for_first_lines = _LEAST_FOR_A_SECTION * sum(bool(item.lines) for item in sections.values())
    owed = max(room * (1 - _SHARE_OF_WORK), min(for_first_lines, room / 2), _LEAST_FOR_THE_REST)
    kept_for_rest = min(_cost(_fitted(sections, room)), int(owed))
    title = "Where the work stopped:"
    conversation = work.handover.conversation
    is_elsewhere = place is None or not is_among(conversation.folder, place, context.caller.folder)
    room -= kept_for_rest + _cost([title, ""])
    core = core_text(work.handover, context.now(), room, with_folder=is_elsewhere)
    return [title, mask(core).text[:room]] if core else []


def _rule_lines(rules: list[Entry], room: int) -> list[str]:
    """All pinned texts, each as whole as the room allows. Only too many lose whole rules."""
    if not rules:
        return []
    forms = [[_entry_line(rule, _RULE_CHARS[0]) for rule in rules]]
    forms += [[_short_rule_line(rule, chars) for rule in rules] for chars in _RULE_CHARS]
    for form in forms:
        if _cost(["Pinned:", *form]) <= room * _SHARE_OF_RULES:
            return ["Pinned:", *form]
    return _fitted({"Pinned": _Section(forms[-1])}, int(room * _SHARE_OF_TOO_MANY_RULES))


def _short_rule_line(rule: Entry, chars: int) -> str:
    """A rule's text alone. One that is cut needs its name, by which to read the rest."""
    text = titled(rule)
    return f"- {rule.name}: {clip(text, chars)}" if len(text) > chars else f"- {clip(text, chars)}"


def _footer(context: Context, *, has_work: bool) -> str:
    footer = _FOOTER_WITH_WORK if has_work else _FOOTER
    if context.store.is_upgrading:
        return f"{_UPGRADING} {footer}"
    notice = notices.on_conversations(context, is_empty=not has_work, most=_NOTICE_CHARS)
    return "\n".join([*notice, footer])


def _fitted(sections: dict[str, _Section], room: int) -> list[str]:
    """The titles and lines that fit. Sections take turns, so that none can push out the others."""
    chosen: dict[str, list[str]] = {title: [] for title in sections if sections[title].lines}
    share = max(room // max(len(chosen), 1), _LEAST_FOR_A_SECTION)
    for rank in range(_MOST_LINES):
        for title, lines in chosen.items():
            if rank >= len(sections[title].lines):
                continue
            for_title = 0 if lines else len(title + _LONGEST_COUNT)
            line = clip(sections[title].lines[rank], share - for_title - 1)
            if (cost := for_title + len(line) + 1) <= room:
                lines.append(line)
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
    here = sum(number for place, number in counts.items() if is_among(place, None, project))
    elsewhere = sum(counts.values()) - here
    urgent = tasks.most_urgent(context, project, _MOST_LINES)
    lines = [_task_line(context, task, project) for task in urgent]
    if project is None and elsewhere:
        lines.append(f"- {elsewhere} in projects; the task tool lists them")
    return _Section(lines, more=max(here - len(urgent), 0))


def _conflicts(context: Context, project: str | None) -> _Section:
    return _Section([f"- {name}" for name in written.in_conflict(context.store.user, project)])


def _task_line(context: Context, task: Entry, project: str | None) -> str:
    line = f"- {task.name} [{tasks.summary(context, task)}]"
    if not pins.shows_text(context, task, project):
        return line
    line += f" {clip(task.content, 80)}".rstrip()
    if task.meta["status"] == "doing" and (log := log_of(task)):
        line += f" Last note: {clip(log[-1]['text'], 120)}"
    return line


def _pins(context: Context, project: str | None) -> tuple[list[Entry], list[Entry]]:
    """The pinned entries whose text is shown, and those that are only named."""
    found = pins.for_brief(context, project)
    shown = [pin.entry for pin in found if pin.shows_text]
    return shown, [pin.entry for pin in found if not pin.shows_text]


def _memories(
    context: Context, project: str | None, entry_type: str, most: int, chars: int
) -> _Section:
    """The newest unpinned memories of a type, or the heaviest if they are lessons."""
    by_weight = entry_type == "lesson"
    looked_at = _LESSONS_WEIGHED if by_weight else _MOST_LINES
    recent = written.visible_in(context.store.user, project, entry_type, looked_at, context.stamp())
    entries = [entry for entry in recent if not entry.pinned]
    if by_weight:
        entries.sort(key=lambda entry: -fading.weight_of(entry.type, entry.meta))
    return _Section([_entry_line(entry, chars) for entry in entries[:most]])


def _entry_line(entry: Entry, chars: int) -> str:
    return f"- {entry.name} ({entry.author}, {entry.updated[:10]}): {clip(titled(entry), chars)}"
