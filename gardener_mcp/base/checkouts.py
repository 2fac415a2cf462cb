"""What a git checkout's own files say of it. Git runs only where a commit is looked for."""

import contextlib
import functools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from gardener_mcp.base.clock import epoch_stamp
from gardener_mcp.base.paths import is_local_folder, is_share, is_unnamed_share, signature_at

REMOTE = "remote:"
"""What the name of a remote starts with, so that it is never taken for a path."""
_GIT_SECONDS = 20
_LOG_TAIL_BYTES = 16_384
_URL_CHARS = 500
_SMALL_BYTES = 262_144
_OTHER_MARKERS = (".hg/requires", ".jj/repo")
_REMOTE = r'\[remote "(.*)"\][^\[]*?\burl\s*=\s*"?([^\s"]+)'
_URL = r"(?:[a-z+]+://)?(?:[^/]*@)?([\w.-]{2,})(?::\d+/|[:/]+)([^?#]+?)(?:\.git)?/*(?:[?#].*)?"
_ON_A_HOST = r"(?!file:)(?:[a-z+]+://|[^/\\]{2,}:)"
"""How a URL or an scp-like address starts. To git, anything else is a folder."""
_OTHER_ADDRESSES = (
    (r"^(?:www|ssh|altssh)\.(?=[^/]+\.)", ""),
    (r"^dev\.azure\.com/v3/", "dev.azure.com/"),
    (r"/_git/", "/"),
)
"""What the large hosts add to a repository's address for one protocol only."""
_BRANCH_PREFIX = "ref: refs/heads/"
_SWITCH = re.compile(r"checkout: moving from (\S+) to \S+")
_COMMIT = re.compile(r"[0-9a-f]{40,64}")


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
    url = url.strip().lower()[:_URL_CHARS]
    found = re.fullmatch(_URL, url) if re.match(_ON_A_HOST, url) else None
    if not found:
        return None
    name = f"{found[1]}/{found[2]}"
    for pattern, replacement in _OTHER_ADDRESSES:
        name = re.sub(pattern, replacement, name)
    return REMOTE + name


def git_folder_of_project(project: str) -> Path | None:
    """The git folder of the repository whose main folder this is, if it is on this machine."""
    if not is_local_folder(project):
        return None
    top = Path(project)
    is_bare = os.path.isdir(top / "worktrees") and os.path.isfile(top / "HEAD")
    shared = top if is_bare else shared_folder(top)
    return None if shared is None or is_unnamed_share(shared, [project]) else shared


def signature_of(shared: Path, names: Iterable[str]) -> str:
    """A text that changes with any of these files of a git folder."""
    return " ".join(signature_at(shared / name) or "-" for name in names)


def first_commit(shared: Path) -> str | None:
    """The commit that HEAD's history starts with; None if it is shallow, or git cannot tell."""
    if os.path.exists(shared / "shallow"):
        return None
    return _ask_for_first_commit(shared, signature_of(shared, ("config", "logs/HEAD")))


@functools.lru_cache(256)
def _ask_for_first_commit(shared: Path, _signature: str) -> str | None:
    answer = _ask_git(shared, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")
    return answer if answer and _COMMIT.fullmatch(answer) else None


def is_commit(text: str) -> bool:
    """Whether a text is the whole id of a commit."""
    return _COMMIT.fullmatch(text) is not None


def has_commit(checkout: str, commit: str) -> bool | None:
    """Whether a checkout's repository has a commit; None if git cannot tell."""
    shared = git_folder_of_project(checkout)
    if shared is None or not is_commit(commit):
        return None
    if any(move.commit == commit for move in latest_moves(checkout)):
        return True
    answer = _ask_git(shared, "rev-list", "--no-walk", "--ignore-missing", commit, "--")
    return None if answer is None else answer == commit


def has_branch(checkout: str, branch: str) -> bool:
    """Whether a repository has a branch of this name, or knows of one on a remote."""
    shared = git_folder_of_project(checkout)
    if shared is None:
        return False
    refs = (shared / "refs").glob("**/*")
    names = [ref.relative_to(shared).as_posix() for ref in refs if ref.is_file()]
    # A name that comes from elsewhere is only compared, and never made a path.
    if os.path.isfile(packed := shared / "packed-refs"):
        names += packed.read_text(encoding="utf-8", errors="replace").split()
    wanted = re.compile(rf"refs/(?:heads|remotes/[^/]+)/{re.escape(branch)}")
    return os.path.isdir(shared / "reftable") or any(map(wanted.fullmatch, names))


def _ask_git(shared: Path, *arguments: str) -> str | None:
    """`rev-list` runs no hook or filter. It may fetch for a partial clone, which is forbidden."""
    import shutil
    import subprocess

    git = shutil.which("git")
    if not git or not os.path.isabs(git):  # Windows looks in the working folder first.
        return None
    environment = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    environment |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
    options = (f"--git-dir={shared}", "--no-replace-objects", "--no-pager")
    try:
        answer = subprocess.run(
            (git, *options, *arguments),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment,
            timeout=_GIT_SECONDS,
            check=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return answer.stdout.decode("ascii", "replace").strip()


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
