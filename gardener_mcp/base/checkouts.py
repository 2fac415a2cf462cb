"""What a git checkout's own files say of it. No git is run, so this is quick and runs no hook."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from gardener_mcp.base.clock import epoch_stamp

_LOG_TAIL_BYTES = 16_384
_BRANCH_PREFIX = "ref: refs/heads/"
_SWITCH = re.compile(r"checkout: moving from (\S+) to \S+")
_COMMIT = re.compile(r"[0-9a-f]{40,}")


class Move(NamedTuple):
    """One change of the checkout's HEAD."""

    time: str
    commit: str
    message: str
    """As git words it, such as "commit: Fix the login"."""


def checkout_of(folder: str) -> str | None:
    """The top folder of the checkout or worktree that holds this folder, if both exist."""
    if not os.path.isabs(folder) or not os.path.isdir(folder):
        return None
    start = Path(os.path.realpath(folder))
    tops = (top for top in (start, *start.parents) if os.path.exists(top / ".git"))
    return next(map(str, tops), None)


def branch_of(checkout: str) -> str | None:
    """The branch that is checked out; None if there is none, or it cannot be told."""
    head = _tail(checkout, "HEAD").strip()
    is_named = head.startswith(_BRANCH_PREFIX) and not head.endswith("/.invalid")
    return head.removeprefix(_BRANCH_PREFIX) if is_named else None


def branch_at(checkout: str, time: str) -> str | None:
    """The branch that was checked out at this time; None if the reflog does not tell."""
    moves = latest_moves(checkout)
    if moves and moves[0].time > time:
        return None
    for move in moves:
        if move.time > time and (switch := _SWITCH.fullmatch(move.message)):
            return None if _COMMIT.fullmatch(switch[1]) else switch[1]
    return branch_of(checkout)


def latest_moves(checkout: str) -> list[Move]:
    """The end of HEAD's reflog, oldest first."""
    moves = []
    for line in _tail(checkout, "logs/HEAD").splitlines():
        facts, _, message = line.partition("\t")
        match facts.split():
            case [_, commit, *_, seconds, _] if seconds.isdecimal() and len(seconds) <= 10:
                moves.append(Move(epoch_stamp(int(seconds)), commit, message))
    return moves


def _tail(checkout: str, name: str) -> str:
    """The last whole lines of a file in the checkout's git folder; empty if it cannot be read."""
    try:
        folder = Path(checkout, ".git")
        if folder.is_file():
            pointer = folder.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
            folder = Path(checkout, pointer)
        if not (folder / name).is_file():
            return ""
        with (folder / name).open("rb") as file:
            start = file.seek(max(file.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES, 0))
            text = file.read().decode("utf-8", "replace")
    except (OSError, ValueError):
        return ""
    return text.partition("\n")[2] if start else text
