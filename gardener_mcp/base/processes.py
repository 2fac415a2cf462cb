"""Child processes that can be ended together with all that they started."""

import contextlib
import os
import signal
import subprocess
import sys
from typing import Any


def own_group() -> dict[str, Any]:
    """Popen options that give the child a process group of its own."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}


def kill_group(pid: int) -> None:
    """Kill a process that was started with `own_group`, and its descendants."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(pid)], capture_output=True)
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
