"""Serving one local client over standard input and output."""

import io
import sys

from mcp.server.mcpserver import MCPServer

from gardener_mcp.background.keeper import keeping_fresh
from gardener_mcp.base.processes import take_stdin
from gardener_mcp.clients.spare import is_spare, would_double_tools
from gardener_mcp.context import Context
from gardener_mcp.server import surrogates
from gardener_mcp.server.local import LocalServer


class _Requests(io.BufferedReader):
    """The client's lines, as the SDK can parse them. Each is read whole, to cut no escape."""

    def read1(self, _size: int | None = -1, /) -> bytes:
        return surrogates.mended(self.readline())


def serve_stdio(context: Context) -> None:
    is_second = is_spare()
    if is_second and would_double_tools():
        # It stays connected and offers nothing, since an exit would show as a failure.
        MCPServer("gardener", log_level=None, subscriptions=False).run()
        return
    server = LocalServer(context, instructs=not is_second)
    # The SDK reads the buffer of `sys.stdin`. It moves the descriptor out of the reach of child
    # processes only if that is the real one, so that is done here. It still guards stdout.
    sys.stdin = io.TextIOWrapper(_Requests(io.FileIO(take_stdin(), closefd=False)), "utf-8")
    with keeping_fresh(context):
        server.run()
    server.abandon_calls()
