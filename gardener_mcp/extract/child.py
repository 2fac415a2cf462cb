"""The process that parses one document: a request in argv, the result as JSON on stdout."""

import json
import math
import os
import sys
import threading
import time
from contextlib import suppress
from dataclasses import astuple

from gardener_mcp.base.processes import take_stdin, wait_for_end
from gardener_mcp.extract.readers import read_text
from gardener_mcp.extract.result import Limits

_MEMORY_CHECK_SECONDS = 0.05


def main() -> None:
    """Read the file that the request names, and print the result."""
    path, filename, given_limits = json.loads(sys.argv[1])
    limits = Limits(**given_limits)
    threading.Thread(target=_leave_with_parent, args=(take_stdin(),), daemon=True).start()
    _restrict(limits)
    forbid_network()
    with open(path, "rb") as stream:
        result = read_text(stream, filename, limits)
    sys.stdout.write(json.dumps(astuple(result)))


def forbid_network() -> None:
    """Refuse every socket from now on. A library of ours can send scans to a hosted service."""

    def refuse_sockets(event: str, _arguments: tuple[object, ...]) -> None:
        if event.startswith("socket."):
            raise PermissionError("Documents are read without the network.")

    sys.addaudithook(refuse_sockets)


def _leave_with_parent(lifeline: int) -> None:
    wait_for_end(lifeline)
    os._exit(1)


def _restrict(limits: Limits) -> None:
    """Limit this process's processor time and memory."""
    cpu_seconds = math.ceil(limits.seconds) + 1
    if sys.platform == "win32":
        from gardener_mcp.base.jobs import Job

        Job(os.getpid(), cpu_seconds=cpu_seconds, memory_bytes=limits.memory_bytes)
        return
    import resource

    def leave_when_too_large() -> None:
        while resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < limits.memory_bytes:
            time.sleep(_MEMORY_CHECK_SECONDS)
        os._exit(1)

    for kind, most in (
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_CPU, cpu_seconds),
        (resource.RLIMIT_AS, limits.memory_bytes),
    ):
        with suppress(ValueError, OSError):  # already stricter, or not supported
            resource.setrlimit(kind, (most, most))
    if sys.platform == "darwin":  # macOS does not enforce RLIMIT_AS
        threading.Thread(target=leave_when_too_large, daemon=True).start()


if __name__ == "__main__":
    main()
