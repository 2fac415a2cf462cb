"""Child processes that can be ended together with all that they started."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

if sys.platform == "win32":
    from gardener_mcp.base.jobs import Job


def own_group() -> dict[str, Any]:
    """Popen options that give the child a process group of its own."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}


def lead_group() -> None:
    """For a child of `own_group` to call first, so that what it starts can be ended with it.

    On Windows the parent cannot do this: a venv's python.exe only launches the real one.
    """
    if sys.platform == "win32":
        Job(os.getpid())  # It stays open until this process ends.


@contextlib.contextmanager
def killed_afterwards(pid: int) -> Iterator[None]:
    """Kill a child's group after the block. Windows also does that if we are killed in it."""
    with contextlib.ExitStack() as stack:
        stack.callback(kill_group, pid)
        if sys.platform == "win32":
            stack.callback(Job(pid).close)
        yield


def kill_group(pid: int) -> None:
    """Kill a child of `own_group` that has called `lead_group`, and its descendants."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)


def take_stdin() -> int:
    """Move stdin to a private descriptor, whose end tells a child that its parent is gone.

    On Windows, a read pending on stdin itself would block imports and further children.
    """
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return lifeline


def wait_for_end(lifeline: int) -> None:
    """Block until the pipe that `take_stdin` gave is closed."""
    while os.read(lifeline, 1):
        pass
