"""A hand-over as text: in full, and as the core that goes into the brief.

Each part says how many characters it would like. All are scaled alike until the whole fits, so
none is lost to a long one.
"""

import bisect
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from gardener_mcp.base.clock import from_stamp
from gardener_mcp.base.paths import shorten
from gardener_mcp.conversations.extracting import FULL_REQUEST_WORDS
from gardener_mcp.conversations.lookup import has_words
from gardener_mcp.conversations.values import (
    ChangedFile,
    Command,
    Conversation,
    Handover,
    Happening,
    Words,
)
from gardener_mcp.describe import clip, count, minute
from gardener_mcp.models import STEP_MARKS

_SCALES = [step / 20 for step in range(1, 61)]
_LEAST_CHARS = 70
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
_VERDICTS = {
    "approved": "Plan that the user approved",
    "rejected": "Plan that the user did NOT approve",
    "proposed": "Plan that was put to the user",
}
_HEADING = re.compile(r"^#{1,4} +(.+)", re.MULTILINE)
_RULE = re.compile(r"[-=*_|: ]*")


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
            yield from _quoted(handover.summary.text, scale.chars(800))
        if handover.files:
            yield f"Files changed ({len(handover.files)}, latest first):"
            yield f"  {_file_list(handover.files, scale.items(25, 10), scale.chars(900, 400))}"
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
            yield f"  {label}: {_plain(requests[number].text, scale.chars(240))}"
        for reaction in _key_reactions(handover.corrections, scale.items(3, 3)):
            yield f"  User: {_reaction(reaction, scale.chars(150))}"
        if open_steps := [step for step in handover.steps if step.state != "done"]:
            shown = [clip(step.text, scale.chars(90, 60)) for step in open_steps[:5]]
            more = f"; and {len(open_steps) - 5} more" if len(open_steps) > 5 else ""
            yield f"  Steps left of {len(handover.steps)}: {'; '.join(shown)}{more}"
        if handover.files:
            yield f"  Changed: {_file_list(handover.files, 10, scale.chars(450, 0))}"
        for command in handover.failing[: scale.items(1, 1)]:
            yield f"  Failing: {clip(command.text, scale.chars(160, 110))}"
            if command.error and scale.factor >= 0.5:
                yield f"    {clip(command.error, scale.chars(160))}"
        if handover.last_words:
            yield f"  Its last words: {_plain(handover.last_words.text, scale.chars(300))}"
        if handover.end and handover.end[-1].outcome == "running":
            yield f"  Was running: {clip(handover.end[-1].text, scale.chars(100))}"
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
    yield from _quoted(goal.text, scale.chars(700 if last else 1_500))
    between = sorted({*key, *range(max(last - scale.items(4), 1), last)} - {0, last})
    if goal.reply and (between or last == 1):
        yield f"  -> agent: {_plain(goal.reply, scale.chars(160))}"
    if between:
        yield "Later requests:"
    for number in between:
        request = requests[number]
        yield f"- {_plain(request.text, scale.chars(400 if number in key else 160))}"
        if request.reply and not (number == last - 1 and requests[last].after):
            yield f"  -> agent: {_plain(request.reply, scale.chars(130))}"
    if last:
        latest = requests[last]
        yield f"Latest request ({latest.name}):"
        if latest.after:
            yield f"  (after the agent said: {_both_ends(latest.after, scale.chars(400))})"
        yield from _quoted(latest.text, scale.chars(900))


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
    return _plain(words.text, most) + asked


def _proposal(proposal: Words | None, scale: _Scale) -> Iterator[str]:
    if proposal:
        yield f"{_VERDICTS[str(proposal.occasion)]} ({proposal.name}):"
        yield from _quoted(proposal.text, scale.chars(900))


def _steps(handover: Handover, scale: _Scale) -> Iterator[str]:
    """The steps in their order, without the earliest done and the last open if they are many."""
    steps = handover.steps
    done = [step for step in steps if step.state == "done"]
    left = [step for step in steps if step.state != "done"]
    shown = [*done[len(done) - min(len(done), scale.items(8, 1)) :], *left[: scale.items(12, 5)]]
    if steps:
        yield f"Steps ({len(done)} of {len(steps)} done; [>] is under way):"
    for step in filter(shown.__contains__, steps):
        yield f"  {STEP_MARKS[step.state]} {clip(step.text, scale.chars(160))}"


