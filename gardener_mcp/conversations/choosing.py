"""Which conversation most likely holds the work that a caller wants to carry on."""

import os
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import NamedTuple

from gardener_mcp.base.checkouts import branch_of, checkout_of
from gardener_mcp.base.clock import from_stamp, to_stamp
from gardener_mcp.base.paths import is_same_path, path_key
from gardener_mcp.context import Context
from gardener_mcp.conversations import lookup
from gardener_mcp.conversations.tops import Tops
from gardener_mcp.conversations.values import Conversation
from gardener_mcp.entries import claims
from gardener_mcp.store.retrieval import conversations as stored_conversations
from gardener_mcp.store.retrieval.conversations import Key, Stored
from gardener_mcp.store.retrieval.selection import Selection
from gardener_mcp.store.tables import ids, observed
from gardener_mcp.store.tables.conversations import claim_mark

_LOOKED_AT = 20
_KEPT_FOR_THIS_FOLDER = 3
_TURNS_OF_REAL_WORK, _ACTIONS_OF_REAL_WORK = 8, 5
_WORK_OUTLASTS_CHAT = timedelta(days=14)
_UNFINISHED_OUTLASTS_FINISHED = timedelta(days=2)
_EDITS_COMPARED = 100
_TURNS_COMPARED = 200
# A client may record the user's request before it starts its servers.
_JUST_ASKED = timedelta(minutes=2)


class Candidate(NamedTuple):
    conversation: Conversation
    stored: Stored


class _Rank(NamedTuple):
    """What speaks for a conversation, the weightiest first. Of equals, the latest wins."""

    is_here: bool
    is_recent_work: bool
    is_on_branch: bool
    is_left_open: bool


def ranked(
    context: Context, project: str | None, folder: str | None, client: str | None = None
) -> list[Candidate]:
    """The latest conversations of a project, or of all, the likeliest first."""
    here = _workplace(folder)
    candidates = without_caller(context, _latest(context, project, here, client))
    return _likeliest_first(context, candidates, here, branch_of(here) if here else None)


def latest_within(context: Context, project: str | None) -> list[Stored]:
    """What `ranked` looks at in a project's own folder. None means outside any project."""
    if project is None:
        outside = Selection(narrowed=True)
        keys = stored_conversations.latest(context.store, outside, _LOOKED_AT, context.stamp())
    else:
        keys = _latest_keys(context, project, _workplace(project))
    return [Stored(context.store, key) for key in keys]


def likeliest_of(context: Context, latest: list[Stored], project: str | None) -> Candidate:
    """The one that `ranked` puts first. Those that are too old to win are not read."""
    here = _workplace(project)
    ages = _ages(context, latest)
    candidates = (Candidate(lookup.described(context, stored), stored) for stored in latest)
    ranks = _ranks(zip(candidates, ages, strict=True), here, branch_of(here) if here else None)
    best_rank, best = next(ranks)
    for place in range(1, len(latest)):
        youngest = min(ages[place:])
        may_be_work = youngest < _WORK_OUTLASTS_CHAT
        may_be_open = youngest < _UNFINISHED_OUTLASTS_FINISHED
        if best_rank >= _Rank(here is not None, may_be_work, True, may_be_open):
            break
        rank, candidate = next(ranks)
        if rank > best_rank:
            best_rank, best = rank, candidate
    return best


def likeliest_before(context: Context, conversation: Conversation) -> Candidate | None:
    """The conversation that this one would have been handed when it began."""
    here = _workplace(conversation.folder_here)
    latest = _latest(context, conversation.project, here, begun_before=conversation.started)
    earlier = [item for item in latest if item.conversation.started < conversation.started]
    return next(iter(_likeliest_first(context, earlier, here, conversation.branch)), None)


