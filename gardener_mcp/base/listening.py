"""Binding a listening socket, with errors that say what to do."""

import errno
import os
import socket

from gardener_mcp.errors import GardenerError, InvalidInputError

_BACKLOG = 1024


def bind(host: str, port: int) -> socket.socket:
    """Open a socket that listens on this address. Port 0 picks a free one: see `getsockname`."""
    if not 0 <= port <= 65535:
        raise InvalidInputError(f"{port} is no port. Give --port a number from 0 to 65535.")
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP)
    except (socket.gaierror, UnicodeError) as error:
        raise InvalidInputError(
            f"{host!r} is no address or known name. Give --host an address of this machine."
        ) from error
    # IPv4 first: every client tries it for `localhost`, and not every client tries IPv6.
    family, kind, protocol, _, address = min(found, key=lambda item: item[0] != socket.AF_INET)
    # asyncio turns Nagle's delay off only for sockets that name TCP as their protocol.
    listener = socket.socket(family, kind, protocol)
    try:
        if os.name == "posix":  # On Windows this option would let two servers share the port.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen(_BACKLOG)
    except OSError as error:
        listener.close()
        raise GardenerError(_explain(error, host, port)) from error
    return listener


def _explain(error: OSError, host: str, port: int) -> str:
    if error.errno == errno.EADDRINUSE:
        return (
            f"Port {port} on {host} is already in use. Stop the program that holds it, or choose "
            "another with --port."
        )
    if error.errno == errno.EADDRNOTAVAIL:
        return f"{host} is not an address of this machine. Give --host one that is."
    return f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another with --port."
