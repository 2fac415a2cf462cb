"""Serving one local client over standard input and output."""

from dataclasses import replace

from gardener_mcp.background.keeper import keeping_fresh
from gardener_mcp.context import Caller, Context
from gardener_mcp.projects import working_in
from gardener_mcp.server.app import GardenerServer, Request, client_name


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
    with keeping_fresh(context):
        server.run()
    server.abandon_calls()
