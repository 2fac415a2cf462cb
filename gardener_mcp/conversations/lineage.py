"""Work that has passed through several conversations.

One that was only told to "go on" does not hold the goal. The one that it took over from does.
"""

import re
from dataclasses import replace
from datetime import timedelta

from gardener_mcp.base import commands
from gardener_mcp.base.clock import from_stamp
from gardener_mcp.base.paths import is_same_path
from gardener_mcp.context import Context
from gardener_mcp.conversations import choosing
from gardener_mcp.conversations.choosing import Candidate
from gardener_mcp.conversations.extracting import extract
from gardener_mcp.conversations.lookup import adds_an_instruction, request_to_go_on
from gardener_mcp.conversations.values import Conversation, Handover

_MOST_PREDECESSORS = 4
_LONGEST_GAP = timedelta(days=14)
_NAMED_PREDECESSOR = re.compile(r"observed/[^/\s]+/conversation/[0-9a-f]+")


def state_of(context: Context, candidate: Candidate) -> Handover:
    """Where a conversation's work stands, with what it inherited."""
    state = extract(candidate.conversation, candidate.stored)
    for _ in range(_MOST_PREDECESSORS):
        request = request_to_go_on(candidate.stored)
        if request is None:
            break
        predecessor = _predecessor(context, candidate.conversation, request.text)
        if predecessor is None:
            break
        if not adds_an_instruction(request.text):
            others = tuple(words for words in state.requests if words.name != request.name)
            state = replace(state, requests=others)
        state = _after(extract(predecessor.conversation, predecessor.stored), state)
        candidate = predecessor
    return state


def _predecessor(context: Context, conversation: Conversation, request: str) -> Candidate | None:
    """The conversation that the request names, or else the one that it would have been given."""
    if name := _NAMED_PREDECESSOR.search(request):
        named = choosing.named(context, name[0])
        return named if named and _may_precede(named.conversation, conversation) else None
    likeliest = choosing.likeliest_before(context, conversation)
    return likeliest if likeliest and _is_near(likeliest.conversation, conversation) else None


def _may_precede(earlier: Conversation, later: Conversation) -> bool:
    """The clocks of two devices cannot be compared."""
    return earlier.device != later.device or earlier.started < later.started


def _is_near(earlier: Conversation, later: Conversation) -> bool:
    """Whether it ended not long before. Outside a project, it must also share the folder."""
    is_recent = from_stamp(later.started) - from_stamp(earlier.ended) < _LONGEST_GAP
    return is_recent and (later.project is not None or is_same_path(earlier.folder, later.folder))


def _after(earlier: Handover, later: Handover) -> Handover:
    """The later state, with what it lacks taken from the earlier one."""
    changed = {file.path for file in later.files}
    runs = [run.text for run in (*later.commands, *later.failing)]
    not_run_again = (
        failure
        for failure in earlier.failing
        if not any(commands.stands_for(run, failure.text) for run in runs)
    )
    return replace(
        later,
        carries_on=(*later.carries_on, earlier.conversation),
        requests=(*earlier.requests, *later.requests),
        corrections=(*earlier.corrections, *later.corrections),
        proposal=later.proposal or earlier.proposal,
        steps=later.steps or earlier.steps,
        steps_are_older=later.steps_are_older if later.steps else True,
        files=(*later.files, *(file for file in earlier.files if file.path not in changed)),
        failing=(*later.failing, *not_run_again),
        last_words=later.last_words or earlier.last_words,
    )
