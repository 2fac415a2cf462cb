"""What the whole hand-over and its core put in the same words."""

from collections.abc import Sequence
from datetime import datetime

from gardener_mcp.base import commands
from gardener_mcp.base.clock import from_stamp
from gardener_mcp.base.paths import is_local, shorten
from gardener_mcp.conversations import excerpts
from gardener_mcp.conversations.extracting import FULL_REQUEST_WORDS
from gardener_mcp.conversations.fitting import Scale
from gardener_mcp.conversations.lookup import has_words
from gardener_mcp.conversations.values import OUTCOMES, Conversation, Handover, Happening, Words
from gardener_mcp.describe import clip, count, minute, on_device

_ENDINGS = {
    "finished": "It is finished: the agent answered the latest request",
    "asking": "It waits for the user's answer",
    "interrupted": "It was interrupted by the user in mid-task",
    "limit": "It was stopped in mid-task by a usage limit",
    "error": "It was stopped in mid-task by an error",
    "cut": "It was cut off in mid-task",
    "active": "It is still active, or was cut off just now",
}
_CHANGES = {"made": "created", "changed": "edited", "deleted": "deleted"}


def one_line(conversation: Conversation, now: datetime, *, with_folder: bool = False) -> str:
    """A conversation in a list: its title, who had it, how and when it ended, and its name."""
    facts = [who(conversation, with_folder), conversation.ending]
    facts += [ago(conversation.ended, now), conversation.name]
    return f"{clip(conversation.title, 60)} ({', '.join(facts)})"


def who(conversation: Conversation, with_folder: bool) -> str:
    """The client, and where it worked."""
    folder = conversation.folder if with_folder else None
    place = f" in {clip(shorten(folder), 120)}" if folder else ""
    if folder and conversation.device:
        is_a_clone = conversation.project and is_local(folder)
        place = (
            f" (the clone here is {clip(shorten(folder), 120)})"
            if is_a_clone
            else f" in {clip(folder, 120)}"
        )
    branch = f" on branch {clip(conversation.branch, 100)}" if conversation.branch else ""
    agent = clip(conversation.client, 60) + on_device(conversation.device)
    return agent + ("," if conversation.device and branch and not place else "") + place + branch


def uncommitted(conversation: Conversation) -> str:
    """What a reader must know of work that was done on another device."""
    return f"Any uncommitted changes are on {clip(conversation.device, 60)}, not on this device."


def since_label(handover: Handover) -> str:
    return "On this device" if handover.conversation.device else "Since then"


def ending(conversation: Conversation, most: int) -> str:
    reason = f" ({clip(conversation.reason, most)})" if conversation.reason else ""
    is_hearsay = conversation.device and conversation.ending == "cut"
    heard = ", as far as this device has heard" if is_hearsay else ""
    return f"{_ENDINGS[conversation.ending]}{reason}{heard}."


def ago(stamp: str, now: datetime) -> str:
    """Such as "3 hours ago". A time in the future is given as it is."""
    minutes = int((now - from_stamp(stamp)).total_seconds() // 60)
    for unit, length in (("day", 24 * 60), ("hour", 60), ("minute", 1)):
        if minutes >= 2 * length:
            return f"{count(minutes // length, unit)} ago"
    return "just now" if minutes >= -1 else minute(stamp)


def key_requests(requests: Sequence[Words]) -> set[int]:
    """The places of the goal and the latest request, and of the nearest full one to each."""
    full = [n for n, words in enumerate(requests) if has_words(words.text, FULL_REQUEST_WORDS)]
    return {0, len(requests) - 1, *full[:1], *full[-1:]} if requests else set()


def key_reactions(reactions: Sequence[Words], most: int) -> list[Words]:
    """The latest in their order, where a correction goes before an answer or an aside."""
    least_first = sorted(reactions, key=lambda words: words.occasion == "correction")
    return [words for words in reactions if words in least_first[-most:]]


def reaction(words: Words, most: int) -> str:
    asked = f" (to: {clip(words.after, most // 2)})" if words.after else ""
    return excerpts.line(words.text, most) + asked


def progress(handover: Handover) -> str:
    """How far the steps have come, and whether that is out of date."""
    states = [step.state for step in handover.steps]
    done = f"{states.count('done')} of {len(states)} done"
    text = "none started" if set(states) == {"open"} else done
    if not handover.steps_are_older:
        return text
    return f"{text}, as of before {'it took over' if handover.carries_on else 'the latest request'}"


def state_of_edits(handover: Handover) -> str:
    """Whether the edits were checked and committed, as far as its commands show. Starts with ;."""
    runs = (*handover.commands, *handover.failing)
    knows_all_results = all(run.outcome != "unknown" for run in runs)
    is_checked = any(commands.is_check(run.text) and not run.edits_since for run in runs)
    commits = [run.edits_since for run in handover.commands if commands.is_commit(run.text)]
    facts = []
    if knows_all_results and not is_checked:
        facts.append("no test or build was seen after the last edit")
    if 0 in commits:
        facts.append("it ran git commit after the last edit")
    elif commits:
        facts.append(f"{count(min(commits), 'edit')} since its last git commit")
    return "".join(f"; {fact}" for fact in facts)


def happening(event: Happening, scale: Scale) -> str:
    """One thing that was said or done, as a line."""
    match event.kind:
        case "command":
            command = excerpts.command(event.text, scale.chars(90), event.purpose)
            return f"$ {command} -> {OUTCOMES[event.outcome]}"
        case "edit":
            return f"{_CHANGES.get(event.outcome, 'edited')} {clip(event.text, 160)}"
        case "agent":
            return f"agent: {excerpts.both_ends(event.text, scale.chars(200))}"
    return f"user: {excerpts.line(event.text, scale.chars(80))}"