def _file_list(files: Sequence[ChangedFile], most: int, room: int) -> str:
    """The latest files with their whole paths, or with as much of each as fits."""
    shown = files[:most]
    more = f", and {len(files) - most} more" if len(files) > most else ""
    marks = {"made": " (new)", "deleted": " (deleted)"}
    for folders in (100, 2, 1, 0):
        paths = (_path_end(file.path, folders) + marks.get(file.change, "") for file in shown)
        if len(listed := ", ".join(paths)) <= room:
            break
    return listed + more


def _path_end(path: str, folders: int) -> str:
    parts = path.replace("\\", "/").split("/")
    is_whole = len(parts) <= folders + 1
    return clip(path if is_whole else "…/" + "/".join(parts[-folders - 1 :]), 200)


def _commands(commands: Sequence[Command], scale: _Scale) -> Iterator[str]:
    shown = commands[len(commands) - min(len(commands), scale.items(5, 2)) :]
    if shown:
        yield "Checks and lasting commands that it ran:"
    for command in shown:
        yield f"  $ {clip(command.text, scale.chars(130))} -> {_result(command)}"


def _failures(failing: Sequence[Command], scale: _Scale) -> Iterator[str]:
    if failing:
        yield "Still failing (no later run of the same command passed), latest first:"
    for number, command in enumerate(failing[: scale.items(3, 2)]):
        yield f"  $ {clip(command.text, scale.chars(240, 160))} -> {_result(command)}"
        most = scale.chars(200) if number else scale.chars(700, 300)
        yield from (f"  {line}" for line in _quoted(command.error, most))


def _result(command: Command) -> str:
    result = _OUTCOMES.get(command.outcome, command.outcome)
    if command.outcome == "failed" and command.exit_status:
        result += f" with exit {command.exit_status}"
    since = f", {count(command.edits_since, 'edit')} since" if command.edits_since else ""
    return result + since


def _end(handover: Handover, scale: _Scale) -> Iterator[str]:
    """The last things said and done, with the agent's last words in any case."""
    last_words = Happening("agent", handover.last_words.text) if handover.last_words else None
    end = list(handover.end[-scale.items(9, 4) :])
    if last_words and last_words not in end:
        end = [last_words, Happening("gap", ""), *end[1:]]
    if end:
        yield "The end of it, in order:"
    for happening in end:
        if happening == last_words:
            yield f"  agent, its last words: {_both_ends(happening.text, scale.chars(900, 200))}"
        elif happening.kind == "command":
            result = _OUTCOMES.get(happening.outcome, happening.outcome)
            yield f"  $ {clip(happening.text, scale.chars(110))} -> {result}"
        elif happening.kind == "edit":
            yield f"  {happening.outcome} {clip(happening.text, 160)}"
        elif happening.kind == "gap":
            yield "  …"
        else:
            most = 220 if happening.kind == "agent" else 80
            yield f"  {happening.kind}: {_plain(happening.text, scale.chars(most))}"


def _plain(text: str, most: int) -> str:
    """Prose as one line, without the marks of bold text and headings."""
    return clip(_HEADING.sub(r"\1:", text[: most * 8]).replace("**", ""), most)


def _both_ends(text: str, most: int) -> str:
    """Prose as one line without its middle, since a report ends with what is to come."""
    line = _plain(text, len(text) + 1)
    if len(line) <= most:
        return line
    tail = line[-most // 3 :].partition(" ")[2]
    return f"{clip(line, most - len(tail))} {tail}"


def _quoted(text: str, most: int) -> Iterator[str]:
    """A text's lines, indented so that none can pass for ours. A long one ends in its outline."""
    lines = [line.strip() for line in text.splitlines() if not _RULE.fullmatch(line)]
    whole = "\n".join(lines)
    outline = ""
    if len(whole) > most:
        headings = _HEADING.findall(whole, whole.find("\n", most * 2 // 3) + 1 or len(whole))
        outline = clip("; ".join(headings), most // 3) if most > 3 * _LEAST_CHARS else ""
        whole = whole[: most - len(outline)].rstrip() + "…"
    yield from (f"  {line}" for line in whole.splitlines())
    if outline:
        yield f"  [Its further headings: {outline}]"