def _likeliest_first(
    context: Context, candidates: list[Candidate], here: str | None, branch: str | None
) -> list[Candidate]:
    """Sort candidates, which come newest first, by their `_Rank`."""
    ages = _ages(context, [candidate.stored for candidate in candidates])
    ranks = _ranks(zip(candidates, ages, strict=True), here, branch)
    return [candidate for _, candidate in sorted(ranks, key=lambda pair: pair[0], reverse=True)]


def _ages(context: Context, conversations: list[Stored]) -> list[timedelta]:
    """How long before the newest of them each one ended."""
    ends = [stored.ended for stored in conversations]
    newest = min(max(ends, default=""), context.stamp())
    return [abs(from_stamp(newest) - from_stamp(end)) for end in ends]


def _ranks(
    with_ages: Iterable[tuple[Candidate, timedelta]], here: str | None, branch: str | None
) -> Iterator[tuple[_Rank, Candidate]]:
    edited_later: set[str] = set()
    folders_taken_over: set[str | None] = set()
    for candidate, age in with_ages:
        conversation = candidate.conversation
        edited = _edited(candidate) if age < _UNFINISHED_OUTLASTS_FINISHED else set()
        folder = path_key(conversation.folder)
        was_carried_on = folder in folders_taken_over or bool(edited & edited_later)
        takes_over = conversation.actions > 0 and bool(lookup.request_to_go_on(candidate.stored))
        rank = _Rank(
            is_here=_worked_in(conversation, here),
            is_recent_work=age < _WORK_OUTLASTS_CHAT and (takes_over or _is_real_work(candidate)),
            is_on_branch=branch is None or conversation.branch in (None, branch),
            is_left_open=conversation.ending != "finished" and bool(edited) and not was_carried_on,
        )
        edited_later |= edited
        if takes_over:
            folders_taken_over.add(folder)
        yield rank, candidate


def holder_of(
    context: Context, task: str, project: str | None
) -> tuple[str | None, Candidate | None]:
    """Who last held a task, other than the caller, and in which conversation."""
    claim = claims.last_claim(context, task)
    author, session, device = None, None, None
    if claim and claims.is_mine(context, claim):
        author, session = claim.predecessor, claim.predecessor_session
        device = claim.predecessor_device
    elif claim:
        author, session, device = claim.author, claim.session, claim.device
    holder = f"{author} on {device}" if device else author
    if claim is None or author is None or not context.caller.sees_observed:
        return holder, None
    if session:
        return holder, named(context, session)
    candidates = _latest(context, project, None, lookup.client_name(author))
    others = without_caller(context, candidates)
    others = [other for other in others if _device_of(context, other) == device]

    def likelihood(candidate: Candidate) -> tuple[bool, timedelta]:
        """Whether its transcript shows the claim, and then how near the claim it was active."""
        _, heading = candidate.stored.heading()
        return claim_mark(task) in heading.get("claims", ()), -_distance(candidate, claim.since)

    return holder, max(others, key=likelihood, default=None)


def _device_of(context: Context, candidate: Candidate) -> str | None:
    last = candidate.stored.last_row()
    return observed.by_ids(context.store, [last.id])[last.id].device if last else None


def as_candidate(context: Context, key: Key) -> Candidate:
    stored = Stored(context.store, key)
    return Candidate(lookup.described(context, stored), stored)


def named(context: Context, reference: str) -> Candidate | None:
    """The conversation with this name or session id, unless it is forgotten or excluded."""
    key = stored_conversations.find_key(context.store, reference)
    if key is None or Stored(context.store, key).last_row() is None:
        return None
    return as_candidate(context, key)


def without_caller(context: Context, candidates: list[Candidate]) -> list[Candidate]:
    """All but the conversation that is calling us."""
    calling = context.caller.session or _guess_calling_session(context)
    return [item for item in candidates if item.conversation.session != calling]


