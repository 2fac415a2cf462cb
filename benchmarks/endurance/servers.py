"""`gardener-mcp serve` in a process of its own, and a client that talks to it over stdio."""

import contextlib
import json
import os
import resource
import socket
import sys
from typing import NamedTuple

import psutil

import gardener_mcp.server.stdio  # noqa: F401  Loaded once here, not by each fork.
from endurance.processes import Process
from gardener_mcp.__main__ import main as run_program

DEADLINE_SECONDS = 120


class Reply(NamedTuple):
    text: str
    is_error: bool


class Server:
    """A fork of this process starts in a tenth of the time; a new program has its own memory."""

    def __init__(self, client, folder, *, is_forked, file_limit=None):
        self.folder = folder
        self.meta = {}
        """What the client sends with each call."""
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(DEADLINE_SECONDS)
        self._replies = self._socket.makefile("rb")
        arguments = (theirs.fileno(), folder, is_forked, file_limit)
        self._process = Process(target=_serve, args=arguments)
        with theirs:
            self._process.start()
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
        hello["clientInfo"] = {"name": client, "version": "1"}
        self._send(id=1, method="initialize", params=hello)
        if self._result() is None:
            sys.exit(f"The server of {client} did not start.")
        self._send(method="notifications/initialized")

    def _send(self, **message):
        self._socket.sendall(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def _result(self):
        with contextlib.suppress(ConnectionResetError):
            if (line := self._replies.readline()).endswith(b"\n"):
                return json.loads(line)["result"]
        return None

    def begin(self, tool, **arguments):
        call = {"name": tool, "arguments": arguments, "_meta": self.meta}
        self._send(id=1, method="tools/call", params=call)

    def reply(self):
        """The reply to the call that was begun, or None if the server died before it."""
        result = self._result()
        return result and Reply(result["content"][0]["text"], result["isError"])

    def call(self, tool, **arguments):
        self.begin(tool, **arguments)
        return self.reply() or sys.exit(f"A server died in {tool}.")

    @property
    def process(self):
        return psutil.Process(self._process.pid)

    def kill(self):
        self._process.kill()

    def close(self):
        with contextlib.suppress(OSError):  # On macOS, if it was killed.
            self._socket.shutdown(socket.SHUT_WR)
        self._process.join(DEADLINE_SECONDS)
        self._process.close()  # This raises if it still runs.
        self._replies.close()
        self._socket.close()


def _serve(descriptor, folder, is_forked, file_limit):
    os.dup2(descriptor, 0)
    os.dup2(descriptor, 1)
    os.chdir(folder)
    if file_limit is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
    if not is_forked:
        os.execv(sys.executable, [sys.executable, "-m", "gardener_mcp", "serve"])
    sys.argv = ["gardener-mcp", "serve"]
    sys.stdin, sys.stdout = os.fdopen(0, encoding="utf-8"), os.fdopen(1, "w", encoding="utf-8")
    run_program()
