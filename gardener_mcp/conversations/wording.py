"""A hand-over as text: in full, and as the core that goes into the brief.

Each part says how many characters it would like. All are scaled alike until the whole fits, so
none is lost to a long one.
"""

import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from gardener_mcp.base.clock import from_stamp
from gardener_mcp.base.paths import shorten
from gardener_mcp.conversations import excerpts
from gardener_mcp.conversations.extracting import FULL_REQUEST_WORDS
from gardener_mcp.conversations.lookup import has_words
from gardener_mcp.conversations.values import (
    Command,
    Conversation,
    Handover,
    Happening,
    Words,
)
from gardener_mcp.describe import clip, count, minute
from gardener_mcp.models import STEP_MARKS

_SCALES = [step / 20 for step in range(1, 41)]
_LEAST_CHARS = 70
_LEAST_SCALE_WITH_ERRORS = 0.5
_ENDINGS = {
    "finished": "finished: the agent answered the latest request",
    "asking": "asking: it waits for the user's answer",
    "interrupted": "interrupted by the user in mid-task",
    "limit": "stopped in mid-task by a usage limit",
    "error": "stopped in mid-task by an error",
    "cut": "cut off in mid-task",
    "active": "still active, or cut off just now",
}
_OUTCOMES = {
    "failed": "FAILED",
    "running": "no result: it was still running",
    "refused": "not allowed, so not run",
    "stopped": "broken off",
    "background": "left running in the background",
    "unknown": "result not recorded",
}
_CHANGES = {"made": "created", "changed": "edited", "deleted": "deleted"}
_STILL_FAILING = "Failing when last run, latest first:"
_FAILED_BUT_VARIED = "Failed, but a similar command passed later:"
_UNANSWERED = "The agent has not said, run or edited anything since the latest request."
_VERDICTS = {
    "approved": "Plan that the user approved",
    "rejected": "Plan that the user did NOT approve",
    "proposed": "Plan that was put to the user",
}


@dataclass(frozen=True)
class _Scale:
    factor: float

    def chars(self, wanted: int, least: int = _LEAST_CHARS) -> int:
        return max(int(wanted * self.factor), least)

    def items(self, wanted: int, least: int = 0) -> int:
        return max(int(wanted * self.factor), least)


def full_text(handover: Handover, now: datetime, room: int, *, is_own: bool = False) -> str:
    """The whole hand-over. `is_own` is for the conversation itself, after a compaction."""

    def lines(scale: _Scale) -> Iterator[str]:
        yield from _opening(handover.conversation, now, is_own)
        yield from _requests(handover.requests, scale)
        yield from _reactions(handover.corrections, scale)
        yield from _proposal(handover.proposal, scale)
        yield from _steps(handover, scale)
        if handover.summary and not is_own:
            yield f"Summary of its earlier part, by the client ({handover.summary.name}):"
            yield from excerpts.quoted(handover.summary.text, scale.chars(800))
        if handover.files:
            yield f"Files changed ({len(handover.files)}, latest first):"
            listed = excerpts.file_list(handover.files, scale.items(25, 10), scale.chars(900, 400))
            yield f"  {listed}"
        yield from _commands(handover.commands, scale)
        yield from _failures(handover.failing, scale)
        yield from _end(handover, scale)
        if handover.since and not is_own:
            yield f"Since then: {' '.join(handover.since)}"
        if handover.others:
            yield "Other conversations that may be meant:"
            yield from (f"- {one_line(other, now)}" for other in handover.others)

    return _fitted(lines, room)


def core_text(handover: Handover, now: datetime, room: int, *, with_folder: bool) -> str:
    """The least that an agent needs to carry on, one line for each thing."""
    conversation = handover.conversation

    def lines(scale: _Scale) -> Iterator[str]:
        who = conversation.client + _where(conversation, with_folder)
        yield f"- {who}, {_ago(conversation.ended, now)}, {conversation.name}"
        yield f"  It was {_ending(conversation, scale.chars(120))}."
        requests = handover.requests
        for number in sorted(_key_requests(requests)):
            label = "Goal" if number == 0 else "Then" if number < len(requests) - 1 else "Latest"
            yield f"  {label}: {excerpts.line(requests[number].text, scale.chars(240))}"
        for reaction in _key_reactions(handover.corrections, scale.items(3, 3)):
            yield f"  User: {_reaction(reaction, scale.chars(150))}"
        if open_steps := [step for step in handover.steps if step.state != "done"]:
            shown = [clip(step.text, scale.chars(90, 60)) for step in open_steps[:5]]
            more = f"; and {len(open_steps) - 5} more" if len(open_steps) > 5 else ""
            label = f"Steps left of {len(handover.steps)}{_age_of_steps(handover)}"
            yield f"  {label}: {'; '.join(shown)}{more}"
        if handover.files:
            yield f"  Changed: {excerpts.file_list(handover.files, 10, scale.chars(450, 0))}"
        for command in handover.failing[: scale.items(1, 1)]:
            yield from _failure_in_short(command, scale)
        if handover.last_words:
            words = excerpts.both_ends(handover.last_words.text, scale.chars(300, 110))
            yield f"  Its last words: {words}"
        if handover.end and handover.end[-1].kind in ("command", "edit"):
            yield f"  Its last step: {_happening(handover.end[-1], scale)}"
        elif requests and not handover.end:
            yield "  The latest request has no answer yet."
        if handover.since:
            yield f"  Since then: {clip(' '.join(handover.since), scale.chars(160))}"

    return _fitted(lines, room)


