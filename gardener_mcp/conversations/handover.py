"""The hand-over: what another agent needs to carry on a conversation's work."""

import os
from dataclasses import replace

from gardener_mcp import projects
from gardener_mcp.base import limits
from gardener_mcp.base.framing import FRAME_CHARS, frame
from gardener_mcp.base.paths import absolute, is_local_folder, is_same_path
from gardener_mcp.context import Context
from gardener_mcp.conversations import choosing, lookup
from gardener_mcp.conversations.choosing import Candidate
from gardener_mcp.conversations.full_text import full_text
from gardener_mcp.conversations.lineage import state_of
from gardener_mcp.conversations.values import Handover
from gardener_mcp.entries import reading
from gardener_mcp.errors import InvalidInputError, NotFoundError
from gardener_mcp.policy.checks import check_text, shown
from gardener_mcp.policy.secrets import mask
from gardener_mcp.store.retrieval.conversations import Key

_RUNNERS_UP = 3
_MATCHES_LOOKED_AT = 20
_CLOSING = (
    "Check the files before you rely on this: shell commands may have changed others. "
    "get reads any name above whole."
)


def handover(
    context: Context,
    conversation: str | None = None,
    *,
    query: str | None = None,
    client: str | None = None,
    task: str | None = None,
    project: object = None,
) -> Handover:
    """The hand-over of the conversation that is named, or else of the likeliest one."""
    context.require_observed()
    for argument, value in (("conversation", conversation), ("task", task)):
        check_text(value or "", argument)
    if sum(map(bool, (conversation, query, task))) > 1:
        raise InvalidInputError("Give only one of conversation, query and task.")
    projects.prepare(context, project)
    with context.store.observed.read():
        if conversation:
            key = reading.require_conversation(context, conversation).key
            candidates = [choosing.as_candidate(context, key)]
        elif task:
            candidates = [_holder_of(context, task)]
        elif query:
            candidates = _matching(context, query, lookup.client_name(client), project)
        else:
            candidates = likeliest(context, project, lookup.client_name(client))
        if not candidates:
            raise _none_found(context, query, client, project)
        return _made_of(context, candidates)


def own_handover(context: Context) -> Handover | None:
    """The hand-over of the conversation that is calling, for when it has been compacted."""
    session = context.caller.session
    if session is None or not context.caller.sees_observed:
        return None
    with context.store.observed.read():
        own = choosing.named(context, session)
        return _made_of(context, [own], is_own=True) if own else None


def likeliest(context: Context, project: object, client: str | None = None) -> list[Candidate]:
    """The conversations that may hold the work of this project, or of the caller's folder."""
    resolved = projects.resolve(context, project) if project else context.caller.project
    return likeliest_in(context, resolved, project, client)


def likeliest_in(
    context: Context, resolved: str | None, project: object, client: str | None = None
) -> list[Candidate]:
    """As `likeliest`, for a caller that has resolved the project already."""
    is_own = is_same_path(resolved, context.caller.project)
    folder = context.caller.folder if is_own else resolved
    if resolved and project and isinstance(project, str | os.PathLike):
        # A path may name one worktree of the project. A project's name may match any folder here.
        path = str(absolute(project))
        if is_local_folder(path) and is_same_path(projects.repository_of(path), resolved):
            folder = path
    return choosing.ranked(context, resolved, folder, client)


def _made_of(context: Context, candidates: list[Candidate], *, is_own: bool = False) -> Handover:
    chosen, *others = candidates
    runners_up = tuple(other.conversation for other in others[:_RUNNERS_UP])
    state = replace(state_of(context, chosen), others=runners_up)
    # One character is left for the line end with which it is printed.
    room = limits.HANDOVER_CHARS - FRAME_CHARS - len(f"\n{_CLOSING}\n")
    text = mask(full_text(state, context.now(), room, is_own=is_own)).text[:room]
    return replace(state, text=f"{frame(text)}\n{_CLOSING}")


def _holder_of(context: Context, name: str) -> Candidate:
    task = reading.require(context, name)
    holder, candidate = choosing.holder_of(context, task.name, task.project)
    if holder is None:
        raise NotFoundError(
            f"No other agent has claimed {shown(name)}. Use get for its notes, or leave out task."
        )
    if candidate is None:
        raise NotFoundError(
            f"{shown(name)} was last held by {holder}, but no conversation of theirs is indexed. "
            "Use get for its notes."
        )
    return candidate


def _matching(context: Context, query: str, client: str | None, project: object) -> list[Candidate]:
    from gardener_mcp.conversations import searching  # The brief starts sooner without it.

    hits = searching.find(context, query, project=project, limit=_MATCHES_LOOKED_AT)
    keys = [Key(str(hit.source), hit.meta["session"]) for hit in hits]
    matches = [choosing.as_candidate(context, key) for key in keys]
    # A title outlives turns that were forgotten one by one.
    live = [match for match in matches if match.conversation.turns or match.conversation.actions]
    return [
        match
        for match in choosing.without_caller(context, live)
        if client in (None, match.conversation.client, match.conversation.source)
    ]


def _none_found(context: Context, query: object, client: object, project: object) -> NotFoundError:
    place = projects.resolve(context, project) if project else context.caller.project
    of_client = f" of {shown(client)}" if client else ""
    if query:
        return NotFoundError(f"No conversation{of_client} matches {shown(query)}. Try other words.")
    where = f" in {projects.label(place)}" if place else ""
    return NotFoundError(
        f"No earlier conversation{of_client} is indexed{where}. A query looks in all projects, "
        "and `gardener-mcp status` shows which agents are read."
    )
