"""The core of a hand-over, for the brief: the least that an agent needs, a line for each thing."""

import re
from collections.abc import Iterator
from datetime import datetime

from gardener_mcp.conversations import excerpts, phrases
from gardener_mcp.conversations.fitting import Scale, fitted
from gardener_mcp.conversations.values import Command, Handover
from gardener_mcp.describe import clip, count

_MOST_STEPS, _MOST_FILES = 5, 10
_LEAST_SCALE_FOR_EXTRAS = 0.5
"""Below this, there is no room for an error, a question or the steps that are done."""
_CHARS_READ_FOR_A_QUESTION = 400
_LAST_QUESTION = re.compile(r"(?:^|(?<=[.!?:] )|(?<=\n))[^\n]{0,200}?\?\W*\Z")


def core_text(handover: Handover, now: datetime, room: int, *, with_folder: bool) -> str:
    """The core in at most `room` characters."""
    conversation = handover.conversation
    who, when = phrases.who(conversation, with_folder), phrases.ago(conversation.ended, now)

    def lines(scale: Scale) -> Iterator[str]:
        yield f"- {who}, {when}, {conversation.name}"
        yield f"  {phrases.ending(conversation, scale.chars(120))}"
        if conversation.device and conversation.folder:
            yield f"  {phrases.uncommitted(conversation)}"
        if handover.carries_on:
            yield f"  It took over from {handover.carries_on[0].client}, whose work is included."
        yield from _users_words(handover, scale)
        yield from _steps(handover, scale)
        if handover.files:
            files = excerpts.file_list(handover.files, _MOST_FILES, scale.chars(450, 0))
            yield f"  Changed: {files}{phrases.state_of_edits(handover)}"
        for command in handover.failing[: scale.items(1, 1)]:
            yield from _failure(command, scale)
        yield from _end(handover, scale)
        if handover.since:
            since = clip(" ".join(handover.since), scale.chars(160))
            yield f"  {phrases.since_label(handover)}: {since}"

    return fitted(lines, room)


def _users_words(handover: Handover, scale: Scale) -> Iterator[str]:
    """The chief requests and corrections, in the order in which they were made."""
    requests, last = handover.requests, len(handover.requests) - 1
    key = phrases.key_requests(requests)
    just_before = range(max(last - scale.items(1), 0), last)
    lines = []
    for number in sorted({*key, *just_before}):
        request = requests[number]
        if 0 < number < last and request.text == requests[last].text:
            continue
        if number == last:
            label = "Latest request" if last else "Goal"
            text = excerpts.both_ends(request.text, scale.chars(330, 110))
        else:
            label = "Then" if number else "First request"
            text = excerpts.line(request.text, scale.chars(170 if number in key else 90))
        lines.append((request.time, f"  {label}: {text}"))
        shows_question = number == last - 1 and _has_room_for_extras(scale) and handover.end
        if shows_question and (question := _closing_question(request.reply)):
            lines.append((requests[last].time, f"  The agent asked: {clip(question, 160)}"))
    for words in phrases.key_reactions(handover.corrections, scale.items(3, 3)):
        lines.append(
            (words.time, f"  User, meanwhile: {phrases.reaction(words, scale.chars(140))}")
        )
    return (line for _, line in sorted(lines, key=lambda timed: timed[0]))


def _has_room_for_extras(scale: Scale) -> bool:
    return scale.factor >= _LEAST_SCALE_FOR_EXTRAS


def _closing_question(reply: str) -> str:
    """The question with which a reply ends, if it does."""
    question = _LAST_QUESTION.search(reply[-_CHARS_READ_FOR_A_QUESTION:].replace(". ", ".\n"))
    return question[0] if question else ""


def _steps(handover: Handover, scale: Scale) -> Iterator[str]:
    left = [step.text for step in handover.steps if step.state != "done"]
    done = [step.text for step in handover.steps if step.state == "done"]
    if not left:
        return
    shown = "; ".join(clip(text, scale.chars(90, 60)) for text in left[:_MOST_STEPS])
    more = f"; and {len(left) - _MOST_STEPS} more" if len(left) > _MOST_STEPS else ""
    yield f"  Steps left ({phrases.progress(handover)}): {shown}{more}"
    if done and _has_room_for_extras(scale):
        yield f"  Steps done: {clip('; '.join(done), scale.chars(120))}"


def _failure(command: Command, scale: Scale) -> Iterator[str]:
    if command.passed_as:
        later = excerpts.command(command.passed_as, 60)
        yield f"  Failed: {clip(command.text, 110)} (but later this passed: {later})"
        return
    since = f" ({count(command.edits_since, 'edit')} since)" if command.edits_since else ""
    yield f"  Failing when last run{since}: {clip(command.text, scale.chars(130, 110))}"
    if command.error and _has_room_for_extras(scale):
        lines = excerpts.error(command.error, scale.chars(180))
        yield f"    {' | '.join(' '.join(line.split()) for line in lines)}"


def _end(handover: Handover, scale: Scale) -> Iterator[str]:
    end, words = handover.end, handover.last_words
    if words and any(event.kind == "agent" for event in end):
        yield f"  Its last words: {excerpts.both_ends(words.text, scale.chars(300, 110))}"
    elif words:
        text = excerpts.both_ends(words.text, scale.chars(160, 110))
        yield f"  Its last words, from before the latest request: {text}"
    if end and end[-1].kind in ("command", "edit"):
        yield f"  Its last step: {phrases.happening(end[-1], scale)}"
    elif handover.requests and not end:
        yield "  The latest request has no answer yet."
