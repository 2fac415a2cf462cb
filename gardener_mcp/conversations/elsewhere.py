"""How this device's clone stands to work that was done on another device."""

import os
from collections.abc import Iterator

from gardener_mcp.base import checkouts
from gardener_mcp.base.paths import is_inside, is_local_folder, is_same_path
from gardener_mcp.context import Caller
from gardener_mcp.conversations.values import Conversation
from gardener_mcp.describe import clip
from gardener_mcp.policy.secrets import mask

_SHORT_COMMIT_CHARS, _BRANCH_CHARS = 8, 100


def folder_in_clone(caller: Caller, project: str, folder: str | None) -> str:
    """Where such work goes on here: in the caller's worktree, and in a subfolder that exists."""
    if not is_local_folder(project):
        return folder or project
    is_callers = caller.folder and is_same_path(caller.project, project)
    top = (checkouts.checkout_of(str(caller.folder)) if is_callers else None) or project
    below = folder[len(project) :] if folder and is_inside(folder, project) else ""
    return top + below if os.path.isdir(top + below) else top


def differences(conversation: Conversation, head: str) -> Iterator[str]:
    """What the clone here lacks, or has otherwise. `head` is the commit that the work was at."""
    if conversation.project is None:
        return
    checkout = checkouts.checkout_of(conversation.folder or "")
    if checkout is None:
        if not is_local_folder(conversation.project):
            yield "No clone of its project is known on this device."
        return
    branch, own_branch = conversation.branch, checkouts.branch_of(checkout)
    if branch and own_branch and branch != own_branch:
        is_on = f"This clone is on branch {_shown(own_branch)}"
        lacks = "" if checkouts.has_branch(checkout, branch) else f", and has no {_shown(branch)}"
        yield f"{is_on}{lacks}."
    own_head = next((move.commit for move in reversed(checkouts.latest_moves(checkout))), "")
    if not head or own_head.startswith(head):
        return
    was_at = f"It was at commit {head[:_SHORT_COMMIT_CHARS]}"
    if checkouts.has_commit(checkout, head) is False:
        yield f"{was_at}, which this clone lacks: push it there and fetch it here."
    elif own_head:
        yield f"{was_at}; this clone is at {own_head[:_SHORT_COMMIT_CHARS]}."


def _shown(branch: str) -> str:
    return clip(mask(branch).text, _BRANCH_CHARS)
