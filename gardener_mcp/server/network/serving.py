"""Running the network server on uvicorn, and stopping it without losing a reply."""

import contextlib
import logging
import signal
import socket
from collections.abc import Callable, Iterator

import anyio
import uvicorn
from starlette.types import ASGIApp

from gardener_mcp.access import Keyring
from gardener_mcp.background.keeper import keeping_fresh
from gardener_mcp.context import Context
from gardener_mcp.server.network.endpoints import Endpoints
from gardener_mcp.server.network.exposure import Exposure
from gardener_mcp.server.network.guards import guarded
from gardener_mcp.server.network.in_flight import InFlight

_log = logging.getLogger("gardener_mcp")
_TICK_SECONDS = 0.1
_DRAIN_SECONDS = 60
_CLOSING_SECONDS = 1
# Longer than clients and proxies keep an idle connection, or they would send on a closing one.
_KEEP_ALIVE_SECONDS = 120


def serve_network(
    context: Context,
    listener: socket.socket,
    exposure: Exposure,
    rate_limit: int,
    on_ready: Callable[[], None],
) -> None:
    """Serve until SIGTERM or Ctrl-C. Call it on the main thread."""
    in_flight = InFlight(Keyring(context))
    endpoints = Endpoints(context, in_flight)
    web = _WebServer(guarded(endpoints, exposure, in_flight, rate_limit), exposure, in_flight)

    async def serve() -> None:
        async with endpoints.sessions.run():
            await web.serve([listener])

    with web.noting_signals(), keeping_fresh(context):
        on_ready()
        anyio.run(serve)
    endpoints.server.abandon_calls()


class _WebServer(uvicorn.Server):
    """A uvicorn server that finishes the calls in flight before it stops.

    It never sets `should_exit`, at which the SDK would cut the SSE streams that replies need.
    """

    def __init__(self, app: ASGIApp, exposure: Exposure, in_flight: InFlight) -> None:
        config = uvicorn.Config(
            app,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )
        config.load()
        config.ssl = exposure.tls
        super().__init__(config)
        self._in_flight = in_flight
        self._signals: list[int] = []

    @contextlib.contextmanager
    def noting_signals(self) -> Iterator[None]:
        def note(number: int, _: object) -> None:
            self._signals.append(number)

        before = {item: signal.signal(item, note) for item in uvicorn.server.HANDLED_SIGNALS}
        try:
            yield
        finally:
            for item, handler in before.items():
                signal.signal(item, handler)

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave out uvicorn's own handlers, which set `should_exit`."""
        yield

    async def on_tick(self, counter: int) -> bool:
        self._in_flight.end_revoked()
        return await super().on_tick(counter) or bool(self._signals)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for server in self.servers:
            server.close()
        if self._in_flight.is_busy:
            _log.warning("Finishing the calls in flight. Ctrl-C ends them now.")
        with anyio.move_on_after(_DRAIN_SECONDS) as draining:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._watch_while_draining, draining)
                await self._in_flight.drain()
                draining.cancel()
        self._in_flight.end_all()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._drop_lingering_connections)
            await super().shutdown(sockets)
            tasks.cancel_scope.cancel()

    async def _watch_while_draining(self, draining: anyio.CancelScope) -> None:
        """Stop waiting at a further Ctrl-C, but not at SIGTERM, which launchers often repeat."""
        while signal.SIGINT not in self._signals[1:]:
            self._in_flight.end_revoked()
            await anyio.sleep(_TICK_SECONDS)
        draining.cancel()

    async def _drop_lingering_connections(self) -> None:
        """Abort the connections that do not close, such as idle TLS clients and stalled ones."""
        await anyio.sleep(_CLOSING_SECONDS)
        for connection in list(self.server_state.connections):
            connection.transport.abort()
