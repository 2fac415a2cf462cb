"""Serving the viewer on this machine until it is interrupted."""

import contextlib
import secrets
import signal
import socket
import threading
from collections.abc import Callable, Iterator

import uvicorn

from gardener_mcp.base.listening import bind
from gardener_mcp.context import Caller, Context
from gardener_mcp.errors import GardenerError
from gardener_mcp.files.kept import watching
from gardener_mcp.web.app import viewer_app

HOST = "127.0.0.1"
USUAL_PORT = 8377
# It has no project: where `gui` was started says nothing about what is written in the browser.
OWNER_IN_VIEWER = Caller(author="viewer", is_owner=True)


def serve_viewer(
    context: Context,
    port: int | None,
    announce: Callable[[str], None],
    writer: Context | None = None,
) -> None:
    """Serve until Ctrl-C or SIGTERM. `announce` gets the launch address once it can be opened.

    Without a `writer`, the viewer is read-only.
    """
    if writer:
        writer.open()  # First, since only a writer can create or upgrade the store.
    context.open()
    with _listener(port) as listener, _tending(writer), contextlib.suppress(KeyboardInterrupt):
        # uvicorn raises the signal again after its shutdown; either one is an ordinary end.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        port, token = listener.getsockname()[1], secrets.token_urlsafe(32)
        server = make_server(context, port, token, writer)
        announce(f"http://{HOST}:{port}/?token={token}")
        server.run([listener])


def make_server(
    context: Context, port: int, token: str, writer: Context | None = None
) -> uvicorn.Server:
    config = uvicorn.Config(
        viewer_app(context, port, token, writer and writer.acting_as(OWNER_IN_VIEWER)),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    return uvicorn.Server(config)


@contextlib.contextmanager
def _tending(writer: Context | None) -> Iterator[None]:
    """In this block kept files follow the viewer's edits, for which no worker may be running."""
    stop = threading.Event()

    def tend(context: Context) -> None:
        for _ in watching.watch(context, stop):
            pass  # `status` has what went wrong.

    if writer:
        threading.Thread(target=tend, args=(writer,), daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _listener(port: int | None) -> socket.socket:
    """Listen on this port, else on the usual one, which keeps bookmarks working, else on any."""
    if port is not None:
        return bind(HOST, port)
    try:
        return bind(HOST, USUAL_PORT)
    except GardenerError:
        return bind(HOST, 0)