def _guess_calling_session(context: Context) -> str | None:
    """The conversation that the caller's client is having now. Most clients do not name it."""
    caller, connected = context.caller, context.caller.connected
    if connected is None:
        return None
    just_now = to_stamp(context.now() - _JUST_ASKED)
    here = _workplace(caller.folder)

    def may_be_calling(conversation: Conversation) -> bool:
        if conversation.device:
            return False
        is_asking = conversation.ending == "active" and conversation.ended >= just_now
        return conversation.ended >= connected or (is_asking and not conversation.actions)

    def likelihood(conversation: Conversation) -> tuple[bool, bool, bool, str]:
        is_active = conversation.ending == "active"
        began_with_us = from_stamp(conversation.started) >= from_stamp(connected) - _JUST_ASKED
        return is_active, _worked_in(conversation, here), began_with_us, conversation.ended

    selection = _in_project(caller.project)._replace(since=min(connected, just_now))
    keys = stored_conversations.latest(
        context.store,
        selection,
        _LOOKED_AT,
        context.stamp(),
        client=lookup.client_name(caller.author),
    )
    recent = (as_candidate(context, key).conversation for key in keys)
    calling = max(filter(may_be_calling, recent), key=likelihood, default=None)
    return calling.session if calling else None


def _latest(
    context: Context,
    project: str | None,
    folder: str | None,
    client: str | None = None,
    *,
    begun_before: str | None = None,
) -> list[Candidate]:
    keys = _latest_keys(context, project, folder, client, begun_before)
    return [as_candidate(context, key) for key in keys]


def _latest_keys(
    context: Context,
    project: str | None,
    folder: str | None,
    client: str | None = None,
    begun_before: str | None = None,
) -> list[Key]:
    """The project's latest conversations, newest first, and the latest in this folder."""

    def latest(of_project: str | None, most: int, in_folder: str | None = None) -> list[Key]:
        selection = _in_project(of_project)._replace(before=begun_before)
        return stored_conversations.latest(
            context.store, selection, most, context.stamp(), client=client, folder=in_folder
        )

    keys = latest(project, _LOOKED_AT)
    if folder and len(keys) == _LOOKED_AT:  # Other worktrees may have taken all the places.
        keys += latest(project, _KEPT_FOR_THIS_FOLDER, folder)
    if project and not keys and checkout_of(project) is None:  # A plain folder is no project.
        keys = latest(None, _LOOKED_AT, project)
    return list(dict.fromkeys(keys))


def _in_project(project: str | None) -> Selection:
    """Select one project, or all for None."""
    return Selection(narrowed=project is not None, project=project)


def _workplace(folder: str | None) -> str | None:
    """A folder's checkout, or else itself. The home folder says nothing of the work."""
    if folder is None or is_same_path(folder, os.path.expanduser("~")):
        return None
    return checkout_of(folder) or folder


def _worked_in(conversation: Conversation, here: str | None) -> bool:
    workplace = _workplace(conversation.folder_here) if here else None
    return workplace is not None and is_same_path(workplace, here)


def _is_real_work(candidate: Candidate) -> bool:
    """Whether it did more than answer a quick question."""
    conversation, stored = candidate.conversation, candidate.stored
    if conversation.turns >= _TURNS_OF_REAL_WORK or conversation.actions >= _ACTIONS_OF_REAL_WORK:
        return True
    kinds = (action.meta["kind"] for action in stored.last(ids.ACTIONS, _ACTIONS_OF_REAL_WORK))
    return any(kind != "command" for kind in kinds)


def _edited(candidate: Candidate) -> set[str]:
    edits = candidate.stored.last_actions("edit", _EDITS_COMPARED)
    if not candidate.conversation.device:
        return {edit.text for edit in edits}
    tops = Tops.of(*candidate)
    return {tops.path_here(edit.text) for edit in edits}


def _distance(candidate: Candidate, moment: str) -> timedelta:
    """How far from this moment the conversation's nearest turn lies."""
    times = [turn.time for turn in candidate.stored.last(ids.TURNS, _TURNS_COMPARED)]
    times += [candidate.conversation.started, candidate.conversation.ended]
    return min(abs(from_stamp(time) - from_stamp(moment)) for time in times)
