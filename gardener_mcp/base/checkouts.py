"""What a git checkout's own files say of it. No git is run, so this is quick and runs no hook."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gardener_mcp.base.clock import epoch_stamp
from gardener_mcp.base.paths import is_local_folder, is_share, is_unnamed_share

_LOG_TAIL_BYTES = 16_384
_URL_CHARS = 500
_SMALL_BYTES = 262_144
_OTHER_MARKERS = (".hg/requires", ".jj/repo")
_REMOTE = r'\[remote "(.*)"\][^\[]*?\burl\s*=\s*"?([^\s"]+)'
_URL = r"(?:[a-z+]+://)?(?:[^/]*@)?([\w.-]{2,})(?::\d+/|[:/]+)([^?#]+?)(?:\.git)?/*(?:[?#].*)?"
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
    if not is_local_folder(folder):
        return None
    start = Path(os.path.realpath(folder))
    tops = (top for top in (start, *start.parents) if git_folder(top))
    return next(map(str, tops), None)


def repository_around(folder: str) -> str | None:
    """The main folder of the repository that holds this folder, if any."""
    start = Path(os.path.realpath(folder))
    for top in (start, *start.parents):
        if git_folder(top):
            return str(main_checkout(top))
        if any(os.path.exists(top / marker) for marker in _OTHER_MARKERS):
            return str(top)
    return None


def git_folder(top: Path) -> Path | None:
    """Where git keeps the state of the checkout that has this top folder; None if there is none.

    Sandboxes leave an empty `.git`, as a folder or a file, and that makes no checkout.
    """
    marker = top / ".git"
    if os.path.isdir(marker):
        return marker if os.path.lexists(marker / "HEAD") else None
    label, _, pointer = small_text(marker).partition(":")
    return top / pointer.strip() if label == "gitdir" and "\0" not in pointer else None


def shared_folder(top: Path) -> Path | None:
    """The git folder that this checkout shares with all worktrees of its repository."""
    own = git_folder(top)
    # By its place, since a pruned worktree's own state is gone.
    shared = own.parent.parent if own and _is_of_a_worktree(own) else own
    return shared if shared is None or is_share(str(shared)) else Path(os.path.realpath(shared))


def main_checkout(top: Path) -> Path:
    """The main folder of a worktree's repository. A submodule is a repository of its own."""
    own = git_folder(top)
    return main_folder(shared_folder(top) or top) if own and _is_of_a_worktree(own) else top


def main_folder(shared: Path) -> Path:
    """The folder that stands for the repository with this git folder."""
    return shared.parent if shared.name in (".git", ".bare") else shared


def _is_of_a_worktree(own: Path) -> bool:
    return own.parent.name == "worktrees" and own.name != ".git"


def worktrees_of(shared: Path) -> Iterator[tuple[str, float]]:
    """The top folder of each worktree that a repository lists, and when it was put there."""
    for record in shared.glob("worktrees/*/gitdir"):
        with contextlib.suppress(OSError):
            if marker := small_text(record):
                yield os.path.normpath(record.parent / marker / ".."), record.stat().st_ctime


def remote_of(shared: Path) -> str | None:
    """A repository's `origin`, or else its first remote, as `remote_name` gives it."""
    urls = dict(re.findall(_REMOTE, small_text(shared / "config")))
    return remote_name(urls.get("origin") or next(iter(urls.values()), ""))


def remote_name(url: str) -> str | None:
    """One name for a remote, whatever the protocol, and without the credentials in its URL."""
    found = re.fullmatch(_URL, url.strip().lower()[:_URL_CHARS])
    return f"remote:{found[1]}/{found[2]}" if found else None


def small_text(path: Path) -> str:
    """The start of a file; empty if it is no regular file, or cannot be read."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return file.read(_SMALL_BYTES).decode("utf-8-sig", "replace").strip()
    except (OSError, ValueError):
        return ""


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
    folder = git_folder(Path(checkout)) if is_local_folder(checkout) else None
    try:
        if folder is None or is_unnamed_share(folder, [checkout]) or not (folder / name).is_file():
            return ""
        with (folder / name).open("rb") as file:
            start = file.seek(max(file.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES, 0))
            text = file.read().decode("utf-8", "replace")
    except (OSError, ValueError):
        return ""
    return text.partition("\n")[2] if start else text
