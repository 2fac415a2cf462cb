"""Proving a command as a client would: start it, shake hands, list its tools and search."""

import logging
import re
import tempfile
from pathlib import Path
from typing import TextIO, cast

import anyio
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import Implementation, TextContent

from gardener_mcp.base.paths import shorten
from gardener_mcp.clients.launch import Launch
from gardener_mcp.describe import clip, count
from gardener_mcp.errors import GardenerError
from gardener_mcp.version import __version__

_QUERY = "gardener guide"


class HandshakeError(GardenerError):
    """A command does not start a working server."""


def probe(launch: Launch, seconds: float = 60) -> str:
    """Start the server, try it, and say what it answered. Raises HandshakeError if it fails.

    It gets only the launch's own variables, as it would from Codex.
    """
    # The SDK would log a traceback for each line that a broken command prints.
    logging.getLogger("mcp").setLevel(logging.CRITICAL)
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        try:
            tools, answer, failed = anyio.run(_converse, launch, cast(TextIO, log), seconds)
        except Exception as error:
            log.seek(0)
            last_line = log.read().strip().split("\n")[-1]
            reason = _reason(error, last_line, seconds)
            raise HandshakeError(f"{shorten(launch.command)} {reason}.") from error
    if failed:
        raise HandshakeError(f"The server starts, but its search fails: {clip(answer, 400)}")
    hits = re.search(r"^\d+ hits?", answer, re.M)
    return f"{count(tools, 'tool')}; a sample search found {hits[0] if hits else 'nothing'}"


async def _converse(launch: Launch, log: TextIO, seconds: float) -> tuple[int, str, bool]:
    """How many tools the server lists, its reply to a search, and whether that is an error."""
    server = StdioServerParameters(
        command=launch.command,
        args=list(launch.args),
        env=dict(launch.env),
        cwd=Path(tempfile.gettempdir()).anchor,
    )
    hello = Implementation(name="gardener-mcp", version=__version__)
    with anyio.fail_after(seconds):
        async with Client(stdio_client(server, errlog=log), client_info=hello) as client:
            tools = (await client.list_tools()).tools
            result = await client.call_tool("find", {"query": _QUERY, "limit": 3})
    text = "".join(block.text for block in result.content if isinstance(block, TextContent))
    return len(tools), text, bool(result.is_error)


def _reason(error: BaseException, last_line: str, seconds: float) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"did not answer within {seconds:g} seconds"
    if isinstance(error, OSError):
        return f"cannot be started ({error.strerror})"
    return f"failed the MCP handshake ({clip(last_line or error, 300)})"
