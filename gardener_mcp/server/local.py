"""The server of one client on this machine, and how it learns where that client works."""

import contextlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import anyio
from mcp import MCPError
from mcp.server.mcpserver import Context as McpContext
from mcp.types import CallToolResult, InputRequiredResult, ListRootsRequest, ListRootsResult

from gardener_mcp.context import Caller, Context
from gardener_mcp.projects import working_in, workspace
from gardener_mcp.server.app import GardenerServer, Request, client_name

_ROOTS = "roots"
_ROOTS_SECONDS = 5


class LocalServer(GardenerServer):
    """A server whose caller is an agent in this process's project, named by its client.

    VS Code starts it in the home folder or in one of its own, and tells its open folders only if
    asked for its roots.
    """

    def __init__(self, context: Context, *, instructs: bool = True) -> None:
        super().__init__(context, self._caller_of, instructs=instructs)
        caller = Caller(author="agent", is_owner=False, connected=context.stamp())
        self._agent = working_in(caller, workspace())
        is_at_home = self._agent.folder == os.path.realpath(Path.home())
        self._knows_folder = bool(self._agent.project or workspace()) and not is_at_home

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: McpContext[None, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        has_roots = context and context.client_capabilities and context.client_capabilities.roots
        if context and has_roots and not self._knows_folder:
            if context.session.can_send_request:
                self._settle_in(await _asked_for_roots(context))
            elif context.input_responses is None:
                # Since 2026-07-28 the question is the reply, and the client repeats its call.
                return InputRequiredResult(input_requests={_ROOTS: ListRootsRequest()})
            else:
                self._settle_in(context.input_responses.get(_ROOTS))
        return await super().call_tool(name, arguments, context)

    def _settle_in(self, answer: object) -> None:
        """Work in the first of the client's roots. Whatever it answered, it is not asked again."""
        self._knows_folder = True
        roots = answer.roots if isinstance(answer, ListRootsResult) else []
        if roots and (folder := _local_folder(str(roots[0].uri))):
            self._agent = working_in(self._agent, folder)

    def _caller_of(self, request: Request) -> Caller:
        session = dict(request.meta or {}).get("sessionId")  # Only Codex sends it.
        session = session if isinstance(session, str) else None
        return replace(self._agent, author=client_name(request), session=session)


async def _asked_for_roots(context: McpContext[None, Any]) -> object:
    with anyio.move_on_after(_ROOTS_SECONDS), contextlib.suppress(MCPError, ValueError):
        return await context.session.send_request(ListRootsRequest(), ListRootsResult)
    return None


def _local_folder(uri: str) -> str | None:
    """The folder of a `file:` address; None if it lies on another machine."""
    from urllib.request import url2pathname

    address = urlsplit(uri)
    if address.netloc or address.path.startswith("//"):
        return None
    return url2pathname(address.path.replace("%3A", ":"))  # VS Code escapes a drive's colon.