def one_line(conversation: Conversation, now: datetime, *, with_folder: bool = False) -> str:
    facts = [conversation.client + _where(conversation, with_folder), conversation.ending]
    facts += [_ago(conversation.ended, now), conversation.name]
    return f"{clip(conversation.title, 60)} ({', '.join(facts)})"


def _fitted(lines: Callable[[_Scale], Iterator[str]], room: int) -> str:
    """The text at the largest scale that fits. If none does, the smallest loses its end."""

    def text(factor: float) -> str:
        return "\n".join(lines(_Scale(factor)))

    too_large = bisect.bisect_right(_SCALES, room, key=lambda factor: len(text(factor)))
    fitted = text(_SCALES[max(too_large - 1, 0)])
    return fitted if len(fitted) <= room else fitted[:room].rpartition("\n")[0]


def _opening(conversation: Conversation, now: datetime, is_own: bool) -> Iterator[str]:
    if is_own:
        yield "Where this conversation's own work stands, from its transcript:"
        return
    size = f"{count(conversation.turns, 'turn')} and {count(conversation.actions, 'action')}"
    yield f"Hand-over: {conversation.title}"
    yield (
        f"By {conversation.client}{_where(conversation, with_folder=True)}; {size}, until "
        f"{minute(conversation.ended)} ({_ago(conversation.ended, now)}). {conversation.name}"
    )
    yield f"It was {_ending(conversation, 300)}."


def _where(conversation: Conversation, with_folder: bool) -> str:
    folder = conversation.folder if with_folder else None
    where = f" in {clip(shorten(folder), 120)}" if folder else ""
    return where + (f" on branch {clip(conversation.branch, 100)}" if conversation.branch else "")


def _ending(conversation: Conversation, most: int) -> str:
    reason = f" ({clip(conversation.reason, most)})" if conversation.reason else ""
    return _ENDINGS[conversation.ending] + reason


