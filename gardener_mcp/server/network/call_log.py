"""A log of its own tool calls for a client that asks, since it cannot read the server's stderr."""

import time
import weakref
from typing import Any, get_args

from mcp.server.context import CallNext, HandlerResult
from mcp.server.lowlevel import Server
from mcp.types import (
    EmptyResult,
    LoggingLevel,
    LoggingMessageNotification,
    LoggingMessageNotificationParams,
    SetLevelRequestParams,
)

from gardener_mcp.policy.checks import shown
from gardener_mcp.server.app import Request
from gardener_mcp.server.replies import sendable

_LEVELS = get_args(LoggingLevel)


class CallLog:
    """Middleware that reports each tool call to its session, once that has set a level."""

    def __init__(self, protocol: Server[Any]) -> None:
        # The SDK has no object for a connection, but its `initialize` request lives as long.
        self._level_by_hello: dict[int, LoggingLevel] = {}
        protocol.add_request_handler("logging/setLevel", SetLevelRequestParams, self._set_level)

    async def __call__(self, ctx: Request, call_next: CallNext) -> HandlerResult:
        started = time.monotonic()
        result = await call_next(ctx)
        if isinstance(result, dict) and ctx.method == "server/discover":
            # Without a session, a message could only travel in a streamed reply, and none is.
            result["capabilities"].pop("logging", None)
        elif isinstance(result, dict) and ctx.method == "tools/call":
            tool = shown((ctx.params or {}).get("name"))
            if result.get("isError"):
                await self._send(ctx, "warning", f"{tool} failed: {result['content'][0]['text']}")
            else:
                await self._send(ctx, "info", f"{tool} took {time.monotonic() - started:.3f} s")
        return result

    async def _set_level(self, ctx: Request, params: SetLevelRequestParams) -> EmptyResult:
        if hello := ctx.session.client_params:
            if id(hello) not in self._level_by_hello:
                weakref.finalize(hello, self._level_by_hello.pop, id(hello))
            self._level_by_hello[id(hello)] = params.level
        return EmptyResult()

    async def _send(self, ctx: Request, level: LoggingLevel, text: str) -> None:
        wanted = self._level_by_hello.get(id(ctx.session.client_params))
        if wanted and _LEVELS.index(level) >= _LEVELS.index(wanted):
            params = LoggingMessageNotificationParams(level=level, data=sendable(text))
            await ctx.session.send_notification(LoggingMessageNotification(params=params))
