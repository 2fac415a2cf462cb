"""Work that has passed through several conversations.

One that was only told to "go on" does not hold the goal. The one that it took over from does.
"""

import re
from dataclasses import replace
from datetime import timedelta

from gardener_mcp.base import commands
from gardener_mcp.base.clock import from_stamp
from gardener_mcp.context import Context
from gardener_mcp.conversations import choosing
from gardener_mcp.conversations.choosing import Candidate
from gardener_mcp.conversations.extracting import extract
from gardener_mcp.conversations.lookup import request_to_go_on
from gardener_mcp.conversations.values import Conversation, Handover
from gardener_mcp.store.retrieval.conversations import find_key

_MOST_PREDECESSORS = 4
_LONGEST_GAP = timedelta(days=14)
_NAMED_PREDECESSOR = re.compile(r"observed/[^/\s]+/conversation/[0-9a-f]+")


def state_of(context: Context, candidate: Candidate) -> Handover:
    """Where a conversation's work stands, with what it inherited."""
    state = extract(candidate.conversation, candidate.stored)
    for _ in range(_MOST_PREDECESSORS):
        request = request_to_go_on(candidate.stored)
        predecessor = request and _predecessor(context, candidate.conversation, request.text)
        if not request or not predecessor:
            break
        candidate = predecessor
        own_requests = tuple(words for words in state.requests if words.name != request.name)
        earlier = extract(candidate.conversation, candidate.stored)
        state = _after(earlier, replace(state, requests=own_requests))
    return state


def _predecessor(context: Context, conversation: Conversation, request: str) -> Candidate | None:
    """The conversation that the request names, or else the one that it would have been given."""
    if named := _NAMED_PREDECESSOR.search(request):
        key = find_key(context.store, named[0])
        candidates = [choosing.as_candidate(context, key)] if key else []
    else:
        candidates = choosing.ranked(
            context, conversation.project, conversation.folder, begun_before=conversation.started
        )
    started = from_stamp(conversation.started)
    for candidate in candidates[:1]:
        earlier = candidate.conversation
        is_recent = started - from_stamp(earlier.ended) < _LONGEST_GAP
        is_near = is_recent and (conversation.project or earlier.folder == conversation.folder)
        if earlier.turns and earlier.started < conversation.started and (named or is_near):
            return candidate
    return None


def _after(earlier: Handover, later: Handover) -> Handover:
    """The later state, with what it lacks taken from the earlier one."""
    changed = {file.path for file in later.files}
    has_checked = any(commands.is_check(run.text) for run in (*later.commands, *later.failing))
    return replace(
        later,
        carries_on=(*later.carries_on, earlier.conversation),
        requests=(*earlier.requests, *later.requests),
        corrections=(*earlier.corrections, *later.corrections),
        proposal=later.proposal or earlier.proposal,
        steps=later.steps or earlier.steps,
        steps_are_older=later.steps_are_older if later.steps else True,
        files=(*later.files, *(file for file in earlier.files if file.path not in changed)),
        failing=later.failing if has_checked else (*later.failing, *earlier.failing),
        last_words=later.last_words or earlier.last_words,
    )
