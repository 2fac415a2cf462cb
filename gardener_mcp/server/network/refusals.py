"""Turning a request away, in a form that MCP clients show to their user."""

import logging
from http import HTTPStatus

from mcp.types import INVALID_REQUEST
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from gardener_mcp.policy.checks import shown
from gardener_mcp.server.network.pacing import Pace

_log = logging.getLogger("gardener_mcp")
_log_pace = Pace(per_second=1, burst=30)


class Refusal(Exception):
    """Raised by a guard, and then sent as the response."""

    def __init__(
        self, status: HTTPStatus, message: str, headers: dict[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self._headers = headers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if _log_pace.reserve() is not None:  # A flood of requests must not fill the disk.
            peer, _ = scope.get("client") or ("an unknown address", None)
            request = shown(f"{scope['method']} {scope['path']}")
            _log.warning("Refused %s from %s with %d: %s", request, peer, self.status, self)
        error = {"code": INVALID_REQUEST, "message": str(self)}
        body = {"jsonrpc": "2.0", "id": None, "error": error}
        await JSONResponse(body, self.status, self._headers)(scope, receive, send)


def no_token() -> Refusal:
    return Refusal(
        HTTPStatus.UNAUTHORIZED,
        "Send the header `Authorization: Bearer TOKEN`. The owner makes a token with "
        "`gardener-mcp token add NAME`.",
        {"WWW-Authenticate": 'Bearer realm="gardener"'},
    )


def invalid_token() -> Refusal:
    return Refusal(
        HTTPStatus.UNAUTHORIZED,
        "This token is unknown or was revoked. The owner makes a new one with "
        "`gardener-mcp token add NAME`.",
        {"WWW-Authenticate": 'Bearer realm="gardener", error="invalid_token"'},
    )


def unreadable_tokens() -> Refusal:
    return Refusal(
        HTTPStatus.SERVICE_UNAVAILABLE,
        "The server cannot read its tokens. `gardener-mcp token list` tells the owner why.",
    )


def stopping() -> Refusal:
    return Refusal(
        HTTPStatus.SERVICE_UNAVAILABLE,
        "The server is stopping. Try again when it is back.",
        {"Connection": "close"},
    )


def too_many(limit: str) -> Refusal:
    return Refusal(
        HTTPStatus.TOO_MANY_REQUESTS,
        f"This token is past its limit of {limit}, so nothing was done. Wait and try again.",
        {"Retry-After": "1"},
    )