def _ago(stamp: str, now: datetime) -> str:
    minutes = int((now - from_stamp(stamp)).total_seconds() // 60)
    for unit, length in (("day", 24 * 60), ("hour", 60), ("minute", 1)):
        if minutes >= 2 * length:
            return f"{count(minutes // length, unit)} ago"
    return "just now" if minutes >= -1 else minute(stamp)


def _key_requests(requests: Sequence[Words]) -> set[int]:
    """The places of the goal and the latest request, and of the nearest full one to each."""
    full = [n for n, words in enumerate(requests) if has_words(words.text, FULL_REQUEST_WORDS)]
    return {0, len(requests) - 1, *full[:1], *full[-1:]} if requests else set()


def _requests(requests: Sequence[Words], scale: _Scale) -> Iterator[str]:
    if not requests:
        return
    goal, last, key = requests[0], len(requests) - 1, _key_requests(requests)
    yield f"Goal, the user's first request ({goal.name}):"
    yield from excerpts.quoted(goal.text, scale.chars(700 if last else 2_200))
    between = sorted({*key, *range(max(last - scale.items(3), 1), last)} - {0, last})
    yield from _reply(goal, requests[last], scale)
    if between:
        yield "Later requests:"
    for number in between:
        request = requests[number]
        yield f"- {excerpts.line(request.text, scale.chars(400 if number in key else 160))}"
        yield from _reply(request, requests[last], scale)
    if last:
        latest = requests[last]
        yield f"Latest request ({latest.name}):"
        yield from excerpts.quoted(latest.text, scale.chars(1_300))
    if said := requests[last].after:
        yield f"Just before it, the agent had said: {excerpts.both_ends(said, scale.chars(900))}"


def _reply(request: Words, latest: Words, scale: _Scale) -> Iterator[str]:
    """How the agent left a request, unless the same words are shown with the latest one."""
    if request.reply and request.reply != latest.after:
        yield f"  -> agent: {excerpts.both_ends(request.reply, scale.chars(160))}"


def _key_reactions(reactions: Sequence[Words], most: int) -> list[Words]:
    """The latest in their order, where a correction goes before an answer or an aside."""
    least_first = sorted(reactions, key=lambda words: words.occasion == "correction")
    return [words for words in reactions if words in least_first[-most:]]


def _reactions(reactions: Sequence[Words], scale: _Scale) -> Iterator[str]:
    if reactions:
        yield "The user's corrections and answers, oldest first:"
    for words in _key_reactions(reactions, scale.items(8, 4)):
        yield f"- {_reaction(words, scale.chars(280))}"


def _reaction(words: Words, most: int) -> str:
    asked = f" (to: {clip(words.after, most // 2)})" if words.after else ""
    return excerpts.line(words.text, most) + asked


def _proposal(proposal: Words | None, scale: _Scale) -> Iterator[str]:
    if proposal:
        yield f"{_VERDICTS[str(proposal.occasion)]} ({proposal.name}):"
        yield from excerpts.quoted(proposal.text, scale.chars(900))


def _steps(handover: Handover, scale: _Scale) -> Iterator[str]:
    """The steps in their order, without the earliest done and the last open if they are many."""
    steps = handover.steps
    done = [step for step in steps if step.state == "done"]
    left = [step for step in steps if step.state != "done"]
    shown = [*done[len(done) - min(len(done), scale.items(8, 1)) :], *left[: scale.items(12, 5)]]
    if steps:
        legend = "; [>] is under way" if any(step.state == "doing" for step in left) else ""
        yield f"Steps ({len(done)} of {len(steps)} done{_age_of_steps(handover)}{legend}):"
    for step in filter(shown.__contains__, steps):
        yield f"  {STEP_MARKS[step.state]} {clip(step.text, scale.chars(160))}"


def _age_of_steps(handover: Handover) -> str:
    return ", as of before the latest request" if handover.steps_are_older else ""


def _commands(commands: Sequence[Command], scale: _Scale) -> Iterator[str]:
    shown = commands[len(commands) - min(len(commands), scale.items(4, 2)) :]
    if shown:
        yield "Checks and lasting commands that it ran, oldest first:"
    for command in shown:
        yield f"  $ {excerpts.command(command.text, scale.chars(110))} -> {_result(command)}"


def _failures(failing: Sequence[Command], scale: _Scale) -> Iterator[str]:
    """The failures, of which those that passed in another form come last, with less room."""
    heading = ""
    for number, command in enumerate(failing[: scale.items(2, 2)]):
        its_heading = _FAILED_BUT_VARIED if command.passed_as else _STILL_FAILING
        if its_heading != heading:
            yield (heading := its_heading)
        yield f"  $ {clip(command.text, scale.chars(200, 160))} -> {_result(command)}"
        is_chief = number == 0 and not command.passed_as
        most = scale.chars(700, 300) if is_chief else scale.chars(150)
        yield from (f"  {line}" for line in excerpts.error(command.error, most))
        if command.passed_as:
            yield f"  $ {excerpts.command(command.passed_as, scale.chars(110))} -> ok"


def _failure_in_short(command: Command, scale: _Scale) -> Iterator[str]:
    text = clip(command.text, scale.chars(130, 110))
    if command.passed_as:
        later = excerpts.command(command.passed_as, scale.chars(60, 50))
        yield f"  Failed: {text} (but later this passed: {later})"
        return
    since = f" ({count(command.edits_since, 'edit')} since)" if command.edits_since else ""
    yield f"  Failing when last run{since}: {text}"
    if command.error and scale.factor >= _LEAST_SCALE_WITH_ERRORS:
        yield f"    {excerpts.both_ends(command.error, scale.chars(180))}"


def _result(command: Command) -> str:
    result = _OUTCOMES.get(command.outcome, command.outcome)
    if command.outcome == "failed" and command.exit_status:
        result += f" with exit {command.exit_status}"
    since = f", {count(command.edits_since, 'edit')} since" if command.edits_since else ""
    return result + since


def _end(handover: Handover, scale: _Scale) -> Iterator[str]:
    """The last things said and done, with the agent's last words in any case."""
    last_words = Happening("agent", handover.last_words.text) if handover.last_words else None
    end = list(handover.end[-scale.items(7, 4) :])
    if last_words and last_words in handover.end and last_words not in end:
        end = [last_words, Happening("gap", ""), *end[1:]]
    if end:
        yield "How it ended, in order:"
    elif handover.requests:
        yield _UNANSWERED
    for happening in end:
        if happening == last_words:
            words = excerpts.both_ends(happening.text, scale.chars(900, 200))
            yield f"  agent, its last words: {words}"
        else:
            yield f"  {_happening(happening, scale)}"


def _happening(happening: Happening, scale: _Scale) -> str:
    match happening.kind:
        case "command":
            command = excerpts.command(happening.text, scale.chars(90), happening.purpose)
            return f"$ {command} -> {_OUTCOMES.get(happening.outcome, happening.outcome)}"
        case "edit":
            return f"{_CHANGES[happening.outcome]} {clip(happening.text, 160)}"
        case "gap":
            return "…"
        case "agent":
            return f"agent: {excerpts.both_ends(happening.text, scale.chars(200))}"
    return f"user: {excerpts.line(happening.text, scale.chars(80))}"
