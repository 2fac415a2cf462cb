"""What every request must pass, and the headers that every response gets."""

import hmac
from collections.abc import Callable
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    "x-dns-prefetch-control": "off",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    """Only the `public_paths` need no token; `locked` answers a request that lacks it."""

    def __init__(
        self,
        app: ASGIApp,
        port: int,
        token: str,
        *,
        public_paths: frozenset[str],
        locked: Callable[[Request], Response],
    ) -> None:
        self._app, self._token = app, token
        self._public_paths, self._locked = public_paths, locked
        # Browsers keep cookies by host alone, so two viewers would overwrite a shared name.
        self._cookie = f"gardener_viewer_{port}"
        suffixes = (f":{port}", "") if port == 80 else (f":{port}",)
        self._hosts = {name + end for name in ("127.0.0.1", "localhost") for end in suffixes}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._intercept(Request(scope)) or self._app
        await answer(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        if host not in self._hosts:
            return PlainTextResponse(
                "This Host is not the viewer's. Open the address that `gardener-mcp gui` printed.",
                403,
            )
        if request.method not in ("GET", "HEAD"):
            return PlainTextResponse(
                "The viewer only reads. Write through an agent or the command line.",
                405,
                {"allow": "GET, HEAD"},
            )
        if request.headers.get("origin") not in (None, f"http://{host}"):
            return PlainTextResponse("Other sites may not read the viewer.", 403)
        if request.scope["path"] in self._public_paths:
            return None
        given = (request.query_params.get("token"), request.cookies.get(self._cookie))
        if not any(map(self._is_token, given)):
            return self._locked(request)
        return self._trade_token_for_cookie(request, host) if given[0] is not None else None

    def _is_token(self, given: str | None) -> bool:
        return hmac.compare_digest((given or "").encode(errors="replace"), self._token.encode())

    def _trade_token_for_cookie(self, request: Request, host: str) -> Response:
        response = RedirectResponse(f"http://{host}{address_without_token(request)}", 303)
        response.set_cookie(self._cookie, self._token, httponly=True, samesite="strict")
        return response


def address_without_token(request: Request) -> str:
    """It starts with exactly one slash, so it cannot name another host."""
    query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
    return "/" + quote(request.scope["path"].lstrip("/")) + (f"?{query}" if query else "")
