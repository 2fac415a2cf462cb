"""Where the work of each project stands: what a hand-over would take, and what waits."""

import contextlib
from collections import defaultdict
from datetime import timedelta
from typing import NamedTuple

from gardener_mcp import projects, tasks
from gardener_mcp.base.clock import from_stamp, to_stamp
from gardener_mcp.base.paths import is_same_path, path_key
from gardener_mcp.context import Context
from gardener_mcp.conversations import choosing, lookup, phrases
from gardener_mcp.conversations.lineage import state_of
from gardener_mcp.conversations.values import Conversation, Handover
from gardener_mcp.entries.task_rules import UNFINISHED
from gardener_mcp.errors import StoreError
from gardener_mcp.models import Entry
from gardener_mcp.store.retrieval import activity
from gardener_mcp.store.retrieval.conversations import Stored

_LEFT_OPEN_FOR = timedelta(days=7)
"""A conversation that stopped longer than this before its project's latest was given up."""


class Project(NamedTuple):
    path: str | None
    """None for the work outside any project."""
    last_worked: str
    """The time of its latest turn, or of the latest change to one of its unfinished tasks."""
    tasks: list[Entry]
    """Its unfinished tasks: those under way first, and then the most urgent."""


class Work(NamedTuple):
    """What a project's conversations say of its work."""

    conversation: Conversation
    """The one that a hand-over would take."""
    request: str
    """The latest, unless that only says to go on."""
    answer: str
    """The agent's last words, if they came after that request."""
    next_step: str
    """The first step of its plan that is not done, unless a request has come since."""
    progress: str
    failing: str
    """The latest command that failed and has not passed since."""
    left_open: list[Conversation]
    """The project's other recent conversations that did not finish, the active ones first."""


def latest_first(context: Context) -> list[Project]:
    """Every project that has a conversation or an unfinished task."""
    times: list[tuple[str | None, str]] = []
    with contextlib.suppress(StoreError):  # `status` names the damage.
        context.require_observed()
        times = activity.last_turn_times(context.store, context.stamp())
    unfinished = defaultdict(list)
    for task in sorted(tasks.listing(context, UNFINISHED), key=_is_not_under_way):
        unfinished[path_key(task.project)].append(task)
        times.append((task.project, task.updated))
    paths = projects.spelled_once(path for path, _ in times if path)
    now = context.stamp()
    # A time that a wrong clock put in the future counts only where there is no other.
    in_order = sorted(times, key=lambda pair: (_is_believable(pair[1], now), pair[1]), reverse=True)
    found: dict[str | None, Project] = {}
    for path, time in in_order:
        key = path_key(path)
        found.setdefault(key, Project(paths.get(key), time, unfinished[key]))
    return list(found.values())


def _is_not_under_way(task: Entry) -> bool:
    return bool(task.meta["status"] != "doing")


def _is_believable(time: str, now: str) -> bool:
    return from_stamp(time) - from_stamp(now) < timedelta(days=2)


def work_in(context: Context, project: str | None) -> Work | None:
    """How the work stands. None if the project has no conversation, or the index is damaged."""
    context.require_observed()
    with contextlib.suppress(StoreError), context.store.observed.read():
        if latest := choosing.latest_within(context, project):
            state = state_of(context, choosing.likeliest_of(context, latest, project))
            return _work(state, _left_open(context, project, latest, state))
    return None


def _work(state: Handover, left_open: list[Conversation]) -> Work:
    steps_left = [step.text for step in state.steps if step.state != "done"]
    is_outdated = state.steps_are_older and not state.carries_on
    has_plan = bool(steps_left) and not is_outdated
    has_answered = any(event.kind == "agent" for event in state.end)
    return Work(
        conversation=state.conversation,
        request=state.requests[-1].text if state.requests else "",
        answer=state.last_words.text if state.last_words and has_answered else "",
        next_step=steps_left[0] if has_plan else "",
        progress=phrases.progress(state) if has_plan else "",
        failing=next((command.text for command in state.failing if not command.passed_as), ""),
        left_open=left_open,
    )


def _left_open(
    context: Context, project: str | None, latest: list[Stored], state: Handover
) -> list[Conversation]:
    taken = {conversation.name for conversation in (state.conversation, *state.carries_on)}
    since = to_stamp(from_stamp(state.conversation.ended) - _LEFT_OPEN_FOR)
    unfinished = (
        lookup.described(context, stored)
        for stored in latest
        if stored.ended > since
        and stored.key.name not in taken
        and lookup.ending_of(context, stored) != "finished"
    )
    # One that only passed through this project is shown where it ended.
    left_open = (item for item in unfinished if is_same_path(item.project, project))
    return sorted(left_open, key=lambda item: (item.ending == "active", item.ended), reverse=True)
