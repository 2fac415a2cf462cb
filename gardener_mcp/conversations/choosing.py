"""Which conversation most likely holds the work that a caller wants to carry on."""

import os
from dataclasses import dataclass
from datetime import timedelta

from gardener_mcp.base.checkouts import branch_of, checkout_of
from gardener_mcp.base.clock import from_stamp, to_stamp
from gardener_mcp.context import Context
from gardener_mcp.conversations import lookup
from gardener_mcp.conversations.values import Conversation
from gardener_mcp.entries import claims
from gardener_mcp.store.retrieval import conversations as stored_conversations
from gardener_mcp.store.retrieval.conversations import Key, Stored
from gardener_mcp.store.retrieval.selection import Selection
from gardener_mcp.store.tables import ids
from gardener_mcp.store.tables.conversations import claim_mark

_LOOKED_AT = 20
_TURNS_OF_REAL_WORK, _ACTIONS_OF_REAL_WORK = 8, 5
_WORK_OUTLASTS_CHAT = timedelta(days=14)
_UNFINISHED_OUTLASTS_FINISHED = timedelta(days=2)
_EDITS_COMPARED = 100
# A client may record the user's request before it starts its servers.
_JUST_ASKED = timedelta(minutes=2)


@dataclass(frozen=True)
class Candidate:
    conversation: Conversation
    stored: Stored


def ranked(
    context: Context,
    project: str | None,
    folder: str | None,
    client: str | None = None,
    *,
    begun_before: str | None = None,
) -> list[Candidate]:
    """The latest conversations of a project, or of all, the likeliest first.

    Those of this worktree come first, then real work, this branch, unfinished work, and the latest.
    """
    is_home = folder == os.path.expanduser("~")
    here = None if folder is None or is_home else checkout_of(folder) or folder
    candidates = without_caller(context, _latest(context, project, here, client))
    if begun_before:
        candidates = [item for item in candidates if item.conversation.started < begun_before]
    if not candidates:
        return []
    branch = branch_of(here) if here else None
    newest = min(max(item.conversation.ended for item in candidates), context.stamp())
    edited_later: set[str] = set()
    folders_taken_over: set[str | None] = set()
    ranks = {}
    for candidate in candidates:
        conversation = candidate.conversation
        age = from_stamp(newest) - from_stamp(conversation.ended)
        is_fresh = abs(age) < _UNFINISHED_OUTLASTS_FINISHED
        edited = _edited(candidate) if is_fresh else set()
        was_carried_on = conversation.folder in folders_taken_over or bool(edited & edited_later)
        takes_over = conversation.actions > 0 and bool(lookup.request_to_go_on(candidate.stored))
        ranks[conversation.name] = (
            _worked_in(conversation, here),
            abs(age) < _WORK_OUTLASTS_CHAT and (takes_over or _is_real_work(candidate)),
            branch is None or conversation.branch in (None, branch),
            conversation.ending != "finished" and bool(edited) and not was_carried_on,
        )
        edited_later |= edited
        if takes_over:
            folders_taken_over.add(conversation.folder)
    return sorted(candidates, key=lambda item: ranks[item.conversation.name], reverse=True)


def holder_of(
    context: Context, task: str, project: str | None
) -> tuple[str | None, Candidate | None]:
    """Who last held a task, other than the caller, and in which conversation."""
    claim = claims.last_claim(context, task)
    author, session = None, None
    if claim and claims.is_mine(context, claim):
        author, session = claim.predecessor, claim.predecessor_session
    elif claim:
        author, session = claim.author, claim.session
    if claim is None or author is None or not context.caller.sees_observed:
        return author, None
    if session and (key := stored_conversations.find_key(context.store, session)):
        return author, as_candidate(context, key)
    candidates = _latest(context, project, None, lookup.client_name(author))
    others = without_caller(context, candidates)

    def likelihood(candidate: Candidate) -> tuple[bool, timedelta]:
        """Whether its transcript shows the claim, and then how near the claim it was active."""
        _, heading = candidate.stored.heading()
        return claim_mark(task) in heading.get("claims", ()), -_distance(candidate, claim.since)

    return author, max(others, key=likelihood, default=None)


def as_candidate(context: Context, key: Key) -> Candidate:
    stored = Stored(context.store, key)
    return Candidate(lookup.described(context, stored), stored)


def without_caller(context: Context, candidates: list[Candidate]) -> list[Candidate]:
    """All but the conversation that is calling us.

    Most clients do not say which that is, so it is taken to be the one that they are having now.
    """
    caller = context.caller
    if caller.session or caller.connected is None:
        return [item for item in candidates if item.conversation.session != caller.session]
    connected = caller.connected
    just_now = to_stamp(context.now() - _JUST_ASKED)

    def may_be_calling(conversation: Conversation) -> bool:
        is_asking = conversation.ending == "active" and conversation.ended >= just_now
        is_only_asking = is_asking and not conversation.actions
        is_ours = conversation.client == lookup.client_name(caller.author)
        return is_ours and (conversation.ended >= connected or is_only_asking)

    def likelihood(conversation: Conversation) -> tuple[bool, bool, str]:
        began_with_us = from_stamp(conversation.started) >= from_stamp(connected) - _JUST_ASKED
        return conversation.ending == "active", began_with_us, conversation.ended

    suspects = filter(may_be_calling, (item.conversation for item in candidates))
    calling = max(suspects, key=likelihood, default=None)
    return [item for item in candidates if item.conversation is not calling]


def _latest(
    context: Context, project: str | None, folder: str | None, client: str | None
) -> list[Candidate]:
    """The project's latest conversations, newest first, and the latest in this folder."""
    store, now = context.store, context.stamp()
    selection = Selection(narrowed=project is not None, project=project)
    keys = stored_conversations.latest(store, selection, _LOOKED_AT, now, client=client)
    if folder and len(keys) == _LOOKED_AT:  # Other worktrees may have taken all the places.
        keys += stored_conversations.latest(store, selection, 3, now, client=client, folder=folder)
    if project and not keys and checkout_of(project) is None:  # A plain folder is no project.
        keys = stored_conversations.latest(
            store, Selection(), _LOOKED_AT, now, client=client, folder=project
        )
    return [as_candidate(context, key) for key in dict.fromkeys(keys)]


def _worked_in(conversation: Conversation, here: str | None) -> bool:
    folder = conversation.folder
    return here is not None and folder is not None and (checkout_of(folder) or folder) == here


def _is_real_work(candidate: Candidate) -> bool:
    """Whether it did more than answer a quick question."""
    conversation, stored = candidate.conversation, candidate.stored
    if conversation.turns >= _TURNS_OF_REAL_WORK or conversation.actions >= _ACTIONS_OF_REAL_WORK:
        return True
    kinds = (action.meta["kind"] for action in stored.last(ids.ACTIONS, _ACTIONS_OF_REAL_WORK))
    return any(kind != "command" for kind in kinds)


def _edited(candidate: Candidate) -> set[str]:
    return {edit.text for edit in candidate.stored.last_actions("edit", _EDITS_COMPARED)}


def _distance(candidate: Candidate, moment: str) -> timedelta:
    """How far from this moment the conversation's nearest turn lies."""
    times = [turn.time for turn in candidate.stored.last(ids.TURNS, 200)]
    times += [candidate.conversation.started, candidate.conversation.ended]
    return min(abs(from_stamp(time) - from_stamp(moment)) for time in times)
