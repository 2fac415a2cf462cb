"""What every request passes, whatever its path: Host, Origin, token, rate and size."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from http import HTTPStatus

import anyio
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gardener_mcp.access import Token
from gardener_mcp.policy.checks import shown
from gardener_mcp.server import surrogates
from gardener_mcp.server.network import refusals
from gardener_mcp.server.network.exposure import Exposure
from gardener_mcp.server.network.in_flight import InFlight
from gardener_mcp.server.network.pacing import Pace
from gardener_mcp.server.network.refusals import Refusal

BODY_BYTES = 4 * 2**20
OPEN_REQUESTS = 256
_PATIENCE_SECONDS = 1


class Bearer(AuthenticatedUser):
    """A token as the SDK's user, so that only the token that opened a session can use it."""

    def __init__(self, token: Token) -> None:
        super().__init__(AccessToken(token="", client_id=token.sha256, scopes=list(token.scopes)))
        self.token = token


def guarded(app: ASGIApp, exposure: Exposure, in_flight: InFlight, rate_limit: int) -> ASGIApp:
    app = _TokenGuard(app, in_flight, rate_limit)
    if exposure.allowed_origins:
        # A browser asks first, without the token, whether its page may send one.
        app = CORSMiddleware(
            app,
            allow_origins=exposure.allowed_origins,
            allow_methods=("GET", "POST", "DELETE"),
            allow_headers=("*",),
            expose_headers=("Mcp-Session-Id", "Retry-After", "WWW-Authenticate"),
        )
    return _SiteGuard(app, exposure)


class _SiteGuard:
    """Keeps out web pages, including one whose own name has been pointed at this server."""

    def __init__(self, app: ASGIApp, exposure: Exposure) -> None:
        self._app = app
        self._exposure = exposure

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        respond = self._refusal(Headers(scope=scope)) or self._app
        await respond(scope, receive, send)

    def _refusal(self, headers: Headers) -> Refusal | None:
        host = ",".join(headers.getlist("host"))
        if not self._exposure.allows_host(host):
            return Refusal(
                HTTPStatus.MISDIRECTED_REQUEST,
                f"This server does not answer to the Host {shown(host)}. If that is its name, "
                "start it with --allow-host.",
            )
        for origin in headers.getlist("origin"):
            if not self._exposure.allows_origin(origin, host):
                return Refusal(
                    HTTPStatus.FORBIDDEN,
                    f"The Origin {shown(origin)} may not call this server. If it should, start "
                    "the server with --allow-origin.",
                )
        return None


class _TokenGuard:
    """Requires a valid token, and keeps each token within its limits."""

    def __init__(self, app: ASGIApp, in_flight: InFlight, rate_limit: int) -> None:
        self._app = app
        self._in_flight = in_flight
        self._rate_limit = rate_limit
        self._paces = defaultdict[Token, Pace](lambda: Pace(rate_limit, burst=rate_limit))
        self._open = Counter[Token]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        reply = _Reply(send, self._in_flight)
        try:
            token = self._in_flight.authenticate(_secret(request.headers))
            with self._counted(token), self._in_flight.on_behalf_of(token):
                await self._keep_pace(token)
                body = await _body(request)
                await self._pass_on({**scope, "user": Bearer(token)}, body, receive, reply)
        except Refusal as refusal:
            if reply.has_started:
                await reply.end()
            else:
                await refusal(scope, receive, send)
        except ClientDisconnect:
            pass

    async def _pass_on(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        is_stream = scope["method"] == "GET"
        with contextlib.nullcontext() if is_stream else self._in_flight.awaited_unless_late():
            await self._app(scope, replay, send)

    @contextlib.contextmanager
    def _counted(self, token: Token) -> Iterator[None]:
        if self._open[token] >= OPEN_REQUESTS:
            raise refusals.too_many(f"{OPEN_REQUESTS} open requests and streams")
        self._open[token] += 1
        try:
            yield
        finally:
            self._open[token] -= 1

    async def _keep_pace(self, token: Token) -> None:
        wait = self._paces[token].reserve(_PATIENCE_SECONDS)
        if wait is None:
            raise refusals.too_many(f"{self._rate_limit} requests a second")
        if wait:
            await anyio.sleep(wait)


class _Reply:
    """A `send` that a shutdown waits for, and that can finish a stream which was cut short."""

    def __init__(self, send: Send, in_flight: InFlight) -> None:
        self.has_started = False
        self._is_open = False
        self._send = send
        self._in_flight = in_flight

    async def __call__(self, message: Message) -> None:
        with self._in_flight.awaited():
            await self._send(message)
        self.has_started = True
        self._is_open = message["type"] == "http.response.start" or message.get("more_body", False)

    async def end(self) -> None:
        if self._is_open:
            await self._send({"type": "http.response.body"})


def _secret(headers: Headers) -> str:
    scheme, _, secret = ",".join(headers.getlist("authorization")).partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise refusals.no_token()
    return secret.strip()


async def _body(request: Request) -> bytes:
    _require_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    async with contextlib.aclosing(request.stream()) as chunks:
        async for chunk in chunks:
            body += chunk
            _require_size(len(body))
    return surrogates.mended(bytes(body))


def _require_size(size: int) -> None:
    if size > BODY_BYTES:
        raise Refusal(
            HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
            f"The request is larger than {BODY_BYTES // 2**20} MiB, so nothing was done. Send a "
            "long text in parts, with put and append.",
        )
