"""The MCP server: who is calling, which tools they get, and one path for every call."""

import contextlib
import logging
import os
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.mcpserver import Context as McpContext
from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, InputRequiredResult, TextContent, Tool

from gardener_mcp import projects
from gardener_mcp.background.catching_up import catch_up, renew_notice
from gardener_mcp.context import Caller, Context
from gardener_mcp.describe import clip
from gardener_mcp.entries import claims
from gardener_mcp.errors import GardenerError, InvalidInputError, StoreError
from gardener_mcp.models import OWN_AUTHORS
from gardener_mcp.policy.checks import shown
from gardener_mcp.server import guidance
from gardener_mcp.server.entry_tools import FIND, FORGET, GET, PUT
from gardener_mcp.server.file_tool import FILE
from gardener_mcp.server.handover_tool import HANDOVER
from gardener_mcp.server.lane import Lane
from gardener_mcp.server.memory_tools import MEMO, RECALL, TASK
from gardener_mcp.server.owner_gated_tools import OBSERVE_SOURCE, RUN
from gardener_mcp.server.replies import sendable
from gardener_mcp.server.resources import add_resources_and_prompts
from gardener_mcp.server.spec import Call, ToolSpec
from gardener_mcp.version import __version__

TOOLS = (FIND, GET, PUT, RUN, MEMO, RECALL, HANDOVER, TASK, OBSERVE_SOURCE, FORGET, FILE)

Request = ServerRequestContext[Any, Any]
Identify = Callable[[Request], Caller]
"""Says who sent a request, or raises GardenerError. It may block."""

_CATCH_UP_SECONDS = 1.5
_GRACE_SECONDS = 0.7
_T = TypeVar("_T")
_log = logging.getLogger("gardener_mcp")
_request: ContextVar[Request] = ContextVar("request")


def client_name(request: Request) -> str:
    """The author of a client's writes. No client can take one of our own authors' names."""
    hello = request.session.client_params
    name = clip(sendable(hello.client_info.name), 60) if hello else ""
    if name.lower() in OWN_AUTHORS:
        return f"{name} (MCP)"
    return name or "agent"


class GardenerServer(MCPServer[None]):
    """The server behind every transport.

    Its tools are declared as data, because the SDK's own would drop unknown arguments silently.
    """

    def __init__(self, context: Context, identify: Identify, *, instructs: bool = True) -> None:
        super().__init__(
            "gardener",
            version=__version__,
            instructions=guidance.INSTRUCTIONS if instructs else None,
            log_level=None,
            subscriptions=False,
            middleware=[_remember_request],
        )
        self._context = context
        self._identify = identify
        self._tools = {
            tool.name: tool for tool in TOOLS if tool.scope == "read" or not context.read_only
        }
        # Apart, so that a read does not wait for the disk to take a write.
        self._reads, self._writes = Lane(), Lane()
        self._catching_up = threading.Lock()
        self._caught_up = False
        self.calls_in_flight: set[Call] = set()
        add_resources_and_prompts(self, self._perform)

    async def list_tools(self) -> list[Tool]:
        return [tool.listing() for tool in self._tools.values()]

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: McpContext[None, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        failed = True
        try:
            tool = self._tool(name)
            text = await self._perform(
                lambda call: tool.call(call, arguments), reads=tool.scope == "read"
            )
            failed = False
        except GardenerError as error:
            text = str(error)
        except Exception as error:
            _log.exception("The tool %s failed", name)
            text = (
                f"{name} failed unexpectedly ({type(error).__name__}). Try once more; if it "
                "persists, ask the user to run `gardener-mcp doctor`."
            )
        return CallToolResult(content=[TextContent(text=sendable(text))], is_error=failed)

    async def _perform(self, work: Callable[[Call], _T], reads: bool = True) -> _T:
        """Do blocking work as the request's caller, in a thread that is told of a cancellation."""
        request = _request.get()
        cancelled = threading.Event()

        def in_thread() -> _T:
            context = self._context.acting_as(self._identify(request))
            call = Call(context, cancelled)
            self.calls_in_flight.add(call)
            try:
                with contextlib.suppress(StoreError):
                    claims.renew(call.context)
                if reads:
                    self._catch_up_once()
                # Only now, since what was just taken in may belong to the caller's clone.
                return work(Call(projects.settled(context), cancelled))
            finally:
                self.calls_in_flight.discard(call)

        try:
            return await (self._reads if reads else self._writes).run(in_thread)
        finally:
            cancelled.set()

    def _catch_up_once(self) -> None:
        """Index what is new before the first read, because the worker takes seconds to start."""
        with self._catching_up:
            if not self._caught_up:
                self._caught_up = True
                catch_up(self._context, _CATCH_UP_SECONDS)
                return
        renew_notice(self._context)

    def abandon_calls(self) -> None:
        """Once serving has ended: give running calls a moment, then leave without them."""
        deadline = time.monotonic() + _GRACE_SECONDS
        while self.calls_in_flight and time.monotonic() < deadline:
            time.sleep(0.02)
        if self.calls_in_flight:
            # Nobody waits for their replies, and their transactions roll back.
            os._exit(0)

    def _tool(self, name: str) -> ToolSpec:
        if name not in self._tools:
            mode = "This read-only server" if self._context.read_only else "This server"
            raise InvalidInputError(
                f"{mode} has no tool {shown(name)}. Its tools are {', '.join(self._tools)}."
            )
        return self._tools[name]


async def _remember_request(ctx: Request, call_next: CallNext) -> HandlerResult:
    """Keep the request at hand for completions and fixed resources, to which the SDK gives none."""
    _request.set(ctx)
    return await call_next(ctx)
