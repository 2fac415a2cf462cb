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
    # Other sites get no referrer. Under `no-referrer`, our own forms would lose their Origin too.
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    "x-dns-prefetch-control": "off",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    """Lets through only requests to this host that carry the launch token.

    The `public_paths` need no token. `locked` answers a request that lacks it. The `writable_paths`
    take a POST as well, if it comes from one of our own pages.
    """

    def __init__(
        self,
        app: ASGIApp,
        port: int,
        token: str,
        *,
        public_paths: frozenset[str],
        writable_paths: frozenset[str],
        locked: Callable[[Request], Response],
    ) -> None:
        self._app, self._token = app, token
        self._public_paths, self._writable_paths = public_paths, writable_paths
        self._locked = locked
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
        """A refusal or a redirect; None for a request that may go on to its page."""
        host = request.headers.get("host", "").lower()
        if host not in self._hosts:
            return PlainTextResponse(
                "This Host is not the viewer's. Open the address that `gardener-mcp gui` printed.",
                403,
            )
        if request.method == "POST" and request.scope["path"] in self._writable_paths:
            return self._intercept_write(request, host)
        if request.method not in ("GET", "HEAD"):
            return PlainTextResponse(
                "This address only reads. To edit, start `gardener-mcp gui` without --read-only.",
                405,
                {"allow": "GET, HEAD"},
            )
        if request.headers.get("origin") not in (None, f"http://{host}"):
            return PlainTextResponse("Other sites may not read the viewer.", 403)
        if request.scope["path"] in self._public_paths:
            return None
        in_address, in_cookie = request.query_params.get("token"), request.cookies.get(self._cookie)
        if not (self._is_token(in_address) or self._is_token(in_cookie)):
            return self._locked(request)
        return None if in_address is None else self._trade_token_for_cookie(request, host)

    def _intercept_write(self, request: Request, host: str) -> Response | None:
        # The cookie is not enough: a page on another port of this host is the same "site".
        if request.headers.get("origin") != f"http://{host}":
            return PlainTextResponse("Only the viewer's own pages may write.", 403)
        return None if self._is_token(request.cookies.get(self._cookie)) else self._locked(request)

    def _is_token(self, given: str | None) -> bool:
        return hmac.compare_digest((given or "").encode(errors="replace"), self._token.encode())

    def _trade_token_for_cookie(self, request: Request, host: str) -> Response:
        response = RedirectResponse(f"http://{host}{address_without_token(request)}", 303)
        response.set_cookie(self._cookie, self._token, httponly=True, samesite="strict")
        return response


def address_without_token(request: Request) -> str:
    """The request's path and query, less the token. With one leading slash, it names no host."""
    parameters = request.query_params.multi_items()
    query = urlencode([(key, value) for key, value in parameters if key != "token"])
    return "/" + quote(request.scope["path"].lstrip("/")) + (f"?{query}" if query else "")
