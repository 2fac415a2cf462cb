"""Carrying a conversation on in a client: choosing how to start it, and running it."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from gardener_mcp import projects
from gardener_mcp.base.atomic import write_atomically
from gardener_mcp.base.paths import is_local_folder, is_share, is_unnamed_share, shorten
from gardener_mcp.clients.starting import PARCEL_PREFIX, STARTERS, Start, Starter
from gardener_mcp.context import Context
from gardener_mcp.conversations import lookup
from gardener_mcp.conversations.values import Conversation, Handover
from gardener_mcp.errors import InvalidInputError, NotFoundError, RefusedError
from gardener_mcp.policy.checks import shown

# Only an id and a name of these forms may become arguments: on Windows a shell may parse them.
_SESSION_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PLAIN_NAME = re.compile(r"[\w./-]+")
_PARCEL_SECONDS = 24 * 60 * 60
_SIGNAL_STATUS = 128


def starter_of(client: str) -> Starter:
    """How to start the client that has this name or this command."""
    starter = STARTERS.get(lookup.client_name(client.lower()) or "")
    if starter is None:
        commands = ", ".join(known.command for known in STARTERS.values())
        raise InvalidInputError(
            f"continue cannot start {shown(client)}. Name one of {commands}; "
            "or give any other agent what `gardener-mcp handover` prints."
        )
    return starter


def plan(context: Context, starter: Starter, handover: Handover) -> Start:
    """Resume the client's own session if it can be, or else begin one with the hand-over."""
    conversation = handover.conversation
    if resumed := _resumed(context, starter, conversation):
        return resumed
    folder = conversation.folder_here or os.getcwd()  # A chat on the web has none.
    if conversation.device and not is_local_folder(folder):
        raise NotFoundError(
            f"That conversation ran on {conversation.device}, in "
            f"{projects.label(conversation.project)}. No clone of that is known here. Clone it, "
            "change to the clone, and run this again."
        )
    if _is_on_another_host(folder):
        raise RefusedError(
            f"That conversation's folder, {shown(folder)}, is on another computer, which was not "
            "contacted. If you trust it, change to that folder and run this again."
        )
    if not os.path.isdir(folder):
        raise NotFoundError(
            f"That conversation's folder, {shorten(folder)}, is not on this machine. "
            "Bring it back, or start an agent where the work is now "
            f"and give it what `gardener-mcp handover {conversation.name}` prints."
        )
    # The prompt becomes the new conversation's goal, so it names the one that holds the real goal.
    name = conversation.name if _PLAIN_NAME.fullmatch(conversation.name) else "another conversation"
    prompt = f"Carry on the work of {name} from the hand-over that you were given."
    return starter.anew(folder, prompt, handover.text)


def program_of(starter: Starter) -> str:
    """The full path of the client's command."""
    program = shutil.which(starter.command)
    if program is None:
        raise NotFoundError(
            f"{starter.title} was not found: `{starter.command}` is not on PATH. "
            "Install it, or name another client."
        )
    return os.path.abspath(program)


def run(program: str, start: Start) -> int:
    """Run the client in this terminal until it ends, and return its exit status."""
    command = [program, *start.arguments]
    with _files_in_place(start):
        client = subprocess.Popen(command, cwd=start.folder, env=os.environ | {"PWD": start.folder})
        with _signals_left_to(client):
            status = client.wait()
    return status if status >= 0 else _SIGNAL_STATUS - status


def _resumed(context: Context, starter: Starter, conversation: Conversation) -> Start | None:
    is_its_own = STARTERS.get(conversation.client) is starter and not conversation.device
    if not is_its_own or not _SESSION_ID.fullmatch(conversation.session):
        return None
    began_in = lookup.first_folder(context, conversation.name)
    if not began_in or any(map(_is_on_another_host, (began_in, conversation.folder or ""))):
        return None
    start = starter.resumed(conversation, began_in)
    return start if start and os.path.isdir(start.folder) else None


def _is_on_another_host(folder: str) -> bool:
    """Whether a transcript's folder is on a share of a host where the owner does not stand now."""
    return is_share(folder) and is_unnamed_share(folder, [os.getcwd()])


@contextlib.contextmanager
def _files_in_place(start: Start) -> Iterator[None]:
    """Write a start's files for the owner alone, and remove the hand-over afterwards."""
    if start.parcel is None:
        yield
        return
    _remove_old_parcels(start.parcel.parent)
    start.parcel.mkdir(mode=0o700, parents=True)
    try:
        for path, text in start.files.items():
            write_atomically(path, text.encode("utf-8", "replace"))
        yield
    finally:
        shutil.rmtree(start.parcel, ignore_errors=True)


def _remove_old_parcels(folder: Path) -> None:
    """Remove the hand-overs that were left behind when we were killed."""
    for parcel in folder.glob(f"{PARCEL_PREFIX}*"):
        with contextlib.suppress(OSError):
            if time.time() - parcel.stat().st_mtime > _PARCEL_SECONDS:
                shutil.rmtree(parcel)


@contextlib.contextmanager
def _signals_left_to(client: subprocess.Popen[bytes]) -> Iterator[None]:
    """Let the client decide when to end, so that we outlive it and can tidy up."""

    def pass_on(number: int, _frame: object) -> None:
        if number != signal.SIGINT:  # The terminal has sent Ctrl-C to the client too.
            client.send_signal(number)

    numbers = [item for item in signal.Signals if item.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    earlier = {number: signal.signal(number, pass_on) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
