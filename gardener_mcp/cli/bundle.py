"""The start of the bundle for Claude Desktop, whose owner has a switch in place of setup."""

from dataclasses import replace

from gardener_mcp.base import garbage
from gardener_mcp.cli.shell import Shell, warn
from gardener_mcp.cli.upgrading import for_a_server
from gardener_mcp.clients import histories
from gardener_mcp.clients.ledger import Ledger
from gardener_mcp.context import Context
from gardener_mcp.errors import GardenerError
from gardener_mcp.sources import registry

_AUTHOR = "bundle"
"""Of the sources that the switch added. It takes back no others."""


def serve(*, index_conversations: bool) -> None:
    """Bring the sources in line with the switch, then serve MCP over stdio."""
    garbage.collect_seldom()
    context = Shell(None).open(upgrading=for_a_server())
    try:
        _follow_switch(context, is_on=index_conversations)
    except (GardenerError, OSError) as error:  # The server's replies say what is wrong.
        warn(f"The sources stay as they are: {error}")
    with garbage.loading():
        from gardener_mcp.server.stdio import serve_stdio

    serve_stdio(context)


def _follow_switch(context: Context, *, is_on: bool) -> None:
    context = context.acting_as(replace(context.caller, author=_AUTHOR))
    context.open()
    with Ledger.locked(context.places.data_dir) as ledger:
        if is_on:
            for name in histories.missing(context, ledger, (), only=False):
                histories.add(context, ledger, name)
        else:
            for name in histories.added(context, ledger, None):
                if registry.require(context, name).author == _AUTHOR:
                    histories.withdraw(context, ledger, name)
