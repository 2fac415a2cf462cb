"""Serving one local client over standard input and output."""

import io
import sys
from dataclasses import replace

from gardener_mcp.background.keeper import keeping_fresh
from gardener_mcp.base.processes import take_stdin
from gardener_mcp.context import Caller, Context
from gardener_mcp.projects import working_in
from gardener_mcp.server import surrogates
from gardener_mcp.server.app import GardenerServer, Request, client_name


class _Requests(io.BufferedReader):
    """The client's lines, as the SDK can parse them. Each is read whole, to cut no escape."""

    def read1(self, _size: int | None = -1, /) -> bytes:
        return surrogates.mended(self.readline())


def local_server(context: Context) -> GardenerServer:
    """A server whose caller is an agent in this process's project, named by its client."""
    agent = working_in(Caller(author="agent", is_owner=False, connected=context.stamp()))

    def identify(request: Request) -> Caller:
        session = dict(request.meta or {}).get("sessionId")  # Only Codex sends it.
        session = session if isinstance(session, str) else None
        return replace(agent, author=client_name(request), session=session)

    return GardenerServer(context, identify)


def serve_stdio(context: Context) -> None:
    server = local_server(context)
    # The SDK reads the buffer of `sys.stdin`. It moves the descriptor out of the reach of child
    # processes only if that is the real one, so that is done here. It still guards stdout.
    sys.stdin = io.TextIOWrapper(_Requests(io.FileIO(take_stdin(), closefd=False)), "utf-8")
    with keeping_fresh(context):
        server.run()
    server.abandon_calls()
