"""One MCP server behind both transports. Every request here has passed the guards."""

import contextlib
import logging
from http import HTTPStatus

import anyio
from mcp.server.context import CallNext, HandlerResult
from mcp.server.sse import SseServerTransport
from mcp.server.transport_security import TransportSecuritySettings
from mcp.shared.exceptions import MCPError
from mcp.types import INVALID_REQUEST
from starlette.types import ASGIApp, Receive, Scope, Send

from gardener_mcp.access import Token
from gardener_mcp.context import Context
from gardener_mcp.server.app import GardenerServer, Request
from gardener_mcp.server.network.call_log import CallLog
from gardener_mcp.server.network.guards import BODY_BYTES, Bearer
from gardener_mcp.server.network.in_flight import InFlight
from gardener_mcp.server.network.refusals import Refusal, stopping

_IDLE_SESSION_SECONDS = 24 * 3600
# The SDK's own Host and Origin checks are laxer than the guards, and log a traceback on SSE.
_ALREADY_CHECKED = TransportSecuritySettings(enable_dns_rebinding_protection=False)


class Endpoints:
    """The ASGI app that routes to both transports. It works while `sessions.run()` is entered."""

    def __init__(self, context: Context, in_flight: InFlight) -> None:
        self._in_flight = in_flight
        self.server = GardenerServer(context, lambda request: _token_of(request).caller)
        self.server.middleware.append(self._supervise)
        # No tool sends anything before its result, so a reply needs no stream of its own.
        self.server.streamable_http_app(
            json_response=True,
            json_cancel_on_disconnect=True,
            max_request_body_size=BODY_BYTES,
            session_idle_timeout=_IDLE_SESSION_SECONDS,
            transport_security=_ALREADY_CHECKED,
        )
        self.sessions = self.server.session_manager
        self.server.middleware.append(CallLog(self.sessions.app))
        self._sse = SseServerTransport("/messages/", _ALREADY_CHECKED, BODY_BYTES)
        # It logs only a client's mistakes, which that client is told of, and with tracebacks.
        logging.getLogger("mcp.server.sse").disabled = True
        self._routes: dict[str, tuple[tuple[str, ...], ASGIApp]] = {
            "/mcp": (("POST", "GET", "DELETE"), self.sessions.handle_request),
            "/sse": (("GET",), self._open_sse),
            "/messages": (("POST",), self._post_to_sse),
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        advice = "Use /mcp for Streamable HTTP, or /sse for the older SSE transport."
        route = self._routes.get(scope["path"].removesuffix("/"))
        if route is None:
            raise Refusal(HTTPStatus.NOT_FOUND, f"There is nothing at this path. {advice}")
        methods, handle = route
        if scope["method"] not in methods:
            allowed = ", ".join(methods)
            message = f"This path takes only {allowed}. {advice}"
            raise Refusal(HTTPStatus.METHOD_NOT_ALLOWED, message, {"Allow": allowed})
        await handle(scope, receive, send)

    async def _open_sse(self, scope: Scope, receive: Receive, send: Send) -> None:
        protocol = self.sessions.app
        async with self._sse.connect_sse(scope, receive, send) as (incoming, outgoing):
            await protocol.run(incoming, outgoing, protocol.create_initialization_options())

    async def _post_to_sse(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The stream can close between the 202 and the handing over of the message.
        with contextlib.suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            await self._sse.handle_post_message(scope, receive, send)

    async def _supervise(self, ctx: Request, call_next: CallNext) -> HandlerResult:
        """Let a revocation end this call, and a shutdown wait for it.

        The guards cannot: in a session, a call runs apart from the HTTP request that brought it.
        """
        token = _token_of(ctx)
        try:
            # Only new calls: a client may still cancel one, or list the tools to check a reply.
            if self._in_flight.is_stopping and ctx.method == "tools/call":
                raise stopping()
            with self._in_flight.awaited_unless_late(), self._in_flight.on_behalf_of(token):
                result = await call_next(ctx)
            self._in_flight.require_valid(token)
        except Refusal as refusal:
            raise MCPError(code=INVALID_REQUEST, message=str(refusal)) from None
        return result


def _token_of(request: Request) -> Token:
    """The token of the very HTTP request that carried this message."""
    bearer = getattr(request.request, "user", None)
    if not isinstance(bearer, Bearer):
        raise MCPError(code=INVALID_REQUEST, message="This message came without a token.")
    return bearer.token
