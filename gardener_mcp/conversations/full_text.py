"""A whole hand-over as text."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from gardener_mcp.conversations import excerpts, phrases
from gardener_mcp.conversations.fitting import Scale, fitted
from gardener_mcp.conversations.values import (
    OUTCOMES,
    Command,
    Conversation,
    Handover,
    Happening,
    Words,
)
from gardener_mcp.describe import clip, count, minute
from gardener_mcp.models import STEP_MARKS

_STILL_FAILING = "Failing when last run, latest first:"
_FAILED_BUT_VARIED = "Failed, but a similar command passed later:"
_UNANSWERED = "The agent has not said, run or edited anything since the latest request."
_VERDICTS = {
    "approved": "Plan that the user approved",
    "rejected": "Plan that the user did NOT approve in this conversation",
    "proposed": "Plan that was put to the user",
}
_LEAST_AT_THE_END = 4


def full_text(handover: Handover, now: datetime, room: int, *, is_own: bool = False) -> str:
    """The text in at most `room` characters. `is_own` is for the conversation itself."""

    def lines(scale: Scale) -> Iterator[str]:
        yield from _opening(handover.conversation, now, is_own)
        if handover.carries_on:
            yield "It took over from these, whose requests, steps and files are included below:"
            yield from (f"- {phrases.one_line(item, now)}" for item in handover.carries_on)
        yield from _users_words(handover, scale)
        yield from _proposal(handover, scale)
        yield from _steps(handover, scale)
        if handover.summary and not is_own:
            yield f"Summary of its earlier part, by the client ({handover.summary.name}):"
            yield from excerpts.quoted(handover.summary.text, scale.chars(800))
        if files := handover.files:
            yield f"Files changed ({len(files)}, latest first{phrases.state_of_edits(handover)}):"
            yield f"  {excerpts.file_list(files, scale.items(25, 10), scale.chars(900, 400))}"
        yield from _commands(handover, scale)
        yield from _failures(handover.failing, scale)
        yield from _end(handover, scale)
        if handover.since and not is_own:
            yield f"{phrases.since_label(handover)}: {' '.join(handover.since)}"
        if handover.others:
            yield "Other conversations that may be meant:"
            yield from (f"- {phrases.one_line(other, now)}" for other in handover.others)

    return fitted(lines, room)


def _opening(conversation: Conversation, now: datetime, is_own: bool) -> Iterator[str]:
    if is_own:
        yield "Where this conversation's own work stands, from its transcript:"
        return
    size = f"{count(conversation.turns, 'turn')} and {count(conversation.actions, 'action')}"
    ended = f"{minute(conversation.ended)} ({phrases.ago(conversation.ended, now)})"
    yield f"Hand-over: {conversation.title}"
    yield f"By {phrases.who(conversation, with_folder=True)}, until {ended}."
    yield f"{conversation.name} has {size}."
    yield phrases.ending(conversation, 300)
    if conversation.device and conversation.folder:
        yield phrases.uncommitted(conversation)


def _users_words(handover: Handover, scale: Scale) -> Iterator[str]:
    """The requests, with each correction on its side of the latest one."""
    requests = handover.requests
    reactions = phrases.key_reactions(handover.corrections, scale.items(8, 4))
    has_many = len(requests) > 1
    earlier = [words for words in reactions if has_many and words.time < requests[-1].time]
    if has_many:
        yield from _earlier_requests(requests, scale)
        yield from _reactions("The user's corrections and answers until then:", earlier, scale)
    for latest in requests[-1:]:
        yield f"{'Latest request' if has_many else 'Goal'} ({latest.name}):"
        yield from excerpts.quoted(latest.text, scale.chars(2_600))
        if latest.after:
            said = excerpts.both_ends(latest.after, scale.chars(900))
            yield f"Just before it, the agent had said: {said}"
    later = [words for words in reactions if words not in earlier]
    yield from _reactions("The user's corrections and answers:", later, scale)


def _earlier_requests(requests: Sequence[Words], scale: Scale) -> Iterator[str]:
    """The goal, and then the key requests and those just before the latest one."""
    goal, last, key = requests[0], len(requests) - 1, phrases.key_requests(requests)
    just_before = range(max(last - scale.items(3), 1), last)
    between = sorted({*key, *just_before} - {0, last})
    yield f"Goal, the user's first request ({goal.name}):"
    yield from excerpts.quoted(goal.text, scale.chars(700))
    yield from _reply(goal, requests[last], scale)
    if between:
        yield "Later requests:" if len(between) == last - 1 else "Some of the later requests:"
    for number in between:
        request = requests[number]
        yield f"- {excerpts.line(request.text, scale.chars(400 if number in key else 160))}"
        yield from _reply(request, requests[last], scale)


def _reply(request: Words, latest: Words, scale: Scale) -> Iterator[str]:
    """How the agent left a request, unless the same words are shown with the latest one."""
    if request.reply and request.reply != latest.after:
        yield f"  -> agent: {excerpts.both_ends(request.reply, scale.chars(160))}"


def _reactions(heading: str, reactions: Sequence[Words], scale: Scale) -> Iterator[str]:
    if reactions:
        yield heading
    yield from (f"- {phrases.reaction(words, scale.chars(280))}" for words in reactions)


def _proposal(handover: Handover, scale: Scale) -> Iterator[str]:
    """The latest plan in prose. One that several requests have followed is probably history."""
    if proposal := handover.proposal:
        later = sum(request.time > proposal.time for request in handover.requests)
        age = ", for an earlier request" if later > 1 else ""
        yield f"{_VERDICTS[str(proposal.occasion)]}{age} ({proposal.name}):"
        yield from excerpts.quoted(proposal.text, scale.chars(150 if age else 1_200))


def _steps(handover: Handover, scale: Scale) -> Iterator[str]:
    """The steps in their order, without the earliest done and the last open if they are many."""
    steps = handover.steps
    done = [step for step in steps if step.state == "done"]
    left = [step for step in steps if step.state != "done"]
    if done and not left:
        listed = clip("; ".join(step.text for step in done), scale.chars(200))
        yield f"Steps ({phrases.progress(handover)}): {listed}"
    elif left:
        legend = "; [>] is under way" if any(step.state == "doing" for step in left) else ""
        yield f"Steps ({phrases.progress(handover)}{legend}):"
        shown = [*done[-scale.items(8, 1) :], *left[: scale.items(12, 5)]]
        for step in steps:
            if step in shown:
                yield f"  {STEP_MARKS[step.state]} {clip(step.text, scale.chars(160))}"


def _commands(handover: Handover, scale: Scale) -> Iterator[str]:
    at_the_end = {event.text for event in _last_happenings(handover, scale)}
    earlier = [command for command in handover.commands if command.text not in at_the_end]
    if earlier:
        yield "Earlier checks and lasting commands, oldest first:"
    for command in earlier[-scale.items(3, 2) :]:
        yield f"  $ {excerpts.command(command.text, scale.chars(110))} -> {_result(command)}"


def _failures(failing: Sequence[Command], scale: Scale) -> Iterator[str]:
    """The failures, of which those that passed in another form come last, without their errors."""
    heading = ""
    for number, command in enumerate(failing[: scale.items(2, 2)]):
        its_heading = _FAILED_BUT_VARIED if command.passed_as else _STILL_FAILING
        if its_heading != heading:
            heading = its_heading
            yield heading
        if command.passed_as:
            yield f"  $ {clip(command.text, 120)} -> FAILED"
            yield f"  $ {excerpts.command(command.passed_as, 120)} -> ok"
            continue
        yield f"  $ {clip(command.text, scale.chars(200, 160))} -> {_result(command)}"
        most = scale.chars(150) if number else scale.chars(700, 300)
        yield from (f"  {line}" for line in excerpts.error(command.error, most))


def _result(command: Command) -> str:
    result = OUTCOMES[command.outcome]
    if command.outcome == "failed" and command.exit_status:
        result += f" with exit {command.exit_status}"
    since = f", {count(command.edits_since, 'edit')} since" if command.edits_since else ""
    return result + since


def _last_happenings(handover: Handover, scale: Scale) -> Sequence[Happening]:
    return handover.end[-scale.items(7, _LEAST_AT_THE_END) :]


def _end(handover: Handover, scale: Scale) -> Iterator[str]:
    """The last things said and done since the latest request, with the agent's last words."""
    shown = _last_happenings(handover, scale)
    said = [event for event in handover.end if event.kind == "agent"]
    if shown:
        yield "How it ended, in order:"
    elif handover.requests:
        yield _UNANSWERED
    if said and said[-1] not in shown:
        yield _last_words(said[-1], scale)
        yield "  …"
    for event in shown:
        is_last_words = bool(said) and event is said[-1]
        yield _last_words(event, scale) if is_last_words else f"  {phrases.happening(event, scale)}"


def _last_words(words: Happening, scale: Scale) -> str:
    return f"  agent, its last words: {excerpts.both_ends(words.text, scale.chars(900, 200))}"
